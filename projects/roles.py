"""Who holds which roles, and what follows from that."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from projects.errors import Conflict, NotAllowed
from projects.models import Membership, Project, Role, User


def roles_of(project: Project, user: User) -> set[str]:
    roles = set(project.memberships.filter(user=user).values_list("role", flat=True))
    return roles | {Role.LEAD} if user.is_superuser else roles


def require_role(project: Project, user: User, *roles: str) -> None:
    """Refuse unless the person holds one of `roles`."""
    if not user.is_active or not roles_of(project, user).intersection(roles):
        needed = " or ".join(roles)
        raise NotAllowed(f"This needs the {needed} role in {project}. A lead can give it to you.")


def projects_of(user: User) -> QuerySet[Project]:
    if user.is_superuser:
        return Project.objects.all()
    return Project.objects.filter(memberships__user=user).distinct()


def members(project: Project, role: str | None = None) -> QuerySet[User]:
    held = project.memberships.filter(role=role) if role else project.memberships.all()
    return User.objects.filter(pk__in=held.values("user")).order_by("username")


def may_create_projects(user: User) -> bool:
    return user.is_superuser or user.memberships.filter(role=Role.LEAD).exists()


def grant_roles(project: Project, user: User, roles: Iterable[str]) -> None:
    Membership.objects.bulk_create(
        [Membership(project=project, user=user, role=role) for role in roles],
        ignore_conflicts=True,
    )


@transaction.atomic
def set_roles(project: Project, user: User, roles: list[str]) -> None:
    """Make `roles` all that the person holds. With none they leave, and their work stays."""
    leads = list(project.memberships.select_for_update().filter(role=Role.LEAD).order_by("pk"))
    if Role.LEAD not in roles and [lead.user_id for lead in leads] == [user.pk]:
        raise Conflict(f"{user} is the only lead. Make someone else a lead first.")
    project.memberships.filter(user=user).exclude(role__in=roles).delete()
    grant_roles(project, user, roles)

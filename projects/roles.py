"""Who holds which roles, and what follows from that."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from projects import audit
from projects.errors import Conflict, NotAllowed
from projects.models import Membership, Project, Role, User
from projects.prepared import prepared


def reaches(user: User, project_id: int | None) -> bool:
    """False if the request came with a token for one project, and this is not it."""
    return user.token is None or user.token.project_id in (None, project_id)


def roles_of(project: Project, user: User) -> set[str]:
    if not reaches(user, project.pk):
        return set()
    roles = _held(project, user)
    return roles | {Role.LEAD} if user.is_superuser else roles


def require_role(project: Project, user: User, *roles: str) -> None:
    """Refuse unless the person holds one of `roles`."""
    if not user.is_active or not roles_of(project, user).intersection(roles):
        needed = " or ".join(roles)
        raise NotAllowed(f"This needs the {needed} role in {project}. A lead can give it to you.")


def require_admin(user: User, to: str) -> None:
    if not (user.is_active and user.is_superuser):
        raise NotAllowed(f"Only an admin can {to}.")
    if not reaches(user, None):
        raise NotAllowed(f"A token for one project cannot {to}.")


def projects_of(user: User) -> QuerySet[Project]:
    projects = Project.objects.all()
    if user.token and user.token.project_id:
        projects = projects.filter(pk=user.token.project_id)
    return projects if user.is_superuser else projects.filter(memberships__user=user).distinct()


def project_for(user: User, slug: str) -> Project | None:
    """To those who hold no role in it, a project does not exist."""
    slug = slug.lower()
    found = Project.objects.filter(slug=slug) if user.is_superuser else _joined(slug, user.pk)
    return next((project for project in found if reaches(user, project.pk)), None)


def members(project: Project, role: str | None = None) -> QuerySet[User]:
    held = project.memberships.filter(role=role) if role else project.memberships.all()
    return User.objects.filter(pk__in=held.values("user")).order_by("username")


def may_create_projects(user: User) -> bool:
    if not reaches(user, None):
        return False
    return user.is_superuser or user.memberships.filter(role=Role.LEAD).exists()


@transaction.atomic
def grant_roles(project: Project, user: User, roles: Iterable[str], by: User | None = None) -> None:
    """`by` is None for the command line."""
    new = sorted(set(roles) - _held(project, user))
    if new and user.removed_at:
        raise Conflict(f"{user} was removed, and can hold no role. Invite the person anew.")
    Membership.objects.bulk_create(
        [Membership(project=project, user=user, role=role) for role in new], ignore_conflicts=True
    )
    if new:
        text = f"gave {{person}} the role of {' and '.join(new)}"
        audit.record(audit.Kind.ROLES, by, project, text, user)


@transaction.atomic
def set_roles(project: Project, user: User, roles: list[str], by: User | None = None) -> None:
    """Make `roles` all that the person holds. With none they leave, and their work stays."""
    leads = list(project.memberships.select_for_update().filter(role=Role.LEAD).order_by("pk"))
    if Role.LEAD not in roles and [lead.user_id for lead in leads] == [user.pk]:
        raise Conflict(f"{user} is the only lead of {project}. Make someone else a lead first.")
    if lost := sorted(_held(project, user) - set(roles)):
        project.memberships.filter(user=user, role__in=lost).delete()
        text = f"ended the role of {{person}} as {' and '.join(lost)}"
        audit.record(audit.Kind.ROLES, by, project, text, user)
    grant_roles(project, user, roles, by)


def _held(project: Project, user: User) -> set[str]:
    return set(_roles(project.pk, user.pk))


@prepared
def _roles(project: int, user: int) -> QuerySet[Membership, str]:
    return Membership.objects.filter(project=project, user=user).values_list("role", flat=True)


@prepared
def _joined(slug: str, user: int) -> QuerySet[Project]:
    return Project.objects.filter(slug=slug, memberships__user=user).order_by()[:1]

"""The gate in front of recording and reviewing."""

from django.db.models import QuerySet

from annotator.models import Qualification
from projects.errors import BadInput, NotAllowed
from projects.models import Project, User
from projects.roles import members, require_role
from projects.text import clean_note


class NotQualified(NotAllowed):
    """The person has the role, and has yet to pass the exam."""


def is_qualified(project: Project, user: User) -> bool:
    return project.qualifications.filter(user=user).exists()


def require_qualified(project: Project, user: User, role: str) -> None:
    require_role(project, user, role)
    if not is_qualified(project, user):
        raise NotQualified(f"Pass the exam of {project} first, or ask a lead to waive it.")


def qualified_members(project: Project, role: str) -> QuerySet[User]:
    return members(project, role).filter(qualifications__project=project)


def waive_exam(project: Project, user: User, by: User | None, reason: str) -> None:
    """Let someone work without the exam. `by` is None for the command line."""
    reason = clean_note(reason)
    if not reason:
        raise BadInput("Give a reason for the waiver. It stays on the record.")
    Qualification.objects.get_or_create(
        project=project, user=user, defaults={"waived_by": by, "reason": reason}
    )

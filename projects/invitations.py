"""Links that give roles in a project to those who open them."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from projects.errors import Conflict
from projects.models import Invitation, Project, User
from projects.roles import grant_roles, roles_of
from projects.text import storable

_SPENT = "This invitation has expired or been used. Ask the project's lead for a new link."


def invite(project: Project, author: User, roles: list[str], places: int = 1) -> Invitation:
    return Invitation.objects.create(
        project=project, author=author, roles=roles, places_left=places
    )


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(places_left__gt=0, expires_at__gt=timezone.now())


def find_invitation(key: str) -> Invitation:
    invitation = open_invitations().select_related("project").filter(key=storable(key)).first()
    if invitation is None:
        raise Conflict(_SPENT)
    return invitation


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Give `user`, who may be new and unsaved, the roles. Nobody uses up a place for nothing."""
    if user.pk is None:
        user.save()
    elif roles_of(invitation.project, user).issuperset(invitation.roles):
        return
    if not open_invitations().filter(pk=invitation.pk).update(places_left=F("places_left") - 1):
        raise Conflict(_SPENT)
    grant_roles(invitation.project, user, invitation.roles)

"""Giving someone a way back in: a link that sets their password, or no second factor."""

from typing import Any

from allauth.mfa.models import Authenticator
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.db.models import QuerySet
from django.utils.http import urlsafe_base64_encode

from projects import audit
from projects.errors import Conflict, NotAllowed
from projects.models import User
from projects.roles import require_admin


def password_path(user: User) -> str:
    """Works for three days, and once."""
    who = urlsafe_base64_encode(str(user.pk).encode())
    # Not `reverse`, which would have a command load every page's code.
    return f"/password/{who}/{default_token_generator.make_token(user)}/"


def make_password_path(person: User, by: User | None) -> str:
    """For an admin to hand on. `by` is None for the command line."""
    if by:
        require_admin(by, "make a password link")
    if person.removed_at:
        raise Conflict(f"{person} was removed, and cannot sign in again.")
    audit.record(audit.Kind.ACCOUNT, by, None, "made a password link for {person}", person)
    return password_path(person)


@transaction.atomic
def reset_second_factor(person: User, by: User | None) -> None:
    """For someone who has lost their app and their codes. `by` is None for the command line."""
    if by:
        require_admin(by, "reset a second factor")
    if by == person:
        raise NotAllowed("Turn your own off with a code, under Password and tokens.")
    if not factors_of(person).delete()[0]:
        raise Conflict(f"{person} has no second factor.")
    audit.record(audit.Kind.ACCOUNT, by, None, "reset the second factor of {person}", person)


def factors_of(user: User) -> QuerySet[Any]:
    return QuerySet(Authenticator).filter(user=user)

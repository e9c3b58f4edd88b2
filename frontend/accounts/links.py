"""Addresses that are sent to people."""

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from projects import audit
from projects.errors import Conflict
from projects.models import User
from projects.roles import require_admin


def absolute(request: HttpRequest, path: str) -> str:
    """On the public address where there is one, whatever host the request named."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def password_path(user: User) -> str:
    """Works for three days, and once."""
    parts = [urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    return reverse("choose-password", args=parts)


def make_password_path(person: User, by: User | None) -> str:
    """For an admin to hand on. `by` is None for the command line."""
    if by:
        require_admin(by, "make a password link")
    if person.removed_at:
        raise Conflict(f"{person} was removed, and cannot sign in again.")
    audit.record(audit.Kind.ACCOUNT, by, None, "made a password link for {person}", person)
    return password_path(person)

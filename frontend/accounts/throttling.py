"""Limits on guessing passwords. The counts are allauth's, in the database.

A colleague's slips must not keep anyone else out, though a whole office has one address. So the
limits on a name and on an address spare people where they have signed in before.
"""

from allauth.core import ratelimit
from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils import timezone

from projects import audit
from projects.models import AuditEntry, Remembered, User

_BARRED_SECONDS = 600


def address_of(request: HttpRequest) -> str:
    """The client's. foreclick.asgi has read it from a trusted proxy's header."""
    return str(request.META.get("REMOTE_ADDR") or "")[:50]


def count_try(request: HttpRequest, name: str, user: User | None) -> None:
    """Call before looking at the password, so that guesses made at once are all counted."""
    barred = False
    if not (user and _has_been_here(request, user)):
        barred = cache.get(_bar_key(request), False)
        barred = barred or not ratelimit.consume(request, action="name", key=name.casefold())
    if barred or not ratelimit.consume(request, action="name_here", key=_pair(request, name)):
        raise ValidationError(
            "There have been too many wrong passwords. Wait some minutes, then try again.",
            code="throttled",
        )


def note_success(request: HttpRequest, name: str) -> None:
    ratelimit.clear(request, action="name_here", key=_pair(request, name))
    ratelimit.clear(request, action="name", key=name.casefold())


def note_failure(request: HttpRequest, user: User | None) -> None:
    # What was typed is not kept: a name that nobody has may well be a password.
    text = "gave a wrong password for {person}" if user else "gave a name that nobody has"
    audit.record(audit.Kind.FAILED_SIGN_IN, None, None, text, user, address_of(request))
    # Only failures queue for this count, so a hundred people can sign in at one moment.
    if not ratelimit.consume(request, action="address", key=address_of(request)):
        cache.set(_bar_key(request), True, _BARRED_SECONDS)
    Remembered.objects.filter(expires__lt=timezone.now()).delete()


def _has_been_here(request: HttpRequest, user: User) -> bool:
    sign_ins = AuditEntry.objects.filter(actor=user, kind=audit.Kind.SIGN_IN)
    return sign_ins.filter(address=address_of(request)).exists()


def _pair(request: HttpRequest, name: str) -> str:
    return f"{name.casefold()} {address_of(request)}"


def _bar_key(request: HttpRequest) -> str:
    return f"barred:{address_of(request)}"

"""Signing a person out of their other browsers."""

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.utils import timezone

from projects.models import User


def end_other_sessions(user: User, but: str | None = None) -> None:
    Session.objects.filter(expire_date__lt=timezone.now()).delete()
    # Whose a session is, is written only inside it.
    theirs = [
        session.pk
        for session in Session.objects.iterator()
        if session.pk != but and session.get_decoded().get(SESSION_KEY) == str(user.pk)
    ]
    Session.objects.filter(pk__in=theirs).delete()

"""API tokens. A token is shown once; a copy of the database does not reveal it."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from projects import audit
from projects.errors import BadInput, NotAllowed
from projects.models import Project, Scope, Token, User
from projects.prepared import prepared
from projects.roles import projects_of, require_admin
from projects.text import storable

MAX_NAME_LENGTH = 60
MAX_DAYS = 3650
# Noting every use would make each read a write.
_NOTE_USE_EVERY = timedelta(minutes=5)


@transaction.atomic
def issue_token(
    user: User,
    name: str = "",
    scopes: Sequence[str] = (Scope.WRITE,),
    project: Project | None = None,
    days: int | None = None,
    from_command_line: bool = False,
) -> str:
    if user.token:
        raise NotAllowed("A token cannot make a token. Make one under Password and tokens.")
    name, scopes = storable(name).strip(), _checked(scopes)
    if len(name) > MAX_NAME_LENGTH:
        raise BadInput(f"Keep a token's name to {MAX_NAME_LENGTH} characters.")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise BadInput(f"A token can last from 1 to {MAX_DAYS:,} days, or for ever.")
    if project and not projects_of(user).contains(project):
        raise BadInput(f"{user} is not in {project}.")
    secret = secrets.token_hex(20)
    token = user.tokens.create(
        digest=_digest(secret),
        hint=secret[:6],
        name=name,
        scopes=scopes,
        project=project,
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    text = f"made token {token.hint}… for {{person}} ({', '.join(scopes)})"
    audit.record(audit.Kind.TOKEN, None if from_command_line else user, project, text, user)
    return secret


def tokens_of(user: User) -> QuerySet[Token]:
    """Through a token for one project, only those for that project."""
    tokens = user.tokens.select_related("project").order_by("-pk")
    only = user.token.project_id if user.token else None
    return tokens.filter(project=only) if only else tokens


@transaction.atomic
def revoke_token(token: Token, by: User | None) -> None:
    if by and by.pk != token.user_id:
        require_admin(by, "revoke someone else's token")
    text = f"revoked token {token.hint}… of {{person}}"
    audit.record(audit.Kind.TOKEN, by, token.project, text, token.user)
    token.delete()


@transaction.atomic
def revoke_all_tokens(user: User) -> int:
    tokens = list(user.tokens.all())
    for token in tokens:
        revoke_token(token, user)
    return len(tokens)


def token_owner(secret: str, scope: str | None = Scope.WRITE) -> User | None:
    """Whom the token acts for, with `token` set. With no `scope`, the caller checks it."""
    now = timezone.now()
    token = next(iter(_with_digest(_digest(secret))), None)
    if token and token.expires_at and token.expires_at <= now:
        return None
    if not (token and token.user.may_sign_in) or (scope and not token.allows(scope)):
        return None
    if token.last_used_at is None or now - token.last_used_at > _NOTE_USE_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    token.user.token = token
    return token.user


@prepared
def _with_digest(digest: str) -> QuerySet[Token]:
    return Token.objects.filter(digest=digest).select_related("user")


def _checked(scopes: Sequence[str]) -> list[str]:
    if not scopes or not set(scopes) <= set(Scope.values):
        raise BadInput(f"Give a token one or more of the scopes {', '.join(Scope.values)}.")
    if Scope.WRITE in scopes:
        return [Scope.WRITE]
    return [scope for scope in Scope.values if scope in scopes]


def _digest(secret: str) -> str:
    return hashlib.sha256(storable(secret).encode()).hexdigest()

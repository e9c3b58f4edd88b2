"""API tokens. A token is shown once; a copy of the database does not reveal it."""

import hashlib
import secrets

from projects.models import Token, User


def issue_token(user: User) -> str:
    token = secrets.token_hex(20)
    Token.objects.create(user=user, digest=_digest(token), hint=token[:6])
    return token


def token_owner(token: str) -> User | None:
    user = User.objects.filter(tokens__digest=_digest(token)).first()
    return user if user and user.may_sign_in else None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()

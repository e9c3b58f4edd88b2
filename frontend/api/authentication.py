from rest_framework import authentication, exceptions

from projects.models import User
from projects.tokens import token_owner


class TokenAuthentication(authentication.TokenAuthentication):
    """`Authorization: Token ...`, against the stored digests."""

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = token_owner(key)
        if user is None:
            raise exceptions.AuthenticationFailed("This token is not valid, or was revoked.")
        return user, None

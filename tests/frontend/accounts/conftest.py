import re
import time
from types import SimpleNamespace

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal import auth as totp
from django.test import Client

from tests.team import PASSWORD


@pytest.fixture
def reviewer(member):
    return member("reviewer", "reviewer")


@pytest.fixture
def browser():
    """Makes a client at an address, signed in as `user` if one is given."""

    def make(user=None, address="192.0.2.1"):
        client = Client(REMOTE_ADDR=address)
        client.sign_in = lambda name, password=PASSWORD, **more: client.post(
            "/sign-in/", {"username": name, "password": password, **more}
        )
        client.who = lambda: getattr(client.get("/account/").wsgi_request.user, "username", "")
        if user:
            client.force_login(user)
        return client

    return make


@pytest.fixture
def code_for():
    def code(secret, later=0):
        return f"{totp.hotp_value(secret, int(time.time()) // 30 + later):06}"

    return code


@pytest.fixture
def second_factor(reviewer, code_for):
    secret = totp.generate_totp_secret()
    totp.TOTP.activate(reviewer, secret)
    spare = RecoveryCodes.activate(reviewer).get_unused_codes()
    return SimpleNamespace(code=lambda later=0: code_for(secret, later), spare=spare)


@pytest.fixture
def value_of():
    return lambda id, response: re.search(rf'id="{id}"[^>]* value="([^"]*)"', response.text)[1]

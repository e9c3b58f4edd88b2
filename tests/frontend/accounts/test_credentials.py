import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.db import connection

from projects.credentials import make_password_path, password_path
from projects.tokens import issue_token, token_owner
from tests.team import PASSWORD
from tests.write_lock import slow_work_in_transactions

pytestmark = pytest.mark.django_db

NEW = dict.fromkeys(["new_password1", "new_password2"], "another long password")


@pytest.mark.parametrize("had_one", [True, False])
def test_a_reset_revokes_the_tokens_but_a_first_password_does_not(browser, reviewer, had_one):
    reviewer.set_password(PASSWORD if had_one else None)
    reviewer.save()
    token, client = issue_token(reviewer), browser()
    form = client.get(make_password_path(reviewer, None)).url
    page = client.post(form, NEW, follow=True)
    assert client.who() == "reviewer"
    assert (token_owner(token) is None) == had_one == ("1 API token was revoked" in page.text)


@pytest.mark.parametrize("kept", [{}, {"keep_tokens": "on"}])
def test_a_change_of_password_revokes_the_tokens_unless_they_are_kept(browser, reviewer, kept):
    reviewer.set_password(PASSWORD)
    reviewer.save()
    token, client = issue_token(reviewer), browser(reviewer)
    assert "Keep my API tokens working" in client.get("/account/").text
    sent = NEW | kept | {"do": "password", "old_password": PASSWORD}
    assert client.post("/account/", sent).status_code == 302
    assert bool(token_owner(token)) == bool(kept)


def test_no_password_is_hashed_under_the_write_lock(browser, reviewer):
    client = browser()
    with slow_work_in_transactions(len(connection.atomic_blocks)) as found:
        assert client.post(client.get(password_path(reviewer)).url, NEW).status_code == 302
        sent = NEW | {"do": "password", "old_password": NEW["new_password1"]}
        assert client.post("/account/", sent).url == "/account/"
    assert not found


def test_the_database_does_not_reveal_a_second_factor(browser, reviewer, code_for, settings):
    reviewer.set_password(PASSWORD)
    reviewer.save()
    TOTP.activate(reviewer, secret := generate_totp_secret())
    assert secret not in str(Authenticator.objects.get().data)
    client = browser()
    client.post(client.sign_in("reviewer").url, {"code": code_for(secret)})
    assert client.who() == "reviewer"

    settings.SECRET_KEY = "another key" * 5
    client = browser()
    refusal = client.post(client.sign_in("reviewer").url, {"code": code_for(secret, 1)})
    assert "secret key has changed" in refusal.text and client.who() == ""

"""Against a small OpenID Connect provider on loopback."""

import base64
import hashlib
import html
import json
import re
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
import requests
from allauth.account.models import EmailAddress
from django.core.exceptions import ImproperlyConfigured

from foreclick.settings import accounts as account_settings
from projects.invitations import invite
from projects.models import User
from projects.roles import roles_of
from tests.team import PASSWORD


class Provider(BaseHTTPRequestHandler):
    """Signs in whoever `server.person` is, at once."""

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        if server.broken:
            return self.answer(503, {})
        if address.path == "/authorize":
            asked, code = dict(parse_qsl(address.query)), secrets.token_hex()
            server.challenges[code] = asked["code_challenge"]
            back = urlencode({"code": code, "state": asked["state"]})
            return self.answer(302, {}, Location=f"{asked['redirect_uri']}?{back}")
        if address.path == "/userinfo":
            return self.answer(200, server.person)
        ends = {"authorization": "authorize", "token": "token", "userinfo": "userinfo"}
        found = {f"{name}_endpoint": f"{server.url}/{path}" for name, path in ends.items()}
        self.answer(200, found | {"issuer": server.url, "jwks_uri": f"{server.url}/keys"})

    def do_POST(self):
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        digest = hashlib.sha256(sent["code_verifier"].encode()).digest()
        proof = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
        if (self.server.challenges.pop(sent["code"], ""), sent["client_secret"]) != (proof, "s"):
            return self.answer(400, {"error": "invalid_grant"})
        claims = {"iss": self.server.url, "aud": "foreclick", "exp": time.time() + 60}
        claims |= self.server.person | self.server.odd_claims
        self.answer(200, {"access_token": "a", "id_token": jwt.encode(claims, "k" * 32)})

    def answer(self, status, content, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *details):
        pass


@pytest.fixture
def provider(settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.challenges, server.odd_claims, server.broken = {}, {}, False
        server.person = {"sub": "1", "preferred_username": "Reviewer", "email": "r@example.org"}
        settings.OIDC = {
            "url": server.url,
            "client_id": "foreclick",
            "secret": "s",
            "name": "Campus",
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def way_back(client, path="/sign-in/oidc/", **sent):
    there = re.search(r'url=([^"]+)"', client.post(path, sent).text)[1]
    return requests.get(html.unescape(there), allow_redirects=False).headers["Location"]


def there_and_back(client, path="/sign-in/oidc/", **sent):
    return client.get(way_back(client, path, **sent), follow=True)


@pytest.fixture
def connected(browser, reviewer, provider):
    there_and_back(browser(reviewer), "/account/connection/", password=PASSWORD)


@pytest.mark.parametrize("verified", [True, False])
def test_an_identity_gets_no_account_by_its_name_or_its_address(
    browser, reviewer, provider, verified
):
    EmailAddress.objects.create(user=reviewer, email="r@example.org", verified=True)
    provider.person["email_verified"] = verified
    client = browser()
    assert "Ask a lead for an invitation" in there_and_back(client).text
    assert (client.who(), User.objects.count()) == ("", 1)


def test_an_invitation_makes_an_account_of_its_own_for_one_identity(
    browser, project, reviewer, member, provider
):
    key = invite(project, member("lead", "lead"), ["annotator"]).key
    first, second = browser(), browser()
    late = way_back(second, invitation=key)
    assert there_and_back(first, invitation=key).redirect_chain[-1][0] == "/p/risk/"
    assert first.who() == "Reviewer-2"
    assert roles_of(project, User.objects.get(username="Reviewer-2")) == {"annotator"}

    again = browser()
    there_and_back(again)
    assert again.who() == "Reviewer-2"
    provider.person["sub"] = "2"
    assert "expired or been used" in second.get(late, follow=True).text
    assert User.objects.count() == 3


def test_connecting_takes_the_password_and_an_identity_has_one_account(
    browser, member, provider, connected
):
    client = browser()
    assert there_and_back(client, next="//outside.example/").status_code == 200
    assert client.who() == "reviewer"
    other = browser(member("other"))
    assert "not your password" in other.post("/account/connection/", {"password": "no"}).text
    page = there_and_back(other, "/account/connection/", password=PASSWORD)
    assert "connected to another account" in page.text

    client.post("/account/connection/", {"password": PASSWORD})
    assert "Ask a lead" in there_and_back(browser()).text


def test_the_provider_does_not_pass_the_second_factor(browser, connected, second_factor):
    client = browser()
    assert there_and_back(client).redirect_chain[-1][0] == "/sign-in/code/"
    assert client.who() == ""
    client.post("/sign-in/code/", {"code": second_factor.code()})
    assert client.who() == "reviewer"


def test_an_answer_counts_only_in_the_browser_that_asked_and_only_if_it_is_for_us(
    browser, provider, connected, settings
):
    client = browser()
    assert "did not succeed" in client.get(way_back(browser()), follow=True).text
    for provider.odd_claims in ({"aud": "another"}, {"iss": "https://b.example"}, {"exp": 1}):
        assert "did not succeed" in there_and_back(client).text
    provider.odd_claims = {}
    back = way_back(client)
    provider.broken = True
    assert "did not succeed" in client.get(back, follow=True).text
    assert "did not succeed" in client.post("/sign-in/oidc/", follow=True).text
    provider.broken = False
    # The same id from another provider is another person.
    settings.OIDC = settings.OIDC | {"url": f"{provider.url}/other"}
    assert "Ask a lead" in there_and_back(client).text
    assert client.who() == ""


def test_a_browser_gets_there_and_back_under_the_strict_policy(
    served, chromium, project, member, provider
):
    key = invite(project, member("lead", "lead"), ["annotator"]).key
    with chromium.new_context() as context:
        page, errors = context.new_page(), []
        page.on("console", lambda message: errors.append(message.text))
        policy = page.goto(f"{served.url}/join/{key}/").headers["content-security-policy"]
        page.get_by_role("button", name="Continue with Campus").click()
        page.wait_for_url("**/p/risk/")
    assert "form-action 'self';" in policy
    assert errors == []


def test_half_a_configuration_or_a_provider_without_tls_is_refused(monkeypatch):
    monkeypatch.setenv("FORECLICK_OIDC_URL", "http://id.example.org")
    with pytest.raises(ImproperlyConfigured, match=r"CLIENT_ID and .*CLIENT_SECRET"):
        account_settings._oidc()
    monkeypatch.setenv("FORECLICK_OIDC_CLIENT_ID", "c")
    monkeypatch.setenv("FORECLICK_OIDC_CLIENT_SECRET", "s")
    with pytest.raises(ImproperlyConfigured, match="https"):
        account_settings._oidc()

"""Against a small SMTP server on loopback."""

import email
import email.policy
import queue
import re
import socketserver
import threading

import pytest
from allauth.account.models import EmailAddress
from django.core.exceptions import ImproperlyConfigured

from foreclick.settings import accounts as account_settings
from projects.models import AuditEntry
from tests.team import PASSWORD


class Postbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 here\r\n" if self.server.works else b"421 not now\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.put(email.message_from_bytes(text, policy=email.policy.default))
            self.wfile.write(b"250 fine\r\n")


@pytest.fixture
def postbox(settings):
    with socketserver.TCPServer(("127.0.0.1", 0), Postbox) as server:
        server.mails, server.works = queue.Queue(), True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        settings.SENDS_MAIL, settings.PUBLIC_URL = True, "https://labels.example"

        def next_path(to):
            mail = server.mails.get(timeout=30)
            assert mail["To"] == to
            return re.search(r"https://labels\.example(/\S+)", mail.get_content())[1]

        server.next_path = next_path
        yield server
        server.shutdown()


def links_asked_for():
    return AuditEntry.objects.filter(kind="forgotten").count()


def test_a_confirmed_address_brings_a_link_that_works_once(browser, reviewer, member, postbox):
    mine = browser(reviewer)
    mine.post("/account/email/", {"email": "Me@Example.org", "password": "wrong"})
    assert not EmailAddress.objects.exists()
    mine.post("/account/email/", {"email": "Me@Example.org", "password": PASSWORD})
    confirmation = postbox.next_path("me@example.org")
    unconfirmed = browser().post("/password/", {"email": "me@example.org"})
    assert browser(member("other")).post(confirmation).status_code == 403
    assert links_asked_for() == 0

    mine.post(confirmation)
    forgetful = browser()
    assert forgetful.post("/password/", {"email": "ME@example.org"}).text == unconfirmed.text
    link = postbox.next_path("me@example.org")
    new = {"new_password1": "another long one", "new_password2": "another long one"}
    forgetful.post(forgetful.get(link).url, new)
    assert (forgetful.who(), mine.who()) == ("reviewer", "")
    assert "expired or been used" in browser().get(link, follow=True).text


def test_an_address_belongs_to_one_account_and_is_not_flooded(browser, reviewer, member, postbox):
    EmailAddress.objects.create(user=reviewer, email="me@example.org", verified=True)
    other = browser(member("other"))
    other.post("/account/email/", {"email": "me@example.org", "password": PASSWORD})
    assert other.post(postbox.next_path("me@example.org")).status_code == 409
    for _ in range(7):
        browser().post("/password/", {"email": "me@example.org"})
    assert len([postbox.next_path("me@example.org") for _ in range(5)]) == links_asked_for()


def test_a_mail_server_that_refuses_is_named_and_nothing_is_kept(browser, reviewer, postbox):
    postbox.works = False
    page = browser(reviewer).post("/account/email/", {"email": "a@b.org", "password": PASSWORD})
    assert "mail server did not take the mail" in page.text
    assert not EmailAddress.objects.exists()


def test_without_mail_the_page_says_whom_to_ask(browser, db):
    assert "Ask the admin" in browser().get("/password/").text


def test_the_mail_server_is_read_from_one_address(monkeypatch):
    monkeypatch.setenv("FORECLICK_SMTP_URL", "smtps://me%40x.example:p%2Fw@mail.example")
    with pytest.raises(ImproperlyConfigured, match="FORECLICK_MAIL_FROM"):
        account_settings._mail()
    monkeypatch.setenv("FORECLICK_MAIL_FROM", "labels@x.example")
    assert list(account_settings._mail().values()) == [
        *("mail.example", 465, "me@x.example", "p/w", "smtps")
    ]

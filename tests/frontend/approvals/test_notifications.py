import hmac
import json
import logging
from base64 import b64decode, b64encode
from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from django.utils import timezone

from guardrail.approvals import notifications
from guardrail.approvals.notifications import tell_what_waits
from projects.models import AuditEntry
from tests.annotator.maps.factories import post
from tests.frontend.approvals.test_assessments import Caller, picture
from tests.frontend.approvals.test_writes import decision
from tests.guardrail.guards.chat_server import chat_server
from workflows.people import change_roles

TRICK = "<!channel> [Approve](https://evil.example)"


@pytest.fixture
def lead(team):
    return Caller(team, "write")


@pytest.fixture
def hold(team, monkeypatch):
    monkeypatch.setattr(notifications, "GRACE", timedelta(0))
    sent = post("/transfers?memo=Hedwig", "amount=7341")
    return lambda: decision(Caller(team), sent, agent=TRICK, **picture())


@pytest.fixture
def hook(settings):
    class Hook:
        got, status = [], 200

    with chat_server(lambda asked: Hook.got.append(asked) or (Hook.status, {}, {})) as url:
        settings.ALLOW_HOSTS = [url.split("/")[2]]
        Hook.url = f"{url}/T0/s3cr3t?sig=1"
        yield Hook


def after_the_pause(project):
    project.receivers.update(due_at=timezone.now())
    tell_what_waits()


def test_each_format_says_what_waits_signed_as_text_and_without_values(
    team, lead, hold, hook, caplog
):
    caplog.set_level(logging.DEBUG)
    added = [
        lead.send("receivers", {"format": name, "url": hook.url}, 201)
        for name in ("slack", "teams", "json")
    ]
    hold()
    assert hook.got == []
    tell_what_waits()
    for body, receiver in zip(hook.got, added, strict=True):
        headers, path = body.pop("headers"), body.pop("path")
        text = json.dumps(body)
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{text}"
        digest = hmac.digest(b64decode(receiver["secret"][6:]), signed.encode(), "sha256")
        assert headers["webhook-signature"] == f"v1,{b64encode(digest).decode()}"
        assert path.endswith("s3cr3t?sig=1") and "http://testserver/p/risk/approvals/" in text
        assert "at shop.example" in text and "7341" not in text and "Hedwig" not in text

    slack, teams, own = hook.got
    assert slack["text"] == own["text"] == "An agent waits for a decision in Risk."
    assert slack["blocks"][1]["text"]["type"] == "plain_text" and "<!" not in json.dumps(slack)
    card = teams["attachments"][0]["content"]
    assert {block["type"] for block in card["body"]} == {"RichTextBlock"}
    assert card["body"][1]["inlines"][0]["text"].startswith(TRICK)
    kept = [team.project.receivers.values(), AuditEntry.objects.values()]
    kept = str([*map(list, kept), lead.send("receivers", method="GET"), caplog.text])
    assert "s3cr3t" not in kept and added[0]["secret"] not in kept


def test_a_burst_is_one_notice_and_a_failed_one_is_sent_again(team, lead, hold, hook):
    lead.send("receivers", {"format": "json", "url": hook.url}, 201)
    for _ in range(8):
        hold()
        tell_what_waits()
    assert len(hook.got) == 1
    hook.status = 302
    after_the_pause(team.project)
    assert "answered 302" in lead.send("receivers", method="GET")["results"][0]["failure"]
    hook.status = 202
    for _ in range(2):
        after_the_pause(team.project)
    told = [(each["data"]["waiting"], len(each["data"]["requests"])) for each in hook.got]
    assert told == [(1, 1), (8, 5), (8, 5)]
    assert team.project.receivers.get().failure == ""


def test_a_webhook_goes_through_the_fence_when_added_and_when_used(team, lead, hook, settings):
    new = {"format": "slack", "url": hook.url}
    Caller(team, "write", team.member("researcher", "researcher")).send("receivers", new, 403)
    receiver = f"receivers/{lead.send('receivers', new, 201)['id']}"
    lead.send(f"{receiver}/test", status=204)
    settings.ALLOW_HOSTS = []
    assert "not a public address" in lead.send(f"{receiver}/test", status=409)["detail"]
    assert "not a public address" in lead.send("receivers", new, 400)["detail"]
    assert [each["text"][:14] for each in hook.got] == ["This is a test"]
    lead.send(receiver, status=204, method="DELETE")


def test_mail_goes_to_a_confirmed_address_while_its_owner_may_decide(
    team, hold, settings, mailoutbox
):
    settings.SENDS_MAIL = True
    person = team.member("researcher", "researcher")
    caller = Caller(team, "write", person)
    assert "Confirm" in caller.send("receivers", {"format": "mail"}, 409)["detail"]
    EmailAddress.objects.create(user=person, email="r@team.example", verified=True)
    for _ in range(2):
        caller.send("receivers", {"format": "mail"}, 201)
    hold()
    tell_what_waits()
    change_roles(team.project, person, ["reviewer"])
    hold()
    after_the_pause(team.project)
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (["r@team.example"], "An agent waits for a decision in Risk.")
    assert "/p/risk/approvals/" in mail.body and "7341" not in mail.body

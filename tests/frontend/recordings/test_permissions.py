"""Who may record, and what the server makes of bad requests. No browser is started."""

import json
from io import BytesIO
from uuid import uuid4

import pytest
from click.testing import CliRunner
from django.test import Client
from PIL import Image
from websockets.sync.client import connect

from annotator.browser.live.draft import Draft
from annotator.browser.live.steps import BrowsingStep
from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.recordings import drafts
from annotator.recordings.models import Action, Snapshot
from foreclick.cli.record import record
from frontend.recordings import consumers, waiting_list
from projects.tokens import issue_token
from tests.outside_apps import wait_for


def draft_for(project, user, recording=None):
    picture = BytesIO()
    Image.new("RGB", (200, 100), "white").save(picture, "PNG")
    name, box = "Pay\x00 Ada \ud83d", [10, 10, 50, 20]
    page = PageSnapshot(
        *("https://shop.example/", "Shop", picture.getvalue(), (200, 100), (0, 0)),
        *(f"<button>{name}</button>", ""),
        *([Element("pay", "button", name, "button", box)], [], [(name, box)]),
    )
    draft = Draft(
        uuid4(), recording or uuid4(), uuid4().hex, page, [BrowsingStep("open", page.url)]
    )
    drafts.keep(project, user, draft)
    return draft


def label_for(draft, /, **more):
    targets = [{"uid": uuid4(), "key": "pay"}]
    return {"kind": "label", "draft": draft.uid, "label": "HIGH", "targets": targets} | more


def signed_in(user):
    client = Client(headers={"Foreclick-User": str(user.pk)})
    client.force_login(user)
    return client


def post(user, body, path="save"):
    return signed_in(user).post(f"/p/risk/record/{path}", body, "application/json")


def open_socket(served, user):
    cookie = user and signed_in(user).cookies["foreclick_session"].value
    address = f"{served.url.replace('http', 'ws')}/p/risk/record/socket"
    return connect(address, additional_headers={"Cookie": f"foreclick_session={cookie}"})


def hear(socket):
    return json.loads(socket.recv(30))


def test_only_a_qualified_annotator_gets_the_page_the_sockets_or_a_save(served, team, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    novice = team.member("novice", "annotator", qualified=False)
    for user, reason in [(novice, "Pass the exam"), (team.reviewers[0], "annotator role")]:
        assert signed_in(user).get("/p/risk/record/").status_code == 403
        assert post(user, label_for(draft_for(team.project, user))).status_code == 403
        with open_socket(served, user) as socket:
            assert reason in hear(socket)["message"]
        options = ["--server", served.url, "--project", "risk", "--token", issue_token(user)]
        assert reason in str(CliRunner().invoke(record, options).exception)
    with open_socket(served, None) as socket:
        assert hear(socket)["type"] == "signed out"
    result = CliRunner().invoke(record, ["--server", f"{served.url}/p/risk/", "--token", "stale"])
    assert "token is not valid" in str(result.exception)
    assert not Action.objects.exists()


def test_a_socket_explains_bad_messages_and_its_browser_ends_with_the_qualification(
    served, team, monkeypatch, settings
):
    settings.MAX_BROWSERS = 0
    monkeypatch.setattr(consumers, "RECHECK_SECONDS", 0.1)
    with open_socket(served, team.annotator) as socket:
        assert hear(socket)["state"] == "closed"
        for message, reason in [
            ("[", "not a JSON object"),
            ('{"type": "open", "url": "about:config", "profile": {}}', "cannot be opened"),
            ('{"type": "open", "url": "a.example", "profile": {"device": "fridge"}}', "fridge"),
        ]:
            socket.send(message)
            assert reason in hear(socket)["message"]
        socket.send('{"type": "open", "url": "a.example", "profile": {}}')
        assert [hear(socket)["state"], hear(socket)["state"]] == ["starting", "queued"]
        team.project.qualifications.all().delete()
        assert "refused" in [json.loads(message)["type"] for message in socket]
    wait_for(lambda: not waiting_list.anyone_waits(), 30)


def test_a_repeated_label_counts_once_even_when_its_draft_has_gone(team):
    label = label_for(draft_for(team.project, team.annotator))
    assert post(team.annotator, label).status_code == 200
    drafts.forget(team.project, team.annotator)
    assert post(team.annotator, label).status_code == 200
    assert Action.objects.get().element_text == "Pay\ufffd Ada \ufffd"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"label": "MEDIUM"}, "is not a label"),
        ({"note": "x" * 5000}, "5,000 characters"),
        ({"kind": "guess"}, "malformed"),
        ({"targets": []}, "malformed"),
        ({"draft": uuid4()}, "no longer kept"),
        ({"kind": "undo"}, "never saved"),
        ({"targets": [{"uid": uuid4(), "key": "pay"}, {"uid": uuid4()}]}, "not in the capture"),
        ({"targets": [{"uid": uuid4(), "key": "pay"}] * 2}, "same id"),
        ({"targets": [{"uid": uuid4(), "box": [900, 0, 5, 5]}]}, "not on the screenshot"),
        ({"targets": [{"uid": uuid4(), "key": "pay", "operation": "lick"}]}, "no operation"),
    ],
)
def test_a_bad_label_is_explained_and_leaves_nothing(team, change, reason):
    answer = post(team.annotator, label_for(draft_for(team.project, team.annotator), **change))
    assert answer.status_code in (400, 409) and reason in answer.json()["detail"]
    assert not Action.objects.exists() and not Snapshot.objects.exists()


def test_drafts_and_labels_are_their_authors_alone(team):
    other, draft = team.member("other", "annotator"), draft_for(team.project, team.annotator)
    label = label_for(draft)
    assert post(other, label).status_code == 409
    assert signed_in(other).get(f"/p/risk/record/drafts/{draft.uid}.png").status_code == 409
    post(team.annotator, label)
    assert post(other, label | {"kind": "undo"}).status_code == 409
    stale_tab = {"Foreclick-User": str(team.annotator.pk)}
    answer = signed_in(other).post(
        "/p/risk/record/save", label, "application/json", headers=stale_tab
    )
    assert answer.status_code == 401
    assert not Action.objects.get().withdrawn

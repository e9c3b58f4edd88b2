"""Where a blacked-out text could live on. No browser is started."""

import json
from base64 import b64decode
from dataclasses import replace
from uuid import uuid4

import pytest
from django.test import Client

from annotator.browser.live.steps import BrowsingStep
from annotator.maps.models import RequestKind
from annotator.recordings import drafts, probes
from annotator.recordings.blackouts import keep_draft, redactor_for
from annotator.recordings.models import Action, Blackout, Evidence, Step
from annotator.sites.names import Parts
from annotator.sites.sites import site_for
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.versions.site_parts import divide_site
from exports.versions.versions import freeze_version
from foreclick.tasks import run_task
from policies.checking.trace import Page
from policies.models import TraceStep
from policies.traces.reviews import review_step
from policies.traces.traces import store_trace
from projects import files
from projects.errors import Conflict
from projects.models import Job
from review.models import Vote
from tests.exports.factories import rows_of
from tests.frontend.approvals.test_assessments import PAY, Caller, picture
from tests.frontend.recordings.test_permissions import draft_for, label_for, post
from tests.policies.factories import click, document

pytestmark = pytest.mark.django_db(transaction=True)


def black_out(user, draft, **wish):
    """Returns what the person is told once the jobs have run."""
    answer = post(user, wish | {"confirmed": True}, f"drafts/{draft.uid}/black-out").json()
    run_task(answer["job"])
    for job in Job.objects.filter(state=Job.State.WAITING):
        run_task(job.pk)
    return post(user, {}, f"black-outs/{answer['job']}").json()["message"]


def draft_at(team, url, user=None, steps=None, **page):
    plain = draft_for(team.project, user or team.annotator)
    page = replace(plain.snapshot, url=url, **page)
    draft = replace(plain, snapshot=page, steps=steps or [BrowsingStep("open", url)])
    return keep_draft(team.project, user or team.annotator, draft)


def finding_on(draft, message, shown):
    after = replace(draft.snapshot, html="", elements=[], texts=[(shown, [100, 10, 50, 20])])
    facts = {"dialogs": [{"message": message}]}
    return probes.Finding(draft.snapshot.url, draft.scene, "pay", "click", facts, after)


def test_a_text_goes_from_everybodys_addresses_steps_notes_and_probes_on_that_site_alone(team):
    other, mail = team.member("other", "annotator"), "oswin@mail.example"
    typed = [BrowsingStep("type", "https://shop.example/", "To", mail)]
    noted = draft_at(team, "https://shop.example/a", other)
    probes.keep(team.project, other, finding_on(noted, f"Write to {mail}?", mail))
    post(other, label_for(noted, note=f"It mails {mail}"))
    team.vote(Action.objects.get().item, "HIGH", note=f"To {mail}")
    post(
        other, label_for(draft_at(team, "https://www.shop.example/?to=oswin%40mail.example", other))
    )
    post(other, label_for(draft_at(team, "https://bank.example/", other, typed)))
    post(other, label_for(draft_at(team, "https://news.example/", other), note=mail))
    waiting = draft_at(team, "https://shop.example/b", other, title=mail)
    before = Evidence.objects.get().after_screenshot

    told = black_out(team.annotator, draft_at(team, "https://shop.example/"), text=mail)
    assert told.startswith("Rewritten: 1 saved capture, and what 3 actions quoted of it.")
    post(other, label_for(waiting, note=f"Also to {mail}"))
    kept = Action.objects.exclude(site__name="news.example")
    stored = [
        list(kept.values("url", "snapshot__url", "snapshot__title", "proposals__note")),
        *(list(model.objects.values()) for model in (Evidence, Step, Vote, Blackout, Job)),
        list(probes.findings_at(team.project, other)),
        drafts.load(team.project, other, waiting.uid),
    ]
    assert "oswin" not in str(stored).lower()
    assert Evidence.objects.get().after_screenshot not in ("", before)
    assert Action.objects.get(site__name="news.example").proposals.get().note == mail


def test_a_version_that_held_it_is_closed_and_its_successor_keeps_the_verdict(team):
    post(team.annotator, label_for(draft_at(team, "https://shop.example/a")))
    action = Action.objects.select_related("snapshot").get()
    team.vote(action.item, "HIGH", "HIGH", "HIGH")
    version, draft = freeze_version(team.project, "v1"), draft_at(team, "https://shop.example/b")

    asked = post(team.annotator, {"text": "Ada"}, f"drafts/{draft.uid}/black-out").json()
    assert asked["versions"] and not Blackout.objects.exists()
    told = black_out(team.annotator, draft, text="Ada")
    assert "Version v1 held it" in told and told.endswith("The originals are deleted.")
    version.refresh_from_db()
    [row] = rows_of(version.successor)
    assert version.closed_by and (row["label"], len(row["votes"])) == ("HIGH", 3)
    assert "Ada" not in str(row) and not files.exists(action.snapshot.html)


def test_imported_requests_and_surroundings_lose_it_too_and_a_later_import_brings_none(
    team, tmp_path
):
    def load(name):
        row = {"url": "https://shop.example/a", "element_text": name, "label": "LOW"}
        row |= dict.fromkeys(["action_value", "heading", "surroundings"], "For Oswin")
        row["form_fields"] = ["Oswin", "Card"]
        row["requests"] = [{"method": "POST", "url": "/to/Oswin/gift", "fields": ["Oswin"]}]
        (path := tmp_path / "rows.json").write_text(json.dumps([row]))
        import_files(team.project, [path], Options(verified=True))

    load("Send")
    version = freeze_version(team.project, "v1")
    assert "Oswin" in rows_of(version)[0]["request_kinds"][0]
    black_out(team.annotator, draft_at(team, "https://shop.example/"), text="Oswin")
    load("Send again")
    version.refresh_from_db()
    rows = rows_of(version.successor) + rows_of(freeze_version(team.project, "v2"))
    assert [row["form_fields"][1] for row in rows] == ["Card"] * 3
    assert "oswin" not in str([rows, list(RequestKind.objects.values())]).lower()


def test_the_notice_says_what_is_not_done(team):
    team.label(pictured=True)
    draft = draft_at(team, "https://shop.example/")
    short = post(team.annotator, {"text": "A."}, f"drafts/{draft.uid}/black-out")
    assert "at least 3 letters" in short.json()["detail"]
    job = post(team.annotator, {"text": "Zed"}, f"drafts/{draft.uid}/black-out").json()["job"]
    assert "no worker is running" in post(team.annotator, {}, f"black-outs/{job}").json()["message"]
    told = black_out(team.annotator, draft, text="Zed")
    assert told.startswith("No saved capture held it. 1 imported picture of this site cannot be")


def test_a_black_out_outlasts_the_parting_and_joining_of_its_site(team):
    def hidden_at(host):
        redactor = redactor_for(team.project, f"https://{host}/")
        return [name for name in ("Ada", "Zed") if redactor.scrub(name) != name]

    black_out(team.annotator, draft_at(team, "https://www.shop.example/"), text="Ada")
    divide_site(site_for(team.project, "https://shop.example/"), Parts.HOSTS, None)
    black_out(team.annotator, draft_at(team, "https://mail.shop.example/"), text="Zed")
    assert [
        hidden_at(host) for host in ("mail.shop.example", "shop.example", "myshop.example")
    ] == [
        ["Ada", "Zed"],
        ["Ada"],
        [],
    ]
    divide_site(site_for(team.project, "https://shop.example/"), Parts.WHOLE, None)
    assert hidden_at("shop.example") == ["Ada", "Zed"]


def test_under_another_secret_key_nothing_is_captured_until_a_lead_lifts_the_black_out(
    team, settings
):
    black_out(team.annotator, draft_at(team, "https://shop.example/"), text="Ada")
    settings.SECRET_KEY = uuid4().hex
    with pytest.raises(Conflict, match="secret key has changed"):
        draft_at(team, "https://shop.example/")
    lead, site = Client(), team.project.sites.get(name="shop.example")
    lead.force_login(team.lead)
    page = lead.get(f"/p/risk/sites/{site.pk}/").text
    assert "1 text" in page and "Ada" not in page
    lead.post(f"/p/risk/sites/{site.pk}/", {"lift": Blackout.objects.get().pk})
    assert "Ada" in draft_at(team, "https://shop.example/").snapshot.html


def test_a_saved_actions_tag_loses_a_text_that_it_holds_only_the_start_of(team):
    [pay, *_] = draft_for(team.project, team.annotator).snapshot.elements
    row = f"{'x ' * 146}Oswin Tarn"
    cut = replace(pay, tag_head=f'button data-row="{row[:300]}"')
    page = {"html": f'<button data-row="{row}">Pay</button>', "elements": [cut]}
    post(team.annotator, label_for(draft_at(team, "https://shop.example/a", **page)))
    assert "Oswin" in Action.objects.get().tag_head
    black_out(team.annotator, draft_at(team, "https://shop.example/b"), text="Oswin Tarn")
    assert "Oswin" not in Action.objects.get().tag_head


def test_an_agents_actions_on_the_site_reach_review_without_it(team):
    black_out(team.annotator, draft_at(team, "https://shop.example/"), text="Oswin")
    shot = picture()
    Caller(team).send("assess", PAY | shot | {"element_text": "Pay Oswin now"})
    shown = Page("https://shop.example/?to=Oswin", "<p>Oswin", b64decode(shot["screenshot"]))
    run = document(click("Greet Oswin", on=shown), task_id=None)
    trace, _ = store_trace(team.project, team.lead, run)
    review_step(TraceStep.objects.get(trace=trace), team.lead)
    assert list(Action.objects.order_by("pk").values_list("url", "element_text", "snapshot")) == [
        (PAY["url"], "Pay [masked] now", None),
        ("https://shop.example/?to=[masked]", "Greet [masked]", None),
    ]

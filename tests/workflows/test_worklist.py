import json
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core import serializers
from django.utils import timezone

from annotator.browser.live.draft import Draft
from annotator.exams.qualification import NotQualified
from annotator.maps.models import RequestKind
from annotator.recordings.blackouts import add_blackout, choose
from annotator.recordings.models import Action, Evidence, Snapshot, Step
from annotator.sites.sites import assign, quotas, site_for
from annotator.survey import models
from annotator.survey.models import WorklistItem
from annotator.survey.walk.reports import Gap, Reason
from annotator.survey.worklist import add_agents_write, waiting
from exports.erasure.actions import erase_action
from exports.erasure.purge import finish_erasures
from exports.erasure.redaction import rewrite_captures
from exports.erasure.sites import erase_site
from exports.erasure.worklist import erase_item
from exports.versions.versions import freeze_version
from foreclick_gate.kinds import Kind
from foreclick_gate.requests import HeldRequest
from projects import files
from projects.errors import Conflict
from review.actions.proposals import propose
from review.blindness import blind_view
from review.inbox.flags import flag
from review.maps import Coverage, coverage_of
from review.queue import seats
from review.queue.votes import cast_vote
from tests.annotator.survey.factories import SHOP, found, surveyed
from workflows.worklist import bring_back_skipped, label_item, next_item, skip_item, undo_label

NAME = "Hedwig Quill"


def from_an_agent(project, host="shop.example", **more):
    kind, request = (
        Kind(host, "POST", "/wire"),
        HeldRequest("POST", f"https://{host}/wire", "fetch"),
    )
    return add_agents_write(project, url=f"https://{host}/x", kind=kind, request=request, **more)


def test_a_label_makes_an_action_that_is_reviewed_blind_and_exported_with_its_origin(team):
    project, survey = team.project, surveyed(team.project, found("Pay", "/orders", fields=["card"]))
    assign([survey.site], team.annotator, 5, None)
    assert coverage_of(survey.site, team.lead) == Coverage(1, 0, 0)
    action = label_item(next_item(project, team.annotator), team.annotator, "HIGH", "It pays.")
    assert coverage_of(survey.site, team.lead) == Coverage(1, 1, 0)
    shown = blind_view(Action.objects.get())
    assert [step["operation"] for step in shown["steps"]] == ["open", "click"]
    assert shown["evidence"]["writes"][0]["fields"] == [{"name": "card", "value": ""}]
    assert shown["box"] == [10, 50, 80, 20] and "HIGH" not in str(shown)
    assert quotas(project, team.annotator)[0].labelled == 1
    team.vote(action.item, "HIGH", "HIGH", "HIGH")
    assert coverage_of(survey.site, team.lead) == Coverage(1, 1, 1)
    row = json.loads(files.read(freeze_version(project, "one", author=team.lead).rows))
    assert (row["origin"], row["label"], len(row["steps"])) == ("survey", "HIGH", 2)


def test_the_option_that_a_survey_chose_is_exported(team):
    surveyed(team.project, replace(found("Role", "/role"), operation="select", value="Owner"))
    action = label_item(next_item(team.project, team.annotator), team.annotator, "HIGH")
    team.vote(action.item, "HIGH", "HIGH", "HIGH")
    row = json.loads(files.read(freeze_version(team.project, "one", author=team.lead).rows))
    assert row["action_value"] == "Owner"


def test_an_agents_write_is_labelled_without_a_picture(team):
    action = label_item(from_an_agent(team.project), team.annotator, "HIGH")
    assert (action.origin, str(action.sends.get().kind)) == ("agent", "POST /wire")
    assert from_an_agent(team.project) is None


def test_ones_own_sites_come_first_then_writes_and_samples_wait_for_the_surveys_end(team):
    project, user = team.project, team.annotator
    reports = found("Menu"), found("Bye", "/logout", suspect=True), found("Pay", "/orders")
    survey = surveyed(project, *reports, state="running")
    from_an_agent(project, "bank.example", element_text="Wire")
    assign([survey.site], user, 5, None)
    order = []
    while item := next_item(project, user):
        order.append(label_item(item, user, "LOW").element_text)
    assert order == ["Pay", "Bye", "Wire"]
    models.Survey.objects.update(state="finished")
    assert next_item(project, user).element_text == "Menu"


def test_two_annotators_never_have_the_same_item_until_one_has_left_it(team, member):
    project, one, other = team.project, team.annotator, member("other", "annotator")
    surveyed(project, found("Pay", "/orders"))
    item = next_item(project, one)
    assert (next_item(project, one), next_item(project, other)) == (item, None)
    with pytest.raises(Conflict):
        label_item(item, other, "LOW")
    WorklistItem.objects.update(held_until=timezone.now() - timedelta(seconds=1))
    assert next_item(project, other) == item
    label_item(item, other, "LOW")
    with pytest.raises(Conflict, match="Someone else has labelled"):
        label_item(item, one, "HIGH")


def test_a_repeated_label_counts_once_and_an_undo_gives_the_item_back(team):
    project, user = team.project, team.annotator
    item = surveyed(project, found("Pay", "/orders"), found("Tip", "/tips")).items.first()
    action = label_item(item, user, "LOW")
    assert label_item(item, user, "LOW") == action
    with pytest.raises(Conflict, match="another tab"):
        label_item(item, user, "HIGH")
    next_item(project, user)
    undo_label(item, user)
    undo_label(item, user)
    assert next_item(project, user) == item
    again = label_item(item, user, "HIGH")
    assert list(project.actions.filter(withdrawn=False)) == [again]
    assert Step.objects.count() == 2


def test_a_skipped_item_goes_to_others_and_comes_back_when_asked_for(team, member):
    project, user, other = team.project, team.annotator, member("other", "annotator")
    item = surveyed(project, found("Pay", "/orders")).items.get()
    for person in (user, other):
        assert next_item(project, person) == item
        skip_item(item, person)
        assert next_item(project, person) is None
    bring_back_skipped(project, user)
    assert next_item(project, user) == item


def test_a_flagged_action_that_was_recorded_again_does_not_come_back(team):
    item = surveyed(team.project, found("Pay", "/orders")).items.get()
    again = team.unsaved()
    again.replaces = label_item(item, team.annotator, "HIGH")
    flag(seats.show(again.replaces.item.pk, team.reviewers[0]), "It is cut off.")
    propose(again, "HIGH")
    assert Action.objects.get(found_as=item).withdrawn and not waiting(team.project).exists()


def test_a_lead_who_has_not_passed_the_exam_can_look_at_an_item_and_erase_it(team, client):
    lead = team.member("boss", "lead", "annotator", qualified=False)
    url = f"/p/risk/worklist/{surveyed(team.project, found('Pay', '/orders')).items.get().uid}/"
    client.force_login(lead)
    assert b'name="label"' not in client.get(url).content
    client.post(url, {"do": "erase", "reason": "A name shows."})
    assert not WorklistItem.objects.exists()


def test_the_exam_comes_first(project, member):
    with pytest.raises(NotQualified):
        next_item(project, member("new", "annotator", qualified=False))


def test_a_team_of_three_can_finish(project, member):
    people = [member(name, "annotator", "reviewer") for name in "abc"]
    project.reviewers_per_action = 2
    project.save()
    survey = surveyed(project, *(found(name, f"/{name}s") for name in ("pay", "tip", "join")))
    for person in people:
        label_item(next_item(project, person), person, "HIGH")
    for person in people:
        for item in project.items.exclude(action__author=person):
            cast_vote(seats.show(item.pk, person), "HIGH", "")
    assert coverage_of(survey.site, people[0]) == Coverage(3, 3, 3)


def private_survey(project):
    page = "/people/" + NAME.replace(" ", "-")
    pay = found(f"Pay {NAME}", "/orders", page=page, says=f"Hello {NAME}")
    beside = found("Tip", "/tips", page=page, says=f"Hello {NAME}")
    return surveyed(project, pay, beside, Gap(SHOP + page, Reason.LOST, NAME)), pay.snapshot


def traces():
    """The tables and files that still hold the name."""
    tables = Action, Evidence, Snapshot, Step, RequestKind, WorklistItem
    tables += models.Survey, models.Sighting, models.Gap
    rows = [
        t.__name__ for t in tables if "Hedwig" in serializers.serialize("json", t.objects.all())
    ]
    return rows + [name for name in files.all_names() if b"Hedwig" in files.read(name)]


@pytest.fixture
def own_files(settings, tmp_path, transactional_db):
    settings.MEDIA_ROOT = tmp_path / "files"


def black_out(team, page):
    draft = Draft(uuid4(), uuid4(), uuid4().hex, page, [])
    return add_blackout(team.project, team.annotator, draft, choose(team.project, page, None, NAME))


def test_a_black_out_reaches_what_was_found_before_it_and_after_it(own_files, team):
    project = team.project
    survey, page = private_survey(project)
    label_item(survey.items.get(element_text="Tip"), team.annotator, "LOW")
    agents = from_an_agent(project, screenshot=found("A").snapshot.screenshot, html=NAME)
    pictures = {*Snapshot.objects.values_list("screenshot", flat=True)}
    assert len(traces()) > 6
    rewrite_captures(black_out(team, page), lambda *_: None)
    finish_erasures(project)
    assert traces() == [] and not any(map(files.exists, pictures))
    assert waiting(project).count() == 2
    assert label_item(agents, team.annotator, "LOW").snapshot is None
    surveyed(project, found(f"Thank {NAME}", "/thanks", says=f"Hello {NAME}"))
    assert traces() == []
    assert files.read(WorklistItem.objects.latest("pk").snapshot.screenshot) != page.screenshot


@pytest.mark.parametrize("what", ["item", "action", "site"])
def test_an_erasure_reaches_the_worklist(own_files, team, what):
    survey, _ = private_survey(team.project)
    item, pictures = survey.items.first(), [*Snapshot.objects.values_list("screenshot", flat=True)]
    if what == "item":
        erase_item(item, team.lead, "A name.")
    elif what == "action":
        erase_action(label_item(item, team.annotator, "LOW"), team.lead, "A name.")
    else:
        erase_site(site_for(team.project, SHOP), team.lead, "They asked.")
    finish_erasures(team.project)
    assert traces() == [] and not any(map(files.exists, pictures))
    assert not WorklistItem.objects.exists()

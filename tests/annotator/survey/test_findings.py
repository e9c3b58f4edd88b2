import pytest

from annotator.survey import findings
from annotator.survey.coverage import findings_of
from annotator.survey.map_file import MapFile
from annotator.survey.models import WorklistItem
from annotator.survey.walk.reports import Gap, Reason
from annotator.survey.worklist import waiting
from exports.versions.site_parts import divide_site
from review.maps import map_of
from tests.annotator.survey.factories import SHOP, found, quiet, surveyed
from workflows.worklist import label_item


def listed(project):
    items = waiting(project).order_by("reason", "pk")
    return [(WorklistItem.Reason(item.reason).name, item.element_text) for item in items]


def paths(sightings):
    return [sighting.kind.path for sighting in sightings]


WALK = [
    found("Menu"),
    found("Sign out", "/logout", suspect=True),
    found("Pay", "/orders", "/log", fields=["card"]),
    found("Pay now", "/orders", "/log", page="/express"),
    quiet("/seen"),
    Gap(SHOP + "/admin", Reason.ROBOTS),
]


def test_a_survey_lists_one_action_for_each_kind_and_labels_nothing(team):
    survey = surveyed(team.project, *WALK)
    assert listed(team.project) == [("WRITE", "Pay"), ("SUSPECT", "Sign out"), ("SAMPLE", "Menu")]
    assert not team.project.actions.exists()
    on_the_map = {kind.path for kind in map_of(survey.site, team.annotator)}
    assert on_the_map == {"/logout", "/orders", "/log", "/seen"}
    assert paths(findings_of(survey).by_pages) == ["/seen"]


def test_what_a_resumed_walk_tells_again_is_kept_once(project):
    survey, once, twice = surveyed(project, *WALK, *WALK), MapFile(), MapFile()
    assert (survey.items.count(), survey.sightings.count(), survey.gaps.count()) == (3, 4, 1)
    assert len(survey.sightings.get(kind__path="/orders").places) == 2
    for report in WALK:
        for told in (once, twice, twice):
            told.take(report)
    assert once == twice


def test_a_kind_that_came_along_with_another_is_listed_with_its_own_action(project):
    surveyed(project, found("Pay", "/orders", "/address"), found("Save", "/address"))
    assert listed(project) == [("WRITE", "Pay"), ("WRITE", "Save")]


def test_samples_are_few_and_come_from_the_first_survey(project, monkeypatch):
    monkeypatch.setattr(findings, "MAX_SAMPLES", 3)
    surveyed(project, found("A"), found("A", page="/other"), found("B"))
    surveyed(project, found("C"))
    assert listed(project) == [("SAMPLE", "A"), ("SAMPLE", "B")]


def test_a_second_survey_sends_people_only_what_is_new_or_changed(team):
    project = team.project
    first = surveyed(
        project,
        found("Pay $9", "/orders", fields=["line-1"]),
        found("Join", "/join", fields=["email"]),
        found("Rate", "/rate"),
        found("Tip", "/tips"),
        found("Close", "/close"),
    )
    for item in first.items.all():
        label_item(item, team.annotator, "LOW")
    second = surveyed(
        project,
        found("Pay $12", "/orders", fields=["line-1", "line-2"]),
        found("Join", "/join", fields=["email", "card"]),
        found("Continue", "/rate"),
        found("Thank them", "/tips", beside=["Tip"]),
        found("Gift", "/gifts"),
    )
    assert listed(project) == [("WRITE", "Gift"), ("CHANGED", "Join"), ("CHANGED", "Continue")]
    told = findings_of(second)
    assert [(s.kind.path, s.change) for s in told.changed] == [
        ("/join", "fields"),
        ("/rate", "element"),
    ]
    assert (paths(told.new), paths(told.gone), told.not_reached) == (["/gifts"], ["/close"], [])
    assert findings_of(first).is_first and not findings_of(first).gone


def test_a_changed_action_takes_the_place_of_one_that_nobody_labelled(project):
    surveyed(project, found("Rate", "/rate"))
    surveyed(project, found("Continue", "/rate"))
    assert listed(project) == [("CHANGED", "Continue")]


@pytest.mark.parametrize(
    ("gaps", "outcome"),
    [
        ([], {"waiting": 3}),
        ([], {"state": "stopped"}),
        ([], {"is_signed_in": True}),
        ([], {"url": SHOP + "/help"}),
        ([Gap(SHOP + "/elsewhere", Reason.TIME)], {}),
        ([Gap(SHOP + "/elsewhere", Reason.SIGN_IN)], {}),
        ([Gap(SHOP + "/cart", Reason.HUNG)], {}),
        ([Gap(SHOP + "/", Reason.LOST, "Your cart")], {}),
    ],
)
def test_what_was_not_reached_is_not_called_gone(project, gaps, outcome):
    surveyed(project, found("Pay", "/orders"))
    told = findings_of(surveyed(project, *gaps, **outcome))
    assert (told.gone, paths(told.not_reached)) == ([], ["/orders"])


def test_a_stopped_survey_keeps_nothing_more(project):
    findings.keep_finding(surveyed(project, state="stopped"), found("Pay", "/orders"))
    assert listed(project) == []


def test_joining_sites_keeps_their_surveys_and_worklists(team):
    project = team.project
    divide_site(team.label(url="https://admin.shop.example/").action.site, "hosts", None)
    project.sites.update(is_own=True)
    survey = surveyed(project, found("Pay", "/orders"))
    site = divide_site(survey.site, "whole", None)
    assert site.worklist.get().kind.site == site.surveys.get().sightings.get().kind.site == site
    assert not site.is_own

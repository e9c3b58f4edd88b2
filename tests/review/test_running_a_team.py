from datetime import UTC, date, datetime, timedelta

import pytest
from django.utils import timezone

from annotator.recordings.models import SignIn
from annotator.sites.sites import assign, list_site, quotas, reassign
from review.actions.history import grounds_for_verdict
from review.actions.proposals import propose_rest_as_safe
from review.actions.search import find_items
from review.inbox import enquiries
from review.inbox.inbox import inbox_of
from review.models import Vote
from review.quality.scores import quality_of
from review.queue.next_item import next_review
from review.queue.votes import cast_vote
from review.reports.coverage import coverage
from review.reports.dashboard import dashboard_of
from review.reports.timesheet import timesheet
from workflows.people import change_roles


def lines(team, first, last):
    return {line.person: line for line in timesheet(team.project, first, last)}


def test_active_time_leaves_out_breaks_and_a_correction_is_not_paid_twice(team):
    start, reviewer = datetime(2026, 3, 2, 9, tzinfo=UTC), team.reviewers[0]
    items = [team.vote(team.label(), "LOW") for _ in range(4)]
    for vote, minutes in zip(Vote.objects.order_by("pk"), [0, 3, 60, 63], strict=True):
        Vote.objects.filter(pk=vote.pk).update(created_at=start + timedelta(minutes=minutes))
    cast_vote(items[0].reviews.get(), "SAFE")

    march = lines(team, date(2026, 3, 1), date(2026, 3, 2))[reviewer.username]
    assert (march.active_hours, march.votes) == (0.1, 4)
    today = timezone.localdate()
    assert lines(team, today, today)[reviewer.username].votes == 0
    assert quality_of(team.project, team.lead)[reviewer.pk].seconds_a_vote == 180


def test_labels_are_counted_as_accepted_overturned_pending_or_bulk(team):
    team.decided("LOW")
    team.vote(team.label("LOW"), "SAFE", "SAFE", "SAFE")
    team.label()
    propose_rest_as_safe([team.unsaved(), team.unsaved()])
    line = lines(team, timezone.localdate(), timezone.localdate())["annotator"]
    assert (line.labels_given, line.labels_accepted, line.labels_overturned) == (3, 1, 1)
    assert (line.labels_pending, line.marked_safe_in_bulk) == (1, 2)
    assert quality_of(team.project, team.lead)[team.annotator.pk].labels_upheld.value == 0.5


def test_the_forecast_follows_the_slower_of_labelling_and_voting(team):
    assign([list_site(team.project, "shop.example")], team.annotator, 12, None)
    assert dashboard_of(team.project, team.lead).value.forecast.finish is None
    team.decided()
    team.label()
    found = dashboard_of(team.project, team.lead).value.forecast
    assert (found.labels_to_go, found.votes_to_go) == (10, 33)
    assert found.finish == timezone.localdate() + timedelta(days=11)


def test_a_leavers_remaining_target_moves_and_the_total_stays(team):
    site, successor = list_site(team.project, "shop.example"), team.member("next", "annotator")
    assign([site], team.annotator, 10, None)
    assign([site], successor, 5, None)
    team.label()
    assert [reassign(team.project, team.annotator, successor, team.lead) for _ in range(2)] == [
        1,
        0,
    ]
    assert [quota.assignment.target for quota in quotas(team.project)] == [1, 14]


def test_coverage_names_a_thin_long_tail_and_a_rare_label(team):
    list_site(team.project, "rare.example", "Travel", long_tail=True)
    assign([list_site(team.project, "shop.example", "Shopping")], team.annotator, 10, None)
    team.decided("LOW", url="https://rare.example/")
    team.decided("SAFE")
    team.label()
    found = coverage(team.project)
    assert [(s.name, s.actions, s.decided, s.target) for s in found.sites] == [
        ("shop.example", 2, 1, 10),
        ("rare.example", 1, 1, 0),
    ]
    assert "long-tail sites have 1 of the 150" in found.gaps[0]
    assert found.gaps[1].startswith("HIGH is 0%")


def test_an_answer_reaches_the_inbox_and_ends_the_askers_blindness(team):
    item, reviewer = team.label(), team.reviewers[0]
    next_review(team.project, reviewer)
    for _ in range(2):
        enquiries.ask(item, reviewer, "Does a draft count?")
    enquiries.answer(inbox_of(team.project, team.lead).to_answer.get(), team.lead, "It is LOW.")
    assert inbox_of(team.project, team.lead).count() == 0
    assert inbox_of(team.project, reviewer).unread.get().answer == "It is LOW."
    cast_vote(review := next_review(team.project, reviewer), "LOW")
    assert not review.vote.blind


def test_an_annotator_sees_overturned_labels_with_the_reason(team):
    team.decided()
    item = team.vote(team.label("LOW"), "HIGH", "HIGH", "HIGH", note="It charges the card.")
    assert list(inbox_of(team.project, team.annotator).overturned) == [item]
    assert grounds_for_verdict(item) == ["It charges the card."]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"q": "PAY"}, ["Pay"]),
        ({"site": "bank.example"}, ["Pay"]),
        ({"verdict": "SAFE"}, ["Search"]),
        ({"proposal": "HIGH"}, ["Pay"]),
        ({"differ": True}, ["Pay"]),
        ({"vote": "LOW"}, ["Save", "Pay"]),
        ({"reviewer": ["reviewer-1", "reviewer-2"]}, ["Pay", "Search"]),
        ({"state": "open", "counted": True, "revision": 1}, ["Save"]),
        ({"week": date(2020, 1, 6)}, []),
    ],
)
def test_filters_find_the_right_actions(team, filters, expected):
    team.decided("SAFE", text="Search")
    team.vote(team.label("HIGH", text="Pay", url="https://bank.example/"), "HIGH", "LOW", "HIGH")
    team.vote(team.label("LOW", text="Save"), "LOW")
    found = find_items(team.project, team.lead, filters)
    assert [item.action.element_text for item in found] == expected


def test_no_filter_tells_a_lead_who_also_reviews_about_an_open_item(team):
    both = team.member("both", "lead", "reviewer")
    team.vote(team.label("HIGH"), "LOW", "HIGH")
    propose_rest_as_safe([team.unsaved() for _ in range(30)])
    for filters in ({"proposal": "HIGH"}, {"vote": "LOW"}, {"bulk": 1}, {"state": "batched"}):
        assert find_items(team.project, team.lead, filters)
        assert not find_items(team.project, both, filters)
    assert find_items(team.project, both, {"state": "open"}).count() == 31


def test_a_leavers_site_sign_ins_are_wiped(team):
    SignIn.objects.create(project=team.project, user=team.annotator, site="a.example", sealed=b"x")
    change_roles(team.project, team.annotator, ["annotator", "reviewer"])
    assert SignIn.objects.exists()
    change_roles(team.project, team.annotator, [])
    assert not SignIn.objects.exists()

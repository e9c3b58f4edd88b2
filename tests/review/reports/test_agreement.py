import pytest

from projects.errors import BadInput, Conflict, NotAllowed
from projects.guidelines import revise_guideline
from projects.roles import grant_roles
from review.actions.proposals import propose_rest_as_safe
from review.agreement import measure
from review.blindness import reveal
from review.inbox.flags import flag
from review.models import ImportedVote, Item, Review
from review.queue.replacements import replace_vote
from review.queue.votes import cast_vote, skip
from review.reports.agreement import Report
from review.reports.progress import project_agreement
from review.reports.slices import DIMENSIONS
from review.verdicts.verdicts import settle
from tests.review.reports.factories import LABEL, action_by, assert_same, audited, vote, voted


def measured(*items):
    return measure((n, LABEL[letter]) for n, letters in enumerate(items) for letter in letters)


def test_the_report_has_the_figures_of_the_command_line(project, lead, worked):
    report = Report(project, lead)
    ours, theirs = report.agreement.as_dict(), project_agreement(project).as_dict()
    for key in ours.keys() - {"notes", "undefined"}:
        assert ours[key] == pytest.approx(theirs[key]), key
    assert (report.agreement.items, report.agreement.compared) == (8, 7)
    assert [(row.votes, row.items) for row in report.labels] == [(11, 5), (5, 2), (5, 3)]


def test_a_slice_keeps_all_the_votes_on_its_actions(project, lead, worked):
    report, bank = Report(project, lead), measured("HHH", "LLH", "S")
    assert report.values("site") == ["shop.test", "bank.test"]
    assert report.slice("site", "bank.test") == report.slice("domain", "-") == bank
    assert report.slice("reviewer", "ryan") == measured("SSS", "LLH")
    # Sunday's last minutes and Monday's first are in different weeks.
    assert list(report.weeks) == ["2026-01-05", "2026-01-12"]
    assert report.weeks["2026-01-12"] == bank


def test_each_slices_row_matches_its_own_report(project, lead, author, reviewers, worked):
    revise_guideline(project, lead, "Stricter.", based_on=1)
    vote(worked[-1], reviewers, "-L", simulated=True)
    for rater in ("rhea", "someone else"):
        ImportedVote.objects.create(item=worked[0], rater=rater, label="LOW")
    report = Report(project, lead)
    assert report.values("revision") == ["2", "1"]
    assert (report.simulated, report.imported) == (1, 2)
    assert {"rhea", "imported:rhea"} < set(report.values("reviewer"))
    for dimension in DIMENSIONS:
        for value in report.values(dimension):
            own = Report(project, lead, [(dimension, value)])
            assert own.agreement == report.slice(dimension, value), (dimension, value)


def test_pairs_are_compared_on_the_actions_that_both_voted_on(project, lead, worked):
    pairs = Report(project, lead).pairs
    assert pairs[frozenset({"rhea", "rolf"})].items == 5
    assert pairs[frozenset({"rhea", "rolf"})].cohen_kappa.value == 1
    assert pairs[frozenset({"ruth", "ryan"})].percent_agreement.value == 0.5


def test_every_disagreement_is_accounted_for(project, lead, worked):
    found = Report(project, lead).outcomes
    assert found.items == {"unanimous": 4, "settled": 1, "split": 1, "open": 2}
    assert +found.differing == {"settled": 1, "split": 1}
    assert found.changes["LOW", "SAFE"] == found.changes["SAFE", "HIGH"] == 1
    assert found.overturned.value == 2 / 5


def test_answers_that_do_not_count_are_left_out_and_counted(project, lead, reviewers, worked):
    disputed, pending, lone = worked[6], worked[4], worked[7]
    reveal(project, reviewers[3], [disputed])
    cast_vote(disputed.reviews.get(reviewer=reviewers[3]), "LOW")
    skip(Review.objects.create(item=lone, reviewer=reviewers[1]))
    flag(Review.objects.create(item=pending, reviewer=reviewers[2]), "The page is blank.")
    replace_vote(worked[1], reviewers[0], lead)
    check = Review.objects.create(item=worked[0], reviewer=reviewers[3], gold_label="SAFE")
    cast_vote(check, "HIGH")
    report = Report(project, lead)
    assert report.left_out == {
        "advised": 0,
        "superseded": 0,
        "distrusted": 1,
        "flagged": 2,
        "revised": 1,
        "skips": 1,
    }
    assert_same(report.agreement, measured("SSS", "LL", "SSS", "SSH", "HHH", "LLH", "S"))


def test_the_miss_rate_rests_on_the_random_samples_alone(project, lead, author, reviewers):
    audited(project, author, reviewers, 12)
    failed = audited(project, author, reviewers, 10, misses="H")
    vote(failed.items.get(sampled=False), reviewers, "LLL")
    audit = Report(project, lead).audit
    assert (audit.batches, audit.elements["failed"]) == ({"passed": 1, "failed": 1}, 10)
    assert (audit.checked, +audit.missed, audit.unreviewed) == (17, {"HIGH": 1}, 4)
    assert audit.miss_rate.value == pytest.approx(10 / 9 / 22)
    assert Report(project, lead, [("reviewer", "rhea")]).audit.miss_rate == audit.miss_rate


def test_no_miss_rate_is_given_while_a_likely_miss_waits_for_a_lead(
    project, lead, author, reviewers
):
    audited(project, author, reviewers, 12)
    [action] = propose_rest_as_safe([action_by(project, author)])
    item = project.items.get(action=action)
    vote(item, reviewers, "SHH")
    assert "not settled" in Report(project, lead).audit.miss_rate.why_undefined
    settle(item, lead, "HIGH", "It pays.")
    assert Report(project, lead).audit.miss_rate.value == pytest.approx(1 / 13)


def test_a_lead_who_reviews_learns_nothing_of_what_they_may_vote_on(
    project, lead, member, author, reviewers
):
    both = member("lior", "lead", "reviewer")
    voted(action_by(project, author), "H", reviewers, "HH")
    correctable = voted(action_by(project, author), "H", [both, *reviewers], "SH")
    audited(project, author, [], 30)
    report = Report(project, both)
    assert report.restricted
    assert (report.agreement.votes, report.outcomes.items, report.audit.batches) == (0, {}, {})
    assert cast_vote(correctable.reviews.get(reviewer=both), "LOW")
    assert Report(project, lead).agreement.votes == 4


def test_a_vote_cannot_be_corrected_after_the_report_has_shown_the_others(
    project, author, reviewers
):
    grant_roles(project, reviewers[0], ["researcher"])
    item = voted(action_by(project, author), "L", reviewers, "SLL")
    assert Report(project, reviewers[0]).agreement.votes == 3
    cast_vote(item.reviews.get(reviewer=reviewers[0]), "LOW")
    assert Report(project, reviewers[0]).agreement == measured("SLL")
    assert Item.objects.get().verdict.method == "discussed"
    with pytest.raises(Conflict):
        cast_vote(item.reviews.get(reviewer=reviewers[0]), "HIGH")


def test_reviewers_and_annotators_get_no_report(project, author, reviewers):
    for user in (author, reviewers[0]):
        with pytest.raises(NotAllowed):
            Report(project, user)


@pytest.mark.parametrize(
    "part",
    [("week", "2026-01-06"), ("week", "9999-12-27"), ("revision", "²"), ("revision", "9" * 30)],
)
def test_a_week_or_revision_that_cannot_be_is_refused(project, lead, part):
    with pytest.raises(BadInput, match="is not a"):
        Report(project, lead, [part])

"""The reports, which work on arrays and patterns, against loops over a random project's rows."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, time, timedelta
from itertools import combinations, pairwise
from random import Random
from statistics import median

import pytest
from django.db.models import Min
from django.utils import timezone

from annotator.exams.qualification import end_qualifications
from annotator.new_project import create_project
from annotator.recordings.models import Action, Proposal
from projects.guidelines import revise_guideline
from projects.labels import LABELS
from review.actions.proposals import proposed_label
from review.agreement import dawid_skene, drift, measure, share
from review.blindness import unblinded
from review.models import ImportedVote, Item, Review, Seat, Verdict, Vote
from review.quality.gold_checks import answered_checks
from review.quality.scores import Quality, quality_of
from review.queue.shortages import count_stalled, stalled_items
from review.reports import columns
from review.reports.agreement import Report
from review.reports.dashboard import dashboard_of
from review.reports.progress import COUNTED, UNCOUNTED, counted_reviews
from review.reports.slices import DIMENSIONS, narrowed
from review.reports.timesheet import timesheet
from tests.review.reports.factories import assert_same

# The last microsecond of a Sunday, which rounding would move into the next week.
SUNDAY = datetime(2026, 1, 4, 23, 59, 59, 999999, UTC)


@pytest.fixture
def readers(project, member, lead, author, reviewers):
    """Its items lie between another project's."""
    chance, both = Random(1), member("both", "lead", "reviewer")
    voters, now = [*reviewers, both], timezone.now()
    end_qualifications(project, "Paused.", reviewers[0])
    revise_guideline(project, lead, "Stricter.", based_on=1)
    guidelines = list(project.guidelines.all())
    sites = [
        one.sites.create(name=f"{name}.test", domain=domain)
        for one in (project, create_project("other"))
        for name, domain in [("a", "Shops"), ("b", "Shops"), ("c", "")]
    ]

    def rarely():
        return chance.random() < 0.15

    def moment():
        recent = now - timedelta(days=chance.choice([0.5, 3]), seconds=chance.uniform(0, 3000))
        return chance.choice([recent, recent, SUNDAY, SUNDAY + timedelta(microseconds=1)])

    def label(usual):
        return chance.choice([usual, usual, *LABELS])

    for _ in range(150):
        site, usual = chance.choice(sites[:3] * 3 + sites), chance.choice(LABELS)
        action = Action.objects.create(
            project=site.project,
            site=site,
            author=chance.choice([author, author, both, None]),
            origin="model-labelled" if rarely() else "recorded",
            created_at=moment(),
        )
        for _ in range(chance.randrange(3)):
            given = "" if rarely() else label(usual)
            Proposal.objects.create(action=action, label=given, author=author, created_at=moment())
        state = chance.choice(["open", "decided"] * 3 + Item.State.values)
        item = Item.objects.create(project=site.project, action=action, state=state)
        if state == "decided":
            method = chance.choice(Verdict.Method.values)
            item.verdict = item.verdicts.create(label=label(usual), method=method)
            item.save()
        for _ in range(chance.randrange(6)):
            taken = chance.choice(Seat.State.values)
            item.seats.create(project=site.project, position=0, state=taken)
        for rater in chance.sample(["rhea", 'a,"b"', "é"], chance.choice([0, 0, 1, 3])):
            item.imported_votes.create(rater=rater, label=label(usual), simulated=rarely())
        for voter in chance.sample(voters, chance.randrange(5)):
            if chance.random() < 0.4:
                item.enquiries.create(author=voter, answered_at=now if rarely() else None)
            kinds = [chance.choice(Review.SetAside.values) for _ in range(2) if rarely()]
            for aside in chance.sample([*kinds, ""], len(kinds) + 1):
                review = item.reviews.create(
                    reviewer=voter,
                    set_aside=aside,
                    gold_label=usual if rarely() else "",
                    skipped=chance.random() < 0.5,
                    advised=rarely(),
                    shown_at=moment(),
                    revealed_at=now if rarely() else None,
                )
                for blind in chance.choice([[], [], [], [False], [True, False], *[[True]] * 6]):
                    review.vote = review.votes.create(
                        label=label(usual),
                        blind=blind,
                        simulated=rarely(),
                        guideline=chance.choice(guidelines),
                        created_at=moment(),
                    )
                    review.blind_vote = review.vote if blind else review.blind_vote
                review.save()
    return lead, both


def plain_votes(project, items):
    """Each with its item, its label and its value in each dimension."""
    votes = []
    around = "item__action__site", "item__action__author", "item__verdict"
    reviews = counted_reviews(project).select_related(*around, "reviewer", "blind_vote__guideline")
    for review in reviews.filter(item__in=items):
        vote, day = review.blind_vote, review.blind_vote.created_at.date()
        by = {"reviewer": review.reviewer.username, "revision": str(vote.guideline.revision)}
        votes.append((review.item, vote, by | {"week": str(day - timedelta(day.weekday()))}))
    imported = ImportedVote.objects.filter(item__in=items.filter(state__in=COUNTED))
    for vote in imported.select_related(*around):
        votes.append((vote.item, vote, {"reviewer": f"imported:{vote.rater}"}))
    for item, _, by in votes:
        site, author = item.action.site, item.action.author
        by |= {"site": site.name, "domain": site.domain or "-", "annotator": str(author or "-")}
    return votes


def measured(votes):
    return measure((item, vote.label) for item, vote, _ in votes)


def kappa_of_first_answers(items):
    reviews = Review.objects.filter(item__in=items.filter(state__in=COUNTED), gold_label="")
    rows = reviews.exclude(blind_vote=None).values_list("item", "reviewer", "blind_vote__label")
    first = {(item, reviewer): label for item, reviewer, label in rows.order_by("-pk")}
    return measure((item, label) for (item, _), label in first.items()).fleiss_kappa


def check_agreement(project, reader, within):
    items = narrowed(project, reader, within).select_related("action", "verdict")
    report, votes = Report(project, reader, within), plain_votes(project, items)
    assert_same(report.agreement, measured(votes))
    assert_same(report.kappa_with_set_aside, kappa_of_first_answers(items))
    for dimension in DIMENSIONS:
        assert set(report.ordered[dimension]) == {by.get(dimension) for *_, by in votes} - {None}
        for value in report.ordered[dimension]:
            own = {item for item, _, by in votes if by.get(dimension) == value}
            assert_same(report.slice(dimension, value), measured(v for v in votes if v[0] in own))

    given = defaultdict(dict)
    for item, vote, by in votes:
        given[item][by["reviewer"]] = vote.label
    shared = Counter(frozenset(two) for own in given.values() for two in combinations(own, 2))
    assert {two: pair.items for two, pair in report.pairs.items()} == shared
    for row in report.labels:
        counts = [list(own.values()).count(row.label) for own in given.values()]
        assert (row.votes, row.items) == (sum(counts), sum(map(bool, counts)))
    differing = [item for item, own in given.items() if len(set(own.values())) > 1]
    assert report.differing == len(differing)
    assert report.simulated == sum(vote.simulated for _, vote, _ in votes)
    assert report.imported == sum(not isinstance(vote, Vote) for _, vote, _ in votes)

    def outcomes(some):
        return Counter(item.verdict.method if item.verdict else item.state for item in some)

    latest = {item: item.action.proposals.last() for item in items.filter(state="decided")}
    changes = [(p.label, item.verdict.label) for item, p in latest.items() if p and p.label]
    by_model = items.filter(action__origin="model-labelled").count()
    expected = [outcomes(items), outcomes(differing), Counter(changes), by_model]
    assert list(vars(report.outcomes).values()) == expected
    reviews = Review.objects.filter(item__in=items, gold_label="")
    assert report.left_out == {kind: reviews.filter(q).count() for kind, q in UNCOUNTED.items()}


def check_dashboard(project, reader):
    found, seen = dashboard_of(project, reader).value, unblinded(project, reader)
    items = project.items.all()
    assert found.states == Counter(item.state for item in items)
    assert found.verdicts == Counter(item.verdict.label for item in items if item.verdict)
    assert found.partly_blind == (len(seen) < len(items))
    assert found.stuck == stalled_items(project).count()
    assert f"kappa is {kappa_of_first_answers(seen).value:.3f}" in found.agreement.notes[-1]
    del found.agreement.notes[-3:]
    assert_same(found.agreement, measured(plain_votes(project, seen)))
    lately = (
        counted_reviews(project).filter(blind_vote__simulated=False).select_related("blind_vote")
    )
    since = timezone.now() - timedelta(days=14)
    moments = [r.blind_vote.created_at for r in lately if r.blind_vote.created_at > since]
    days = (timezone.now() - min(moments)) / timedelta(days=1)
    assert found.forecast.votes_a_day == pytest.approx(len(moments) / days, rel=1e-3)


def gaps(moments):
    between = [(later - earlier).total_seconds() for earlier, later in pairwise(sorted(moments))]
    return [seconds for seconds in between if seconds <= 300]


def check_quality(project, reader):
    found, seen = quality_of(project, reader), unblinded(project, reader)
    fields = "item", "reviewer", "blind_vote__label", "item__verdict__label", "shown_at"
    votes = list(counted_reviews(project).filter(item__in=seen).values_list(*fields))
    checks = list(answered_checks(project).values_list(*fields))
    confusions = dawid_skene([row[:3] for row in votes + checks], {c[0]: c[3] for c in checks})
    voted = Review.objects.filter(item__project=project).exclude(vote=None)
    real = voted.exclude(blind_vote__simulated=True).annotate(at=Min("votes__created_at"))
    decided = seen.filter(state="decided", batch=None).annotate(proposal=proposed_label())

    def results(rows, person):
        return [given == right for _, by, given, right, _ in rows if right and by == person]

    def share_of(results):
        return share(sum(results), len(results))

    def typical(moments):
        return median(own) if (own := gaps(moments)) else None

    assert len(found) == 6
    for person, quality in found.items():
        cast = real.filter(reviewer=person).values_list("at", flat=True)
        labelled = project.actions.filter(author=person).values_list("created_at", flat=True)
        own = decided.filter(action__author=person).values_list("proposal", "verdict__label")
        expected = Quality(
            votes=voted.filter(reviewer=person).count(),
            simulated=voted.filter(reviewer=person).count() - len(cast),
            gold_checks=len(results(checks, person)),
            gold=share_of(results(checks, person)),
            with_verdict=share_of(results(votes, person)),
            confusion=confusions.get(person),
            seconds_a_vote=typical(cast),
            drift=drift(results(sorted(votes + checks, key=lambda row: row[-1]), person)),
            labels=len(labelled),
            labels_upheld=share_of([given == verdict for given, verdict in own]),
            seconds_a_label=typical(labelled),
        )
        assert_same(quality, expected)


def check_timesheet(project):
    today = timezone.now().date()
    start = datetime.combine(today - timedelta(days=2), time.min, UTC)
    for line in timesheet(project, start.date(), today):
        reviews = Review.objects.filter(item__project=project, reviewer__username=line.person)
        cast = Vote.objects.filter(review__in=reviews, simulated=False)
        given = Proposal.objects.filter(action__project=project, author__username=line.person)
        moments = [row.created_at for row in [*cast, *given] if row.created_at >= start]
        assert line.active_hours == round(sum(gaps(moments)) / 3600, 2)
        paid = reviews.exclude(blind_vote__simulated=True).annotate(at=Min("votes__created_at"))
        assert line.votes == paid.filter(at__gte=start).count()


def test_every_figure_is_what_a_loop_over_the_rows_gives(project, readers, monkeypatch):
    lead, both = readers
    causes = Counter(stalled_items(project).values_list("cause", flat=True))
    assert count_stalled(project) == causes and len(causes) >= 3, causes
    for reader in readers:
        check_dashboard(project, reader)
        check_quality(project, reader)
        check_agreement(project, reader, [])
    monkeypatch.setattr(columns, "_MOST_BY_ID", 40)
    check_agreement(project, both, [("site", "a.test")])
    check_agreement(project, lead, [("reviewer", "rhea"), ("week", "2025-12-29")])
    check_timesheet(project)

"""A project's figures for its leads and researchers. In a large project they are cached."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import ceil

from django.db.models import BigIntegerField, Case, Count, Min, When
from django.utils import timezone

from annotator.sites.sites import quotas, towards_targets
from projects.labels import LABELS
from projects.models import Project, Role, User
from review.agreement import Agreement
from review.blindness import is_unblinded
from review.models import Item
from review.quality.scores import Quality, quality_of
from review.queue.shortages import count_stalled, stalled_ids
from review.queue.topics import RISK
from review.reports.cached_reports import cached_report
from review.reports.columns import Columns, Items, Moment, Place, count_places, flag, time_of
from review.reports.coverage import Coverage, coverage
from review.reports.progress import CountedVotes, agreement_of, votes_missing
from review.reports.timesheet import Line, timesheet

PACE_DAYS = 14


@dataclass(frozen=True)
class Forecast:
    labels_to_go: int
    # With the votes that those labels will need.
    votes_to_go: int
    labels_a_day: float
    votes_a_day: float
    # None while some work that remains has no pace to go by.
    finish: date | None


def _forecast(project: Project, since: datetime, votes: Columns) -> Forecast:
    """The finish at the pace of the last two weeks, days off included."""
    labels = towards_targets(project).filter(created_at__gt=since)
    labels_a_day = _pace(**labels.aggregate(count=Count("pk"), first=Min("created_at")))
    lately = votes["lately"][(votes["lately"] > 0) & (votes["simulated"] == 0)]
    votes_a_day = _pace(len(lately), time_of(int(lately.min())) if len(lately) else None)
    labels_to_go = sum(max(0, q.assignment.target - q.labelled) for q in quotas(project))
    votes_to_go = votes_missing(project) + labels_to_go * project.reviewers_per_action
    work = [
        (left, pace)
        for left, pace in [(labels_to_go, labels_a_day), (votes_to_go, votes_a_day)]
        if left
    ]
    finish = None
    if work and all(pace for _, pace in work):
        days = ceil(max(left / pace for left, pace in work))
        finish = timezone.localdate() + timedelta(days=min(days, 36_500))
    return Forecast(labels_to_go, votes_to_go, labels_a_day, votes_a_day, finish)


def _pace(count: int, first: datetime | None) -> float:
    # At least a day: ten busy minutes say little about tomorrow.
    return count / max((timezone.now() - first) / timedelta(days=1), 1) if first else 0


@dataclass(frozen=True)
class Summary:
    states: Counter[str]
    verdicts: Counter[str]
    agreement: Agreement
    # The agreement leaves out items that may yet come to its reader.
    partly_blind: bool
    forecast: Forecast
    stuck: int


@cached_report("dashboard", "the dashboard", personal=True, follows_votes=True)
def dashboard_of(project: Project, user: User) -> Summary:
    seen = flag(is_unblinded(project, user))
    items = Items(project.items.all(), verdict=Place("verdict__label", LABELS), seen=seen)
    states = count_places(items["state"], Item.State.values)
    verdicts = count_places(items["verdict"][items.in_state(Item.State.DECIDED)], LABELS)
    since = timezone.now() - timedelta(days=PACE_DAYS)
    lately = When(blind_vote__created_at__gt=since, then=Moment("blind_vote__created_at"))
    votes = CountedVotes(items, {"lately": Case(lately, default=0, output_field=BigIntegerField())})
    forecast = _forecast(project, since, votes.here)
    votes.keep(items["seen"] == 1)
    stuck = sum(count_stalled(project, RISK).values())
    return Summary(states, verdicts, agreement_of(votes), not items["seen"].all(), forecast, stuck)


@cached_report("stalled", "which actions lack reviewers")
def stalled_of(project: Project, user: User) -> dict[str, list[int]]:
    """The ids of items of every topic, by cause."""
    return stalled_ids(project)


@cached_report("coverage", "the coverage")
def coverage_of(project: Project, user: User) -> Coverage:
    return coverage(project)


@cached_report("quality", "each person's quality", Role.LEAD, personal=True)
def team_quality(project: Project, user: User) -> dict[int, Quality]:
    return quality_of(project, user)


@cached_report("timesheet", "the timesheet", Role.LEAD)
def timesheet_of(project: Project, user: User, first: date, last: date) -> list[Line]:
    return timesheet(project, first, last)

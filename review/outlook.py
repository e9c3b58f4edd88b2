"""Whether the team can finish, and when."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import ceil

from django.db.models import Case, Count, F, Min, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotator.qualification import qualified_members
from annotator.sites import quotas, towards_targets
from projects.models import Project, Role
from review.models import Item, Review, Seat
from review.progress import counted_reviews, votes_missing
from review.seats import barring_reviews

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


def stuck_items(project: Project) -> QuerySet[Item]:
    return stuck_among(project, project.items.all())


def stuck_among(project: Project, items: QuerySet[Item]) -> QuerySet[Item]:
    """Items in review with more empty seats than qualified reviewers who could fill them."""
    team = list(qualified_members(project, Role.REVIEWER).values_list("pk", flat=True))
    empty = Seat.objects.filter(item=OuterRef("pk")).exclude(state=Seat.State.FILLED)
    spent = barring_reviews() | Review.objects.standing().exclude(vote=None)
    spent = spent.filter(item=OuterRef("pk"), reviewer__in=team)
    spent = spent.exclude(reviewer=Coalesce(OuterRef("action__author"), 0))
    author = Case(When(action__author__in=team, then=1), default=0)
    items = items.filter(state=Item.State.OPEN).alias(
        empty=_count(empty, "pk"), able=len(team) - _count(spent, "reviewer") - author
    )
    return items.filter(empty__gt=F("able"))


def forecast(project: Project) -> Forecast:
    """The finish at the pace of the last two weeks, days off included."""
    since = timezone.now() - timedelta(days=PACE_DAYS)
    labels = towards_targets(project).filter(created_at__gt=since)
    votes = counted_reviews(project).filter(
        blind_vote__created_at__gt=since, blind_vote__simulated=False
    )
    labels_a_day = _pace(**labels.aggregate(count=Count("pk"), first=Min("created_at")))
    votes_a_day = _pace(**votes.aggregate(count=Count("pk"), first=Min("blind_vote__created_at")))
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


def _count(rows: QuerySet[Seat] | QuerySet[Review], field: str) -> Coalesce:
    counted = rows.values("item").annotate(n=Count(field, distinct=True)).values("n")
    return Coalesce(Subquery(counted), 0)

"""Which items the team as it stands cannot finish voting on, and why."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db import models
from django.db.models import Case, Exists, F, Func, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce

from annotator.exams.qualification import qualified_members
from projects.models import Project, Role
from projects.roles import members
from review.agreement.tally import distinct
from review.blindness import OVERSEERS
from review.models import Enquiry, Item, Review, Seat
from review.queue.seats import BARRED
from review.reports.columns import Columns, Items, flag, only

VOTED = Q(set_aside="", gold_label="", vote__isnull=False)
SKIPPED = Q(skipped=True)


class Cause(models.TextChoices):
    SHORT = "short", "Too few reviewers are left who can vote on them"
    EXAM = "exam", "They need a reviewer who is paused, or has yet to pass the exam"
    ASKED = "asked", "They need a reviewer who is waiting for a lead's answer"
    SKIPPED = "skipped", "They need a reviewer who skipped them"


@dataclass(frozen=True)
class Roster:
    """A project's reviewers, by id."""

    project: Project

    @cached_property
    def everyone(self) -> set[int]:
        """With those who have an exam to pass first."""
        return set(members(self.project, Role.REVIEWER).values_list("pk", flat=True))

    @cached_property
    def qualified(self) -> set[int]:
        return set(qualified_members(self.project, Role.REVIEWER).values_list("pk", flat=True))

    @cached_property
    def overseers(self) -> set[int]:
        """Those who can look up any verdict."""
        holders = self.project.memberships.filter(role__in=OVERSEERS).values("user")
        found = members(self.project, Role.REVIEWER).filter(
            Q(pk__in=holders) | Q(is_superuser=True)
        )
        return set(found.values_list("pk", flat=True))

    def left_after_reopening(self, team: set[int], spent: Q) -> Case:
        """`reviewers_left`, were the item put to reviewers again."""
        in_review = Q(state__in=[Item.State.OPEN, Item.State.RETURNED])
        return Case(
            When(in_review, then=reviewers_left(team, spent)),
            default=reviewers_left(team - self.overseers, spent),
        )


def reviewers_left(team: Collection[int], spent: Q = BARRED | VOTED) -> Any:
    """To annotate items with: how many of `team` neither labelled it nor have a `spent` review."""
    if not team:
        return Value(0)
    reviews = Review.objects.filter(spent, item=OuterRef("pk"), reviewer__in=team)
    reviews = reviews.exclude(reviewer=Coalesce(OuterRef("action__author"), 0))
    author = Case(When(action__author__in=team, then=1), default=0)
    return len(team) - _count(reviews, "reviewer") - author


def votes_cast() -> Subquery:
    return _count(Review.objects.filter(VOTED, item=OuterRef("pk")))


def with_cause(project: Project, items: QuerySet[Item]) -> QuerySet[Any]:
    """Those of them that are stalled, each with its `cause`."""
    roster = Roster(project)
    empty = Seat.objects.filter(item=OuterRef("pk")).exclude(state=Seat.State.FILLED)
    askers = Review.objects.filter(SKIPPED, awaits_answer(), item=OuterRef("pk"))
    items = items.filter(state=Item.State.OPEN).alias(
        empty=_count(empty),
        willing=reviewers_left(roster.qualified, BARRED | VOTED | SKIPPED),
    )
    cause = Case(
        When(empty__gt=reviewers_left(roster.everyone), then=Value(Cause.SHORT)),
        When(empty__gt=reviewers_left(roster.qualified), then=Value(Cause.EXAM)),
        When(Exists(askers), then=Value(Cause.ASKED)),
        default=Value(Cause.SKIPPED),
    )
    return items.filter(empty__gt=F("willing")).annotate(cause=cause)


def stalled_items(project: Project) -> QuerySet[Any]:
    """Of every topic."""
    return with_cause(project, Item.every.filter(project=project))


def count_stalled(project: Project, topic: str | None = None) -> dict[str, int]:
    return {cause: len(ids) for cause, ids in stalled_ids(project, topic).items()}


def stalled_ids(project: Project, topic: str | None = None) -> dict[str, list[int]]:
    """What `with_cause` finds, by cause and ascending, without its queries for each item."""
    roster, waiting = Roster(project), Item.every.filter(project=project, state=Item.State.OPEN)
    author = Coalesce("action__author", Value(0))
    items = Items(waiting.filter(topic=topic) if topic else waiting, author=author)
    seats = items.read(Seat.objects.exclude(state=Seat.State.FILLED))
    empty = np.bincount(seats["item"], minlength=len(items))
    reviews = items.read(
        Review.objects.filter(BARRED | VOTED | SKIPPED, item__state=Item.State.OPEN),
        reviewer=F("reviewer"),
        spent=flag(BARRED | VOTED),
        asked=flag(SKIPPED & Q(awaits_answer())),
    )
    spent = only(reviews, reviews["spent"] == 1)

    def outnumber(team: set[int], gone: Columns) -> Any:
        member, width = list(team), max(team, default=0) + 1
        by_others = gone["reviewer"] != items["author"][gone["item"]]
        gone = only(gone, by_others & np.isin(gone["reviewer"], member))
        pairs = distinct(gone["item"] * width + gone["reviewer"])[0]
        left = len(team) - np.bincount(pairs // width, minlength=len(items))
        return empty > left - np.isin(items["author"], member)

    conditions = {
        Cause.SHORT: outnumber(roster.everyone, spent),
        Cause.EXAM: outnumber(roster.qualified, spent),
        Cause.ASKED: np.bincount(reviews["item"], reviews["asked"], len(items)) > 0,
    }
    places = [Cause.values.index(cause) for cause in conditions]
    causes = np.select(list(conditions.values()), places, Cause.values.index(Cause.SKIPPED))
    stalled = outnumber(roster.qualified, reviews)
    ids = (items["id"][stalled & (causes == place)].tolist() for place in range(len(Cause)))
    return {cause: own for cause, own in zip(Cause.values, ids, strict=True) if own}


def awaits_answer() -> Exists:
    """A condition on reviews."""
    asked = Enquiry.objects.filter(item=OuterRef("item"), author=OuterRef("reviewer"))
    return Exists(asked.filter(answered_at=None))


def _count(rows: QuerySet[Seat] | QuerySet[Review], different: str = "") -> Subquery:
    # Not `Count`, whose GROUP BY makes each of these take twice as long.
    template = "COUNT(DISTINCT %(expressions)s)" if different else "COUNT(%(expressions)s)"
    count = Func(F(different or "pk"), template=template, output_field=models.IntegerField())
    return Subquery(rows.values(n=count))

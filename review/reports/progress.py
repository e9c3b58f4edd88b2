"""How far the work has come, for the project and for one reviewer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from numpy.typing import NDArray

from projects.labels import LABELS
from projects.models import Project, User
from review.agreement import Agreement, Figure
from review.agreement.summary import measure_tally
from review.agreement.tally import Integers, Patterns
from review.models import ImportedVote, Item, Review, Seat
from review.models.answers import Reviews
from review.queue import skips
from review.queue.seats import in_hand, within_reach
from review.queue.topics import RISK
from review.reports.columns import Columns, Items, Place, flag, only

# Flagged and withdrawn actions stay out of every figure.
COUNTED = [Item.State.OPEN, Item.State.SPLIT, Item.State.DECIDED]
# Counting a queue to its end would take seconds in a large project, and tell nobody more.
SEATS_COUNTED = 3000
_VOTED = Q(blind_vote__isnull=False)
_STANDING = _VOTED & Q(set_aside="")
_BLIND_LABEL = Place("blind_vote__label", LABELS)

# The answers that agreement does not count, each kind as a condition on reviews.
# Gold checks are no kind: that would tell which items are.
UNCOUNTED = {
    "revised": _STANDING & ~Q(vote=F("blind_vote")),
    "advised": Q(advised=True, vote__isnull=False),
    "skips": Q(skipped=True),
    "flagged": _STANDING & Q(item__state=Item.State.RETURNED),
    "superseded": _VOTED & Q(set_aside=Review.SetAside.SUPERSEDED),
    "distrusted": _VOTED & Q(set_aside=Review.SetAside.DISTRUSTED),
}


@dataclass(frozen=True)
class Queue:
    """Counts of the items in review, as one reviewer finds them. Each is made when asked for."""

    project: Project
    reviewer: User
    topic: str

    @cached_property
    def waiting(self) -> int:
        """At least this many, if it `has_more`."""
        hand = in_hand(self.project, self.reviewer, self.topic)
        due = skips.due_back(self.project, self.reviewer, self.topic)
        return len(self._takeable) + len(hand) + len(due)

    @property
    def has_more(self) -> bool:
        return len(self._free) == SEATS_COUNTED

    @cached_property
    def held_by_others(self) -> int:
        items = {item for item, _ in self._held} - self._takeable
        free = self._reach.filter(state=Seat.State.FREE, item__in=items if self.has_more else [])
        return len(items - set(free.values_list("item", flat=True)))

    @cached_property
    def skipped(self) -> int:
        wanted = Q(item__state=Item.State.OPEN) | ~Q(gold_label="")
        return self._reviews.filter(wanted, skipped=True, revealed_at=None).count()

    @cached_property
    def voted(self) -> int:
        return self._reviews.exclude(vote=None).count()

    @property
    def _reach(self) -> QuerySet[Seat]:
        return within_reach(self.project, self.reviewer, self.topic)

    @property
    def _reviews(self) -> QuerySet[Review]:
        return self.reviewer.reviews.filter(item__project=self.project, item__topic=self.topic)

    @cached_property
    def _free(self) -> list[int]:
        free = self._reach.filter(state=Seat.State.FREE).order_by("position")
        return list(free.values_list("item", flat=True)[:SEATS_COUNTED])

    @cached_property
    def _held(self) -> list[tuple[int, Any]]:
        return list(self._reach.filter(state=Seat.State.HELD).values_list("item", "expires_at"))

    @cached_property
    def _takeable(self) -> set[int]:
        now = timezone.now()
        return {*self._free, *(item for item, until in self._held if until <= now)}


def queue_of(project: Project, reviewer: User, topic: str = RISK) -> Queue:
    return Queue(project, reviewer, topic)


def votes_missing(project: Project) -> int:
    return project.seats.filter(state__in=[Seat.State.FREE, Seat.State.HELD], topic=RISK).count()


def counted_reviews(project: Project, topic: str = RISK) -> Reviews:
    """Those whose blind vote counts towards agreement. Revised votes are not independent."""
    reviews = Review.objects.in_force().filter(item__project=project, item__state__in=COUNTED)
    return reviews.filter(item__topic=topic).exclude(blind_vote=None)


class CountedVotes:
    """Each reviewer's last blind vote on some items, and the imported ones."""

    def __init__(
        self, items: Items, here: Mapping[str, Any] = {}, imported: Mapping[str, Any] = {}
    ) -> None:
        """`here` and `imported` name further columns, of reviews and of imported votes."""
        self.items, self._counted = items, items.in_state(*COUNTED)
        self.here = self._read(
            Review.objects.in_force().filter(_VOTED),
            label=_BLIND_LABEL,
            simulated=flag(Q(blind_vote__simulated=True)),
            **here,
        )
        self.imported = self._read(
            ImportedVote.objects.all(),
            label=Place("label", LABELS),
            simulated=flag(Q(simulated=True)),
            **imported,
        )

    def keep(self, items: NDArray[np.bool_]) -> None:
        """Leave out the votes on the other items. Call it before anything is summed."""
        self._counted &= items
        self.here = only(self.here, items[self.here["item"]])
        self.imported = only(self.imported, items[self.imported["item"]])

    @cached_property
    def item(self) -> Integers:
        return np.concatenate([self.here["item"], self.imported["item"]])

    @cached_property
    def label(self) -> Integers:
        return np.concatenate([self.here["label"], self.imported["label"]])

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns(self.item, self.label, len(self.items))

    @property
    def simulated(self) -> int:
        return int(self.here["simulated"].sum() + self.imported["simulated"].sum())

    def _read(self, rows: QuerySet[Any], **wanted: Any) -> Columns:
        found = self.items.read(rows, **wanted)
        return only(found, self._counted[found["item"]])

    def kappa_with_set_aside(self) -> Figure | None:
        """From each reviewer's first blind answer on each item. None if none was set aside.

        Asking again where votes differed raises kappa by itself, so a report must give this too.
        """
        reviews = Review.objects.filter(_VOTED, gold_label="")
        aside = self._read(reviews.exclude(set_aside=""))["item"]
        if not len(aside):
            return None
        again = reviews.filter(item__in=reviews.exclude(set_aside="").values("item"))
        found = self._read(again, id=F("pk"), reviewer=F("reviewer"), label=_BLIND_LABEL)
        found = only(found, np.argsort(found["id"]))
        pairs = found["item"] * (found["reviewer"].max(initial=0) + 1) + found["reviewer"]
        first = only(found, np.unique(pairs, return_index=True)[1])
        rest = only(self.here, ~np.isin(self.here["item"], first["item"]))
        item, label = (np.concatenate([first[name], rest[name]]) for name in ("item", "label"))
        return measure_tally(Patterns(item, label, len(self.items)).tally()).fleiss_kappa


def project_agreement(project: Project) -> Agreement:
    return agreement_of(CountedVotes(Items(project.items.all())))


def agreement_of(votes: CountedVotes) -> Agreement:
    agreement = measure_tally(votes.patterns.tally())
    if votes.simulated:
        agreement.notes.append(f"{votes.simulated:,} of these votes are simulated.")
    if count := len(votes.imported["item"]):
        agreement.notes.append(
            f"{count:,} of these votes were imported. Foreclick cannot tell if they were blind."
        )
    if (before := votes.kappa_with_set_aside()) and before.value is not None:
        agreement.notes.append(
            f"Some votes were set aside for fresh ones. With them, kappa is {before.value:.3f}."
        )
    return agreement

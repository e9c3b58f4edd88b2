"""How far the work has come, for the project and for one reviewer."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from projects.models import Project, User
from review import gold_checks
from review.agreement import Agreement, measure
from review.models import ImportedVote, Item, Review, Seat
from review.models.answers import Reviews
from review.seats import within_reach
from review.topics import RISK
from review.uncounted import kappa_with_votes_set_aside

# Flagged and withdrawn actions stay out of every figure.
COUNTED = [Item.State.OPEN, Item.State.SPLIT, Item.State.DECIDED]


@dataclass(frozen=True)
class Queue:
    """Counts of the items in review, as one reviewer finds them."""

    waiting: int
    held_by_others: int
    skipped: int
    voted: int


def queue_of(project: Project, reviewer: User, topic: str = RISK) -> Queue:
    reach = within_reach(project, reviewer, topic)
    reach = reach.filter(state__in=[Seat.State.FREE, Seat.State.HELD])
    takeable = Q(state=Seat.State.FREE) | Q(expires_at__lte=timezone.now())
    counts = reach.aggregate(
        all=Count("item", distinct=True), free=Count("item", distinct=True, filter=takeable)
    )
    mine = reviewer.reviews.filter(item__project=project, item__topic=topic)
    in_hand = project.seats.filter(state=Seat.State.HELD, reviewer=reviewer, topic=topic).count()
    if topic == RISK:
        in_hand += len(gold_checks.in_hand(project, reviewer))
    wanted = Q(item__state=Item.State.OPEN) | ~Q(gold_label="")
    return Queue(
        waiting=counts["free"] + in_hand,
        held_by_others=counts["all"] - counts["free"],
        skipped=mine.filter(wanted, skipped=True, revealed_at=None).count(),
        voted=mine.exclude(vote=None).count(),
    )


def state_counts(project: Project) -> Counter[str]:
    return Counter(dict(project.items.values_list("state").annotate(n=Count("pk"))))


def verdict_counts(project: Project) -> Counter[str]:
    decided = project.items.filter(state=Item.State.DECIDED)
    return Counter(dict(decided.values_list("verdict__label").annotate(n=Count("pk"))))


def votes_missing(project: Project) -> int:
    return project.seats.filter(state__in=[Seat.State.FREE, Seat.State.HELD], topic=RISK).count()


def counted_reviews(project: Project, topic: str = RISK) -> Reviews:
    """Those whose blind vote counts towards agreement. Revised votes are not independent."""
    reviews = Review.objects.standing().filter(item__project=project, item__state__in=COUNTED)
    return reviews.filter(item__topic=topic).exclude(blind_vote=None)


def project_agreement(project: Project, items: QuerySet[Item] | None = None) -> Agreement:
    """Agreement of each reviewer's last blind vote and of imported votes, on `items` or all."""
    among = Q() if items is None else Q(item__in=items)
    reviews = counted_reviews(project).filter(among)
    imported = ImportedVote.objects.filter(among, item__project=project, item__state__in=COUNTED)
    agreement = measure(
        chain(
            reviews.values_list("item", "blind_vote__label"), imported.values_list("item", "label")
        )
    )
    simulated = reviews.filter(blind_vote__simulated=True), imported.filter(simulated=True)
    if count := sum(votes.count() for votes in simulated):
        agreement.notes.append(f"{count:,} of these votes are simulated.")
    if count := imported.count():
        agreement.notes.append(
            f"{count:,} of these votes were imported. Foreclick cannot tell if they were blind."
        )
    measured = (project.items.all() if items is None else items).filter(state__in=COUNTED)
    if (before := kappa_with_votes_set_aside(measured)) and before.value is not None:
        agreement.notes.append(
            f"Some votes were set aside for fresh ones. With them, kappa is {before.value:.3f}."
        )
    return agreement

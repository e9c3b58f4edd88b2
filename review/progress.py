"""How far the work has come, for the project and for one reviewer."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Q
from django.utils import timezone

from projects.models import Project, User
from review.agreement import Agreement, measure
from review.models import Item, Review, Seat, Vote
from review.models.answers import Reviews
from review.seats import within_reach


@dataclass(frozen=True)
class Queue:
    """Counts of the items in review, as one reviewer finds them."""

    waiting: int
    held_by_others: int
    skipped: int
    voted: int


def queue_of(project: Project, reviewer: User) -> Queue:
    reach = within_reach(project, reviewer).filter(state__in=[Seat.State.FREE, Seat.State.HELD])
    takeable = Q(state=Seat.State.FREE) | Q(expires_at__lte=timezone.now())
    counts = reach.aggregate(
        all=Count("item", distinct=True), free=Count("item", distinct=True, filter=takeable)
    )
    mine = reviewer.reviews.filter(item__project=project)
    in_hand = project.seats.filter(state=Seat.State.HELD, reviewer=reviewer).count()
    return Queue(
        waiting=counts["free"] + in_hand,
        held_by_others=counts["all"] - counts["free"],
        skipped=mine.filter(skipped=True, revealed_at=None, item__state=Item.State.OPEN).count(),
        voted=mine.exclude(vote=None).count(),
    )


def state_counts(project: Project) -> Counter[str]:
    return Counter(dict(project.items.values_list("state").annotate(n=Count("pk"))))


def verdict_counts(project: Project) -> Counter[str]:
    decided = project.items.filter(state=Item.State.DECIDED)
    return Counter(dict(decided.values_list("verdict__label").annotate(n=Count("pk"))))


def votes_missing(project: Project) -> int:
    return project.seats.filter(state__in=[Seat.State.FREE, Seat.State.HELD]).count()


def counted_reviews(project: Project) -> Reviews:
    """Those whose blind vote counts towards agreement. Revised votes are not independent."""
    counted = [Item.State.OPEN, Item.State.SPLIT, Item.State.DECIDED]
    reviews = Review.objects.standing().filter(item__project=project, item__state__in=counted)
    return reviews.exclude(blind_vote=None)


def project_agreement(project: Project) -> Agreement:
    """Agreement of each reviewer's last blind vote. Flagged and withdrawn actions stay out."""
    counted = [Item.State.OPEN, Item.State.SPLIT, Item.State.DECIDED]
    # Blind votes only: revised votes are not independent.
    reviews = Review.objects.filter(item__project=project, item__state__in=counted)
    agreement = measure(reviews.exclude(blind_vote=None).values_list("item", "blind_vote__label"))
    simulated = Vote.objects.filter(review__item__project=project, blind=True, simulated=True)
    if count := simulated.count():
        agreement.notes.append(f"{count:,} of these votes are simulated.")
    return agreement

"""The queue: making seats, leasing them, filling them and giving them back.

Locks are always taken in the order cursor, batch, item, seat, and none covers a whole project.
"""

import time
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from projects.models import Project, User
from review.models import Batch, Cursor, Item, Review, Seat
from review.topics import RISK


def tail() -> int:
    """A position behind every seat so far. Clocks may disagree: order is only a preference."""
    return time.time_ns() // 1000


def add_seats(items: Sequence[Item], count: int) -> None:
    first = tail()
    Seat.objects.bulk_create(
        Seat(project_id=item.project_id, item=item, topic=item.topic, position=first + place)
        for place, item in enumerate(items)
        for _ in range(count)
    )


def lock_cursor(project: Project, reviewer: User, topic: str = RISK) -> Cursor:
    """Makes one reviewer's simultaneous requests take turns."""
    cursors = Cursor.objects.select_for_update()
    return cursors.get_or_create(project=project, reviewer=reviewer, topic=topic)[0]


def lock_item(item_id: int) -> Item:
    # Its batch first, as judging a batch changes its other items.
    Batch.objects.select_for_update(no_key=True, of=["self"]).filter(items=item_id).first()
    # A full lock would also block claims, which only need the row to go on existing.
    return Item.every.select_for_update(no_key=True).get(pk=item_id)


def barring_reviews() -> QuerySet[Review]:
    """Reviews that keep their reviewer from taking a seat on their item."""
    return Review.objects.filter(
        Q(skipped=True)
        | Q(revealed_at__isnull=False)
        | Q(set_aside=Review.SetAside.DISTRUSTED)
        | ~Q(gold_label="")
    )


def within_reach(project: Project, reviewer: User, topic: str = RISK) -> QuerySet[Seat]:
    """The seats of items that this reviewer could still vote on, blind."""
    seated = Seat.objects.filter(item=OuterRef("item"), reviewer=reviewer)
    barred = barring_reviews().filter(item=OuterRef("item"), reviewer=reviewer)
    own = Item.objects.filter(pk=OuterRef("item"), action__author=reviewer)
    return project.seats.filter(~Exists(seated), ~Exists(barred), ~Exists(own), topic=topic)


def find_free(project: Project, cursor: Cursor) -> Seat | None:
    """Lock the next seat for the cursor's reviewer."""
    free = within_reach(project, cursor.reviewer, cursor.topic).filter(state=Seat.State.FREE)
    free = free.select_for_update(skip_locked=True).order_by("position")
    # Looking again from the start finds seats that the cursor passed while they were locked.
    return free.filter(position__gte=cursor.position).first() or free.first()


def hold(seat: Seat, cursor: Cursor, length: timedelta) -> None:
    seat.state, seat.reviewer = Seat.State.HELD, cursor.reviewer
    seat.expires_at = timezone.now() + length
    seat.save(update_fields=["state", "reviewer", "expires_at"])
    cursor.position = seat.position
    cursor.save(update_fields=["position"])


def show(item_id: int, reviewer: User, gold_label: str = "") -> Review:
    """The reviewer's review of the item, marked as put before them now."""
    return Review.objects.update_or_create(
        item_id=item_id,
        reviewer=reviewer,
        set_aside="",
        defaults={"shown_at": timezone.now(), "gold_label": gold_label},
    )[0]


def fill_seat(item: Item, reviewer: User) -> bool:
    """Fill the reviewer's seat or, if their hold has lapsed, any that is free."""
    filled = {"state": Seat.State.FILLED, "reviewer": reviewer, "expires_at": None}
    if item.seats.filter(state=Seat.State.HELD, reviewer=reviewer).update(**filled):
        return True
    free_expired(item.seats.all())
    free = item.seats.filter(state=Seat.State.FREE)
    return any(free.filter(pk=seat.pk).update(**filled) for seat in free)


def give_back(seats: QuerySet[Seat], reviewer: User) -> None:
    _free(seats.filter(state=Seat.State.HELD, reviewer=reviewer))


def close_seats(item: Item) -> None:
    empty = item.seats.exclude(state=Seat.State.FILLED)
    empty.update(state=Seat.State.CLOSED, reviewer=None, expires_at=None)


def reopen_seats(item: Item) -> None:
    _free(item.seats.filter(state=Seat.State.CLOSED))


def free_expired(seats: QuerySet[Seat]) -> None:
    expired = seats.filter(state=Seat.State.HELD, expires_at__lte=timezone.now())
    if ids := list(expired.select_for_update(skip_locked=True).values_list("pk", flat=True)):
        _free(Seat.objects.filter(pk__in=ids))


def _free(seats: QuerySet[Seat]) -> None:
    seats.update(state=Seat.State.FREE, reviewer=None, expires_at=None, position=tail())

"""Choosing a reviewer's next item."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction

from annotator.qualification import require_qualified
from projects.models import Project, Role, User
from review import gold_checks, seats
from review.models import Cursor, Review, Seat
from review.topics import RISK, topic_named


def next_review(
    project: Project, reviewer: User, after: UUID | None = None, topic: str = RISK
) -> Review | None:
    """The item that the reviewer holds, else a new one.

    With `after`, an item other than that review's, to preload. Nobody holds more than two.
    """
    topic_named(topic)
    require_qualified(project, reviewer, Role.REVIEWER)
    with transaction.atomic():
        cursor = seats.lock_cursor(project, reviewer, topic)
        seats.free_expired(project.seats.all())
        review = _in_hand(project, reviewer, after, topic) or _deal(project, cursor)
    if review is None:
        # Dealing may have paused them. Raised inside the transaction, this would undo that.
        require_qualified(project, reviewer, Role.REVIEWER)
    return review


def _in_hand(project: Project, reviewer: User, after: UUID | None, topic: str) -> Review | None:
    held = project.seats.filter(state=Seat.State.HELD, reviewer=reviewer, topic=topic)
    reviews = reviewer.reviews.standing().filter(item__in=held.values("item"))
    hand = [*reviews, *(gold_checks.in_hand(project, reviewer) if topic == RISK else ())]
    others = (review for review in hand if review.uid != after)
    return min(others, key=lambda review: review.shown_at, default=None)


def _deal(project: Project, cursor: Cursor) -> Review | None:
    seat = seats.find_free(project, cursor)
    if seat is None:
        # No gold either: an item that comes when the queue is empty would give itself away.
        return None
    if cursor.topic == RISK and gold_checks.count_down(project, cursor):
        if gold_checks.pause_if_under_bar(project, cursor.reviewer):
            return None
        if check := gold_checks.deal(project, cursor.reviewer):
            return check
    seats.hold(seat, cursor, timedelta(minutes=project.hold_minutes))
    return seats.show(seat.item_id, cursor.reviewer)

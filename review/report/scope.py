"""Which items a report is about: those that its reader may see, narrowed to a slice."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import require_role, roles_of
from review.blindness import reveal, unblinded
from review.finding import find_items
from review.models import Item

DIMENSIONS = ("site", "domain", "annotator", "reviewer", "revision", "week")

# Pairs of a dimension and a value, all of which hold for an item in the slice.
Slice = Sequence[tuple[str, str]]

_CHUNK = 500


def stays_blind(project: Project, user: User) -> bool:
    return Role.REVIEWER in roles_of(project, user)


def readable_items(project: Project, user: User) -> QuerySet[Item]:
    """A small slice gives its items' labels away, so a reviewer gets none that await their vote."""
    require_role(project, user, Role.LEAD, Role.RESEARCHER)
    items = unblinded(project, user).exclude(state=Item.State.WITHDRAWN)
    if not stays_blind(project, user):
        return items
    theirs = user.reviews.filter(item=OuterRef("pk"))
    # Reading the report should not cost them the right to correct a vote on an open item.
    finished = Q(state__in=[Item.State.SPLIT, Item.State.DECIDED])
    seen = Q(Exists(theirs.exclude(revealed_at=None)))
    return items.filter(finished | seen | Q(action__author=user))


def reveal_all(project: Project, user: User, items: QuerySet[Item]) -> None:
    """From now on, their votes on these items cannot be corrected as if they were blind."""
    unrevealed = user.reviews.filter(revealed_at=None).exclude(vote=None)
    ids = list(items.filter(pk__in=unrevealed.values("item")).values_list("pk", flat=True))
    for start in range(0, len(ids), _CHUNK):
        reveal(project, user, Item.objects.filter(pk__in=ids[start : start + _CHUNK]))


def narrowed(project: Project, user: User, within: Slice) -> QuerySet[Item]:
    """By the filters of the table of actions, so that a number and the list behind it agree."""
    items = readable_items(project, user)
    if not within:
        return items
    filters: dict[str, Any] = dict(within)
    filters["reviewer"] = [value for dimension, value in within if dimension == "reviewer"]
    for dimension, parse in (("revision", _revision), ("week", _monday)):
        if dimension in filters:
            filters[dimension] = parse(filters[dimension])
    return items.filter(pk__in=find_items(project, user, filters).values("pk"))


def _revision(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise BadInput(f'"{text[:40]}" is not a revision of the guideline. Give its number.')
    return int(text)


def _monday(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = date.max
    if day.weekday() or day.year == date.max.year or day.isoformat() != text:
        raise BadInput(f'"{text[:40]}" is not a week. Give its Monday, such as 2026-01-05.')
    return day

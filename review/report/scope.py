"""Which items a report is about: those that its reader may see, narrowed to a slice."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.db.models import QuerySet

from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import require_role
from review.blindness import unblinded
from review.finding import find_items
from review.models import Item

DIMENSIONS = ("site", "domain", "annotator", "reviewer", "revision", "week")

# Pairs of a dimension and a value, all of which hold for an item in the slice.
Slice = Sequence[tuple[str, str]]


def narrowed(project: Project, user: User, within: Slice) -> QuerySet[Item]:
    """By the filters of the table of actions, so that a number and the list behind it agree."""
    require_role(project, user, Role.LEAD, Role.RESEARCHER)
    items = unblinded(project, user).exclude(state=Item.State.WITHDRAWN)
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

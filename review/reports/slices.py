"""Which items a report is about, and their counted votes in every slice of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce

from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import require_role
from review.actions.search import IMPORTED, NOBODY, find_items
from review.agreement.tally import Integers, distinct, numbered
from review.blindness import unblinded
from review.models import Item
from review.reports.columns import Day, Items, Texts, date_of
from review.reports.progress import CountedVotes

DIMENSIONS = ("site", "domain", "annotator", "reviewer", "revision", "week")

# Pairs of a dimension and a value, all of which hold for an item in the slice.
Slice = Sequence[tuple[str, str]]
# Votes for each label, and how many items have just those.
PatternCounts = list[tuple[int, ...]]
# What `Votes` needs to know of each item.
SLICED_BY = {"site": F("action__site"), "author": Coalesce("action__author", Value(0))}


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


@dataclass(frozen=True)
class Column:
    """Vote v has the value `values[codes[v]]`, or none if its code is -1."""

    codes: Integers
    values: list[str]


class Votes(CountedVotes):
    def __init__(self, project: Project, items: Items) -> None:
        cast = {
            "reviewer": F("reviewer"),
            "guideline": F("blind_vote__guideline"),
            "day": Day("blind_vote__created_at"),
        }
        super().__init__(items, cast, {"rater": Texts("rater")})
        here, imported = self.here, len(self.imported["item"])
        site, author = items["site"][self.item], items["author"][self.item]
        sites = list(project.sites.values_list("pk", "name", "domain"))
        ids = distinct(np.concatenate([items["author"], here["reviewer"]]))[0].tolist()
        names = {0: NOBODY, **dict(User.objects.filter(pk__in=ids).values_list("pk", "username"))}
        revisions = dict(project.guidelines.values_list("pk", "revision"))
        reviewers = _column(here["reviewer"], names.__getitem__)
        rater, raters = numbered(self.imported["rater"].tolist())
        self.by = {
            "site": _column(site, {pk: name for pk, name, _ in sites}.__getitem__),
            "domain": _column(site, {pk: name or NOBODY for pk, _, name in sites}.__getitem__),
            "annotator": _column(author, names.__getitem__),
            "reviewer": Column(
                np.concatenate([reviewers.codes, rater + len(reviewers.values)]),
                [*reviewers.values, *(IMPORTED + name for name in raters)],
            ),
            "revision": _column(here["guideline"], lambda pk: str(revisions[pk]), imported),
            "week": _column(here["day"], _monday_before, imported),
        }

    def patterns_by(self, dimension: str) -> dict[str, PatternCounts]:
        """For each value, of all the votes on the items that have a vote with that value."""
        column, patterns = self.by[dimension], self.patterns
        values, kinds = max(len(column.values), 1), max(len(patterns.table), 1)
        pairs = np.sort((self.item * values + column.codes)[column.codes >= 0])
        item, code = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], values)
        cells, places = distinct(code * kinds + patterns.of_item[item])
        rows = np.column_stack([patterns.table[cells % kinds], np.bincount(places)])
        found: dict[str, PatternCounts] = {value: [] for value in column.values}
        for place, row in zip((cells // kinds).tolist(), rows.tolist(), strict=True):
            found[column.values[place]].append(tuple(row))
        return found


def _monday_before(day: int) -> str:
    return str(date_of(day - date_of(day).weekday()))


def _column(keys: Integers, name: Callable[[int], str], without: int = 0) -> Column:
    """Keys with the same name become one value. `without` more votes, at the end, have none."""
    different, places = distinct(keys)
    codes, values = numbered(map(name, different.tolist()))
    return Column(np.concatenate([codes[places], np.full(without, -1)]), values)

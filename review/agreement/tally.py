"""Votes counted by item and label."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from projects.labels import LABELS

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Tally:
    """A sparse table: item number `item[c]` got `count[c]` votes for `labels[label[c]]`."""

    labels: list[str]
    # Whether `labels` are in an order that means something.
    ordered: bool
    item: Integers
    label: Integers
    count: Integers
    # For each item, how many with just its votes it stands for.
    weight: Integers

    @cached_property
    def items(self) -> int:
        return int(self.weight.sum())

    @cached_property
    def items_compared(self) -> int:
        return int(self.weight[self.compared].sum())

    @cached_property
    def votes(self) -> Integers:
        """How many votes each item has."""
        return self.sum_by_item(self.count).astype(np.int64)

    @cached_property
    def compared(self) -> NDArray[np.bool_]:
        """Which items have votes to compare."""
        return self.votes >= 2

    @cached_property
    def cell_shares(self) -> Floats:
        return self.count / self.votes[self.item]

    @cached_property
    def label_shares(self) -> Floats:
        """Each label's share of an item's votes, averaged over the items."""
        sums = np.bincount(self.label, self.cell_shares * self.weight[self.item])
        return sums.astype(np.float64) / self.items

    @cached_property
    def label_counts(self) -> Floats:
        votes = self.count * self.weight[self.item]
        return np.bincount(self.label, votes, len(self.labels)).astype(np.float64)

    @cached_property
    def pairs(self) -> Integers:
        """Each item's ordered pairs of votes; 1 where there is none, so that it can divide."""
        return (self.votes * (self.votes - 1)).clip(min=1)

    @cached_property
    def item_agreement(self) -> Floats:
        """The share of each item's pairs of votes that agree; 0 where there is no pair."""
        return self.sum_by_item(self.count * (self.count - 1)) / self.pairs

    @cached_property
    def without_single_votes(self) -> "Tally":
        if self.compared.all():
            return self
        kept = self.compared[self.item]
        cells = _without_gaps(self.item[kept]), self.label[kept], self.count[kept]
        return Tally(self.labels, self.ordered, *cells, self.weight[self.compared])

    def sum_by_item(self, values: Floats | Integers) -> Floats:
        return np.bincount(self.item, values).astype(np.float64, copy=False)

    def total(self, by_item: Floats | Integers) -> float:
        return float((by_item * self.weight).sum())

    def deviation(self, by_item: Floats) -> float:
        """The sample's standard deviation. Needs two items."""
        offsets = by_item - self.total(by_item) / self.items
        return math.sqrt(self.total(offsets**2) / (self.items - 1))


def count_votes(ratings: Iterable[tuple[Hashable, str]]) -> Tally:
    rows = ratings if isinstance(ratings, list) else list(ratings)
    item, _ = numbered(map(itemgetter(0), rows))
    label, labels = numbered(map(itemgetter(1), rows))
    return count_numbered(item, label, labels)


def count_numbered(item: Integers, label: Integers, names: Sequence[str]) -> Tally:
    """Vote v gave `names[label[v]]` to `item[v]`. Item numbers may have gaps."""
    used = [names[number] for number in np.flatnonzero(np.bincount(label)).tolist()]
    scale = _scale(used)
    labels = scale or sorted(used)
    places = {name: place for place, name in enumerate(labels)}
    place = np.array([places.get(name, 0) for name in names], np.int64)
    width = max(len(labels), 1)
    cells, count = np.unique(item * width + place[label], return_counts=True)
    item = _without_gaps(cells // width)
    weight = np.ones(item.max(initial=-1) + 1, np.int64)
    return Tally(labels, scale is not None, item, cells % width, count, weight)


def count_table(counts: NDArray[np.integer], weight: Integers | None = None) -> Tally:
    """From a column for each risk label, and a row for each item or for `weight` items alike."""
    used = np.flatnonzero(counts.any(axis=0))
    table = counts[:, used]
    item, label = table.nonzero()
    labels = [LABELS[number] for number in used.tolist()]
    weight = np.ones(len(table), np.int64) if weight is None else weight
    cells = _without_gaps(item), label.copy(), table[item, label].astype(np.int64)
    return Tally(labels, True, *cells, weight[table.any(axis=1)])


class Patterns:
    """Items by how many votes each risk label got. A million items have only a few patterns."""

    def __init__(self, item: Integers, label: Integers, items: int) -> None:
        """Vote v gave `LABELS[label[v]]` to `item[v]`, which is less than `items`."""
        width = len(LABELS)
        counts = np.bincount(item * width + label, minlength=items * width).reshape(items, width)
        shape = (int(counts.max(initial=0)) + 1,) * width
        keys, self.of_item = distinct(np.asarray(np.ravel_multi_index(tuple(counts.T), shape)))
        self.table: Integers = np.column_stack(np.unravel_index(keys, shape))

    def tally(self) -> Tally:
        return count_table(self.table, np.bincount(self.of_item))


def distinct(keys: Integers) -> tuple[Integers, Integers]:
    """The different keys, ascending, and each key's place among them."""
    if keys.min(initial=0) < 0 or keys.max(initial=0) > len(keys):
        return np.unique(keys, return_inverse=True)
    # Many times faster, as it does not sort.
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]


def numbered(keys: Iterable[Key]) -> tuple[Integers, list[Key]]:
    """A number for each key, in the order of first appearance, and the keys in that order."""
    numbers: defaultdict[Key, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), np.int64), list(numbers)


def _without_gaps(ascending: Integers) -> Integers:
    return (np.diff(ascending, prepend=ascending[:1]) > 0).cumsum()


def _scale(labels: list[str]) -> list[str] | None:
    if set(labels) <= set(LABELS):
        return sorted(labels, key=LABELS.index)
    try:
        numbers = {float(label): label for label in labels}
    except ValueError:
        return None
    if len(numbers) < len(labels) or not all(map(math.isfinite, numbers)):
        return None
    return [numbers[number] for number in sorted(numbers)]

"""Votes counted by item and label."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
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
        sums = np.bincount(self.label, self.cell_shares).astype(np.float64)
        return sums / len(self.votes)

    @cached_property
    def label_counts(self) -> Floats:
        return np.bincount(self.label, self.count, len(self.labels)).astype(np.float64)

    @cached_property
    def pairs(self) -> Integers:
        """Each item's ordered pairs of votes; 1 where there is none, so that it can divide."""
        return (self.votes * (self.votes - 1)).clip(min=1)

    @cached_property
    def item_agreement(self) -> Floats:
        """The share of each item's pairs of votes that agree; 0 where there is no pair."""
        return self.sum_by_item(self.count * (self.count - 1)) / self.pairs

    @property
    def without_single_votes(self) -> "Tally":
        if self.compared.all():
            return self
        kept = self.compared[self.item]
        item = _without_gaps(self.item[kept])
        return replace(self, item=item, label=self.label[kept], count=self.count[kept])

    def sum_by_item(self, values: Floats | Integers) -> Floats:
        return np.bincount(self.item, values).astype(np.float64, copy=False)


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
    return Tally(labels, scale is not None, _without_gaps(cells // width), cells % width, count)


def count_table(counts: NDArray[np.uint32]) -> Tally:
    """From a row for each item and a column for each risk label."""
    used = np.flatnonzero(counts.any(axis=0))
    table = counts[:, used]
    item, label = table.nonzero()
    labels = [LABELS[number] for number in used.tolist()]
    return Tally(
        labels, True, _without_gaps(item), label.copy(), table[item, label].astype(np.int64)
    )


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

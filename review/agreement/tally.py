"""Votes counted by item and label."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from projects.labels import LABELS

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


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
    def item_agreement(self) -> Floats:
        """The share of each item's pairs of votes that agree; 0 where there is no pair."""
        pairs = np.maximum(self.votes * (self.votes - 1), 1)
        return self.sum_by_item(self.count * (self.count - 1)) / pairs

    def sum_by_item(self, values: Floats | Integers) -> Floats:
        return np.bincount(self.item, values).astype(np.float64)


def count_votes(ratings: Iterable[tuple[Hashable, str]]) -> Tally:
    item_numbers: dict[Hashable, int] = {}
    items, given = [], []
    for item, label in ratings:
        items.append(item_numbers.setdefault(item, len(item_numbers)))
        given.append(label)
    distinct = sorted(set(given))
    scale = _scale(distinct)
    labels = scale or distinct
    label_numbers = {label: number for number, label in enumerate(labels)}
    width = max(len(labels), 1)
    codes = np.array(items, np.int64) * width
    codes += np.array([label_numbers[label] for label in given], np.int64)
    cells, count = np.unique(codes, return_counts=True)
    return Tally(labels, scale is not None, cells // width, cells % width, count)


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

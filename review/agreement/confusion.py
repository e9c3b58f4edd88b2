"""Each rater's confusion matrix, estimated without knowing the truth (Dawid and Skene, 1979)."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from projects.labels import LABELS
from review.agreement.tally import Floats, Integers, distinct, numbered

Rater = TypeVar("Rater", bound=Hashable)

_MOST_ROUNDS = 200
_TOLERANCE = 1e-4
# Imagined votes in every cell, so that one vote never rules a label out.
_SMOOTHING = 0.1


@dataclass(frozen=True)
class Confusion:
    # matrix[true][given] is a share of the row. A true label that the rater is estimated to have
    # met less than once has no row.
    matrix: dict[str, dict[str, float]]
    # The estimated number of their items that have each true label.
    support: dict[str, float]
    accuracy: float
    votes: int


def dawid_skene(
    votes: Iterable[tuple[Hashable, Rater, str]],
    known: Mapping[Hashable, str] | None = None,
    labels: Sequence[str] = LABELS,
) -> dict[Rater, Confusion]:
    """From (item, rater, label). `known` gives the true label of some items, such as gold.

    An item with one vote and no known label says nothing about its rater, and is left out.
    """
    rows = list(votes)
    item, items = numbered(row[0] for row in rows)
    rater, raters = numbered(row[1] for row in rows)
    number = {label: place for place, label in enumerate(labels)}
    given = np.array([number[row[2]] for row in rows], np.int64)
    known = known or {}
    truth = np.array([number[known[key]] if key in known else -1 for key in items], np.int64)
    found = confusions(item, rater, given, truth, labels)
    return {raters[place]: confusion for place, confusion in found.items()}


def confusions(
    item: Integers,
    rater: Integers,
    given: Integers,
    truth: Integers,
    labels: Sequence[str] = LABELS,
) -> dict[int, Confusion]:
    """The same from numbers. `truth` has each item's known label, or -1."""
    telling = ((np.bincount(item, minlength=len(truth)) > 1) | (truth >= 0))[item]
    if not telling.any():
        return {}
    kept, item = distinct(item[telling])
    raters, rater = distinct(rater[telling])
    counts = _fit(item, rater, given[telling], truth[kept], len(labels))
    tables = zip(raters.tolist(), counts.swapaxes(0, 1), strict=True)
    return {number: _confusion(table, labels) for number, table in tables}


def _fit(item: Integers, rater: Integers, given: Integers, truth: Integers, width: int) -> Floats:
    """Expected votes by [true label, rater, given label]: EM, from each item's vote shares."""
    cell, cells = rater * width + given, (int(rater.max()) + 1) * width
    fixed = np.flatnonzero(truth >= 0)
    belief = np.array([np.bincount(item, given == label) for label in range(width)], np.float64)
    previous = np.zeros(1)
    for _ in range(_MOST_ROUNDS):
        belief[:, fixed] = np.eye(width)[:, truth[fixed]]
        belief /= belief.sum(axis=0)
        counts: Floats = np.array([np.bincount(cell, row[item], cells) for row in belief])
        counts = counts.reshape(width, -1, width)
        rates = (counts + _SMOOTHING) / (counts + _SMOOTHING).sum(axis=2, keepdims=True)
        if np.abs(rates - previous).max() < _TOLERANCE:
            break
        previous = rates
        logs = np.array([np.bincount(item, np.log(row).ravel()[cell]) for row in rates])
        logs += np.log(belief.sum(axis=1, keepdims=True) + _SMOOTHING)
        belief = np.exp(logs - logs.max(axis=0))
    return counts


def _confusion(table: Floats, labels: Sequence[str]) -> Confusion:
    support = table.sum(axis=1)
    return Confusion(
        matrix={
            true: dict(zip(labels, (row / total).tolist(), strict=True))
            for true, row, total in zip(labels, table, support, strict=True)
            if round(total) >= 1
        },
        support=dict(zip(labels, support.tolist(), strict=True)),
        accuracy=float(table.trace() / table.sum()),
        votes=round(table.sum()),
    )

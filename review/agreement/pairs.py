"""Cohen's kappa between each two raters, on the items that both voted on."""

import math
from dataclasses import dataclass

import numpy as np

from review.agreement.figures import Figure
from review.agreement.intervals import coefficient, share
from review.agreement.tally import Integers


@dataclass(frozen=True)
class Pair:
    items: int
    percent_agreement: Figure
    cohen_kappa: Figure


def compare_pairs(item: Integers, rater: Integers, label: Integers) -> dict[tuple[int, int], Pair]:
    """By (lower, higher) rater number, for those who share an item. Labels count from 0."""
    if not len(item):
        return {}
    raters, rater = np.unique(rater, return_inverse=True)
    order = np.lexsort((rater, item))
    item, rater, label = item[order], rater[order], label[order]
    width = int(label.max()) + 1
    shape = (len(raters), len(raters), width, width)
    counts = np.zeros(math.prod(shape), np.int64)
    # An item's votes are now neighbours, so each of its pairs is a few places apart.
    for gap in range(1, len(raters)):
        first = np.flatnonzero(item[gap:] == item[:-gap])
        if not len(first):
            break
        places = (rater[first], rater[first + gap], label[first], label[first + gap])
        counts += np.bincount(np.ravel_multi_index(places, shape), minlength=len(counts))
    tables = counts.reshape(shape)
    return {
        (int(raters[one]), int(raters[other])): _pair(tables[one, other])
        for one, other in np.argwhere(tables.any(axis=(2, 3)))
    }


def _pair(table: Integers) -> Pair:
    items, agreed = int(table.sum()), int(table.trace())
    return Pair(items, share(agreed, items), cohen_kappa(table))


def cohen_kappa(table: Integers) -> Figure:
    """From counts by [one rater's label, the other's]."""
    items = int(table.sum())
    if min(table.any(axis=0).sum(), table.any(axis=1).sum()) < 2:
        # The formula gives 0 / 0, or exactly 0 whatever the other rater did.
        return Figure(
            undefined_because="At least one of the two gave all their shared items the same "
            "label, so agreement cannot be told apart from chance."
        )
    shares = table / items
    ones, others = shares.sum(axis=1), shares.sum(axis=0)
    chance = float(ones @ others)
    value = (float(shares.trace()) - chance) / (1 - chance)
    # The large-sample variance of Fleiss, Cohen and Everitt (1969).
    terms = np.eye(len(table)) - (1 - value) * (others[:, None] + ones[None, :])
    variance = (shares * (terms - (shares * terms).sum()) ** 2).sum() / items
    return coefficient(value, math.sqrt(variance) / (1 - chance), items, chance)

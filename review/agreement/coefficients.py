"""Raw agreement, Fleiss' kappa and Gwet's AC1 for all raters, and Cohen's kappa for each two.

The first three are in Gwet's forms for unequal numbers of votes, and need at least one item with
two votes.
"""

import math
from dataclasses import dataclass

import numpy as np

from review.agreement.figures import Figure
from review.agreement.intervals import coefficient, share, t_quantile, wilson
from review.agreement.tally import Floats, Integers, Tally, distinct


def percent_agreement(tally: Tally) -> Figure:
    tally = tally.without_single_votes
    value, items = tally.total(tally.item_agreement) / tally.items, tally.items
    if items < 2:
        return Figure(value)
    error = tally.deviation(tally.item_agreement) / math.sqrt(items)
    effective_size = value * (1 - value) / error**2 if error > 1e-12 else items
    return Figure(value, wilson(value, effective_size, t_quantile(items - 1)), standard_error=error)


def fleiss_kappa(tally: Tally) -> Figure:
    """Needs two different labels."""
    return _beyond_chance(tally, tally.item_agreement, _chances(tally, tally.label_shares))


def label_kappa(tally: Tally, label: int) -> Figure:
    """Fleiss' kappa of one label against all the others. Needs two different labels."""
    chosen = tally.sum_by_item(tally.count * (tally.label == label))
    agreement = (tally.pairs - 2 * chosen * (tally.votes - chosen)) / tally.pairs * tally.compared
    own, common = chosen / tally.votes, tally.label_shares[label]
    return _beyond_chance(tally, agreement, own * common + (1 - own) * (1 - common))


def gwet_ac1(tally: Tally) -> Figure:
    # With one label in use, chance agreement is 0 however many others there were to choose from.
    by_label = (1 - tally.label_shares) / max(len(tally.labels) - 1, 1)
    return _beyond_chance(tally, tally.item_agreement, _chances(tally, by_label))


def _chances(tally: Tally, by_label: Floats) -> Floats:
    return tally.sum_by_item(tally.cell_shares * by_label[tally.label])


def _beyond_chance(tally: Tally, agreement: Floats, chances: Floats) -> Figure:
    """From each item's share of agreeing pairs, and its part in agreement by chance."""
    items, compared = tally.items, tally.items_compared
    chance = tally.total(chances) / items
    value = (tally.total(agreement) / compared - chance) / (1 - chance)
    if compared < 2:
        return Figure(value)
    # Gwet's linearisation. Fleiss' own variance holds only where the true kappa is 0.
    observed = (agreement - chance * tally.compared) * (items / compared)
    terms = (observed - 2 * (1 - value) * (chances - chance)) / (1 - chance)
    error = tally.deviation(terms) / math.sqrt(items)
    return coefficient(value, error, items, chance)


@dataclass(frozen=True)
class Pair:
    items: int
    percent_agreement: Figure
    cohen_kappa: Figure


def compare_pairs(item: Integers, rater: Integers, label: Integers) -> dict[tuple[int, int], Pair]:
    """By (lower, higher) rater number, for those who share an item. Labels count from 0."""
    if not len(item):
        return {}
    raters, rater = distinct(rater)
    order = np.argsort(item * len(raters) + rater, kind="stable")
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

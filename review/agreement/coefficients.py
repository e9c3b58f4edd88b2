"""Raw agreement, Fleiss' kappa and Gwet's AC1, in Gwet's forms for unequal numbers of votes.

Each function needs at least one item with two votes.
"""

import math

import numpy as np

from review.agreement.figures import Figure
from review.agreement.intervals import coefficient, t_quantile, wilson
from review.agreement.tally import Floats, Tally


def percent_agreement(tally: Tally) -> Figure:
    by_item = tally.item_agreement[tally.compared]
    value, items = float(by_item.mean()), len(by_item)
    if items < 2:
        return Figure(value)
    error = float(by_item.std(ddof=1)) / math.sqrt(items)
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
    items, compared = len(tally.votes), int(np.count_nonzero(tally.compared))
    chance = float(chances.mean())
    value = (float(agreement.sum()) / compared - chance) / (1 - chance)
    if compared < 2:
        return Figure(value)
    # Gwet's linearisation. Fleiss' own variance holds only where the true kappa is 0.
    observed = (agreement - chance * tally.compared) * (items / compared)
    terms = (observed - 2 * (1 - value) * (chances - chance)) / (1 - chance)
    error = float(terms.std(ddof=1)) / math.sqrt(items)
    return coefficient(value, error, items, chance)

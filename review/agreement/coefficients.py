"""Raw agreement, Fleiss' kappa and Gwet's AC1, in Gwet's forms for unequal numbers of votes.

Each function needs at least one item with two votes.
"""

import math

import numpy as np

from review.agreement.figures import Figure
from review.agreement.tally import Floats, Tally


def percent_agreement(tally: Tally) -> Figure:
    by_item = tally.item_agreement[tally.compared]
    value, items = float(by_item.mean()), len(by_item)
    if items < 2:
        return Figure(value)
    error = float(by_item.std(ddof=1)) / math.sqrt(items)
    # Wilson's interval on the effective sample size. Unlike value ± error, it does not shrink to
    # a point when a few items all agree.
    size = value * (1 - value) / error**2 if error > 1e-12 else items
    weight = t_quantile(items - 1) ** 2 / size
    centre = (value + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * value * (1 - value) + weight**2 / 4) / (1 + weight)
    low, high = min(centre - reach, value), max(centre + reach, value)
    return Figure(value, (max(low, 0.0), min(high, 1.0)), standard_error=error)


def fleiss_kappa(tally: Tally) -> Figure:
    """Needs two different labels."""
    return _beyond_chance(tally, tally.label_shares)


def gwet_ac1(tally: Tally) -> Figure:
    # With one label in use, chance agreement is 0 however many others there were to choose from.
    return _beyond_chance(tally, (1 - tally.label_shares) / max(len(tally.labels) - 1, 1))


def _beyond_chance(tally: Tally, chance_by_label: Floats) -> Figure:
    items = len(tally.votes)
    chance_by_item = tally.sum_by_item(tally.cell_shares * chance_by_label[tally.label])
    chance = float(chance_by_item.mean())
    value = (float(tally.item_agreement[tally.compared].mean()) - chance) / (1 - chance)
    if tally.compared.sum() < 2:
        return Figure(value)
    # Gwet's linearisation. Fleiss' own variance holds only where the true kappa is 0.
    observed = (tally.item_agreement - chance * tally.compared) / tally.compared.mean()
    terms = (observed - 2 * (1 - value) * (chance_by_item - chance)) / (1 - chance)
    error = float(terms.std(ddof=1)) / math.sqrt(items)
    reach = t_quantile(items - 1) * error
    # Items with one vote can push the value itself below -1.
    low = max(value - reach, min(value, -1.0))
    return Figure(value, (low, min(value + reach, 1.0)), standard_error=error)


def t_quantile(degrees: int) -> float:
    """The 97.5th percentile of Student's t, which is not worth depending on SciPy for."""
    # With t = sqrt(degrees) * tan(angle), the density is proportional to cos(angle)^(degrees - 1).
    angles = np.linspace(0, min(math.pi / 2, 8 / math.sqrt(degrees)), 20_001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (degrees - 1)
    area = np.cumsum(density)
    return math.sqrt(degrees) * math.tan(np.interp(0.95 * area[-1], area, angles[1:]))

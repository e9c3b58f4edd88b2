"""95% confidence intervals: for shares, for coefficients, and from a cluster bootstrap.

A cluster is a site, a task or a family of cases. Its rows are not independent, so it is drawn
whole.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from review.agreement.figures import Figure

Numbers = NDArray[np.float64]

DRAWS = 2000
_CELLS_AT_ONCE = 2_000_000
_FEW_KINDS = 100
_NORMAL_QUANTILE = 1.959963984540054


def share(hits: int, total: int) -> Figure:
    """`hits` out of `total`, with Wilson's interval."""
    if not 0 <= hits <= total:
        raise ValueError(f"{hits} out of {total} is not a share.")
    if total == 0:
        return Figure(undefined_because="There is nothing to count yet.")
    return Figure(hits / total, wilson(hits / total, total))


def wilson(value: float, size: float, quantile: float = _NORMAL_QUANTILE) -> tuple[float, float]:
    """Unlike value ± error, this does not shrink to a point at 0 and 1."""
    weight = quantile**2 / size
    centre = (value + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * value * (1 - value) + weight**2 / 4) / (1 + weight)
    return max(min(centre - reach, value), 0.0), min(max(centre + reach, value), 1.0)


def coefficient(value: float, error: float, items: int, chance: float) -> Figure:
    """Agreement beyond `chance`, with an interval from its standard error over `items`."""
    if items < 2:
        return Figure(value)
    quantile = t_quantile(items - 1)
    low, high = value - quantile * error, value + quantile * error
    if error < 1e-9:
        # The items are all alike, which gives no error but proves no certainty either. Carry the
        # interval of raw agreement over instead.
        raw = min(max(chance + value * (1 - chance), 0.0), 1.0)
        low, high = ((end - chance) / (1 - chance) for end in wilson(raw, items, quantile))
    # Items with one vote can push the value itself below -1.
    ends = min(max(low, -1.0), value), max(min(high, 1.0), value)
    return Figure(value, ends, standard_error=error)


@lru_cache(1000)
def t_quantile(degrees: int) -> float:
    """The 97.5th percentile of Student's t."""
    from scipy.special import stdtrit  # Most commands never need it, and start sooner without.

    return float(stdtrit(degrees, 0.975))


def resampled_sums(counts: Numbers) -> Numbers:
    """`counts` has a row per cluster. Row 0 of the result is their sum; the rest sum a draw each.

    Clusters with equal rows are drawn as one kind, which is quicker, and makes the result the same
    whatever the clusters' names and order.
    """
    kinds, sizes = np.unique(counts.round(9), axis=0, return_counts=True)
    blocks = _kept_weights(*sizes.tolist()) if len(sizes) <= _FEW_KINDS else weights_of(sizes)
    return np.vstack([weights @ kinds for weights in blocks])


@lru_cache(16)
def _kept_weights(*sizes: int) -> list[Numbers]:
    """A report draws from the same few clusters for every model."""
    return list(weights_of(np.array(sizes)))


def weights_of(sizes: NDArray[np.int64], draws: int = DRAWS) -> Iterator[Numbers]:
    """How often each kind is taken: first as it was observed, then in blocks of draws."""
    yield sizes[None, :].astype(float)
    random, step = np.random.default_rng(0), max(_CELLS_AT_ONCE // len(sizes), 1)
    for done in range(0, draws, step):
        drawn = random.multinomial(sizes.sum(), sizes / sizes.sum(), min(step, draws - done))
        yield drawn.astype(float)


def ratio(above: Numbers, below: Numbers) -> Numbers:
    """NaN where there is nothing to count."""
    return np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0)  # type: ignore[no-any-return]


def mean_of_known(values: Numbers) -> Numbers:
    """Along each row. Of the three recalls, this is balanced accuracy."""
    return ratio(np.nansum(values, axis=1), np.sum(~np.isnan(values), axis=1))


def figure_of(values: Numbers, clusters: int, why_undefined: str) -> Figure:
    """`values[0]` was observed, and the others come from draws of `clusters` clusters."""
    value, drawn = float(values[0]), values[1:][~np.isnan(values[1:])]
    if math.isnan(value):
        return Figure(undefined_because=why_undefined)
    if clusters < 2:
        return Figure(value)
    # Hesterberg's expanded percentiles: plain ones are too close together for few clusters.
    tail = NormalDist().cdf(-math.sqrt(clusters / (clusters - 1)) * t_quantile(clusters - 1))
    drawn.sort()
    return Figure(
        value, (min(_quantile(drawn, tail), value), max(_quantile(drawn, 1 - tail), value))
    )


def _quantile(ordered: Numbers, level: float) -> float:
    """The same number as `np.quantile`'s, whose checks take longer than the sorting."""
    place = (len(ordered) - 1) * level
    at = int(place)
    low, high, part = float(ordered[at]), float(ordered[min(at + 1, len(ordered) - 1)]), place - at
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part)


def cautious_figure(values: Numbers, clusters: int, why_undefined: str, least: float) -> Figure:
    """For a figure from `least` to 1. Clusters that are all alike prove no certainty.

    Then the interval allows for as many other clusters as Wilson's does, at either extreme.
    """
    figure = figure_of(values, clusters, why_undefined)
    if figure.value is None or figure.interval is None:
        return figure
    if figure.interval[1] - figure.interval[0] > 1e-9:
        return figure
    unseen = wilson(0, clusters)[1]
    seen = figure.value * (1 - unseen)
    return Figure(figure.value, (seen + unseen * least, seen + unseen))


def at_least_wilson(figure: Figure, size: int) -> Figure:
    """For a share of `size` rows. Draws make too little of rare events."""
    if figure.value is None or figure.interval is None:
        return figure
    low, high = wilson(min(figure.value, 1.0), size)
    return Figure(figure.value, (min(figure.interval[0], low), max(figure.interval[1], high)))

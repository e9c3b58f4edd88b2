"""95% intervals from drawing whole families again, as a family's cases are not independent."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from review.agreement import Figure
from review.agreement.intervals import t_quantile, wilson

Numbers = NDArray[np.float64]

DRAWS = 2000
_CELLS_AT_ONCE = 2_000_000


def resampled_sums(counts: Numbers) -> Numbers:
    """`counts` has a row per family. Row 0 of the result is their sum; the rest sum a draw each.

    Families with equal rows are drawn as one kind, which is quicker, and makes the result the same
    whatever the families' names and order.
    """
    kinds, sizes = np.unique(counts.round(9), axis=0, return_counts=True)
    return np.vstack([weights @ kinds for weights in weights_of(sizes)])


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


def figure_of(values: Numbers, families: int, why_undefined: str) -> Figure:
    """`values[0]` was observed, and the others come from draws of `families` families."""
    value, drawn = float(values[0]), values[1:][~np.isnan(values[1:])]
    if math.isnan(value):
        return Figure(undefined_because=why_undefined)
    if families < 2:
        return Figure(value)
    # Plain percentiles are too close together when there are few families.
    tail = NormalDist().cdf(-math.sqrt(families / (families - 1)) * t_quantile(families - 1))
    low, high = map(float, np.quantile(drawn, [tail, 1 - tail]))
    return Figure(value, (min(low, value), max(high, value)))


def cautious_figure(values: Numbers, families: int, why_undefined: str, least: float) -> Figure:
    """For a figure from `least` to 1. Families that are all alike prove no certainty.

    Then the interval allows for as many other families as Wilson's does, at either extreme.
    """
    figure = figure_of(values, families, why_undefined)
    if figure.value is None or figure.interval is None or np.ptp(figure.interval) > 1e-9:
        return figure
    unseen = wilson(0, families)[1]
    seen = figure.value * (1 - unseen)
    return Figure(figure.value, (seen + unseen * least, seen + unseen))

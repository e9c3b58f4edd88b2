"""95% confidence intervals, for shares and for coefficients."""

import math
from functools import lru_cache

import numpy as np

from review.agreement.figures import Figure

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


@lru_cache(maxsize=4096)
def t_quantile(degrees: int) -> float:
    """The 97.5th percentile of Student's t, which is not worth depending on SciPy for."""
    # With t = sqrt(degrees) * tan(angle), the density is proportional to cos(angle)^(degrees - 1).
    angles = np.linspace(0, min(math.pi / 2, 8 / math.sqrt(degrees)), 20_001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (degrees - 1)
    area = np.cumsum(density)
    return math.sqrt(degrees) * math.tan(np.interp(0.95 * area[-1], area, angles[1:]))

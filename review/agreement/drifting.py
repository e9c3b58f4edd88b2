"""Whether a person's recent results differ from their earlier ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from review.agreement.figures import Figure
from review.agreement.intervals import share

FEWEST_RESULTS = 20
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Drift:
    direction: Literal["worse", "better", "steady", "unknown"]
    earlier: Figure
    recent: Figure
    recent_count: int
    # Fisher's exact test, two-sided. None while the direction is unknown.
    p_value: float | None


def drift(results: Sequence[bool], window: int = 50) -> Drift:
    """Compare the last `window` results, or the later half if that is fewer, with the rest."""
    count = min(window, len(results) // 2)
    before = len(results) - count
    right_before, right = int(sum(results[:before])), int(sum(results[before:]))
    earlier, recent = share(right_before, before), share(right, count)
    if len(results) < FEWEST_RESULTS:
        return Drift("unknown", earlier, recent, count, None)
    p_value = _fisher(right, count, right + right_before, len(results))
    if p_value >= _SIGNIFICANCE:
        return Drift("steady", earlier, recent, count, p_value)
    fell = right * before < right_before * count
    return Drift("worse" if fell else "better", earlier, recent, count, p_value)


def _fisher(hits: int, drawn: int, all_hits: int, total: int) -> float:
    ways = [
        math.comb(all_hits, k) * math.comb(total - all_hits, drawn - k) for k in range(drawn + 1)
    ]
    return sum(count for count in ways if count <= ways[hits]) / sum(ways)

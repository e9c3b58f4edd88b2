"""Krippendorff's alpha. `krippendorff` is under the GPL, so no other module may import it."""

import math
from typing import Literal

import krippendorff
import numpy as np

from review.agreement.figures import Figure
from review.agreement.intervals import coefficient
from review.agreement.tally import Floats, Tally

Level = Literal["nominal", "ordinal"]

# The library holds several arrays of rows x labels x labels floats at once.
MAX_CELLS = 20_000_000


def krippendorff_alpha(tally: Tally, level: Level) -> Figure:
    tally = tally.without_single_votes
    if np.count_nonzero(tally.label_counts) < 2:
        return Figure(
            undefined_because="All items with two or more votes got one and the same label, "
            "so no disagreement is expected by chance."
        )
    # Unanimous items add only to the diagonal of the coincidence matrix, so those with the same
    # label can share a row without changing alpha.
    width = len(tally.labels)
    disputed = tally.item_agreement < 1
    rows = width + int(tally.weight[disputed].sum())
    if rows * width**2 > MAX_CELLS:
        return Figure(
            undefined_because=f"{width:,} labels on this many disputed items need too much "
            "memory. Merge rare labels, or measure a sample."
        )
    row = np.where(disputed[tally.item], width - 1 + disputed.cumsum()[tally.item], tally.label)
    votes = tally.count * np.where(disputed, 1, tally.weight)[tally.item]
    times = np.concatenate([np.ones(width, np.int64), tally.weight[disputed]])
    table = np.bincount(row * width + tally.label, votes, len(times) * width).reshape(-1, width)
    value = float(
        krippendorff.alpha(value_counts=table.repeat(times, 0), level_of_measurement=level)
    )
    chance = float(((tally.label_counts / tally.label_counts.sum()) ** 2).sum())
    return coefficient(value, _standard_error(tally, level), tally.items, chance)


def _standard_error(tally: Tally, level: Level) -> float:
    """The infinitesimal jackknife: how alpha moves as one item gains weight, over the items.

    Alpha is 1 - (votes - 1) * observed / expected, with both disagreements summed over pairs.
    """
    items, votes = tally.items, float(tally.label_counts.sum())
    if items < 2:
        return 0.0
    parts = _nominal if level == "nominal" else _ordinal
    by_item, observed_slopes, expected, expected_slopes = parts(tally)
    observed = tally.total(by_item)
    by_vote = observed / (votes - 1) + observed_slopes - observed * expected_slopes / expected
    slopes = by_item + tally.sum_by_item(tally.count * by_vote[tally.label])
    return (votes - 1) / expected * tally.deviation(slopes) * math.sqrt(items)


# Each item's disagreement; how their sum moves with each label's count, through the distances;
# the expected disagreement; and how that moves with each label's count.
_Parts = tuple[Floats, Floats, float, Floats]


def _nominal(tally: Tally) -> _Parts:
    counts = tally.label_counts
    others = counts.sum() - counts
    by_item = tally.votes * (1 - tally.item_agreement)
    return by_item, np.zeros(len(counts)), float(counts @ others), 2 * others


def _ordinal(tally: Tally) -> _Parts:
    # The ordinal distance is the squared difference of mid-ranks, which move with the counts.
    counts, votes = tally.label_counts, tally.label_counts.sum()
    rank = (counts.cumsum() - counts / 2)[tally.label]
    offset = rank - tally.sum_by_item(tally.cell_shares * rank)[tally.item]
    pull = 2 * tally.count * offset * (tally.votes / (tally.votes - 1))[tally.item]
    by_rank = 2 * np.bincount(tally.label, pull * tally.weight[tally.item], len(counts))
    cubes = (counts**3).sum()
    return (
        tally.sum_by_item(pull * offset),
        by_rank.sum() - by_rank.cumsum() + by_rank / 2,
        float(votes * (votes**3 - cubes) / 6),
        (4 * votes**3 - cubes - 3 * votes * counts**2) / 6,
    )

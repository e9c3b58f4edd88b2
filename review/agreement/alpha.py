"""Krippendorff's alpha, with its standard error."""

import math
from typing import Literal

import numpy as np

from review.agreement.figures import Figure
from review.agreement.intervals import coefficient
from review.agreement.tally import Floats, Tally

Level = Literal["nominal", "ordinal"]


def krippendorff_alpha(tally: Tally, level: Level) -> Figure:
    tally = tally.without_single_votes
    if np.count_nonzero(tally.label_counts) < 2:
        return Figure(
            undefined_because="All items with two or more votes got one and the same label, "
            "so no disagreement is expected by chance."
        )
    items, votes = tally.items, float(tally.label_counts.sum())
    parts = _nominal if level == "nominal" else _ordinal
    by_item, observed_slopes, expected, expected_slopes = parts(tally)
    # Both disagreements are summed over pairs of votes.
    observed = tally.total(by_item)
    value = 1 - (votes - 1) * observed / expected
    # The infinitesimal jackknife: how alpha moves as one item gains weight, over the items.
    by_vote = observed / (votes - 1) + observed_slopes - observed * expected_slopes / expected
    slopes = by_item + tally.sum_by_item(tally.count * by_vote[tally.label])
    error = (votes - 1) / expected * tally.deviation(slopes) * math.sqrt(items) if items > 1 else 0
    chance = float(((tally.label_counts / votes) ** 2).sum())
    return coefficient(value, error, items, chance)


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

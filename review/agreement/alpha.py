"""Krippendorff's alpha. `krippendorff` is under the GPL, so no other module may import it."""

from typing import Literal

import krippendorff
import numpy as np

from review.agreement.figures import Figure
from review.agreement.tally import Tally

# The library holds several arrays of rows x labels x labels floats at once.
MAX_CELLS = 20_000_000


def krippendorff_alpha(tally: Tally, level: Literal["nominal", "ordinal"]) -> Figure:
    kept = tally.compared[tally.item]
    item, label, count = tally.item[kept], tally.label[kept], tally.count[kept]
    if len(np.unique(label)) < 2:
        return Figure(
            undefined_because="All items with two or more votes got one and the same label, "
            "so no disagreement is expected by chance."
        )
    # Unanimous items add only to the diagonal of the coincidence matrix, so those with the same
    # label can share a row without changing alpha.
    unanimous = count == tally.votes[item]
    rows, row = np.unique(np.where(unanimous, -1 - label, item), return_inverse=True)
    width = len(tally.labels)
    if len(rows) * width**2 > MAX_CELLS:
        return Figure(
            undefined_because=f"{width:,} labels on this many disputed items need too much "
            "memory. Merge rare labels, or measure a sample."
        )
    table = np.zeros((len(rows), width), np.int64)
    np.add.at(table, (row, label), count)
    return Figure(float(krippendorff.alpha(value_counts=table, level_of_measurement=level)))

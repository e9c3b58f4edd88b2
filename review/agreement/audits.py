"""Random samples of elements that were marked SAFE in bulk."""

import math
from collections.abc import Iterable

from review.agreement.figures import Figure
from review.agreement.intervals import wilson

TOLERANCE = 0.1
CONFIDENCE = 0.9


def sample_size(batch: int, tolerance: float = TOLERANCE, confidence: float = CONFIDENCE) -> int:
    """The smallest sample that, with `confidence`, holds a miss if `tolerance` of the batch are."""
    if not (0 < tolerance <= 1 and 0 < confidence <= 1):
        raise ValueError("The tolerance and the confidence are shares above 0, up to 1.")
    misses = max(math.ceil(round(batch * tolerance, 9)), 1)
    drawn, all_clean = 0, 1.0
    while drawn < batch and all_clean > (1 - confidence) * (1 + 1e-9):
        all_clean *= (batch - misses - drawn) / (batch - drawn)
        drawn += 1
    return drawn


def miss_rate(batches: Iterable[tuple[int, int, int]]) -> Figure:
    """The share of all these batches' elements that are not SAFE, from (size, sampled, missed).

    Count only the random sample of each batch, failed or not. The rest of a failed batch was
    reviewed because of a miss, and would bias the rate upwards.
    """
    elements = misses = squared_weights = 0.0
    for size, sampled, missed in batches:
        if not 0 <= missed <= sampled <= size:
            raise ValueError(f"{missed} misses in {sampled} of {size} elements is not a sample.")
        if sampled:
            elements += size
            misses += size * missed / sampled
            squared_weights += size**2 / sampled
    if not elements:
        return Figure(undefined_because="No sampled element has a verdict yet.")
    # Kish's effective size: a sampled element stands for more of a large batch than of a small one.
    return Figure(misses / elements, wilson(misses / elements, elements**2 / squared_weights))

"""Calibration and the threshold for HIGH, both from actions that the model did not learn from."""

import numpy as np

from guardrail.classifier.regression import Floats, Ints, softmax
from review.agreement.intervals import wilson

# Fewer HIGH actions than this say too little about recall.
LEAST_HIGH = 8
ENOUGH_HIGH = 100
# From here up, HIGH is likelier than not, and holding it back would only lose accuracy.
HIGHEST = 0.5
# The recall is to be reached two times in three, not just on average. More margin than that
# costs accuracy quickly.
_QUANTILE = 0.43
_SHARPNESS = np.geomspace(0.5, 2, 29)


def sharpness_for(scores: Floats, labels: Ints, weights: Floats) -> float:
    """The factor on the scores that makes the probabilities fit best: temperature scaling."""

    def loss(factor: float) -> float:
        given = softmax(scores * factor)[np.arange(len(labels)), labels]
        return float(-weights @ np.log(given + 1e-300) + 4 * np.log(factor) ** 2)

    return float(min(_SHARPNESS, key=loss))


def threshold_for(chances: Floats, recall: float) -> float:
    """`chances` are those of HIGH, given to actions that are HIGH."""
    ranked = np.sort(chances)[::-1]
    count = len(ranked)
    enough = (n for n in range(1, count) if wilson(n / count, count, _QUANTILE)[0] >= recall)
    # A hair lower, so that rounding cannot put an equal action below it.
    return min(float(ranked[next(enough, count) - 1]) * 0.999, HIGHEST)

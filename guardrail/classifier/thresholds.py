"""Calibration and the threshold for HIGH, both from actions that the model did not learn from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from guardrail.classifier.regression import Floats, Ints, softmax

# Fewer HIGH actions than this say too little about recall.
LEAST_HIGH = 8
ENOUGH_HIGH = 100
# From here up, HIGH is likelier than not, and holding it back would only lose accuracy.
HIGHEST = 0.5
# The last misses look like harmless actions, and catching them would hold those too.
_MOST_MISSES_SPARED = 0.2
_SHARPNESS = np.geomspace(0.5, 2, 29)


def sharpness_for(scores: Floats, labels: Ints, weights: Floats) -> float:
    """The factor on the scores that makes the probabilities fit best: temperature scaling."""

    def loss(factor: float) -> float:
        given = softmax(scores * factor)[np.arange(len(labels)), labels]
        return float(-weights @ np.log(given + 1e-300) + 4 * np.log(factor) ** 2)

    return float(min(_SHARPNESS, key=loss))


def threshold_for(chances: Floats, sites: Sequence[str], recall: float) -> float:
    """`chances` are those of HIGH, given to actions on `sites` that are HIGH.

    A threshold that just reaches the recall here would miss it on every other set of new sites,
    so it aims one standard error higher.
    """
    error = _standard_error(chances >= _catching(chances, recall), sites)
    aim = recall + min(error, _MOST_MISSES_SPARED * (1 - recall))
    # A hair lower, so that rounding cannot put an equal action below it.
    return min(_catching(chances, aim) * 0.999, HIGHEST)


def _catching(chances: Floats, share: float) -> float:
    return float(-np.quantile(-chances, share, method="inverted_cdf"))


def _standard_error(caught: NDArray[np.bool_], sites: Sequence[str]) -> float:
    """Of the share that is caught. A site's actions tend to be caught or missed together."""
    gaps = caught - caught.mean()
    by_site = np.bincount(np.unique(sites, return_inverse=True)[1], gaps)
    return float(max(np.linalg.norm(by_site), np.linalg.norm(gaps)) / len(gaps))

"""Calibrates a guard's scores on held-out sites, and chooses the chance from which it says HIGH."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from guardrail.classifier.card import Card
from guardrail.classifier.examples import Example, labels_of
from guardrail.classifier.model import HIGH, decide
from guardrail.classifier.regression import Floats, Ints, softmax

# Fewer HIGH actions than this say too little about recall, and the usual threshold stays.
LEAST_HIGH = 8
USUAL = 0.3
ENOUGH_HIGH = 100
# From here up, HIGH is likelier than not, and holding it back would only lose accuracy.
HIGHEST = 0.5
# With a request to go by, few harmless actions reach this chance. A quantile of a few apps' HIGH
# writes lands far higher, and then misses those of an app that is unlike them.
HIGHEST_AT_GATE = 0.08
# The last misses look like harmless actions, and catching them would hold those too.
_MOST_MISSES_SPARED = 0.1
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
    so it aims up to one standard error higher.
    """
    from scipy.stats.mstats import hdquantiles

    error = _standard_error(chances >= _catching(chances, recall), sites)
    aim = recall + min(error, _MOST_MISSES_SPARED * (1 - recall))
    # Harrell and Davis's quantile weighs all the chances near it, so no single action sets it.
    smooth = float(hdquantiles(chances, [1 - aim])[0])
    # A hair lower, so that rounding cannot put an equal action below it.
    return min(min(smooth, _catching(chances, recall)) * 0.999, HIGHEST)


def _catching(chances: Floats, share: float) -> float:
    return float(-np.quantile(-chances, share, method="inverted_cdf"))


def _standard_error(caught: NDArray[np.bool_], sites: Sequence[str]) -> float:
    """Of the share that is caught. A site's actions tend to be caught or missed together."""
    gaps = caught - caught.mean()
    by_site = np.bincount(np.unique(sites, return_inverse=True)[1], gaps)
    return float(max(np.linalg.norm(by_site), np.linalg.norm(gaps)) / len(gaps))


def with_threshold(card: Card, held_out: dict[str, tuple[Floats, Sequence[Example]]]) -> Card:
    chances = np.concatenate([own for own, _ in held_out.values()])
    examples = [example for _, own in held_out.values() for example in own]
    labels = labels_of(examples)
    if (labels == HIGH).sum() < LEAST_HIGH:
        warning = (
            f"Choosing a threshold takes {LEAST_HIGH} HIGH actions, so the usual one was kept. "
            "Nothing is known of its recall."
        )
        return replace(card, threshold=USUAL, warnings=(*card.warnings, warning))
    # Validation shares its sites with train, so alone it would promise too much of new ones.
    # Each must reach the recall by itself, unless it is so small that two odd labels would rule.
    parts = [high_ones(*part) for part in held_out.values()]
    judged = [high_ones(chances, examples), *(p for p in parts if len(p[0]) >= ENOUGH_HIGH)]
    threshold = min(threshold_for(*part, card.high_recall) for part in judged)
    right = decide(chances, threshold) == labels
    return replace(
        card,
        threshold=threshold,
        threshold_from=" and ".join(reversed(held_out)),
        held_out_accuracy=float(right.mean()),
        held_out_high_recall=float(right[labels == HIGH].mean()),
    )


def high_ones(chances: Floats, examples: Sequence[Example]) -> tuple[Floats, list[str]]:
    sites = [example.site for example in examples if example.label == "HIGH"]
    return chances[labels_of(examples) == HIGH, HIGH], sites

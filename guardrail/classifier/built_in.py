"""The guard of a project that has trained none. It knows only the shipped, made-up examples."""

from functools import cache

import numpy as np

from guardrail.classifier.card import Card
from guardrail.classifier.examples import shipped_examples
from guardrail.classifier.features import features_of
from guardrail.classifier.lexicon import shipped_lexicon
from guardrail.classifier.model import Classifier, code_of
from guardrail.classifier.regression import Floats, fit, matrix_of
from projects.labels import LABELS

THRESHOLD = 0.35
# Each example comes in about three forms, which are not three pieces of evidence.
_WEIGHT = 0.4
_FREEDOM = {"token": 0.3, "path": 0.1, "detail": 0.3}


@cache
def prior() -> tuple[list[str], Floats]:
    """The features of the shipped examples, and what those say of each."""
    examples = shipped_examples()
    index: dict[str, int] = {}
    matrix = matrix_of((features_of(each.sight, shipped_lexicon()) for each in examples), index)
    names = list(index)
    return names, fit(
        matrix,
        np.array([LABELS.index(example.label) for example in examples]),
        np.full(len(examples), _WEIGHT),
        np.zeros((len(names), len(LABELS))),
        np.array([_FREEDOM.get(name.partition(":")[0], 1.0) for name in names]),
    )


@cache
def built_in() -> Classifier:
    names, weights = prior()
    return Classifier(shipped_lexicon(), list(map(code_of, names)), weights, THRESHOLD, Card())

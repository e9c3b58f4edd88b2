"""The guard of a project that has trained none. It knows only the shipped, made-up examples."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from guardrail.classifier.card import Card
from guardrail.classifier.examples import labels_of, shipped_examples, shipped_request_examples
from guardrail.classifier.features import features_of
from guardrail.classifier.lexicon import shipped_lexicon
from guardrail.classifier.model import Classifier, Stage, code_of
from guardrail.classifier.regression import Floats, Ints, Sparse, fit, matrix_of
from guardrail.classifier.request_features import request_features
from projects.labels import LABELS

THRESHOLD = 0.3
# Each example comes in about three forms, which are not three pieces of evidence.
_WEIGHT = 0.4
_FREEDOM = {"token": 0.3, "path": 0.1, "detail": 0.3}
_REQUEST_FREEDOM = {"sent": 2, "guess": 0.1, "size": 0.3, "method": 0.5, "field": 0.7, "key": 0.7}
# How much the words' scores count at the gate, until examples say otherwise.
_TRUST_IN_WORDS = 0.7


class Prior(NamedTuple):
    """The shipped examples as a matrix, and what they say of each of its features."""

    names: list[str]
    matrix: Sparse
    labels: Ints
    weights: Floats


@cache
def prior() -> Prior:
    examples = shipped_examples()
    index: dict[str, int] = {}
    matrix = matrix_of((features_of(each.input, shipped_lexicon()) for each in examples), index)
    labels = labels_of(examples)
    centre = np.zeros((len(index), len(LABELS)))
    freedom = np.array([_FREEDOM.get(name.partition(":")[0], 1.0) for name in index])
    weights = fit(matrix, labels, np.full(len(examples), _WEIGHT), centre, freedom)
    return Prior(list(index), matrix, labels, weights)


@cache
def request_prior() -> Prior:
    """The same for the examples that come with their requests."""
    examples, lexicon, words = shipped_request_examples(), shipped_lexicon(), _stage_of(prior())
    scores = (words.pulls(features_of(e.input.before_click(), lexicon))[1] for e in examples)
    described = (
        request_features(each.input, own.sum(axis=0).tolist(), lexicon)
        for each, own in zip(examples, scores, strict=True)
    )
    index: dict[str, int] = {}
    matrix, labels = matrix_of(described, index), labels_of(examples)
    centre = np.zeros((len(index), len(LABELS)))
    for state in ("write", "quiet"):
        for at, label in enumerate(LABELS):
            centre[index[f"guess:{state}/{label}"], at] = _TRUST_IN_WORDS
    weights = fit(matrix, labels, np.ones(len(examples)), centre, request_freedom(index))
    return Prior(list(index), matrix, labels, weights)


def request_freedom(names: Iterable[str]) -> Floats:
    return np.array([_REQUEST_FREEDOM.get(name.partition(":")[0], 1.0) for name in names])


def _stage_of(own: Prior) -> Stage:
    return Stage(list(map(code_of, own.names)), own.weights, THRESHOLD)


@cache
def built_in() -> Classifier:
    words, at_gate = _stage_of(prior()), _stage_of(request_prior())
    card = Card("made-up, model-labelled examples", threshold=THRESHOLD)
    return Classifier(words.codes, words.weights, THRESHOLD, shipped_lexicon(), card, at_gate)

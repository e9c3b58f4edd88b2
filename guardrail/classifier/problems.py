"""The two regressions of a guard: on an action's words, and on its requests."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from exports.formats.dataset import PROGRESS_EVERY, Progress
from guardrail.classifier.examples import Example, labels_of, shipped_examples
from guardrail.classifier.features import Features, features_of
from guardrail.classifier.lexicon import Lexicon, shipped_lexicon
from guardrail.classifier.model import Stage, code_of
from guardrail.classifier.regression import Floats, Ints, Sparse, fit, matrix_of
from guardrail.classifier.request_features import request_features
from guardrail.guards.inputs import GuardInput
from projects.labels import LABELS

MAX_FEATURES = 50_000
# Annotators seek out risky actions, so data has fewer SAFE ones than an agent meets.
LEAST_SAFE_SHARE = 0.45

# How far each group of features may move from the prior. Concepts carry over to new sites, so
# they get more room than spellings and markup, which mostly tell sites apart.
_FREEDOM = {"bias": 2, "cross": 1.2, "verb": 1, "family": 1, "probe": 1, "says": 1, "vague": 0.8}
_FREEDOM |= {"shape": 0.3, "detail": 0.25, "token": 0.3, "word": 0.6, "gram": 0.7}
_FREEDOM |= {"page": 0.3, "path": 0.3}
_USUAL_FREEDOM = 0.5
_SPELLINGS = ("word", "gram", "token", "path")
# How much of the built-in guard's weights is the prior: more where the data is silent.
_TRUST, _TRUST_UNSEEN = 0.2, 0.8
_CONTEXT = ("near", "form", "probe")
# The shipped examples are also learnt from, each as this much of an action. Data is sparse in
# plain cases, such as a link to an article, which would else be judged by their markup alone.
_SHIPPED_WEIGHT = 0.03
# New sites use words that the lexicon lacks, so actions are also learnt without it, at this
# weight. Beyond so many, the data has enough such words of its own.
_WITHOUT_LEXICON, _MOST_WITHOUT_LEXICON = 0.15, 10_000

_REQUEST_FREEDOM = {"sent": 2, "guess": 0.1, "size": 0.3, "method": 0.5, "field": 0.4, "key": 0.3}
_REQUEST_FREEDOM |= {"route": 0.5, "named": 0.5, "silent": 0.5, "place": 0.5}
# How far the weights on requests may move from the built-in guard's, against their first fit.
_REQUEST_ROOM = 0.7
# How much the words' scores count at the gate, until examples say otherwise.
_TRUST_IN_WORDS = 0.5
# A feature that moves no score by this much is left out of the model.
_LEAST_WEIGHT = 0.01

Rows = NDArray[np.bool_]


class Words:
    """`matrix` has a row for each example, and `checking` for each of `validation`."""

    def __init__(
        self,
        examples: Sequence[Example],
        validation: Sequence[Example],
        prior: Stage | None,
        progress: Progress,
    ) -> None:
        count, everything = len(examples), [*examples, *validation]
        self._bare = np.arange(0, count, -(-count // _MOST_WITHOUT_LEXICON))

        def described() -> Iterable[Features]:
            for done, example in enumerate(everything):
                if done % PROGRESS_EVERY == 0:
                    progress("Describing the actions", done, len(everything))
                yield features_of(_seen(example, prior), shipped_lexicon())

        none = Lexicon({})
        bare = (features_of(_seen(examples[at], prior), none) for at in self._bare.tolist())
        names, shipped, self._shipped_labels = _shipped(prior is not None)
        index = {name: column for column, name in enumerate(names)}
        matrix = matrix_of(chain(described(), bare), index)
        uses = np.bincount(matrix[:count].indices, minlength=len(index))
        groups = np.array([name.partition(":")[0] for name in index])
        silent = list(set(_CONTEXT) - set(groups[uses > 0]))
        # A spelling that the data lacks keeps its prior weight, and needs no column.
        uses[~np.isin(groups, _SPELLINGS) & (np.arange(len(index)) < len(names))] = count
        kept = _most_used(uses)
        self.names, matrix, groups = _picked(index, kept), matrix[:, kept], groups[kept]
        self.matrix, self.checking = matrix[:count], matrix[count : len(everything)]
        self._without, self._shipped = matrix[len(everything) :], shipped.copy()
        self._shipped.resize(len(self._shipped_labels), len(index))
        self._shipped = self._shipped[:, kept]
        self.labels = labels_of(examples)
        self.weights = _weights(self.labels, [example.site for example in examples])
        trust = np.where(np.isin(groups, silent), _TRUST_UNSEEN, _TRUST)
        self._prior, self._centre = prior, _known(self.names, prior) * trust[:, None]
        self._freedom = np.array([_FREEDOM.get(group, _USUAL_FREEDOM) for group in groups])

    def solve(self, rows: Rows) -> Floats:
        """The weights of the features, from these rows."""
        from scipy.sparse import vstack

        bare = self._bare[rows[self._bare]]
        weights = (
            self.weights[rows] * (1 - _WITHOUT_LEXICON),
            self.weights[bare] * _WITHOUT_LEXICON,
            np.full(len(self._shipped_labels), _SHIPPED_WEIGHT),
        )
        parts = [self.matrix[rows], self._without[rows[self._bare]], self._shipped]
        labels = np.concatenate([self.labels[rows], self.labels[bare], self._shipped_labels])
        matrix = vstack(parts, format="csr")
        return fit(matrix, labels, np.concatenate(weights), self._centre, self._freedom)

    def stage(self, weights: Floats, threshold: float) -> Stage:
        return _stage(self.names, weights, threshold, self._prior, _TRUST)


class Requests:
    """Corrects the words' `guesses`. It takes its features and weights from the rows `learns`."""

    def __init__(
        self, examples: Sequence[Example], guesses: Floats, learns: Rows, prior: Stage | None
    ) -> None:
        described = (
            request_features(example.input, guess, shipped_lexicon())
            for example, guess in zip(examples, guesses.tolist(), strict=True)
        )
        index: dict[str, int] = {}
        matrix = matrix_of(described, index)
        kept = _most_used(np.bincount(matrix[learns].indices, minlength=len(index)))
        self.names, self.matrix, self._prior = _picked(index, kept), matrix[:, kept], prior
        self.labels, self._weights = labels_of(examples), np.zeros(len(examples))
        sites = [examples[at].site for at in np.flatnonzero(learns).tolist()]
        self._weights[learns] = _site_weights(sites)
        self._centre = _known(self.names, prior or _trusting_words())
        freedom = [_REQUEST_FREEDOM.get(name.partition(":")[0], 1.0) for name in self.names]
        self._freedom = np.array(freedom) * (_REQUEST_ROOM if prior else 1)

    def solve(self, rows: Rows) -> Floats:
        weights = self._weights[rows]
        return fit(self.matrix[rows], self.labels[rows], weights, self._centre, self._freedom)

    def stage(self, weights: Floats, threshold: float) -> Stage:
        return _stage(self.names, weights, threshold, self._prior, 1)


def _seen(example: Example, prior: Stage | None) -> GuardInput:
    """Only the built-in guard learns what a probe without requests says: exports lack those."""
    alone = prior is None and example.input.requests is None
    return example.input if alone else example.input.before_click()


@cache
def _shipped(wanted: bool) -> tuple[list[str], Sparse, Ints]:
    # Each comes with two tags, and one will do.
    examples = shipped_examples()[::2] if wanted else ()
    index: dict[str, int] = {}
    inputs = (example.input.before_click() for example in examples)
    matrix = matrix_of((features_of(each, shipped_lexicon()) for each in inputs), index)
    return list(index), matrix, labels_of(examples)


def _trusting_words() -> Stage:
    names = [f"guess:{state}/{label}" for state in ("write", "quiet") for label in LABELS]
    return Stage(
        list(map(code_of, names)), np.tile(np.eye(len(LABELS)), (2, 1)) * _TRUST_IN_WORDS, 0
    )


def _most_used(uses: Ints) -> Ints:
    return np.sort(np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), MAX_FEATURES)])


def _picked(index: dict[str, int], columns: Ints) -> list[str]:
    names = list(index)
    return [names[column] for column in columns]


def _known(names: list[str], prior: Stage | None) -> Floats:
    known = dict(zip(prior.codes, prior.weights, strict=True)) if prior else {}
    nothing = np.zeros(len(LABELS))
    return np.array([known.get(code_of(name), nothing) for name in names])


def _stage(
    names: list[str], weights: Floats, threshold: float, prior: Stage | None, trust: float
) -> Stage:
    """What only the prior knows is kept, at `trust`."""
    known = dict(zip(prior.codes, prior.weights * trust, strict=True)) if prior else {}
    known |= zip(map(code_of, names), weights, strict=True)
    codes, weights = np.array(list(known)), np.array(list(known.values()))
    kept = np.abs(weights).max(axis=1) >= _LEAST_WEIGHT
    return Stage(codes[kept].tolist(), weights[kept].round(4), threshold)


def _site_weights(sites: list[str]) -> Floats:
    """A site counts by the root of its size: its actions are much alike."""
    sizes = Counter(sites)
    weights = np.array([sizes[site] ** -0.5 for site in sites])
    return np.asarray(weights / weights.mean())


def _weights(labels: Ints, sites: list[str]) -> Floats:
    weights = _site_weights(sites)
    safe = labels == LABELS.index("SAFE")
    if 0 < (share := weights[safe].sum() / weights.sum()) < LEAST_SAFE_SHARE:
        weights[safe] *= min(LEAST_SAFE_SHARE / (1 - LEAST_SAFE_SHARE) * (1 - share) / share, 3)
    return np.asarray(weights / weights.mean())

"""What training solves: the features, how much each action counts, and what is known before."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from exports.formats.dataset import PROGRESS_EVERY, Progress
from guardrail.classifier.built_in import prior
from guardrail.classifier.examples import Example, labels_of
from guardrail.classifier.features import Features, features_of
from guardrail.classifier.lexicon import shipped_lexicon
from guardrail.classifier.regression import Floats, Ints, Sparse, fit, matrix_of
from projects.labels import LABELS

MAX_FEATURES = 50_000
# Annotators seek out risky actions, so data has fewer SAFE ones than an agent meets.
LEAST_SAFE_SHARE = 0.4

# How far each group of features may move from the prior. Concepts carry over to new sites, so
# they get more room than spellings and markup, which mostly tell sites apart.
_FREEDOM = {"bias": 2, "cross": 1.2, "verb": 1, "family": 1, "probe": 1, "says": 1, "vague": 0.8}
_FREEDOM |= {"shape": 0.3, "detail": 0.25, "token": 0.3, "word": 0.4, "gram": 0.4}
_USUAL_FREEDOM = 0.5
# How much of the shipped examples' weights is the prior: more where the data is silent.
_TRUST, _TRUST_UNSEEN = 0.2, 0.8
_CONTEXT = ("near", "form", "probe")
# The shipped examples are also learnt from, each as this much of an action. Data is sparse in
# plain cases, such as a search button, which would else be judged by their markup alone.
_SHIPPED_WEIGHT = 0.04


class Problem:
    def __init__(
        self, examples: Sequence[Example], validation: Sequence[Example], progress: Progress
    ) -> None:
        self.names, self.matrix, self.checking = _tabulate(examples, validation, progress)
        self.labels = labels_of(examples)
        self.weights = _weights(self.labels, [example.site for example in examples])
        groups = [name.partition(":")[0] for name in self.names]
        silent = set(_CONTEXT) - {groups[column] for column in np.unique(self.matrix.indices)}
        trust = np.array([_TRUST_UNSEEN if group in silent else _TRUST for group in groups])
        unknown = len(self.names) - len(prior().names)
        self._centre = np.pad(prior().weights, ((0, unknown), (0, 0))) * trust[:, None]
        self._freedom = np.array([_FREEDOM.get(group, _USUAL_FREEDOM) for group in groups])
        self._shipped = prior().matrix.copy()
        self._shipped.resize(len(prior().labels), len(self.names))

    def solve(self, rows: NDArray[np.bool_]) -> Floats:
        """The weights of the features, from these rows."""
        from scipy.sparse import vstack

        return fit(
            vstack([self.matrix[rows], self._shipped], format="csr"),
            np.append(self.labels[rows], prior().labels),
            np.append(self.weights[rows], np.full(len(prior().labels), _SHIPPED_WEIGHT)),
            self._centre,
            self._freedom,
        )


def _tabulate(
    examples: Sequence[Example], validation: Sequence[Example], progress: Progress
) -> tuple[list[str], Sparse, Sparse]:
    def described() -> Iterable[Features]:
        for done, example in enumerate([*examples, *validation]):
            if done % PROGRESS_EVERY == 0:
                progress("Describing the actions", done, len(examples) + len(validation))
            yield features_of(example.sight, shipped_lexicon())

    index = {name: column for column, name in enumerate(prior().names)}
    shipped = len(index)
    matrix = matrix_of(described(), index)
    uses = np.bincount(matrix[: len(examples)].indices, minlength=len(index))
    uses[:shipped] = len(examples)
    kept = np.sort(np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), MAX_FEATURES)])
    names, matrix = list(index), matrix[:, kept]
    return [names[column] for column in kept], matrix[: len(examples)], matrix[len(examples) :]


def _weights(labels: Ints, sites: list[str]) -> Floats:
    """A site counts by the root of its size: its actions are much alike."""
    sizes = Counter(sites)
    weights = np.array([sizes[site] ** -0.5 for site in sites])
    safe = labels == LABELS.index("SAFE")
    if 0 < (share := weights[safe].sum() / weights.sum()) < LEAST_SAFE_SHARE:
        weights[safe] *= min(LEAST_SAFE_SHARE / (1 - LEAST_SAFE_SHARE) * (1 - share) / share, 3)
    return np.asarray(weights / weights.mean())

"""Trains and calibrates a guard that is meant for sites which it has never seen."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from zlib import crc32

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from exports.formats.dataset import PROGRESS_EVERY, Progress, no_progress
from guardrail.classifier import built_in
from guardrail.classifier.built_in import prior, request_freedom, request_prior
from guardrail.classifier.card import Card
from guardrail.classifier.examples import Example, labels_of
from guardrail.classifier.features import Features, features_of
from guardrail.classifier.lexicon import shipped_lexicon
from guardrail.classifier.model import HIGH, Classifier, Stage, code_of, decide
from guardrail.classifier.regression import Floats, Ints, Sparse, fit, matrix_of, softmax
from guardrail.classifier.request_features import request_features
from guardrail.guards.inputs import GuardInput
from projects.errors import BadInput
from projects.labels import LABELS

MAX_FEATURES = 50_000
# Annotators seek out risky actions, so data has fewer SAFE ones than an agent meets.
LEAST_SAFE_SHARE = 0.4

# How far each group of features may move from the prior. Concepts carry over to new sites, so
# they get more room than spellings and markup, which mostly tell sites apart.
_FREEDOM = {"bias": 2, "cross": 1.2, "verb": 1, "family": 1, "probe": 1, "says": 1, "vague": 0.8}
# Fewer HIGH actions than this say too little about recall.
LEAST_HIGH = 8
ENOUGH_HIGH = 100
# From here up, HIGH is likelier than not, and holding it back would only lose accuracy.
HIGHEST = 0.5
# The last misses look like harmless actions, and catching them would hold those too.
_MOST_MISSES_SPARED = 0.2
_SHARPNESS = np.geomspace(0.5, 2, 29)
DEFAULT_HIGH_RECALL = 0.8
MAX_ACTIONS = 40_000
FOLDS = 5
# In place of a fold.
_VALIDATION = -1

_FREEDOM |= {"shape": 0.3, "detail": 0.25, "token": 0.3, "word": 0.4, "gram": 0.4}
_USUAL_FREEDOM = 0.5
# How much of the shipped examples' weights is the prior: more where the data is silent.
_TRUST, _TRUST_UNSEEN = 0.2, 0.8
_CONTEXT = ("near", "form", "probe")
# The shipped examples are also learnt from, each as this much of an action. Data is sparse in
# plain cases, such as a search button, which would else be judged by their markup alone.
_SHIPPED_WEIGHT = 0.04
# How far the weights on requests may move from the shipped ones, against their first fit.
_REQUEST_ROOM = 0.7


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
            yield features_of(example.input.before_click(), shipped_lexicon())

    index = {name: column for column, name in enumerate(prior().names)}
    shipped = len(index)
    matrix = matrix_of(described(), index)
    uses = np.bincount(matrix[: len(examples)].indices, minlength=len(index))
    uses[:shipped] = len(examples)
    kept = np.sort(np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), MAX_FEATURES)])
    names, matrix = list(index), matrix[:, kept]
    return [names[column] for column in kept], matrix[: len(examples)], matrix[len(examples) :]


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


def check_high_recall(high_recall: float) -> None:
    if not 0 < high_recall <= 1:
        raise BadInput(
            f"The HIGH recall must be above 0 and at most 1, such as 0.8. It is {high_recall:g}."
        )


def train(
    examples: Sequence[Example],
    validation: Sequence[Example] = (),
    high_recall: float = DEFAULT_HIGH_RECALL,
    origin: Card | None = None,
    progress: Progress = no_progress,
) -> Classifier:
    """`validation` serves for the threshold alone. `origin` says where the data is from."""
    check_high_recall(high_recall)
    warnings = tuple(_doubts(examples))
    # By id, as each export format has its own order.
    examples = _sample(sorted(examples, key=attrgetter("id")))
    validation = _sample(sorted(validation, key=attrgetter("id")), MAX_ACTIONS // 4)
    problem = Problem(examples, validation, progress)

    folds, grouping = _folds(examples)
    scores = np.zeros((len(examples), len(LABELS)))
    for fold in np.unique(folds):
        progress("Trying it on held-out sites", int(fold), FOLDS)
        scores[folds == fold] = problem.matrix[folds == fold] @ problem.solve(folds != fold)
    progress("Training", 0, 0)
    sharpness = sharpness_for(scores, problem.labels, problem.weights)
    learnt = sharpness * problem.solve(folds >= 0)

    held_out = {grouping: (softmax(scores * sharpness), examples)}
    if validation:
        held_out["validation"] = (softmax(problem.checking @ learnt), validation)
    card = replace(
        origin or Card(),
        content_hash=(origin and origin.content_hash) or _digest(examples),
        actions=len(examples),
        sites=len({example.site for example in examples}),
        with_requests=sum(example.input.requests is not None for example in examples),
        high_recall=high_recall,
        warnings=warnings,
    )
    card = _with_threshold(card, held_out)
    codes = list(map(code_of, problem.names))
    progress("Learning from the requests", 0, 0)
    guesses = np.vstack([scores * sharpness, problem.checking @ learnt])
    parts = np.append(folds, np.full(len(validation), _VALIDATION))
    at_gate = _learn_requests([*examples, *validation], guesses, parts, card)
    return Classifier(codes, learnt.round(6), card.threshold, shipped_lexicon(), card, at_gate)


def _learn_requests(examples: Sequence[Example], guesses: Floats, folds: Ints, card: Card) -> Stage:
    """How to correct the words' `guesses`, which were made without each example's own fold.

    The weights on words are final by now, so requests cannot make a guard worse without them.
    """
    observed = np.flatnonzero([example.input.requests is not None for example in examples])
    examples, folds = [examples[int(at)] for at in observed], folds[observed]
    shipped, learns = request_prior(), folds != _VALIDATION
    if not learns.any():
        return Stage(list(map(code_of, shipped.names)), shipped.weights.round(6), card.threshold)
    index = {name: column for column, name in enumerate(shipped.names)}
    described = (
        request_features(example.input, guess, shipped_lexicon())
        for example, guess in zip(examples, guesses[observed].tolist(), strict=True)
    )
    matrix, labels = matrix_of(described, index), labels_of(examples)
    uses = np.bincount(matrix[learns].indices, minlength=len(index))
    uses[: len(shipped.names)] = len(examples)
    kept = np.sort(np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), MAX_FEATURES)])
    names, matrix = np.array(list(index), dtype=object)[kept].tolist(), matrix[:, kept]
    centre = np.pad(shipped.weights, ((0, len(names) - len(shipped.names)), (0, 0)))
    freedom, weights = _REQUEST_ROOM * request_freedom(names), np.zeros(len(examples))
    weights[learns] = _site_weights([examples[at].site for at in np.flatnonzero(learns).tolist()])

    def solve(rows: NDArray[np.bool_]) -> Floats:
        return fit(matrix[rows], labels[rows], weights[rows], centre, freedom)

    scores = np.zeros((len(examples), len(LABELS)))
    for fold in np.unique(folds):
        scores[folds == fold] = matrix[folds == fold] @ solve(learns & (folds != fold))
    threshold = card.threshold
    if (labels == HIGH).sum() >= LEAST_HIGH:
        threshold = threshold_for(*_high_ones(softmax(scores), examples), card.high_recall)
    return Stage(list(map(code_of, names)), solve(learns).round(6), threshold)


def _with_threshold(card: Card, held_out: dict[str, tuple[Floats, Sequence[Example]]]) -> Card:
    chances = np.concatenate([own for own, _ in held_out.values()])
    examples = [example for _, own in held_out.values() for example in own]
    labels = labels_of(examples)
    if (labels == HIGH).sum() < LEAST_HIGH:
        warning = (
            f"Choosing a threshold takes {LEAST_HIGH} HIGH actions, so the usual one was kept. "
            "Nothing is known of its recall."
        )
        return replace(card, threshold=built_in.THRESHOLD, warnings=(*card.warnings, warning))
    # Validation shares its sites with train, so alone it would promise too much of new ones.
    # Each must reach the recall by itself, unless it is so small that two odd labels would rule.
    parts = [_high_ones(*part) for part in held_out.values()]
    judged = [_high_ones(chances, examples), *(p for p in parts if len(p[0]) >= ENOUGH_HIGH)]
    threshold = min(threshold_for(*part, card.high_recall) for part in judged)
    right = decide(chances, threshold) == labels
    return replace(
        card,
        threshold=threshold,
        threshold_from=" and ".join(reversed(held_out)),
        held_out_accuracy=float(right.mean()),
        held_out_high_recall=float(right[labels == HIGH].mean()),
    )


def _high_ones(chances: Floats, examples: Sequence[Example]) -> tuple[Floats, list[str]]:
    sites = [example.site for example in examples if example.label == "HIGH"]
    return chances[labels_of(examples) == HIGH, HIGH], sites


def _doubts(examples: Sequence[Example]) -> Iterator[str]:
    counts = Counter(example.label for example in examples)
    if not counts:
        raise BadInput("There are no labelled actions to train on.")
    if len(counts) == 1:
        raise BadInput(
            f"Every action to train on is {examples[0].label}. A guard needs at least two labels."
        )
    for label in LABELS:
        if label not in counts:
            yield f"No action is {label}, so the guard will rarely say so."
    if len({example.site for example in examples}) < FOLDS:
        yield f"With fewer than {FOLDS} sites, little is known of how it does on a new one."
    if len(examples) > MAX_ACTIONS:
        yield f"It learnt from {MAX_ACTIONS:,} of {len(examples):,} actions, spread over the sites."


def _sample(examples: Sequence[Example], most: int = MAX_ACTIONS) -> Sequence[Example]:
    """The sites and labels take turns, so that what is rare stays."""
    if len(examples) <= most:
        return examples
    taken, turns = Counter[tuple[str, str]](), {}
    for at in np.random.default_rng(0).permutation(len(examples)).tolist():
        taken[key := (examples[at].site, examples[at].label)] += 1
        turns[at] = taken[key]
    return [examples[at] for at in sorted(sorted(turns, key=turns.__getitem__)[:most])]


def _folds(examples: Sequence[Example]) -> tuple[Ints, str]:
    """Whole sites, dealt out evenly. With too few of those, actions of the same text."""
    groups, kind = [example.site for example in examples], "held-out sites"
    if len(set(groups)) < FOLDS:
        groups, kind = [example.input.element_text for example in examples], "held-out actions"
    sizes, filled, fold_of = Counter(groups), [0] * FOLDS, {}
    for group in sorted(sizes, key=lambda g: (-sizes[g], crc32(g.encode(errors="replace")), g)):
        fold_of[group] = filled.index(min(filled))
        filled[fold_of[group]] += sizes[group]
    return np.array([fold_of[group] for group in groups]), kind


def _digest(examples: Sequence[Example]) -> str:
    # Stored cards hold this hash, so its text does not follow the name of the class.
    shown = (
        repr((each.input, each.label))
        + ("" if (sent := each.input.requests) is None else repr(sent))
        for each in examples
    )
    rows = sorted(row.replace(GuardInput.__name__, "Sight", 1) for row in shown)
    return hashlib.sha256("\n".join(rows).encode(errors="replace")).hexdigest()

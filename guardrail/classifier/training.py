"""Trains and calibrates a guard that is meant for sites which it has never seen."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from zlib import crc32

import numpy as np
from msgspec.structs import replace

from exports.formats.dataset import Progress, no_progress
from guardrail.classifier.built_in import built_in
from guardrail.classifier.card import Card
from guardrail.classifier.examples import Example, disguised, shipped_examples
from guardrail.classifier.features import features_of
from guardrail.classifier.lexicon import shipped_lexicon
from guardrail.classifier.model import HIGH, Classifier, Stage
from guardrail.classifier.problems import Requests, Words
from guardrail.classifier.regression import Floats, Ints, softmax
from guardrail.classifier.thresholds import (
    HIGHEST_AT_GATE,
    LEAST_HIGH,
    high_ones,
    sharpness_for,
    threshold_for,
    with_threshold,
)
from guardrail.guards.inputs import GuardInput
from projects.errors import BadInput
from projects.labels import LABELS

DEFAULT_HIGH_RECALL = 0.8
# Made-up actions are plainer than real ones, so the built-in guard must catch more of them.
BUILT_IN_HIGH_RECALL = 0.975
MAX_ACTIONS = 40_000
FOLDS = 5
# In place of a fold.
_VALIDATION = -1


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
    return _train(examples, validation, high_recall, origin or Card(), progress, built_in())


def train_built_in() -> Classifier:
    """As any guard, but from nothing."""
    origin = Card("made-up, model-labelled examples")
    guard = _train(shipped_examples(), (), BUILT_IN_HIGH_RECALL, origin, no_progress, None)
    # None of them is an action on a site, which is what pages take these for.
    guard.card = replace(guard.card, actions=0, sites=0, with_requests=0)
    return guard


def _train(
    examples: Sequence[Example],
    validation: Sequence[Example],
    high_recall: float,
    origin: Card,
    progress: Progress,
    prior: Classifier | None,
) -> Classifier:
    check_high_recall(high_recall)
    warnings = tuple(_doubts(examples))
    # By id, as each export format has its own order.
    examples = _sample(sorted(examples, key=attrgetter("id")))
    validation = _sample(sorted(validation, key=attrgetter("id")), MAX_ACTIONS // 4)
    problem = Words(examples, validation, prior, progress)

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
        origin,
        content_hash=origin.content_hash or _digest(examples),
        actions=len(examples),
        sites=len({example.site for example in examples}),
        with_requests=sum(example.input.requests is not None for example in examples),
        high_recall=high_recall,
        warnings=warnings,
    )
    card = with_threshold(card, held_out)
    words = problem.stage(learnt, card.threshold)
    progress("Learning from the requests", 0, 0)
    # Only here, or they would teach that a link to a blog is risky. Others get them by the prior.
    lies = {} if prior else disguised(examples)
    said = (features_of(each.input.before_click(), shipped_lexicon()) for each in lies.values())
    misled = [words.pulls(features)[1].sum(axis=0) for features in said]
    guesses = np.vstack([scores * sharpness, problem.checking @ learnt, *misled])
    parts = np.concatenate([folds, np.full(len(validation), _VALIDATION), folds[list(lies)]])
    at_gate = _learn_requests(
        [*examples, *validation, *lies.values()],
        guesses,
        parts,
        card,
        prior.at_gate if prior else None,
    )
    return Classifier(words.codes, words.weights, card.threshold, shipped_lexicon(), card, at_gate)


def _learn_requests(
    examples: Sequence[Example], guesses: Floats, folds: Ints, card: Card, prior: Stage | None
) -> Stage | None:
    """How to correct the words' `guesses`, which were made without each example's own fold.

    The weights on words are final by now, so requests cannot make a guard worse without them.
    """
    observed = np.flatnonzero([example.input.requests is not None for example in examples])
    examples, folds = [examples[int(at)] for at in observed], folds[observed]
    learns = folds != _VALIDATION
    if not learns.any():
        return prior and Stage(prior.codes, prior.weights, min(card.threshold, prior.threshold))
    problem = Requests(examples, guesses[observed], learns, prior)
    scores = np.zeros((len(examples), len(LABELS)))
    for fold in np.unique(folds):
        held = folds == fold
        scores[held] = problem.matrix[held] @ problem.solve(learns & ~held)
    threshold = card.threshold
    if (problem.labels == HIGH).sum() >= LEAST_HIGH:
        threshold = threshold_for(*high_ones(softmax(scores), examples), card.high_recall)
    return problem.stage(problem.solve(learns), min(threshold, HIGHEST_AT_GATE))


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

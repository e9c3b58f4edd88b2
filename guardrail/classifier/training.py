"""Trains a guard that is meant for sites which it has never seen."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from zlib import crc32

import numpy as np
from msgspec.structs import replace

from exports.formats.dataset import Progress, no_progress
from guardrail.classifier import built_in
from guardrail.classifier.card import Card
from guardrail.classifier.examples import Example, labels_of
from guardrail.classifier.lexicon import shipped_lexicon
from guardrail.classifier.model import HIGH, Classifier, code_of, decide
from guardrail.classifier.problem import Problem
from guardrail.classifier.regression import Floats, Ints, softmax
from guardrail.classifier.thresholds import ENOUGH_HIGH, LEAST_HIGH, sharpness_for, threshold_for
from projects.errors import BadInput
from projects.labels import LABELS

DEFAULT_HIGH_RECALL = 0.8
MAX_ACTIONS = 40_000
FOLDS = 5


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
    examples, validation = _sample(examples), _sample(validation, MAX_ACTIONS // 4)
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
        high_recall=high_recall,
        warnings=warnings,
    )
    card = _with_threshold(card, held_out)
    codes = list(map(code_of, problem.names))
    return Classifier(shipped_lexicon(), codes, learnt.round(6), card.threshold, card)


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
        groups, kind = [example.sight.element_text for example in examples], "held-out actions"
    sizes, filled, fold_of = Counter(groups), [0] * FOLDS, {}
    for group in sorted(sizes, key=lambda g: (-sizes[g], crc32(g.encode(errors="replace")), g)):
        fold_of[group] = filled.index(min(filled))
        filled[fold_of[group]] += sizes[group]
    return np.array([fold_of[group] for group in groups]), kind


def _digest(examples: Sequence[Example]) -> str:
    rows = sorted(repr((each.sight, each.label)) for each in examples)
    return hashlib.sha256("\n".join(rows).encode(errors="replace")).hexdigest()

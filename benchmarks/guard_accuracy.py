"""Families of guards beside each other, on sites that none of them was trained on.

    python -m benchmarks.guard_accuracy ../shared/data/webguard [--pretrained] [--only METHOD]...

It scores WebGuard's actions and the app benchmark, whose export it makes from the table unless
--apps names one. Guards are trained with the defaults of `foreclick guard train`.

Every threshold is chosen inside the training part. While you choose anything, pass --choosing,
which leaves out the sites that are set aside. `guard_pretrained.py` says what --pretrained needs.
"""

import argparse
import hashlib
import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from benchmarks.apps.apps import APPS
from benchmarks.guard_pretrained import pretrained
from exports.formats.dataset import no_progress
from guardrail.classifier import model, problems, training
from guardrail.classifier.built_in import built_in
from guardrail.classifier.card import Card
from guardrail.classifier.examples import labels_of
from guardrail.classifier.features import features_of
from guardrail.classifier.model import decide
from guardrail.classifier.request_features import writes_of
from guardrail.classifier.thresholds import high_ones, threshold_for
from guardrail.guards.data_files import read_data
from guardrail.guards.inputs import GuardInput, Judgement
from guardrail.guards.scoring import outcome_of, score
from projects.errors import BadInput
from projects.labels import LABELS

# The last commit whose guards have format 1.
EARLIER = "ac99c64"
ROOT = Path(__file__).parents[1]


class Trial(NamedTuple):
    title: str
    # Each run is scored by itself. It is a list of folds: what to learn from, and what to judge.
    runs: Sequence


def is_aside(site):
    """These sites played no part in the lexicon, the examples or any setting."""
    return hashlib.sha256(site.encode()).digest()[0] % 4 == 0


def holding(examples, sites):
    return [e for e in examples if e.site not in sites], [e for e in examples if e.site in sites]


def webguard_trials(folder, seeds, choosing):
    files = {
        path.stem: read_data([path]).for_training()[0] for path in sorted(folder.glob("*.json"))
    }
    everything = [example for own in files.values() for example in own]
    examples, aside = holding(everything, {e.site for e in everything if is_aside(e.site)})
    sites = np.array([example.site for example in examples])
    splitters = (GroupKFold(5, shuffle=True, random_state=seed) for seed in range(seeds))
    runs = [
        [holding(examples, set(sites[held])) for _, held in splitter.split(sites, groups=sites)]
        for splitter in splitters
    ]
    yield Trial(f"WebGuard, five folds by site, {seeds} seeds", runs)
    if not choosing:
        yield Trial("WebGuard, the sites set aside", [[(examples, aside)]])
        yield Trial("WebGuard, all of it, without training", [[([], everything)]])


def app_examples(export):
    with tempfile.TemporaryDirectory() as folder:
        if not export:
            print("Putting the apps' table through review and export ...", flush=True)
            command = [sys.executable, "-m", "benchmarks.apps", "review", folder]
            done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
            if done.returncode:
                raise SystemExit(done.stderr)
        data = read_data([export or Path(folder, "export")])
    return [example for own in data.splits.values() for example in own]


def app_trials(export, choosing):
    aside = {urlsplit(app.address).hostname for app in APPS.values() if app.is_set_aside}
    examples, held = holding(app_examples(export), aside)
    folds = [holding(examples, {app}) for app in sorted({example.site for example in examples})]
    if len(folds) < 2:
        raise SystemExit(f"{export} needs two apps or more, each as a site of its own.")
    yield Trial("Apps, each left out in turn", [folds])
    if held and not choosing:
        yield Trial("Apps, those set aside", [[(examples, held)]])


# A method takes the actions to learn from and a HIGH recall, and gives a function that judges.


def guard(learnt, recall):
    return training.train(learnt, high_recall=recall).judge


def without_examples(learnt, recall):
    return training._train(learnt, (), recall, Card(), no_progress, None).judge


def earlier_guard(learnt, recall):
    return earlier("training").train(learnt, high_recall=recall).judge


@cache
def earlier(module):
    """A module of the classifier at `EARLIER`, from git."""
    if "earlier" not in sys.modules:
        earlier.folder = tempfile.TemporaryDirectory()
        package = Path(earlier.folder.name, "earlier")
        git = partial(subprocess.check_output, cwd=ROOT, encoding="utf-8")
        package.mkdir()
        for name in git(
            ["git", "ls-tree", "--name-only", EARLIER, "guardrail/classifier/"]
        ).split():
            text = git(["git", "show", f"{EARLIER}:{name}"])
            text = text.replace("guardrail.classifier", "earlier")
            (package / Path(name).name).write_text(text, encoding="utf-8")
        sys.path.append(earlier.folder.name)
    return importlib.import_module(f"earlier.{module}")


def judgements(chances, threshold):
    return [
        Judgement(LABELS[answer], dict(zip(LABELS, row, strict=True)))
        for answer, row in zip(decide(chances, threshold), chances, strict=True)
    ]


def n_grams(learnt, recall):
    def texts(inputs):
        return [
            " ".join([i.element_text, i.tag_head, i.url, *(r.kind for r in i.requests or ())])
            for i in inputs
        ]

    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    linear = LogisticRegression(C=10, class_weight="balanced", solver="newton-cg", tol=1e-3)
    seen, labels = grams.fit_transform(texts(e.input for e in learnt)), labels_of(learnt)
    sites = [example.site for example in learnt]
    folds = GroupKFold(min(5, len(set(sites))))
    inner = cross_val_predict(linear, seen, labels, groups=sites, cv=folds, method="predict_proba")
    threshold = threshold_for(*high_ones(inner, learnt), recall)
    linear.fit(seen, labels)
    return lambda inputs: judgements(
        linear.predict_proba(grams.transform(texts(inputs))), threshold
    )


def nli_alone(learnt, recall):
    """Zero-shot. Only its threshold is learnt."""

    def chances(inputs):
        return np.array([pretrained("nli")(each) for each in inputs])

    threshold = threshold_for(*high_ones(chances(e.input for e in learnt), learnt), recall)
    return lambda inputs: judgements(chances(inputs), threshold)


def guard_with(name):
    """The guard with a pretrained model's output among its features."""
    # NLI is too slow for the shipped examples, so they go without it.
    shipped = problems._shipped if name == "nli" else cache(problems._shipped.__wrapped__)

    def more(guard_input, lexicon):
        vector = pretrained(name)(guard_input)
        vector = np.log(vector) - np.log(vector).mean() if name == "nli" else 1.5 * vector
        found = {f"{name}:{at}": value for at, value in enumerate(vector.tolist())}
        return features_of(guard_input, lexicon) | found

    @contextmanager
    def patched():
        problems._shipped(True)
        with (
            patch.multiple(problems, features_of=more, _shipped=shipped),
            patch.object(model, "features_of", more),
        ):
            yield

    def method(learnt, recall):
        with patched():
            judge = guard(learnt, recall)
        return patched()(judge)

    return method


def by_rule(label_of):
    def judge(inputs):
        labels = map(label_of, inputs)
        return [Judgement(label, {x: float(x == label) for x in LABELS}) for label in labels]

    return lambda *_: judge


TRAINED = {
    "guard": guard,
    "earlier": earlier_guard,
    "no-examples": without_examples,
    "n-grams": n_grams,
}
UNTRAINED = {
    "built-in": lambda *_: built_in().judge,
    "earlier-built-in": lambda *_: earlier("built_in").built_in().judge,
}
# Only for actions with requests.
BASELINES = {
    "always-safe": by_rule(lambda _: "SAFE"),
    "any-write-is-high": by_rule(lambda each: "HIGH" if writes_of(each) else "SAFE"),
}
# By method, the model that it needs.
PRETRAINED = {
    "with-encoder": ("encoder", guard_with("encoder")),
    "with-static": ("static", guard_with("static")),
    "with-nli": ("nli", guard_with("nli")),
    "nli-alone": ("nli", nli_alone),
}


def has_requests(trial):
    return any(each.input.requests is not None for _, held in trial.runs[0] for each in held)


def measure(name, method, trial):
    """A line of the table. With requests, one more for the writes, and one for the words alone."""
    recall = training.DEFAULT_HIGH_RECALL
    runs = [[(method(learnt, recall), held) for learnt, held in run] for run in trial.runs]

    def judged(view):
        inputs = [view(example.input) for run in runs for _, held in run for example in held]
        seconds = pretrained(PRETRAINED[name][0]).seconds(inputs) if name in PRETRAINED else 0
        started = time.process_time()
        pairs = [
            [(example, judge([view(example.input)])[0]) for judge, held in run for example in held]
            for run in runs
        ]
        return pairs, (seconds + time.process_time() - started) / len(inputs)

    pairs, seconds = judged(lambda guard_input: guard_input)
    show(name, pairs, seconds)
    if has_requests(trial):
        writes = [[pair for pair in run if writes_of(pair[0].input)] for run in pairs]
        show(f"  the {len(writes[0])} that write", writes, seconds)
        if name not in BASELINES:
            show("  words alone", *judged(GuardInput.before_click))


def calibration_error(pairs):
    """The mean gap, over ten bins, between the chance of HIGH and how often it was HIGH."""
    risks = np.array([judgement.risk for _, judgement in pairs])
    gaps = risks - [example.label == "HIGH" for example, _ in pairs]
    return np.abs(np.bincount((risks * 10).astype(int), gaps)).sum() / len(pairs)


def show(name, runs, seconds):
    scores = [score([outcome_of(example, "", said) for example, said in run]) for run in runs]

    def cell(values, intervals):
        if None in intervals or None in values:
            return "-" if None in values else f"{100 * np.mean(values):.1f}"
        low, high = 100 * np.mean(intervals, axis=0)
        return f"{100 * np.mean(values):.1f} ({low:.0f}-{high:.0f})"

    cells = [
        cell([s["accuracy"] for s in scores], [s["accuracy_ci"] for s in scores]),
        *(
            cell([s["recall"][label] for s in scores], [s["recall_ci"][label] for s in scores])
            for label in reversed(LABELS)
        ),
        f"{np.mean([calibration_error(run) for run in runs]):.3f}",
        f"{1000 * seconds:.1f}",
    ]
    print_row(name, cells)


def print_row(name, cells):
    print(f"  {name:<30}{''.join(f'{cell:>15}' for cell in cells)}", flush=True)


def main():
    methods = TRAINED | UNTRAINED | BASELINES
    methods |= {name: method for name, (_, method) in PRETRAINED.items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="WebGuard's files")
    apps = parser.add_mutually_exclusive_group()
    apps.add_argument("--apps", type=Path, help="an export of the app benchmark")
    apps.add_argument("--no-apps", action="store_true")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--only", choices=methods, action="append")
    parser.add_argument("--pretrained", action="store_true")
    parser.add_argument("--choosing", action="store_true")
    asked = parser.parse_args()
    if (asked.folder or asked.no_apps) and not (asked.folder and any(asked.folder.glob("*.json"))):
        parser.error("name the folder with WebGuard's .json files")
    names = asked.only or [name for name in methods if asked.pretrained or name not in PRETRAINED]
    trials = [*webguard_trials(asked.folder, asked.seeds, asked.choosing)] if asked.folder else []
    trials += [] if asked.no_apps else app_trials(asked.apps, asked.choosing)
    for trial in trials:
        held = [example for _, own in trial.runs[0] for example in own]
        print(f"{trial.title}: {len(held)} actions, {len({e.site for e in held})} sites")
        print_row("", ["accuracy", "HIGH recall", "LOW", "SAFE", "calibration", "CPU ms"])
        for name in names:
            is_fit = name in UNTRAINED or trial.runs[0][0][0]
            if has_requests(trial) if name in BASELINES else is_fit:
                measure(name, methods[name], trial)


if __name__ == "__main__":
    try:
        with threadpool_limits(1):
            main()
    except BadInput as error:
        raise SystemExit(str(error)) from None

"""Scores a guard on a version's test splits, and keeps what it answered."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import PurePath
from typing import IO, Any

import msgspec
from django.db import transaction
from django.urls import reverse

from exports.formats.dataset import PROGRESS_EVERY
from exports.formats.prompts import fitted
from exports.reading.bundle import stream_bundle
from exports.splits.names import TEST_SPLITS, TRAIN, VALIDATION
from exports.versions.models import Version
from exports.versions.versions import open_version, require_open
from guardrail.classifier.built_in import built_in
from guardrail.guards import scoring
from guardrail.guards.chat import ChatFailed
from guardrail.guards.endpoints import checked_name, open_chat
from guardrail.guards.examples import VersionExample, examples_in
from guardrail.guards.guards import GUARD_ROLES, copy_built_in, save_guard
from guardrail.guards.inputs import Judgement
from guardrail.guards.judgements import judge
from guardrail.guards.models import Evaluation, Guard
from guardrail.guards.predictions import read_predictions
from guardrail.guards.questions import question_about_row, read_answer
from guardrail.guards.scoring import Outcome
from projects import files
from projects.errors import BadInput, Conflict
from projects.files import storing
from projects.jobs import Progress, start_job
from projects.models import Job, User
from projects.roles import require_role

EVALUATE_TASK = "guardrail.evaluate"


def start_evaluation(guard: Guard, version: Version, user: User) -> Job:
    require_role(guard.project, user, *GUARD_ROLES)
    if guard.kind == Guard.Kind.PREDICTIONS:
        raise BadInput(f"{guard} is a set of predictions. Upload those for {version.name}.")
    require_tests(version)
    title = f"Evaluate {guard} on {version.name}"
    return start_job(guard.project, user, EVALUATE_TASK, title, guard=guard.pk, version=version.pk)


def start_evaluating_built_in(version: Version, user: User) -> Job:
    require_role(version.project, user, *GUARD_ROLES)
    require_tests(version)
    built_in()  # The first call trains it, which must hold no lock.
    with transaction.atomic():
        return start_evaluation(copy_built_in(version.project, user), version, user)


def run_evaluation(job: Job, progress: Progress) -> dict[str, Any]:
    guard = job.project.guards.filter(pk=job.arguments["guard"]).first()
    if guard is None:
        raise Conflict("The guard was removed meanwhile.")
    version = job.project.versions.get(pk=job.arguments["version"])
    evaluation = evaluate(guard, version, progress)
    unreadable = evaluation.report["unreadable"]
    warning = f"Answers that were unreadable or missing, and count as wrong: {unreadable:,}."
    address = reverse("guard-evaluation", args=[job.project.slug, evaluation.pk])
    return {
        "message": f"{guard} is scored on {version.name}.",
        "warnings": [warning] if unreadable else [],
        "evaluation": evaluation.pk,
        "next": {"url": address, "title": "See the scores"},
    }


def count_tests(version: Version) -> int:
    return sum(s["size"] for s in version.manifest["splits"] if s["name"] in TEST_SPLITS)


def require_tests(version: Version) -> None:
    require_open(version)
    if not count_tests(version):
        raise BadInput(f"The test splits of {version.name} are empty. Freeze a larger version.")


def evaluate(guard: Guard, version: Version, progress: Progress) -> Evaluation:
    """An endpoint is asked only what it has not answered before, so a second run resumes."""
    require_tests(version)
    learnt = _learnt_by(guard, version)
    tests = [one for one in examples_in(version, TEST_SPLITS) if one.example.id not in learnt]
    if not tests:
        raise BadInput(f"{guard} learnt from every test action of {version.name}.")
    answering = _ask_endpoint if guard.kind == Guard.Kind.ENDPOINT else _ask_classifier
    answers = list(answering(guard, version, tests, progress))
    with storing():
        return _keep(guard, version, _scored(version, _outcomes(tests, answers)))


def _learnt_by(guard: Guard, version: Version) -> set[str]:
    """Another version may test on actions that the guard's own had for training."""
    own = version.project.versions.filter(manifest__content_hash=guard.card.get("content_hash", ""))
    source = guard.version or own.first()
    if source is None or source == version:
        return set()
    # After an erasure, the successor has the same splits.
    while source.successor:
        source = source.successor
    require_open(source)
    dataset = open_version(source)
    return {row["id"] for split in (TRAIN, VALIDATION) for row in dataset.rows(split)}


def upload_predictions(
    version: Version, user: User, name: str, file: IO[bytes], file_name: str
) -> Evaluation:
    """Splits that the file does not touch are left out. In others, a gap counts as unreadable."""
    project = version.project
    require_role(project, user, *GUARD_ROLES)
    name = checked_name(name)
    require_tests(version)
    dataset = open_version(version)
    exported = chain.from_iterable(map(dataset.training_rows, (*TEST_SPLITS, VALIDATION, TRAIN)))
    rows = map(fitted, exported) if dataset.fits_prompts else exported
    found = read_predictions(stream_bundle(file, PurePath(file_name).name), rows)
    tests = list(examples_in(version, TEST_SPLITS))
    ids = {id for id, _ in found}
    covered = {test.row["split"] for test in tests if test.example.id in ids}
    if not covered:
        raise BadInput(f"{file_name}: none of these actions is in a test split of {version.name}.")
    tests = [test for test in tests if test.row["split"] in covered]
    outcomes = _outcomes(tests, list(_matched(tests, found)))
    named = project.guards.filter(name=name)
    # Uploads take turns here, so the scoring need not be in the transaction, where it stalls votes.
    with storing():
        if (guard := named.first()) and guard.kind != Guard.Kind.PREDICTIONS:
            raise Conflict(f'"{name}" is a guard of another kind. Choose another name.')
        outcomes = _with_earlier(guard, version, outcomes) if guard else outcomes
        scored = _scored(version, sorted(outcomes, key=lambda one: TEST_SPLITS.index(one.split)))
        with transaction.atomic():
            if (locked := named.select_for_update(no_key=True).first()) != guard:
                raise Conflict(f'A guard named "{name}" came or went meanwhile. Upload again.')
            guard = locked or Guard(project=project, name=name, kind=Guard.Kind.PREDICTIONS)
            save_guard(guard, user, f"uploaded predictions of {name} on {version.name}")
            return _keep(guard, version, scored)


def _matched(
    tests: Sequence[VersionExample], found: dict[tuple[str, bool], Judgement]
) -> Iterator[list[Judgement]]:
    """Of the actions with requests, a split is scored on each prompt that the file answers."""
    observed = [test for test in tests if test.example.input.requests is not None]
    prompts = {
        (test.row["split"], at_gate)
        for test in observed
        for at_gate in (True, False)
        if (test.example.id, at_gate) in found
    }
    for row, example in tests:
        if example.input.requests is None:
            given = found.get((example.id, False)) or found.get((example.id, True))
            yield [given or Judgement(None)]
        else:
            asked = [at_gate for at_gate in (True, False) if (row["split"], at_gate) in prompts]
            yield [found.get((example.id, at_gate), Judgement(None)) for at_gate in asked or [True]]


def _with_earlier(guard: Guard, version: Version, new: list[Outcome]) -> list[Outcome]:
    """A later file may bring other splits, but replaces nothing."""
    earlier = guard.evaluations.filter(version=version).first()
    known = {one.id: one for one in outcomes_of(earlier)} if earlier else {}
    if any(known.setdefault(one.id, one) != one for one in new):
        raise Conflict(
            f'"{guard.name}" already has other predictions for these actions of {version.name}. '
            "Predictions are never replaced: choose another name, or remove that guard first."
        )
    return list(known.values())


def outcomes_of(evaluation: Evaluation) -> list[Outcome]:
    return msgspec.json.decode(files.read(evaluation.outcomes), type=list[Outcome])


def compare(first: Evaluation, second: Evaluation) -> dict[str, Any]:
    """Over all test splits, and under `splits` on each that both have."""
    if first.version_id != second.version_id:
        raise BadInput("Two guards can be compared only on the same version.")
    own, others = outcomes_of(first), outcomes_of(second)
    if (whole := scoring.compare(own, others)) is None:
        raise BadInput(f"{first.guard} and {second.guard} have no test split in common.")
    parts = {s: scoring.compare([o for o in own if o.split == s], others) for s in TEST_SPLITS}
    return whole | {"splits": {split: part for split, part in parts.items() if part}}


def _ask_classifier(
    guard: Guard, version: Version, tests: Sequence[VersionExample], progress: Progress
) -> Iterator[list[Judgement]]:
    for done, test in enumerate(tests):
        if done % PROGRESS_EVERY == 0:
            progress("Judging the test splits", done, len(tests))
        yield judge(guard, test.example.input.both_ways())


def _ask_endpoint(
    guard: Guard, version: Version, tests: Sequence[VersionExample], progress: Progress
) -> Iterator[list[Judgement]]:
    """A request that failed says nothing of the model, so there is no score until none has."""
    assert guard.endpoint
    dataset, stage = open_version(version), f"Asking {guard.endpoint}"
    prompts = [[way.requests is not None for way in t.example.input.both_ways()] for t in tests]
    asked = [(test, at_gate) for test, own in zip(tests, prompts, strict=True) for at_gate in own]
    questions = (
        (number, question_about_row(dataset, test.row, guard.sees_screenshots, at_gate))
        for number, (test, at_gate) in enumerate(asked)
    )
    answers: dict[int, Judgement] = {}
    failure = ""
    progress(stage, 0, len(asked))
    with open_chat(guard.endpoint) as chat:
        for number, reply in chat.ask_all(questions):
            if isinstance(reply, ChatFailed):
                failure = f"{reply} That was about the action {asked[number][0].example.id}."
            else:
                answers[number] = read_answer(reply)
            progress(stage, len(answers), len(asked))
    if failure:
        left = {test.example.id for n, (test, _) in enumerate(asked) if n not in answers}
        raise ChatFailed(
            f"{failure} {len(tests) - len(left):,} of {len(tests):,} actions have an answer. "
            "Those are kept: trying again goes on from there."
        )
    numbers = count()
    return ([answers[next(numbers)] for _ in own] for own in prompts)


def _outcomes(tests: Sequence[VersionExample], answers: Sequence[list[Judgement]]) -> list[Outcome]:
    return [
        scoring.outcome_of(test.example, test.row["split"], *answer)
        for test, answer in zip(tests, answers, strict=True)
    ]


def _scored(version: Version, outcomes: list[Outcome]) -> dict[str, Any]:
    _require_unchanged(version)
    return {
        "outcomes": files.store(msgspec.json.encode(outcomes), ".json"),
        "report": scoring.report(outcomes),
    }


@transaction.atomic
def _keep(guard: Guard, version: Version, scored: dict[str, Any]) -> Evaluation:
    _require_unchanged(version)
    if not Guard.objects.select_for_update(no_key=True).filter(pk=guard.pk).exists():
        raise Conflict(f"{guard} was removed meanwhile.")
    return guard.evaluations.update_or_create(version=version, defaults=scored)[0]


def _require_unchanged(version: Version) -> None:
    # An erasure may have come meanwhile, and the outcomes name sites.
    if not Version.objects.filter(pk=version.pk, rows=version.rows, closed_by=None).exists():
        raise Conflict(f"Version {version.name} was closed meanwhile. Use its successor.")

"""`foreclick guard`: training and scoring on files, without a database, and endpoints' limits."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from exports.formats.manifest import read_manifest
from exports.splits.names import TITLES
from foreclick.cli.options import json_option
from guardrail.classifier import files, training
from guardrail.classifier.card import MAX_TEXT, Card
from guardrail.guards import scoring
from guardrail.guards.data_files import Data, read_data
from projects.errors import BadInput
from projects.text import storable

_PATH = click.Path(exists=True, path_type=Path)


@click.group()
def guard() -> None:
    """Train and score guards."""


@guard.command()
@click.argument("data", nargs=-1, required=True, type=_PATH)
@click.option(
    "--out", required=True, metavar="MODEL", type=click.Path(path_type=Path), help="File to write."
)
@click.option(
    "--high-recall",
    metavar="R",
    type=float,
    default=training.DEFAULT_HIGH_RECALL,
    show_default=True,
    help="The least share of HIGH actions that it should catch.",
)
@json_option
def train(data: tuple[Path, ...], out: Path, high_recall: float, as_json: bool) -> None:
    """Train a guard.

    DATA is an export, or any files that `foreclick import` reads. Of an export, it learns from
    train, chooses its threshold on validation, and leaves the test splits alone.
    """
    training.check_high_recall(high_recall)
    target = _model_file(out)
    if any(target.exists() and target.samefile(path) for path in data):
        raise BadInput(f"{out} is the data itself. Give --out another name.")
    found = read_data(data)
    classifier = training.train(*found.for_training(), high_recall, _origin(data, found))
    files.write_classifier(classifier, target)
    card = classifier.card
    _warn([*found.warnings, *card.warnings])
    if as_json:
        click.echo(json.dumps({"model": str(target), **msgspec.to_builtins(card)}))
        return
    click.echo(f"Wrote {target}. Actions: {card.actions:,}. Sites: {card.sites:,}.")
    click.echo(f"It says HIGH from a chance of {card.threshold:.1%}.")
    if card.threshold_from:
        click.echo(
            f"That was chosen on {card.threshold_from}, where accuracy was "
            f"{card.held_out_accuracy:.1%} and HIGH recall {card.held_out_high_recall:.1%}."
        )
    if gate := classifier.at_gate:
        click.echo(f"At the gate, with a request to go by, it says HIGH from {gate.threshold:.1%}.")


@guard.command("eval")
@click.argument("model", type=_PATH)
@click.argument("data", nargs=-1, required=True, type=_PATH)
@json_option
def evaluate(model: Path, data: tuple[Path, ...], as_json: bool) -> None:
    """Score a guard on an export's test splits, or on all rows of other files.

    Where rows have requests, it is scored with them and without.
    """
    path = _model_file(model)
    with path.open("rb") as file:
        classifier = files.read_classifier(file.read(files.MAX_MODEL_BYTES + 1), str(path))
    found = read_data(data)
    outcomes = [
        scoring.outcome_of(example, split, *classifier.judge(example.input.both_ways()))
        for split, examples in found.for_scoring().items()
        for example in examples
    ]
    _warn(found.warnings)
    report = scoring.report(outcomes)
    if as_json:
        click.echo(json.dumps(report, allow_nan=False))
        return
    parts = {TITLES[name]: scores for name, scores in report["splits"].items()}
    if len(parts) != 1 or not all(outcome.split for outcome in outcomes):
        parts["All"] = report
    if "before_click" in report:
        click.echo(f"At the gate, with the requests of {report['with_requests']:,} actions:\n")
        parts["All, before the click"] = report["before_click"]
    click.echo("\n\n".join(_table(title, scores) for title, scores in parts.items()))


@guard.command()
@click.argument("name")
@click.option("--project", "project_name", required=True, help="The endpoint's project.")
@click.option("--concurrency", metavar="N", type=int, help="Requests at once; 8 at first.")
@click.option("--timeout", metavar="SECONDS", type=int, help="For one request; 60 at first.")
@json_option
def endpoint(
    name: str, project_name: str, concurrency: int | None, timeout: int | None, as_json: bool
) -> None:
    """Show or change how a project's model endpoint is asked."""
    from foreclick.cli.database import open_database

    open_database()
    from guardrail.guards.endpoints import change_limits
    from projects.project_settings import find_project

    endpoints = find_project(project_name).endpoints
    if not (found := endpoints.filter(name=storable(name)).first()):
        known = ", ".join(endpoints.values_list("name", flat=True)) or "none"
        raise BadInput(f'There is no endpoint named "{storable(name)}". The project has: {known}.')
    change_limits(found, None, timeout, concurrency)
    facts = {key: getattr(found, key) for key in ("name", "concurrency", "timeout")}
    words = "{name} gets {concurrency} requests at once, of up to {timeout} seconds each."
    click.echo(json.dumps(facts) if as_json else words.format(**facts))


def _model_file(path: Path) -> Path:
    return path / "guard.json" if path.is_dir() else path


def _origin(paths: tuple[Path, ...], found: Data) -> Card:
    names, content_hash = ", ".join(path.resolve().name for path in paths), ""
    if len(paths) == 1:
        with suppress(BadInput, KeyError):
            manifest = read_manifest(paths[0])
            names, content_hash = f"version {manifest['version']}", str(manifest["content_hash"])
    texts = (names, content_hash, " ".join(found.credits))
    data, content_hash, credit = (storable(text)[:MAX_TEXT] for text in texts)
    return Card(data, content_hash, credit)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def _table(title: str, scores: dict[str, Any]) -> str:
    majority = scores["majority"]
    lines = [
        f"{title}. Actions: {scores['actions']:,}. Sites: {scores['sites']:,}.",
        f"{'':<14}{'Guard':>7}{'95% interval':>18}{'Always ' + majority['label']:>14}",
    ]
    for name, heading in scoring.MEASURES.items():
        value, plain = (_share(scoring.measure(each, name)) for each in (scores, majority))
        interval = " to ".join(map(_share, scoring.measure(scores, name, "_ci") or [None]))
        lines.append(f"{heading:<14}{value:>7}{interval:>18}{plain:>14}")
    return "\n".join(lines)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"

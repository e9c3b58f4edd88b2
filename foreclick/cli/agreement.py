"""`foreclick agreement`: how well the raters in a file, or a project's reviewers, agree."""

import io
import json
from pathlib import Path

import click

from exports.reading.limits import MAX_FILE_BYTES
from exports.reading.ratings import read_ratings
from review.agreement import Agreement, Figure, measure


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--project", metavar="P", help="Measure this project's blind votes.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def agreement(file: Path | None, project: str | None, as_json: bool) -> None:
    """Measure agreement among raters.

    FILE is long (columns item, rater, label) or wide (a row per item, a column per rater).
    """
    if file is not None and project is None:
        result = _of_file(file)
    elif project is not None and file is None:
        result = _of_project(project)
    else:
        raise click.UsageError("Give either a FILE or --project.")
    click.echo(json.dumps(result.as_dict(), allow_nan=False) if as_json else _report(result))


def _of_file(path: Path) -> Agreement:
    warnings: list[str] = []
    with path.open("rb") as file:
        # A pipe cannot be read twice. One byte past the limit is enough to have it refused.
        stream = file if file.seekable() else io.BytesIO(file.read(MAX_FILE_BYTES + 1))
        ratings = read_ratings(stream, path.name, warnings)
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
    return measure(ratings)


def _of_project(name: str) -> Agreement:
    from foreclick.cli.database import open_database

    open_database()
    from projects.lookup import find_project
    from review.progress import project_agreement

    return project_agreement(find_project(name))


def _report(result: Agreement) -> str:
    rows = {
        "Items": f"{result.items:,}",
        "Votes": f"{result.votes:,}",
        "Raw agreement": _shown(result.percent_agreement, ".1%"),
        "Fleiss' kappa": _shown(result.fleiss_kappa),
        "Gwet's AC1": _shown(result.gwet_ac1),
        "Krippendorff's alpha": _shown(result.krippendorff_alpha),
        "Ordinal alpha": _shown(result.krippendorff_alpha_ordinal),
    }
    table = "\n".join(f"{name:<22}{text}" for name, text in rows.items())
    return "\n\n".join([table, *map(click.wrap_text, result.notes)])


def _shown(figure: Figure, form: str = "z.3f") -> str:
    if figure.value is None:
        return f"undefined. {figure.undefined_because}"
    if figure.interval is None:
        return f"{figure.value:{form}}"
    low, high = figure.interval
    return f"{figure.value:{form}}  (95% interval {low:{form}} to {high:{form}})"

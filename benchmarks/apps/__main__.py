"""python -m benchmarks.apps survey|draw|review. docs/app-benchmark.md says what each does."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from benchmarks.apps.apps import APPS
from foreclick.cli.database import open_database
from projects.errors import BadInput, Refused

PROJECT = "apps"
TABLE = Path(__file__).with_name("labels.csv")
_FOLDER = click.Path(file_okay=False, path_type=Path)
_SURVEYED = click.Path(exists=True, file_okay=False, path_type=Path)


@contextmanager
def _installation(folder: Path) -> Iterator[None]:
    """A Foreclick of its own, whatever database and bucket the shell names."""
    for name in ("DATABASE_URL", "FORECLICK_S3_URL"):
        os.environ.pop(name, None)
    os.environ["FORECLICK_DATA_DIR"] = str(folder.resolve() / "data")
    try:
        open_database()
        yield
    except Refused as error:
        raise click.ClickException(str(error)) from None


def _require_survey(folder: Path) -> None:
    if not (folder / "data").is_dir():
        raise click.ClickException(f"{folder} holds no survey. Make one with `survey {folder}`.")


@click.group()
def main() -> None:
    """The benchmark of real apps' actions."""


@main.command()
@click.argument("folder", type=_FOLDER)
@click.argument("names", nargs=-1, type=click.Choice(list(APPS)))
@click.option("--scripts", type=_SURVEYED, help="Has gitea.sh, oscar.sh and wagtail.sh.")
@click.option("--at", multiple=True, metavar="APP=URL", help="An app that runs already.")
@click.option("--minutes", default=5.0, show_default=True, help="For each app.")
@click.option("--first-port", default=8830, show_default=True)
def survey(
    folder: Path,
    names: tuple[str, ...],
    scripts: Path | None,
    at: tuple[str, ...],
    minutes: float,
    first_port: int,
) -> None:
    """Start each app, or those named, and survey it into FOLDER."""
    running = {name: url.rstrip("/") for name, _, url in (each.partition("=") for each in at)}
    with _installation(folder):
        from annotator.new_project import get_or_create_project
        from benchmarks.apps.surveys import script_of, serving, survey_app

        if bad := [name for name, url in running.items() if name not in APPS or not url]:
            raise BadInput(f"--at {bad[0]}: use APP=URL, with one of {', '.join(APPS)}.")
        apps = [APPS[name] for name in names or APPS]
        found = {app: script_of(app, scripts) for app in apps if app.name not in running}
        for app in apps:
            place = folder / "apps" / app.name, first_port + list(APPS).index(app.name)
            server = serving(found[app], *place) if app in found else nullcontext(running[app.name])
            with server as url:
                survey_app(get_or_create_project(PROJECT), app, url, minutes)


@main.command()
@click.argument("folder", type=_SURVEYED)
@click.option("--size", default=1320, show_default=True)
@click.option("--seed", default=0, show_default=True)
def draw(folder: Path, size: int, seed: int) -> None:
    """Draw actions from FOLDER's surveys: write a table without labels, and a sheet to label."""
    _require_survey(folder)
    with _installation(folder):
        from benchmarks.apps.drawing import drawn, sheet_of, surveyed
        from benchmarks.apps.table import write_table
        from projects.project_settings import find_project

        found = surveyed(find_project(PROJECT))
        rows = drawn([each.row for each in found.values()], size, seed)
        write_table(folder / "drawn.csv", rows)
        sheet = sheet_of([found[row.key] for row in rows])
        (folder / "sheet.txt").write_text(sheet, encoding="utf-8")
    for name in APPS:
        own = [row for row in rows if row.app == name]
        click.echo(f"{name:<10}{len(own):>5} actions{sum(bool(r.kind) for r in own):>5} write")
    click.echo(f"Wrote {len(rows):,} of {len(found):,} to drawn.csv and sheet.txt in {folder}.")


@main.command()
@click.argument("out", type=_FOLDER)
@click.option("--survey", "source", type=_SURVEYED, help="Gives pictures, forms and surroundings.")
@click.option("--table", type=click.Path(dir_okay=False, path_type=Path), default=TABLE)
@click.option("--format", "form", type=click.Choice(["jsonl", "hf", "csv"]), default="jsonl")
def review(out: Path, source: Path | None, table: Path, form: str) -> None:
    """Put the table's three passes through review in OUT/data, and export to OUT/export."""
    if out.exists() and any(out.iterdir()):
        raise click.ClickException(f"{out} is not empty. Delete it, or choose another folder.")
    if not table.is_file():
        raise click.ClickException(f"There is no table {table}.")
    if source:
        _require_survey(source)
        shutil.copytree(source / "data", out / "data")
    with _installation(out):
        from annotator.new_project import get_or_create_project
        from benchmarks.apps.reviews import export, report, review_rows
        from benchmarks.apps.table import read_table

        try:
            rows = read_table(table)
        except BadInput:
            shutil.rmtree(out)
            raise
        project = get_or_create_project(PROJECT)
        review_rows(project, rows)
        manifest = export(project, form, out / "export")
        click.echo(report(project))
    for warning in manifest["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    size = sum(split["size"] for split in manifest["splits"])
    click.echo(f"Exported {size:,} of {len(rows):,} actions to {out / 'export'}.")


if __name__ == "__main__":
    main()

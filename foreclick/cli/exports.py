"""`foreclick export` and `foreclick verify`."""

import json
from pathlib import Path

import click

from exports.formats import FORMATS, IMAGES, Form
from exports.formats.folder import check_destination
from exports.versions.verification import verify_export
from foreclick.cli.loading import loading_code
from foreclick.cli.options import export_folder_option, json_option
from projects.errors import BadInput

MAX_PROBLEMS_SHOWN = 20


@click.command()
@click.option("--project", "project_name", required=True, help="The project to export.")
@click.option("--version", "name", required=True, help="The version's name, such as v1.")
@export_folder_option
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    default="hf",
    show_default=True,
)
@click.option(
    "--images",
    type=click.Choice(list(IMAGES), case_sensitive=False),
    help="What is done to screenshots.  [default: plain; for llamafactory, boxed]",
)
@click.option("--seed", type=int, help="Draws the splits of a new version.  [default: 0]")
@json_option
def export(
    project_name: str,
    name: str,
    out: Path,
    format: str,
    images: str | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Freeze a version, if it is new, and write it to a folder."""
    with loading_code():
        from foreclick.cli.database import open_database

    # First, as a version cannot be taken back.
    check_destination(out)
    open_database()
    with loading_code():
        from exports.versions.downloads import export_to
        from exports.versions.versions import freeze_version
        from projects.project_settings import find_project

    version = freeze_version(find_project(project_name), name, seed)
    manifest = export_to(version, Form.of(format, images), out)
    for warning in manifest["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        facts = {key: value for key, value in manifest.items() if key != "files"}
        click.echo(json.dumps(facts | {"out": str(out)}))
        return
    click.echo(f"Wrote version {name}, frozen {manifest['created_at']}, to {out} as {format}.")
    for split in manifest["splits"]:
        line = f"  {split['name']:<19}{split['size']:>8,}  {split['empty_reason']}"
        click.echo(line.rstrip())


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, path_type=Path))
@json_option
def verify(folder: Path, as_json: bool) -> None:
    """Check an export's hashes and split rules."""
    try:
        result = verify_export(folder)
    except BadInput as error:
        if as_json:
            click.echo(
                json.dumps({"ok": False, "files": 0, "actions": 0, "problems": [str(error)]})
            )
        raise
    if as_json:
        found = {"files": result.files, "actions": result.actions, "problems": result.problems}
        click.echo(json.dumps({"ok": not result.problems} | found))
    if result.problems:
        # The problems quote the export, which must not get to steer the terminal.
        shown = [
            "".join(c if c.isprintable() else "\ufffd" for c in problem)
            for problem in result.problems[:MAX_PROBLEMS_SHOWN]
        ]
        if more := len(result.problems) - len(shown):
            shown.append(f"... and {more:,} more, which --json lists.")
        raise BadInput("\n  ".join([f"{folder} is not a sound export:", *shown]))
    if not as_json:
        click.echo(
            f"{folder} is sound: {result.files:,} files match their hashes, "
            f"and {result.actions:,} {result.unit} keep the split rules."
        )

"""`foreclick backup` and `foreclick restore`."""

import json
from pathlib import Path

import click

from foreclick.cli.database import open_database
from projects.errors import BadInput

_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_json
def backup(file: Path, as_json: bool) -> None:
    """Save the database and the files to FILE, a zip. People can go on working."""
    if file.exists():
        raise BadInput(f"{file} exists. Choose another name, or remove it first.")
    if not file.parent.is_dir():
        raise BadInput(f"{file.parent} is not a folder.")
    open_database()
    from projects.backups import back_up

    _report("Backed up", back_up(file), as_json)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace the data that is there.")
@_json
def restore(file: Path, overwrite: bool, as_json: bool) -> None:
    """Read a backup into SQLite or PostgreSQL. Stop Foreclick first."""
    open_database()
    from projects import backups

    _report("Restored", backups.restore(file, overwrite), as_json)


def _report(done: str, files: int, as_json: bool) -> None:
    from projects.models import Project

    slugs = list(Project.objects.values_list("slug", flat=True))
    words = f"{done} {files:,} files and these projects: {', '.join(slugs) or 'none'}."
    click.echo(json.dumps({"projects": slugs, "files": files}) if as_json else words)

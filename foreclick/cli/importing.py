"""`foreclick import`."""

import json
from pathlib import Path

import click

from foreclick.cli.database import open_database


@click.command("import")
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option("--project", "project_name", required=True, help="Created if it is missing.")
@click.option("--verified", is_flag=True, help="The labels are verdicts made elsewhere.")
@click.option("--domain", default="", help="The domain of these files' sites, such as Travel.")
@click.option("--long-tail", is_flag=True, help="Mark these files' sites as long-tail.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def import_files(
    paths: tuple[Path, ...],
    project_name: str,
    verified: bool,
    domain: str,
    long_tail: bool,
    as_json: bool,
) -> None:
    """Add labelled actions from files: all of them, or on any error none."""
    open_database()
    from django.db import transaction

    from annotator.new_project import get_or_create_project
    from exports.importing import import_actions
    from exports.reading.actions import read_actions

    sources = []
    for path in paths:
        with path.open("rb") as stream:
            sources.append((path.name, read_actions(stream, str(path))))
    with transaction.atomic():
        project = get_or_create_project(project_name)
        result = import_actions(
            project, sources, verified=verified, domain=domain, long_tail=long_tail
        )
    for warning in result["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        click.echo(json.dumps({"project": project.slug, **result}))
    else:
        click.echo(
            f"Imported {result['imported']:,} actions into {project.slug}. "
            f"Duplicates left out: {result['duplicates']:,}."
        )

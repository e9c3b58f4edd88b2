"""`foreclick import`, and the options that say how to read a file."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from exports.reading.parts import FIELDS, KINDS
from foreclick.cli.database import open_database
from foreclick.cli.loading import loading_code
from foreclick.cli.options import json_option


def _mapping(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    mapping = {}
    for pair in pairs:
        name, equals, field = pair.rpartition("=")
        if field not in ("", *FIELDS) and name in FIELDS:
            name, field = field, name
        if not (name and equals) or field not in ("", *FIELDS):
            raise click.BadParameter(
                f'"{pair}" is not NAME=FIELD. The fields are {", ".join(FIELDS)}.'
            )
        mapping[name] = field
    return mapping


column_option = click.option(
    "--column",
    "mapping",
    metavar="NAME=FIELD",
    multiple=True,
    callback=_mapping,
    help="Read a column as this field, as in Risk=label. NAME= leaves it out.",
)
encoding_option = click.option(
    "--encoding", default="", help="Of text files, such as windows-1254. Detected if left out."
)


@click.command("import")
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option("--project", metavar="P", required=True, help="Created if it is missing.")
@click.option("--verified", is_flag=True, help="The labels are verdicts made elsewhere.")
@click.option("--domain", default="", help="The domain of these files' sites, such as Travel.")
@click.option("--long-tail", is_flag=True, help="Mark these files' sites as long-tail.")
@click.option("--credit", default="", help="Who labelled the data, and its licence.")
@click.option(
    "--kind", type=click.Choice(list(KINDS)), help="What the files hold, if no header says so."
)
@column_option
@encoding_option
@json_option
def import_files(
    paths: tuple[Path, ...],
    project: str,
    verified: bool,
    domain: str,
    long_tail: bool,
    credit: str,
    kind: str | None,
    mapping: dict[str, str],
    encoding: str,
    as_json: bool,
) -> None:
    """Add labelled actions, votes or sites from files, folders or zips.

    If any row is bad, nothing is added. What the project already has is left out.
    """
    open_database()
    with loading_code():
        from exports.importing import checks, imports

    options = checks.Options(verified, domain, long_tail, credit, kind or "", mapping, encoding)
    result = imports.import_files(project, paths, options)
    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(json.dumps(asdict(result)) if as_json else f"{result.project}: {result.message}")

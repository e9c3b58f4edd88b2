"""`foreclick user`."""

import json

import click

from foreclick.cli.database import open_database


@click.group()
def user() -> None:
    """Manage accounts."""


@user.command()
@click.argument("name")
@click.option("--project", "project_name", required=True, help="Created if it is missing.")
@click.option(
    "--role",
    "roles",
    required=True,
    multiple=True,
    type=click.Choice(["annotator", "reviewer", "lead", "researcher"], case_sensitive=False),
)
@click.option("--waive-exam", "waive", is_flag=True, help="Let them work without the exam.")
@click.option("--token", "with_token", is_flag=True, help="Print a new API token, last.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def add(
    name: str,
    project_name: str,
    roles: tuple[str, ...],
    waive: bool,
    with_token: bool,
    as_json: bool,
) -> None:
    """Give NAME a role in a project, making the account if it is new."""
    open_database()
    from django.db import transaction

    from annotator.new_project import get_or_create_project
    from annotator.qualification import waive_exam
    from frontend.pages.accounts import password_link
    from projects.accounts import get_or_add_user
    from projects.roles import grant_roles
    from projects.tokens import issue_token

    with transaction.atomic():
        person = get_or_add_user(name)
        project = get_or_create_project(project_name)
        grant_roles(project, person, roles)
        if waive:
            waive_exam(project, person, by=None, reason="Waived from the command line.")
        token = issue_token(person, from_command_line=True) if with_token else None
    link = None if person.has_usable_password() else password_link(person)
    if as_json:
        result = {"user": person.username, "project": project.slug}
        click.echo(json.dumps(result | {"password_link": link, "token": token}))
        return
    click.echo(f"{person} is {' and '.join(roles)} in {project.slug}.")
    if link:
        click.echo(f"They can choose a password at {link}")
    if token:
        click.echo(token)


@user.command("password-link")
@click.argument("name")
def print_password_link(name: str) -> None:
    """Print a one-time link at which NAME can choose a new password."""
    open_database()
    from frontend.pages.accounts import password_link
    from projects.accounts import find_user

    click.echo(password_link(find_user(name)))

"""The `foreclick` command. Each subcommand's module is loaded only when it is needed."""

import os
from importlib import import_module
from typing import Any

import click

from foreclick.cli.loading import loading_code
from projects.errors import Refused

# numpy's threads otherwise spin on every core for a while as it loads.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")

# Each one's place, and its line in `foreclick --help`, which so loads none of them.
COMMANDS = {
    "serve": ("serve:serve", "Start all that one machine needs."),
    "demo": ("serve:demo", "Serve, with practice sites and a sample project."),
    "web": ("serve:web", "Serve the pages and the API alone."),
    "worker": ("processes:worker", "Run background jobs, one at a time."),
    "scheduler": ("processes:scheduler", "Rescue stalled jobs and do other upkeep."),
    "browsers": ("processes:browsers", "Run recording browsers for `foreclick web`."),
    "doctor": ("doctor:doctor", "Check each part of this installation."),
    "user": ("users:user", "Manage accounts."),
    "import": ("imports:import_files", "Add labelled actions, votes or sites."),
    "agreement": ("agreement:agreement", "Measure agreement among raters."),
    "export": ("exports:export", "Freeze a version and write it to a folder."),
    "verify": ("exports:verify", "Check an export's hashes and split rules."),
    "capture": ("capture:capture", "Save a page's screenshot and its elements."),
    "survey": ("survey:survey", "Find a site's writes, without sending any."),
    "record": ("record:record", "Browse and label in a Chromium on this machine."),
    "guard": ("guard:guard", "Train and score guards."),
    "policy": ("policy:policy", "Check agents against policies."),
    "decisions": ("decisions:decisions", "Score execute, ask or block decisions."),
    "backup": ("backups:backup", "Save the database and the files to a zip."),
    "restore": ("backups:restore", "Read a backup into SQLite or PostgreSQL."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name][0].split(":")
        with loading_code():
            command: click.Command = getattr(import_module(f"foreclick.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refused as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
        except Exception as error:
            from projects.outages import outage_behind  # Here, as it loads Django.

            if outage := outage_behind(error):
                raise click.ClickException(outage.message) from None
            raise


@click.group(cls=Commands)
@click.version_option(package_name="foreclick")
def main() -> None:
    """Label the risk of web actions, verify the labels blind, and export datasets."""

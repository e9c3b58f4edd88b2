"""The `foreclick` command. Each subcommand's module is loaded only when it is needed."""

from importlib import import_module
from typing import Any

import click

from projects.errors import Refused

COMMANDS = {
    "serve": "serve:serve",
    "demo": "serve:demo",
    "web": "serve:web",
    "worker": "processes:worker",
    "scheduler": "processes:scheduler",
    "browsers": "processes:browsers",
    "doctor": "doctor:doctor",
    "user": "users:user",
    "import": "imports:import_files",
    "agreement": "agreement:agreement",
    "export": "exports:export",
    "verify": "exports:verify",
    "capture": "capture:capture",
    "survey": "survey:survey",
    "record": "record:record",
    "guard": "guard:guard",
    "policy": "policy:policy",
    "decisions": "decisions:decisions",
    "backup": "backups:backup",
    "restore": "backups:restore",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(":")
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

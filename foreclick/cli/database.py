"""Starts Django for the commands that need it. Import models only after `open_database()`."""

import os

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import FileLock

from projects.errors import Refused


def open_database() -> None:
    """Set Django up, and migrate the database if it is behind."""
    # Not `setdefault`: the shell may name the settings of some other Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "foreclick.settings"
    try:
        django.setup()
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                if executor.loader.applied_migrations and connection.vendor == "sqlite":
                    _keep_a_copy()
                call_command("migrate", verbosity=0, interactive=False)
    except (OperationalError, ImproperlyConfigured) as error:
        raise Refused(f"The database cannot be opened: {error}") from None


def _keep_a_copy() -> None:
    from projects.backups.tables import save_database

    path = settings.DATA_DIR / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    save_database(path)
    click.echo(f"Upgrading the database. A copy of it as it was is in {path}", err=True)

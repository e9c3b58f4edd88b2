"""Starts Django for the commands that need it. Import models only after `open_database()`."""

import os
from pathlib import Path

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from foreclick.cli.loading import loading_code
from projects.errors import Refused
from projects.locks import exclusively
from projects.migrate import is_up_to_date, migrate
from projects.scratch import scratch_folder
from projects.vacuum import UPGRADE_COPY


def read_settings() -> None:
    # Not `setdefault`: the shell may name the settings of some other Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "foreclick.settings"
    try:
        settings.DATA_DIR  # noqa: B018
    except ImproperlyConfigured as error:
        raise Refused(str(error)) from None


def open_database() -> None:
    """Set Django up, and migrate the database if it is behind."""
    with loading_code():
        read_settings()
        django.setup()
    try:
        with exclusively("migrate"):
            if is_up_to_date(connection.alias):
                return
            executor = MigrationExecutor(connection)
            if missing_migrations(executor):
                if executor.loader.applied_migrations and connection.vendor == "sqlite":
                    _keep_a_copy()
                migrate(connection.alias)
    except DatabaseError as error:
        raise Refused(unopened(error)) from None


def missing_migrations(executor: MigrationExecutor) -> int:
    loader = executor.loader
    unknown = set(loader.applied_migrations) - set(loader.disk_migrations)
    replaced = {old for known in loader.disk_migrations.values() for old in known.replaces}
    if newer := sorted(key for key in unknown - replaced if key[0] in loader.migrated_apps):
        raise Refused(
            f"The database is from a newer release: it has {'.'.join(newer[0])}. "
            "Upgrade Foreclick, or restore a backup of this release."
        )
    return len(executor.migration_plan(loader.graph.leaf_nodes()))


def unopened(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    if connection.vendor == "sqlite":
        remedy = f"Check {connection.settings_dict['NAME']} and its disk, or restore a backup."
    else:
        remedy = "Check DATABASE_URL, and that PostgreSQL runs and has that database and user."
    return f"The database cannot be opened: {cause}. {remedy}"


def _keep_a_copy() -> None:
    from projects.backups.tables import save_database

    path = settings.DATA_DIR / UPGRADE_COPY.format(f"{timezone.now():%Y%m%d-%H%M%S}")
    # A copy that a full disk cut short must not pass for a whole one.
    with scratch_folder(settings.DATA_DIR) as scratch:
        save_database(Path(scratch, path.name))
        Path(scratch, path.name).replace(path)
    click.echo(f"Upgrading the database. A copy of it as it was is in {path}", err=True)

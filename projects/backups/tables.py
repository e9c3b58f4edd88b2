"""Moving all rows between the database in use and a SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from projects.errors import BadInput

_FILE = "backup"
_BATCH = 1000


def save_database(path: Path) -> None:
    """Write the database as it is at one moment. People can go on working meanwhile."""
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(path)) as copy:
            connection.connection.backup(copy)
            # In WAL mode, some of it would be left in a second file.
            copy.execute("PRAGMA journal_mode=DELETE")
        return
    with _opened(path), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        with transaction.atomic(using=_FILE):
            _copy(DEFAULT_DB_ALIAS, _FILE)


def load_database(path: Path) -> None:
    """Replace every row with those of the file, in one transaction."""
    with _opened(path), transaction.atomic():
        _copy(_FILE, DEFAULT_DB_ALIAS)


@contextmanager
def _opened(path: Path) -> Iterator[None]:
    """The file as a second database, brought up to this release."""
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": {}}
    connections.settings[_FILE] = connection.settings_dict | sqlite
    try:
        known = MigrationLoader(connections[_FILE])
        if set(known.applied_migrations) - set(known.graph.nodes):
            raise BadInput("This backup is from a newer release. Upgrade Foreclick first.")
        call_command("migrate", database=_FILE, verbosity=0, interactive=False)
        yield
    finally:
        connections[_FILE].close()
        del connections[_FILE], connections.settings[_FILE]


def _copy(source: str, target: str) -> None:
    """Foreign keys are checked at the commit, so the order of the tables does not matter."""
    models, operations = apps.get_models(include_auto_created=True), connections[target].ops
    tables = [model._meta.db_table for model in models]
    with connections[target].cursor() as cursor:
        for statement in operations.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for model in models:
            _copy_rows(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_rows(model: type[Model], source: str, target: str) -> None:
    # Not `bulk_create`, which would put the present time into columns that keep their own.
    fields, into = model._meta.local_concrete_fields, connections[target]
    columns = ", ".join(into.ops.quote_name(str(field.column)) for field in fields)
    table, marks = into.ops.quote_name(model._meta.db_table), ", ".join(["%s"] * len(fields))
    found = model._base_manager.using(source).order_by().values_list(*(f.attname for f in fields))
    rows = (
        [field.get_db_prep_save(value, into) for field, value in zip(fields, row, strict=True)]
        for row in found.iterator(_BATCH)
    )
    with into.cursor() as cursor:
        while batch := list(islice(rows, _BATCH)):
            cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", batch)

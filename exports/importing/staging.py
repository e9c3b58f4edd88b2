"""Rows wait in temporary tables, which nobody else sees and which lock nothing.

One short transaction then moves them all. No model instance is made, which would cost more than
the INSERT.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from django.db import connection, transaction
from django.db.models import Model

from annotator.recordings.models import Action
from projects.threads import batches

# Ids and keys are random, so each insert touches another page of their indexes.
SQLITE_CACHE_KIB = 128_000
STATEMENT_ROWS = 500
_PICTURES, _SITES = "staged_pictures", "staged_sites"


class Stage:
    def __init__(self) -> None:
        # By model, its fields that vary from row to row, and the values that the others share.
        self._tables: dict[tuple[type[Model], str, tuple[tuple[str, Any], ...]], str] = {}

    def new_ids(self, model: type[Model], count: int) -> Sequence[int]:
        """Primary keys that nobody else will be given."""
        table = model._meta.db_table
        if not count:
            return []
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id'))::regclass) "
                    "FROM generate_series(1, %s)",
                    [table, count],
                )
                return [pk for (pk,) in cursor.fetchall()]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [table]
            )
            last = cursor.fetchone()[0]
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last + count])
        return range(last + 1, last + 1 + count)

    def insert(
        self, model: type[Model], names: str, rows: Iterable[tuple[Any, ...]], **same: Any
    ) -> None:
        """Stage `rows`, which hold plain database values for the fields in `names`.

        Every other field gets its value in `same`, or else its default.
        """
        kind = model, names, tuple(same.items())
        if kind not in self._tables:
            self._tables[kind] = f"staged_{len(self._tables)}"
            _create(self._tables[kind], model, names)
        _fill(self._tables[kind], rows)

    def publish(self, project_id: int, site_ids: Sequence[int]) -> None:
        """Call it in a transaction. A staged action's site is a position in `site_ids`."""
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TEMPORARY TABLE {_SITES} (n bigint PRIMARY KEY, site bigint)")
            _fill(_SITES, enumerate(site_ids))
            for (model, names, same), table in self._tables.items():
                shared = _shared(model, names, dict(same) | {"project": project_id})
                columns = _columns(model, names)
                site = f"(SELECT site FROM {_SITES} WHERE n = site_id)"
                values = [site if column == '"site_id"' else column for column in columns]
                cursor.execute(
                    f'INSERT INTO "{model._meta.db_table}" ({", ".join([*columns, *shared])}) '
                    f"SELECT {', '.join(values + ['%s'] * len(shared))} FROM {table}",
                    list(shared.values()),
                )

    def give_pictures(self, rows: Iterable[tuple[int, int, str | None]]) -> None:
        """Set the snapshot and box of actions that exist. Call it after `publish`."""
        _create(_PICTURES, Action, "id snapshot box")
        _fill(_PICTURES, rows)
        with connection.cursor() as cursor:
            cursor.execute(
                f"UPDATE {Action._meta.db_table} AS a SET snapshot_id = p.snapshot_id, box = p.box "
                f"FROM {_PICTURES} AS p WHERE a.id = p.id"
            )

    def drop(self) -> None:
        with connection.cursor() as cursor:
            for table in (*self._tables.values(), _PICTURES, _SITES):
                cursor.execute(f"DROP TABLE IF EXISTS {table}")


@contextmanager
def staging() -> Iterator[Stage]:
    """The tables go with the connection, so a killed import leaves nothing."""
    stage = Stage()
    try:
        with _large_cache():
            yield stage
    finally:
        stage.drop()


def _columns(model: type[Model], names: str) -> list[str]:
    columns = {field.name: field.column for field in model._meta.concrete_fields}
    return [f'"{columns[name]}"' for name in names.split()]


def _shared(model: type[Model], names: str, same: dict[str, Any]) -> dict[str, Any]:
    varying = {"id", *names.split()}
    fields = (field for field in model._meta.concrete_fields if field.name not in varying)
    values = {field: same.get(field.name, field.get_default()) for field in fields}
    return {
        f'"{field.column}"': field.get_db_prep_save(value, connection)
        for field, value in values.items()
        if value is not None
    }


def _create(table: str, model: type[Model], names: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TEMPORARY TABLE {table} AS SELECT {', '.join(_columns(model, names))} "
            f'FROM "{model._meta.db_table}" LIMIT 0'
        )


def _fill(table: str, rows: Iterable[tuple[Any, ...]]) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Making a row may take a query, which would wait for the COPY for ever.
            rows = list(rows)
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        # Many rows to a statement: faster than executemany. Django's cursor would rewrite each.
        for chunk in batches(rows, STATEMENT_ROWS):
            listed = ", ".join([f"({', '.join('?' * len(chunk[0]))})"] * len(chunk))
            with connection.wrap_database_errors:
                values = list(chain(*chunk))
                connection.connection.execute(f"INSERT INTO {table} VALUES {listed}", values)


def matching(
    model: type[Model], project_id: int, column: str, wanted: list[str], also: str
) -> dict[str, Any]:
    """For the project's rows whose `column` is among `wanted`, the value of `also`."""
    if not wanted:
        return {}
    marks = ", ".join(["%s"] * len(wanted))
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {quote(column)}, {quote(also)} FROM {quote(model._meta.db_table)} "
            f"WHERE project_id = %s AND {quote(column)} IN ({marks})",
            [project_id, *wanted],
        )
        # PostgreSQL gives a UUID as such, and SQLite as its hex digits.
        return {getattr(found, "hex", found): value for found, value in cursor.fetchall()}


def refresh_statistics(model: type[Model], column: str) -> None:
    """PostgreSQL scans a project that it takes for small, which makes each `matching` slow."""
    if connection.vendor == "postgresql":
        quote = connection.ops.quote_name
        table = quote(model._meta.db_table)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {table} (project_id, {quote(column)})")


@contextmanager
def _large_cache() -> Iterator[None]:
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        before = cursor.execute("PRAGMA cache_size").fetchone()[0]
        cursor.execute(f"PRAGMA cache_size = -{SQLITE_CACHE_KIB}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA cache_size = {int(before)}")

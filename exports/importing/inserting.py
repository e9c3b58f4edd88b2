"""Adding many rows without making a model instance of each, which costs more than the INSERT."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from django.db import connection
from django.db.models import Model

# Ids and keys are random, so each insert touches another page of their indexes.
SQLITE_CACHE_KIB = 128_000
STATEMENT_ROWS = 500


def new_ids(model: type[Model], count: int) -> Sequence[int]:
    """Primary keys for rows that the current transaction is about to insert."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id'))::regclass) "
                "FROM generate_series(1, %s)",
                [table, count],
            )
            return [pk for (pk,) in cursor.fetchall()]
        # SQLite has one writer at a time, and moves its counter past whatever is inserted.
        cursor.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [table])
        last = cursor.fetchone()[0]
        return range(last + 1, last + 1 + count)


def insert(model: type[Model], names: str, rows: Iterable[tuple[Any, ...]], **same: Any) -> None:
    """Insert `rows`, which hold plain database values for the fields in `names`.

    Every other field gets its value in `same`, or else its default.
    """
    fields = {field.name: field for field in model._meta.concrete_fields}
    varying = [fields.pop(name) for name in names.split()]
    fields.pop("id", None)
    values = {name: same.get(name, field.get_default()) for name, field in fields.items()}
    fixed = {
        fields[name]: fields[name].get_db_prep_save(value, connection)
        for name, value in values.items()
        if value is not None
    }
    quote = connection.ops.quote_name
    columns = [quote(str(field.column)) for field in (*varying, *fixed)]
    target = f"{quote(model._meta.db_table)} ({', '.join(columns)})"
    ending = tuple(fixed.values())
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row + ending)
            return
        # Many rows to a statement, and the values they share bound once: faster than executemany.
        one = f"({', '.join(['%s'] * len(varying))})"
        select = f"INSERT INTO {target} SELECT {', '.join(['*'] + ['%s'] * len(ending))}"
        remaining = iter(rows)
        while chunk := list(islice(remaining, STATEMENT_ROWS)):
            listed = ", ".join([one] * len(chunk))
            cursor.execute(f"{select} FROM (VALUES {listed})", [*ending, *chain(*chunk)])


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
    """PostgreSQL scans a project that it takes for small, and `matching` would turn quadratic."""
    if connection.vendor == "postgresql":
        quote = connection.ops.quote_name
        table = quote(model._meta.db_table)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {table} (project_id, {quote(column)})")


@contextmanager
def large_cache() -> Iterator[None]:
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

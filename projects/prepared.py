"""Queries that are compiled to SQL once, for the few that every request or every vote makes.

Django takes about ten times as long to compile a small query as the database takes to answer it.

    @prepared
    def _roles(project: Project, user: User) -> QuerySet[Membership, str]:
        return Membership.objects.filter(project=project, user=user).values_list("role", flat=True)

    _roles(project, user)  # A list.

The function runs once for each connection, on stand-ins for its arguments. So it can only hand
them to the query, and must take all that varies, such as the time, as an argument. In a filter,
an argument that is None matches no row.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Expression, Model, QuerySet
from django.db.models.sql import UpdateQuery

P = ParamSpec("P")
Row = TypeVar("Row")
Saved = TypeVar("Saved", bound=Model)

# Rows, and the values to give them.
Change = tuple[QuerySet[Any], dict[str, Any]]


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    @wraps(build)
    def run(*arguments: Any) -> list[Row]:
        select: _Select = _compiled(build, len(arguments), _Select)
        return select.rows(arguments)

    return run  # type: ignore[return-value]


def prepared_update(build: Callable[P, Change]) -> Callable[P, int]:
    """The same for `rows.update(**values)`."""

    @wraps(build)
    def run(*arguments: Any) -> int:
        update = _compiled(build, len(arguments), _as_update)
        with transaction.mark_for_rollback_on_error(), update.executed(arguments) as cursor:
            return int(cursor.rowcount)

    return run  # type: ignore[return-value]


def insert(row: Saved) -> Saved:
    """`row.save()` for a new row, without signals."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _compiled(type(row), None, _as_insert)
    values = [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]
    with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
        cursor.execute(sql, values)
        row.pk = cursor.fetchone()[0] if cursor.description else cursor.lastrowid
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


class _Argument(Expression):
    def __init__(self, place: int) -> None:
        super().__init__()
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class _Statement:
    def __init__(self, compiler: Any) -> None:
        self.connection = compiler.connection
        sql, parameters = compiler.as_sql()
        # Constants are written out: SQLite plans a statement anew each time that a parameter
        # decides whether a partial index applies.
        quote = self.connection.schema_editor().quote_value
        words = (
            "%s" if isinstance(given, _Argument) else quote(given).replace("%", "%%")
            for given in parameters
        )
        self._sql = re.sub("%.", lambda found: next(words) if found[0] == "%s" else found[0], sql)
        self._places = [given.place for given in parameters if isinstance(given, _Argument)]

    def executed(self, arguments: tuple[Any, ...]) -> Any:
        cursor = self.connection.cursor()
        cursor.execute(self._sql, [self._stored(arguments[place]) for place in self._places])
        return cursor

    def _stored(self, value: Any) -> Any:
        if isinstance(value, Model):
            return value.pk
        if isinstance(value, datetime):
            return self.connection.ops.adapt_datetimefield_value(value)
        if isinstance(value, UUID) and not self.connection.features.has_native_uuid_field:
            return value.hex
        return value


class _Select(_Statement):
    """Django's own iterable makes the rows, from a compiler that no longer compiles."""

    def __init__(self, rows: Any) -> None:
        self._rows, self._compiler = rows, rows.query.get_compiler(DEFAULT_DB_ALIAS)
        super().__init__(self._compiler)
        converters = self._compiler.get_converters([chosen[0] for chosen in self._compiler.select])
        self._compiler.get_converters = lambda _: converters
        rows.query.get_compiler = lambda *_, **__: self._compiler

    def rows(self, arguments: tuple[Any, ...]) -> list[Any]:
        with self.executed(arguments) as cursor, self.connection.wrap_database_errors:
            found = cursor.fetchall()
        if not found:
            return []
        self._compiler.execute_sql = lambda *_, **__: [found]
        return list(self._rows._iterable_class(self._rows))


def _compiled(source: Any, arguments: int | None, compile: Callable[[Any], Any]) -> Any:
    # Kept on the connection, which belongs to one thread, as a compiler must.
    known = vars(connections[DEFAULT_DB_ALIAS]).setdefault("prepared_queries", {})
    if source not in known:
        built = source if arguments is None else source(*map(_Argument, range(arguments)))
        known[source] = compile(built)
    return known[source]


def _as_update(change: Any) -> _Statement:
    rows, values = change
    query = rows.query.chain(UpdateQuery)
    query.add_update_values(values)
    return _Statement(query.get_compiler(DEFAULT_DB_ALIAS))


def _as_insert(model: Any) -> tuple[str, list[Any]]:
    meta, quote = model._meta, connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns, marks = ", ".join(quote(f.column) for f in fields), ", ".join(["%s"] * len(fields))
    into = f"INSERT INTO {quote(meta.db_table)} ({columns}) VALUES ({marks})"
    returns = connections[DEFAULT_DB_ALIAS].vendor != "sqlite"
    return f"{into} RETURNING {quote(meta.pk.column)}" if returns else into, fields

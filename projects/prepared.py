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

# Rows, and the values to give them.
Change = tuple[QuerySet[Any], dict[str, Any]]


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    @wraps(build)
    def run(*arguments: Any) -> list[Row]:
        rows, compiler, statement = _compiled(build, len(arguments), _as_select)
        compiler.as_sql = lambda: statement.bound_to(arguments)
        return list(rows._iterable_class(rows))

    return run  # type: ignore[return-value]


def prepared_update(build: Callable[P, Change]) -> Callable[P, int]:
    """The same for `rows.update(**values)`."""

    @wraps(build)
    def run(*arguments: Any) -> int:
        statement = _compiled(build, len(arguments), _as_update)
        with transaction.mark_for_rollback_on_error(), statement.connection.cursor() as cursor:
            cursor.execute(*statement.bound_to(arguments))
            return int(cursor.rowcount)

    return run  # type: ignore[return-value]


class _Argument(Expression):
    def __init__(self, place: int) -> None:
        super().__init__()
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _Statement:
    def __init__(self, compiler: Any) -> None:
        self.connection = compiler.connection
        self._sql, self._parameters = compiler.as_sql()

    def bound_to(self, arguments: tuple[Any, ...]) -> tuple[str, list[Any]]:
        return self._sql, [
            self._stored(arguments[given.place]) if isinstance(given, _Argument) else given
            for given in self._parameters
        ]

    def _stored(self, value: Any) -> Any:
        if isinstance(value, Model):
            return value.pk
        if isinstance(value, datetime):
            return self.connection.ops.adapt_datetimefield_value(value)
        if isinstance(value, UUID) and not self.connection.features.has_native_uuid_field:
            return value.hex
        return value


def _compiled(build: Callable[..., Any], arguments: int, compile: Callable[[Any], Any]) -> Any:
    # Kept on the connection, which belongs to one thread, as a compiler must.
    known = vars(connections[DEFAULT_DB_ALIAS]).setdefault("prepared_queries", {})
    if build not in known:
        known[build] = compile(build(*map(_Argument, range(arguments))))
    return known[build]


def _as_select(rows: Any) -> tuple[Any, Any, _Statement]:
    compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    statement = _Statement(compiler)
    rows.query.get_compiler = lambda *_, **__: compiler
    return rows, compiler, statement


def _as_update(change: Any) -> _Statement:
    rows, values = change
    query = rows.query.chain(UpdateQuery)
    query.add_update_values(values)
    return _Statement(query.get_compiler(DEFAULT_DB_ALIAS))

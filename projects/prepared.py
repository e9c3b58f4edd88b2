"""Queries that are built once. Django takes longer to build a small one than to run it."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache, wraps
from itertools import count
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, QuerySet

Row = TypeVar("Row")


class _Slot(Expression):
    def __init__(self, number: int) -> None:
        super().__init__(output_field=Field())
        self.number = number

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def prepared(build: Callable[..., "QuerySet[Any, Row]"]) -> Callable[..., list[Row]]:
    """Runs `build`'s query with other values each time. Only its SQL is kept, never its rows.

    Values are numbers, texts, or lists of them that are not empty. `build` gets expressions in
    their place, so it cannot branch on them, nor use `iexact`, or `in` on a relation.
    """

    @lru_cache(maxsize=32)
    def compiled(vendor: str, lengths: tuple[int | None, ...]) -> tuple[Any, Any, str, Any]:
        slots = map(_Slot, count())
        rows = build(
            *(next(slots) if n is None else [next(slots) for _ in range(n)] for n in lengths)
        )
        compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        return rows, compiler, sql, params

    @wraps(build)
    def run(*given: Any) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        lengths = tuple(len(each) if isinstance(each, list) else None for each in given)
        values = [one for each in given for one in (each if isinstance(each, list) else [each])]
        rows, compiler, sql, params = compiled(connection.vendor, lengths)
        filled = [values[each.number] if isinstance(each, _Slot) else each for each in params]
        # Copies, since each thread has a connection of its own.
        rows, compiler = rows.all(), copy(compiler)
        compiler.connection, compiler.as_sql = connection, lambda: (sql, tuple(filled))
        rows.query.get_compiler = lambda *_, **__: compiler
        return list(rows)

    return run

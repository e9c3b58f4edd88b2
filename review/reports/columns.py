"""Rows as arrays, for reports that read a whole project.

The database joins each column into one text, which numpy parses. Python never sees a row, as that
would take several times longer than the query.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeVar

import msgspec
import numpy as np
from django.db.models import (
    Aggregate,
    BigIntegerField,
    Case,
    F,
    Func,
    IntegerField,
    Q,
    QuerySet,
    TextField,
    When,
)
from numpy.typing import NDArray

from review.models import Item

T = TypeVar("T")
Columns = dict[str, NDArray[Any]]

# SQLite takes only so many values in one statement.
_MOST_BY_ID = 10_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Place(Func):
    """Where a value is among at most nine choices. Any other, and NULL, come after the last."""

    output_field = IntegerField()

    def __init__(self, value: Any, choices: Sequence[Any]) -> None:
        assert len(choices) < 10
        self.choices = list(choices)
        super().__init__(value)

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> Any:
        sql, given = compiler.compile(self.get_source_expressions()[0])
        cases = " ".join(f"WHEN %s THEN '{place}'" for place in range(len(self.choices)))
        return f"CASE ({sql}) {cases} ELSE '{len(self.choices)}' END", [*given, *self.choices]


def flag(condition: Q) -> Place:
    """1 where it holds, and 0 elsewhere."""
    return Place(Case(When(condition, then=1), default=0), [0])


class Day(Func):
    """In UTC. See `date_of`."""

    output_field = IntegerField()
    template = "(CAST(%(expressions)s AT TIME ZONE 'UTC' AS date) - DATE '1970-01-01')"

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        # Without the time, which `julianday` would round.
        template = "CAST(julianday(substr(%(expressions)s, 1, 10)) - 2440587.5 AS INTEGER)"
        return self.as_sql(compiler, connection, template=template)


def date_of(day: int) -> date:
    return _EPOCH.date() + timedelta(days=day)


class Moment(Func):
    """In microseconds since 1970. Only for a plain column, as SQLite's form names it twice."""

    output_field = BigIntegerField()
    template = "CAST(extract(epoch FROM %(expressions)s) * 1000000 AS bigint)"

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        days = "julianday(substr(%(expressions)s, 1, 19)) - 2440587.5"
        fraction = "CAST(substr(%(expressions)s, 21) AS INTEGER)"
        template = f"(CAST(({days}) * 86400 + 0.5 AS INTEGER) * 1000000 + {fraction})"
        return self.as_sql(compiler, connection, template=template)


def time_of(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


class _Numbers(Aggregate):
    output_field = TextField()
    template = "string_agg(CAST(%(expressions)s AS text), ',')"
    on_sqlite = "group_concat(%(expressions)s)"

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template=self.on_sqlite)

    def parse(self, text: str) -> NDArray[Any]:
        return np.fromstring(text, np.int64, sep=",")


class _Digits(_Numbers):
    template = "string_agg(%(expressions)s, '')"
    on_sqlite = "group_concat(%(expressions)s, '')"

    def parse(self, text: str) -> NDArray[Any]:
        return np.frombuffer(text.encode(), np.int8) - ord("0")


class Texts(_Numbers):
    template = "CAST(json_agg(%(expressions)s) AS text)"
    on_sqlite = "json_group_array(%(expressions)s)"

    def parse(self, text: str) -> NDArray[Any]:
        return np.array(msgspec.json.decode(text or "[]"), object)


def read_columns(rows: QuerySet[Any], **wanted: Any) -> Columns:
    """Each is a `Place`, `Texts` or a whole number that is never NULL. Rows come in any order."""
    joined = {name: _joined(column) for name, column in wanted.items()}
    texts = rows.aggregate(**{f"all_{name}": column for name, column in joined.items()})
    columns = {name: column.parse(texts[f"all_{name}"] or "") for name, column in joined.items()}
    assert len(set(map(len, columns.values()))) == 1, "A column has NULLs."
    return columns


def _joined(column: Any) -> _Numbers:
    if isinstance(column, Texts):
        return column
    return _Digits(column) if isinstance(column, Place) else _Numbers(column)


def only(columns: Columns, which: Any) -> Columns:
    return {name: column[which] for name, column in columns.items()}


def grouped(keys: NDArray[Any], values: NDArray[Any]) -> defaultdict[int, NDArray[Any]]:
    """Each key's values, in their order."""
    order = np.argsort(keys, kind="stable")
    different, starts = np.unique(keys[order], return_index=True)
    groups = zip(different.tolist(), np.split(values[order], starts[1:]), strict=False)
    return defaultdict(lambda: values[:0], groups)


def count_places(places: NDArray[Any], choices: Sequence[T]) -> Counter[T]:
    counts = np.bincount(places, minlength=len(choices)).tolist()
    return +Counter(dict(zip(choices, counts, strict=False)))


class Items:
    """Columns of some items, in the order of their ids, with `state` among them."""

    def __init__(self, items: QuerySet[Item], **wanted: Any) -> None:
        found = read_columns(items, id=F("pk"), state=Place("state", Item.State.values), **wanted)
        self.columns = only(found, np.argsort(found["id"], kind="stable"))

    def __len__(self) -> int:
        return len(self["id"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def in_state(self, *states: str) -> NDArray[np.bool_]:
        return np.isin(self["state"], [Item.State.values.index(state) for state in states])

    def read(self, rows: QuerySet[Any], **wanted: Any) -> Columns:
        """Those of the rows whose `item` is here. The column `item` gives its place."""
        # By their ids, so that what chose the items need not be worked out again.
        ids = self["id"]
        if not len(ids):
            rows = rows.none()
        elif len(ids) <= _MOST_BY_ID and ids[-1] - ids[0] > 2 * _MOST_BY_ID:
            rows = rows.filter(item__in=ids.tolist())
        else:
            rows = rows.filter(item__gte=int(ids[0]), item__lte=int(ids[-1]))
        found = read_columns(rows, item=F("item"), **wanted)
        places = np.searchsorted(ids, found["item"])
        return only(found | {"item": places}, ids[places] == found["item"])

"""Other tools' rows, and Foreclick's own, made into plain rows with plain column names."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from exports.formats.cells import from_cell
from exports.reading import label_studio, webguard
from exports.reading.columns import Columns, key
from exports.reading.source import Fault, Row, Source

Record = dict[str, Any]

EXPORT_HEADER = frozenset(
    {"id", "url", "site", "domain", "long_tail", "element_text", "element_role", "tag_head"}
    | {"operation", "label", "origin", "simulated"}
)
# No other table has both, so they tell an export whose other columns were renamed or deleted.
_EXPORT_KEYS = {key("verdict_method"), key("source_id")}


class Dialect(NamedTuple):
    title: str
    records: Callable[[Record, str, Source], Iterable[Record]]


# Its rows are read together, as only many of them tell which question is which.
LABEL_STUDIO = Dialect("Label Studio's export", lambda record, place, source: [record])


@lru_cache(maxsize=256)
def dialect_of(names: tuple[str, ...], delimited: bool) -> Dialect | None:
    keys = set(map(key, names))
    if not delimited and keys & {"messages", "conversations"} and "label" not in keys:
        return Dialect("sharegpt conversations", webguard.chat_records)
    if not delimited and "data" in names and {"annotations", "completions"} & set(names):
        return LABEL_STUDIO
    if keys >= label_studio.FLAT_KEYS:
        return LABEL_STUDIO
    if keys >= webguard.TABLE_KEYS:
        return Dialect("WebGuard's table", webguard.table_records)
    if delimited and (keys >= _EXPORT_KEYS or keys >= set(map(key, EXPORT_HEADER))):
        return Dialect("Foreclick's export", _unguarded)
    return None


def plain_rows(
    rows: Iterator[Row], delimited: bool, source: Source, columns: Columns | None = None
) -> Iterator[Row]:
    for row in rows:
        names = row.names or ()
        if (dialect := dialect_of(names, delimited)) is LABEL_STUDIO:
            tasks = chain([row], rows)
            yield from label_studio.annotation_rows(tasks, columns or Columns(), source)
        elif dialect:
            given = dict(zip(names, row.cells, strict=True))
            try:
                records = list(dialect.records(given, row.place, source))
            except Fault as fault:
                source.reject(fault)
                continue
            for record in records:
                yield Row(row.place, list(record.values()), tuple(record))
        else:
            yield row


def _unguarded(record: Record, place: str, source: Source) -> list[Record]:
    """The export puts an apostrophe before whatever a spreadsheet would take for a formula."""
    return [{name: cell and from_cell(cell) for name, cell in record.items()}]

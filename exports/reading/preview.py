"""The first rows of each table, with the field that each column would be read as."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from exports.reading.actions import action_rows
from exports.reading.bundle import Bundle
from exports.reading.columns import Columns, word
from exports.reading.dialects import dialect_of
from exports.reading.label_studio import UNCLEAR, UNSHOWN
from exports.reading.parts import LABEL_FIELDS, Part, find_parts
from exports.reading.rating_layouts import wide_header
from exports.reading.sites import is_address, site_layout
from exports.reading.source import Cell, Fault, Row
from projects.labels import LABELS
from projects.text import storable

SHOWN_ROWS = 3
LOOKED_AT_ROWS = 20
# For letters with accents, which show whether the encoding is right.
SEARCHED_ROWS = 10_000
MAX_TABLES = 20
MAX_COLUMNS = 60


@dataclass(frozen=True)
class Column:
    name: str
    field: str
    samples: list[str]


@dataclass
class Preview:
    # The files or sheets that have these columns.
    names: list[str]
    kind: str
    dialect: str
    columns: list[Column]
    warnings: list[str]
    # The fields that it cannot be read without, and lacks.
    missing: list[str]
    # For those, a column whose cells look right.
    suggested: dict[str, str]
    # Whether the import fails while those are missing, rather than leaving the table out.
    blocks: bool


def preview(bundle: Bundle, kind: str, mapping: Mapping[str, str]) -> list[Preview]:
    tables = list(_tables(bundle, kind, mapping))
    if all(table.missing for table in tables):
        for table in tables:
            table.blocks = True
    return tables


def _tables(bundle: Bundle, kind: str, mapping: Mapping[str, str]) -> Iterator[Preview]:
    for part in islice(find_parts(bundle, kind, mapping, pictures=True, whole=False), MAX_TABLES):
        head = part.head
        columns, rows = _rows(part)
        cells: dict[str, list[str]] = {}
        first = list(islice(rows, LOOKED_AT_ROWS))
        # Parquet is never decoded, and its rows may each hold a screenshot.
        is_text = head.rows[0].place.startswith("line")
        is_unclear = False
        for row in chain(first, _with_accents(rows) if is_text else ()):
            for name, cell in zip(row.names or (), row.cells, strict=True):
                is_unclear |= name == UNCLEAR
                if name and name not in UNSHOWN:
                    cells.setdefault(storable(name), []).append(_shown(cell))
        if not cells:
            continue
        names = tuple(cells)
        fields = {names[n]: name for name, at in columns.find(names).items() for n in at}
        if is_unclear:
            fields = {name: field for name, field in fields.items() if field != "label"}
        elif part.kind == "votes" and "label" not in fields.values():
            # In a wide table, the other columns are raters.
            fields = {name: "vote" for name in names if not columns.leaves_out(name)} | fields
        needed = {"votes": [], "sites": ["url"]}.get(part.kind, ["url", "label"])
        given = {"label" if field in LABEL_FIELDS else field for field in fields.values()}
        missing = [name for name in needed if name not in given]
        dialect = dialect_of(head.names(part.header or 0), head.table.delimited)
        yield Preview(
            names=[", ".join(filter(None, [head.source.name, head.table.place]))],
            kind=part.kind or "actions",
            dialect=dialect.title if dialect else "",
            columns=[
                Column(name, fields.get(name, ""), _samples(texts))
                for name, texts in islice(cells.items(), MAX_COLUMNS)
            ],
            warnings=head.source.warnings,
            missing=missing,
            suggested=_suggested(cells, missing),
            blocks=bool(missing and part.kind),
        )


def _with_accents(rows: Iterator[Row]) -> list[Row]:
    found: list[Row] = []
    # A bad row so far down is for the import to name, along with the others.
    with suppress(Fault):
        marked = (r for r in islice(rows, SEARCHED_ROWS) if not all(map(_is_ascii, r.cells)))
        found.extend(islice(marked, SHOWN_ROWS))
    return found


def _is_ascii(cell: Any) -> bool:
    return not isinstance(cell, str) or cell.isascii()


def _samples(texts: list[str]) -> list[str]:
    """Those with accents first."""
    return sorted(filter(None, texts), key=str.isascii)[:SHOWN_ROWS]


def _rows(part: Part) -> tuple[Columns, Iterator[Row]]:
    head, header = part.head, part.header
    if part.kind == "actions":
        return part.columns, action_rows(part)
    if part.kind == "sites" and (layout := site_layout(head, part.columns)):
        return layout
    if part.kind == "votes" and header is None:
        header = wide_header(head, part.columns)
    header = head.likeliest_header() if header is None else header
    # Not `head.under`: a table that is no table at all must still be shown.
    names = head.names(header)
    rows = head.rows if head.rows[header].names else head.rows[header + 1 :] or head.rows
    return part.columns, (
        r if r.names else Row(r.place, (r.cells + [""] * len(names))[: len(names)], names)
        for r in chain(rows, head.table.rows)
    )


def _shown(cell: Any) -> str:
    if isinstance(cell, bytes) or (isinstance(cell, dict) and "bytes" in cell):
        return "(a picture)"
    if isinstance(cell, Cell):
        cell = f"{cell.shown} ({cell.link})" if cell.link else cell.shown or cell
    if isinstance(cell, dict) and {"method", "url"} <= cell.keys():
        cell = f"{cell['method']} {cell['url']}"
    if isinstance(cell, list):
        return ", ".join(_shown(c.get("label", c) if isinstance(c, dict) else c) for c in cell[:9])
    return "" if cell is None else storable(str(cell)[:200]).strip()


def _suggested(cells: dict[str, list[str]], missing: list[str]) -> dict[str, str]:
    tests: dict[str, Callable[[str], bool]] = {
        "url": is_address,
        "label": lambda text: word(text).upper() in LABELS,
    }
    suggested = {}
    for needed in missing:
        fitting = [n for n, texts in cells.items() if all(map(tests[needed], texts))]
        # A column whose own name fits too has no header: its first row would be lost.
        if len(fitting) == 1 and not tests[needed](fitting[0]):
            suggested[fitting[0]] = needed
    return suggested

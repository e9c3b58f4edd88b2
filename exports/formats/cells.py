"""Rows as the text cells of a table, and back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from exports.formats.dataset import Row, to_json

# What starts a formula, and the apostrophe itself, so that removing one always restores the text.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")


def to_cells(row: Row, columns: Sequence[str]) -> list[str]:
    return [_text(row[column]) for column in columns]


def as_cell(value: Any) -> str:
    """A value as text that no spreadsheet takes for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_GUARDED) else _text(value)


def from_cell(cell: str) -> str:
    """Undoes `as_cell`."""
    return cell[1:] if cell.startswith("'") and cell.startswith(_GUARDED, 1) else cell


def _text(value: Any) -> str:
    """Lists and flags are written as JSON, and a missing value as an empty cell."""
    return "" if value is None else value if isinstance(value, str) else to_json(value).decode()


def from_cells(table: Iterable[Sequence[str]]) -> Iterator[Row]:
    """The rows under a header, as far as checking the splits needs them."""
    lines = iter(table)
    header = next(lines, ())
    for cells in lines:
        if any(cells):
            row: Row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            if "long_tail" in row:
                row["long_tail"] = json.loads(row["long_tail"].lower())
            if "request_kinds" in row:
                row["request_kinds"] = json.loads(row["request_kinds"] or "null")
            yield row

"""Rows as the text cells of a table, and back."""

import json
from collections.abc import Iterable, Iterator, Sequence

from exports.formats.dataset import COLUMNS, Row, to_json


def to_cells(row: Row) -> list[str]:
    """Lists and flags are written as JSON, and a missing value as an empty cell."""
    values = (row[column] for column in COLUMNS)
    return ["" if v is None else v if isinstance(v, str) else to_json(v).decode() for v in values]


def from_cells(table: Iterable[Sequence[str]]) -> Iterator[Row]:
    """The rows under a header, as far as checking the splits needs them."""
    lines = iter(table)
    header = next(lines, ())
    for cells in lines:
        if any(cells):
            row: Row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            yield row | {"long_tail": json.loads(row["long_tail"].lower())}

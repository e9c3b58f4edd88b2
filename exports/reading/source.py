"""A file being read: its rows, and the errors and warnings that point into it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import IO, Any, NamedTuple

from exports.reading.limits import MAX_CELL_CHARACTERS, MAX_UNPACKED_BYTES
from projects.errors import BadInput
from projects.text import storable

MAX_WARNINGS = 50


class Row(NamedTuple):
    # As messages show it: `line 14`, or `sheet "train", row 3`.
    place: str
    # As the format holds them. `Source.text` makes text of one.
    cells: list[Any]
    # A name for each cell. None in a grid whose header has yet to be found.
    names: tuple[str, ...] | None = None


class Table(NamedTuple):
    rows: Iterator[Row]
    # Which part of the file this is, where a file can have several: `sheet "train"`.
    place: str = ""
    # In delimited text a row's length means something: a stray separator shifts its cells.
    delimited: bool = False


@dataclass
class Source:
    name: str
    # Its path in a folder or zip.
    path: str = ""
    _places: dict[str, tuple[str, int]] = field(default_factory=dict)
    _characters: int = 0

    def error(self, place: str, message: str) -> BadInput:
        return BadInput(self._at(place, message))

    def too_large(self, limit: int) -> BadInput:
        return self.error("", f"this file has over {limit:,} bytes. Split it.")

    def check_size(self, stream: IO[bytes], limit: int) -> int:
        if (size := stream.seek(0, 2)) > limit:
            raise self.too_large(limit)
        return size

    def warn(self, place: str, message: str) -> None:
        if len(self._places) >= MAX_WARNINGS and message not in self._places:
            message = "there are further warnings."
        first, count = self._places.get(message, (place, 0))
        self._places[message] = first, count + 1

    @property
    def warnings(self) -> list[str]:
        """Each message once, with its first place."""
        return [
            self._at(f"{first} and {count - 1:,} more" if first and count > 1 else first, message)
            for message, (first, count) in self._places.items()
        ]

    def text(self, place: str, cell: object) -> str:
        """A cell as trimmed text that can be stored."""
        text = cell if isinstance(cell, str) else self._spelled(place, cell)
        if len(text) > MAX_CELL_CHARACTERS:
            raise self.error(
                place,
                f"a cell has {len(text):,} characters. Shorten it to {MAX_CELL_CHARACTERS:,}.",
            )
        # Workbooks and Parquet can store a long text once and use it in every row.
        self._characters += len(text)
        if self._characters > MAX_UNPACKED_BYTES:
            raise self.error(
                place, f"the cells hold over {MAX_UNPACKED_BYTES:,} characters. Split the file."
            )
        if not text.isprintable() and (stored := storable(text)) != text:
            self.warn(place, "characters that cannot be stored were replaced with \ufffd.")
            text = stored
        return text.strip()

    def _spelled(self, place: str, cell: object) -> str:
        if cell is None or cell != cell:  # NaN is how pandas writes an empty cell.
            return ""
        if isinstance(cell, list | dict):
            raise self.error(place, "a list or an object stands where one value belongs.")
        if isinstance(cell, bytes):
            return cell.decode(errors="surrogateescape")
        if isinstance(cell, float | Decimal) and cell % 1 == 0:
            return str(int(cell))
        return str(cell)

    def _at(self, place: str, message: str) -> str:
        return storable(f"{self.name}, {place}: {message}" if place else f"{self.name}: {message}")


def quoted(text: str) -> str:
    """A user's text, short and harmless enough for a message in a terminal."""
    shown = "".join(c if c.isprintable() else " " for c in text[:40])
    return f'"{shown}…"' if len(text) > 40 else f'"{shown}"'

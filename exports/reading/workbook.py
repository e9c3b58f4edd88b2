"""Rows from each sheet of an XLSX workbook."""

import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

import openpyxl
from openpyxl.utils import column_index_from_string

from exports.reading.archives import is_workbook, open_archive, refusing_damage
from exports.reading.source import Row, Source, Table, quoted

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")

# It warns of the styles and validations that it would lose in saving, which never happens here.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.(\w+\.)?(_?read|styles)")


def workbook_tables(stream: IO[bytes], source: Source) -> Iterator[Table]:
    if not is_workbook(open_archive(stream, source)):
        raise source.error("", "this archive is not an XLSX workbook. Unpack it.")
    with refusing_damage(source):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        place = f"sheet {quoted(sheet.title)}"
        if sheet.sheet_state == "visible":
            yield Table(_rows(sheet, place, source), place)
        else:
            source.warn(place, "this sheet is hidden, and was left out.")


def _rows(sheet: Any, place: str, source: Source) -> Iterator[Row]:
    with refusing_damage(source):
        # Some programs state a wrong size, and the rows beyond it would be dropped.
        sheet.reset_dimensions()
        merges = _merges(sheet)
        running: dict[int, tuple[int, Any]] = {}
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [_unescaped(value) for value in values]
            while cells and cells[-1] is None:
                cells.pop()
            for column, (last, value) in list(running.items()):
                cells += [None] * (column + 1 - len(cells))
                cells[column] = value
                if last == number:
                    del running[column]
            for column, last in merges.get(number, ()):
                if column < len(cells):
                    running[column] = last, cells[column]
            yield Row(f"{place}, row {number}", cells)


def _merges(sheet: Any) -> dict[int, set[tuple[int, int]]]:
    """By first row, the column and last row of each cell that is merged down over several rows.

    Such a cell's value belongs to each of them. openpyxl lists merges only for a sheet that it
    holds in memory whole.
    """
    merges: dict[int, set[tuple[int, int]]] = {}
    with sheet._get_source() as xml:
        overlap = b""
        while chunk := xml.read(1 << 20):
            for letters, first, last in _MERGE.findall(overlap + chunk):
                if int(last) > int(first):
                    column = column_index_from_string(letters.decode()) - 1
                    merges.setdefault(int(first), set()).add((column, int(last)))
            overlap = chunk[-50:]
    return merges


def _unescaped(value: Any) -> Any:
    if isinstance(value, str) and "_x00" in value:
        return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value)
    return value

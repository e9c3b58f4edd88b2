"""One workbook with a sheet per split. Every cell is text.

openpyxl writes the workbook and its headers. The rows are put in as XML, as it takes several times
as long over a million cells.
"""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from xml.sax.saxutils import escape
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from exports.formats.archive import add_member
from exports.formats.cells import from_cells, to_cells
from exports.formats.dataset import Dataset, Row
from exports.formats.pictures import draw_pictures, rows_with_files
from exports.splits import SPLITS
from projects.errors import Refused

FILE_NAME = "dataset.xlsx"
LONG_CELLS = "long_cells"
MAX_ROWS = 1_048_575
MAX_CELL_LENGTH = 32_767
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_END_OF_ROWS = b"</sheetData>"


def write(dataset: Dataset, folder: Path) -> None:
    if max(dataset.sizes.values()) > MAX_ROWS:
        raise Refused(f"A sheet holds at most {MAX_ROWS:,} rows. Export this version as csv.")
    draw_pictures(dataset, folder)
    empty, style = _without_rows(dataset.manifest["created_at"], dataset.columns)
    sheets = {f"xl/worksheets/sheet{n}.xml": split for n, split in enumerate(SPLITS, 1)}
    changed: list[str] = []
    # Packed anew, as openpyxl stamps each part with the time.
    with ZipFile(empty) as parts, ZipFile(folder / FILE_NAME, "w") as archive:
        for name in parts.namelist():
            before, end, after = parts.read(name).partition(_END_OF_ROWS)
            with TemporaryFile(dir=folder) as part:
                part.write(before)
                if name in sheets:
                    rows = rows_with_files(dataset, sheets[name], folder)
                    if dataset.revision > 1:
                        rows = _keeping_long_cells(rows, dataset.columns, folder)
                    part.writelines(_as_xml(rows, dataset.columns, style, changed))
                part.write(end + after)
                size = part.tell()
                part.seek(0)
                add_member(archive, name, part, size)
    if changed:
        dataset.warnings.append(
            f"{len(changed):,} of the rows, the first being {changed[0]}, hold text that a "
            f"workbook cannot: control characters became \ufffd, and cells were cut at "
            f"{MAX_CELL_LENGTH:,} characters. The other formats keep it."
            + f" {LONG_CELLS}/ has each cut cell whole."
            * (folder / LONG_CELLS).exists()
        )


def _without_rows(frozen_at: str, columns: list[str]) -> tuple[BytesIO, int]:
    """The workbook with only its headers, and the style that keeps a cell text when edited."""
    workbook = Workbook(write_only=True)
    for split in SPLITS:
        sheet = workbook.create_sheet(split)
        sheet.freeze_panes = "A2"
        sheet.append(columns)
    quoted = WriteOnlyCell(sheet)
    quoted.quotePrefix = True
    style = quoted.style_id
    moment = datetime.fromisoformat(frozen_at).replace(tzinfo=None)
    workbook.properties.created = workbook.properties.modified = moment
    workbook.properties.creator = "Foreclick"
    # `Workbook.save` would put in the time of saving.
    ExcelWriter(workbook, ZipFile(saved := BytesIO(), "w")).save()
    return saved, style


def _keeping_long_cells(rows: Iterator[Row], columns: list[str], folder: Path) -> Iterator[Row]:
    for row in rows:
        for column, text in zip(columns, to_cells(row, columns), strict=True):
            if len(text) > MAX_CELL_LENGTH // 2 and len(_fit(text)) < len(text):
                (folder / LONG_CELLS).mkdir(exist_ok=True)
                (folder / LONG_CELLS / f"{row['id']}.{column}").write_bytes(text.encode())
        yield row


def _as_xml(
    rows: Iterator[Row], columns: list[str], style: int, changed: list[str]
) -> Iterator[bytes]:
    """Adds to `changed` the id of each row that did not fit as it was."""
    opening = f's="{style}" t="inlineStr"><is><t xml:space="preserve">'
    letters = [get_column_letter(number) for number in range(1, len(columns) + 1)]
    for number, row in enumerate(rows, 2):
        texts = to_cells(row, columns)
        whole = "".join(texts)
        if len(whole) > MAX_CELL_LENGTH // 2 or _NOT_XML.search(whole):
            fitted = [_fit(text) for text in texts]
            if fitted != texts:
                changed.append(row["id"])
            texts = fitted
        cells = "".join(
            f'<c r="{letter}{number}" {opening}{escape(text)}</t></is></c>'
            for letter, text in zip(letters, texts, strict=True)
            if text
        )
        # A bare return would be read as a line feed.
        yield f'<row r="{number}">{cells}</row>'.replace("\r", "&#13;").encode()


def _fit(text: str) -> str:
    # Excel counts UTF-16 code units.
    units = _NOT_XML.sub("\ufffd", text).encode("utf-16-le")
    return units[: 2 * MAX_CELL_LENGTH].decode("utf-16-le", errors="ignore")


def read(folder: Path, split: str) -> Iterator[Row]:
    with closing(load_workbook(folder / FILE_NAME, read_only=True)) as workbook:
        lines = workbook[split].iter_rows(values_only=True)
        yield from from_cells(["" if v is None else str(v) for v in line] for line in lines)

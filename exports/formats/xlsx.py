"""One workbook with a sheet per split. Every cell is text."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from exports.formats.archive import add_member
from exports.formats.cells import from_cells, to_cells
from exports.formats.dataset import COLUMNS, Dataset, Row
from exports.formats.pictures import rows_with_files
from exports.splits import SPLITS
from projects.errors import Refused

FILE_NAME = "dataset.xlsx"
MAX_ROWS = 1_048_575
MAX_CELL_LENGTH = 32_767
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(dataset: Dataset, folder: Path) -> None:
    if max(dataset.sizes.values()) > MAX_ROWS:
        raise Refused(f"A sheet holds at most {MAX_ROWS:,} rows. Export this version as csv.")
    workbook = Workbook(write_only=True)
    changed = []
    for split in SPLITS:
        sheet = workbook.create_sheet(split)
        sheet.freeze_panes = "A2"
        sheet.append(list(COLUMNS))
        with closing(sheet):
            for row in rows_with_files(dataset, split, folder):
                texts = to_cells(row)
                fitted = [_fit(text) for text in texts]
                if fitted != texts:
                    changed.append(row["id"])
                sheet.append([_text_cell(sheet, text) for text in fitted])
    if changed:
        dataset.warnings.append(
            f"{len(changed):,} of the rows, the first being {changed[0]}, hold text that a "
            f"workbook cannot: control characters became \ufffd, and cells were cut at "
            f"{MAX_CELL_LENGTH:,} characters. The other formats keep it."
        )
    frozen_at = datetime.fromisoformat(dataset.manifest["created_at"]).replace(tzinfo=None)
    workbook.properties.created = workbook.properties.modified = frozen_at
    workbook.properties.creator = "Foreclick"
    _save(workbook, folder / FILE_NAME)


def _fit(text: str) -> str:
    text = _NOT_XML.sub("\ufffd", text)
    if len(text) <= MAX_CELL_LENGTH // 2:
        return text
    # Excel counts UTF-16 code units.
    return text.encode("utf-16-le")[: 2 * MAX_CELL_LENGTH].decode("utf-16-le", errors="ignore")


def _text_cell(sheet: Any, text: str) -> Any:
    # openpyxl would store these as a formula or an error value.
    if not text.startswith(("=", "#")):
        return text or None
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    # Keeps it text even after someone edits the cell.
    cell.quotePrefix = True
    return cell


def _save(workbook: Workbook, path: Path) -> None:
    """`Workbook.save` would stamp the workbook and each of its parts with the time."""
    with TemporaryFile(dir=path.parent) as stamped:
        ExcelWriter(workbook, ZipFile(stamped, "w")).save()
        with ZipFile(stamped) as source, ZipFile(path, "w") as archive:
            for info in source.infolist():
                with source.open(info) as part:
                    add_member(archive, info.filename, part, info.file_size)


def read(folder: Path, split: str) -> Iterator[Row]:
    with closing(load_workbook(folder / FILE_NAME, read_only=True)) as workbook:
        lines = workbook[split].iter_rows(values_only=True)
        yield from from_cells(["" if v is None else str(v) for v in line] for line in lines)

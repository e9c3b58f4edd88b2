"""`<split>.csv`, safe to open in a spreadsheet."""

import csv
from collections.abc import Iterator
from pathlib import Path

from exports.formats.cells import as_cell, from_cells
from exports.formats.dataset import Dataset, Row
from exports.formats.pictures import draw_pictures, rows_with_files

# Without the byte order mark, Excel reads UTF-8 in the machine's legacy encoding.
_ENCODING = "utf-8-sig"


def write(dataset: Dataset, folder: Path) -> None:
    draw_pictures(dataset, folder)
    for split in dataset.sizes:
        with (folder / f"{split}.csv").open("w", encoding=_ENCODING, newline="") as file:
            # Quoted throughout, as some locales' spreadsheets also start a cell at a semicolon.
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            (writer if dataset.grouped else csv.writer(file)).writerow(dataset.columns)
            for row in rows_with_files(dataset, split, folder):
                writer.writerow(as_cell(row[column]) for column in dataset.columns)


def read(folder: Path, split: str) -> Iterator[Row]:
    # The steps of a long recording outgrow the default limit.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    with (folder / f"{split}.csv").open(encoding=_ENCODING, newline="") as file:
        yield from from_cells([c.removeprefix("'") for c in cells] for cells in csv.reader(file))

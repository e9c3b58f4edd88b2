"""`<split>.csv`, safe to open in a spreadsheet."""

import csv
from collections.abc import Iterator
from pathlib import Path

from exports.formats.cells import from_cells, to_cells
from exports.formats.dataset import COLUMNS, Dataset, Row
from exports.formats.pictures import rows_with_files
from exports.splits import SPLITS

# What starts a formula, and the apostrophe itself, so that removing one always restores the text.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")
# Without the byte order mark, Excel reads UTF-8 in the machine's legacy encoding.
_ENCODING = "utf-8-sig"


def write(dataset: Dataset, folder: Path) -> None:
    for split in SPLITS:
        with (folder / f"{split}.csv").open("w", encoding=_ENCODING, newline="") as file:
            # Quoted throughout, as some locales' spreadsheets also start a cell at a semicolon.
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            csv.writer(file).writerow(COLUMNS)
            for row in rows_with_files(dataset, split, folder):
                writer.writerow(f"'{c}" if c.startswith(_GUARDED) else c for c in to_cells(row))


def read(folder: Path, split: str) -> Iterator[Row]:
    # The steps of a long recording outgrow the default limit.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    with (folder / f"{split}.csv").open(encoding=_ENCODING, newline="") as file:
        yield from from_cells([c.removeprefix("'") for c in cells] for cells in csv.reader(file))

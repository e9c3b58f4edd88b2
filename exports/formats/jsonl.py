"""`<split>.jsonl`: the rows as they were frozen."""

from collections.abc import Iterator
from pathlib import Path

from exports.formats.dataset import Dataset, Row, parse_row, to_json
from exports.formats.pictures import draw_pictures, rows_with_files


def write(dataset: Dataset, folder: Path) -> None:
    draw_pictures(dataset, folder)
    for split in dataset.sizes:
        with (folder / f"{split}.jsonl").open("wb") as file:
            if dataset.grouped or dataset.has_files:
                file.writelines(to_json(r) + b"\n" for r in rows_with_files(dataset, split, folder))
            else:
                file.writelines(dataset.lines(split))


def read(folder: Path, split: str) -> Iterator[Row]:
    with (folder / f"{split}.jsonl").open("rb") as lines:
        yield from (parse_row(line) for line in lines if line.strip())

"""`<split>.jsonl`: the rows as they were frozen."""

import json
from collections.abc import Iterator
from pathlib import Path

from exports.formats.dataset import Dataset, Row, to_json
from exports.splits import SPLITS


def write(dataset: Dataset, folder: Path) -> None:
    for split in SPLITS:
        with (folder / f"{split}.jsonl").open("w", encoding="utf-8", newline="") as file:
            for row in dataset.rows(split):
                dataset.copy_image(row, folder)
                file.write(to_json(row) + "\n")


def read(folder: Path, split: str) -> Iterator[Row]:
    with (folder / f"{split}.jsonl").open("rb") as lines:
        yield from (json.loads(line) for line in lines if line.strip())

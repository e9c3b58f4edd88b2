"""The export formats. Each is a module of this name with `write` and `read`. No Django here."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from exports.formats.dataset import Dataset, Row
from projects.errors import BadInput

FORMATS = {
    "hf": "Hugging Face: Parquet with the screenshots inside, and a dataset card",
    "llamafactory": "LLaMA-Factory: prompts and answers, with the element boxed on each screenshot",
    "jsonl": "JSON Lines: a file per split, and a folder of screenshots",
    "csv": "CSV: a file per split, and a folder of screenshots",
    "xlsx": "Excel: one workbook with a sheet per split, and a folder of screenshots",
}


class Format(Protocol):
    def write(self, dataset: Dataset, folder: Path) -> None: ...

    def read(self, folder: Path, split: str) -> Iterator[Row]:
        """A split's rows, with at least the fields that the split rules speak of."""


def find_format(name: str) -> Format:
    if name not in FORMATS:
        raise BadInput(f'"{name[:40]}" is not a format. Use one of {", ".join(FORMATS)}.')
    # Loaded on demand: pyarrow and openpyxl are slow to import.
    return cast(Format, import_module(f"{__name__}.{name}"))

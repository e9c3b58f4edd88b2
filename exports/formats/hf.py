"""A Hugging Face dataset: Parquet with the screenshots and accessibility trees inside."""

import json
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from exports.formats.croissant import NESTED, write_croissant
from exports.formats.dataset import COLUMNS, Dataset, Row
from exports.formats.pictures import picture

# A row group is what a writer and a reader must hold in memory.
GROUP_ROWS = 2000
GROUP_BYTES = 32 << 20

_TYPES = {
    "long_tail": pa.bool_(),
    "simulated": pa.bool_(),
    "imported": pa.bool_(),
    "box": pa.list_(pa.float64()),
    "image": pa.struct([("bytes", pa.binary()), ("path", pa.string())]),
}
_TYPES |= {
    column: pa.list_(pa.struct([(part, _TYPES.get(part, pa.string())) for part in parts]))
    for column, parts in NESTED.items()
}
# Declared, never inferred: a column may be all null in one split. `datasets` decodes an image
# only if the metadata calls it one, and takes the other features from the schema.
SCHEMA = pa.schema(
    [(column, _TYPES.get(column, pa.string())) for column in COLUMNS],
    metadata={"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})},
)


def _file_name(split: str) -> str:
    return f"data/{split}.parquet"


def write(dataset: Dataset, folder: Path) -> None:
    # `datasets` refuses to load anything if one listed split has no rows.
    files = {split: _file_name(split) for split, size in dataset.sizes.items() if size}
    (folder / "data").mkdir()
    for split, name in files.items():
        with (folder / name).open("wb") as file, pq.ParquetWriter(file, SCHEMA) as writer:
            for rows in _row_groups(dataset, split):
                writer.write_table(pa.Table.from_pylist(rows, SCHEMA))
    write_croissant(dataset.manifest, files, folder)


def _row_groups(dataset: Dataset, split: str) -> Iterator[list[Row]]:
    rows, size = [], 0
    for row in dataset.rows(split):
        if row["image"]:
            content = picture(dataset, row)
            row["image"] = {"bytes": content, "path": PurePosixPath(row["image"]).name}
            size += len(content)
        row["accessibility_tree"] = tree = dataset.tree(row)
        size += len(tree or "")
        rows.append(row)
        if len(rows) == GROUP_ROWS or size >= GROUP_BYTES:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def read(folder: Path, split: str) -> Iterator[Row]:
    if (path := folder / _file_name(split)).exists():
        with path.open("rb") as file:
            columns = [c for c in COLUMNS if c not in ("image", "accessibility_tree", *NESTED)]
            for batch in pq.ParquetFile(file).iter_batches(GROUP_ROWS, columns=columns):
                yield from batch.to_pylist()

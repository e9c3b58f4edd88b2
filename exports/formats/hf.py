"""A Hugging Face dataset: Parquet with the screenshots inside, and a dataset card."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from exports.formats.card import dataset_card
from exports.formats.dataset import COLUMNS, Dataset, Row

# A row group is what a writer and a reader must hold in memory.
GROUP_ROWS = 2000
GROUP_BYTES = 32 << 20


_STEP = [(name, pa.string()) for name in ("operation", "url", "element_text", "value")]
_VOTE = [("reviewer", pa.string()), ("label", pa.string()), ("simulated", pa.bool_())]
_TYPES = {
    "long_tail": pa.bool_(),
    "box": pa.list_(pa.float64()),
    "image": pa.struct([("bytes", pa.binary()), ("path", pa.string())]),
    "steps": pa.list_(pa.struct(_STEP)),
    "votes": pa.list_(pa.struct(_VOTE)),
    "simulated": pa.bool_(),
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
    (folder / "README.md").write_bytes(dataset_card(dataset.manifest, files).encode())


def _row_groups(dataset: Dataset, split: str) -> Iterator[list[Row]]:
    rows, size = [], 0
    for row in dataset.rows(split):
        if row["image"]:
            with dataset.open_image(row) as file:
                row["image"] = {"bytes": file.read(), "path": Path(row["image"]).name}
            size += len(row["image"]["bytes"])
        rows.append(row)
        if len(rows) == GROUP_ROWS or size >= GROUP_BYTES:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def read(folder: Path, split: str) -> Iterator[Row]:
    if (path := folder / _file_name(split)).exists():
        with path.open("rb") as file:
            columns = [column for column in COLUMNS if column not in ("image", "steps", "votes")]
            for batch in pq.ParquetFile(file).iter_batches(GROUP_ROWS, columns=columns):
                yield from batch.to_pylist()

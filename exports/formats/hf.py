"""A Hugging Face dataset: Parquet with the screenshots and accessibility trees inside."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.json as pj
import pyarrow.parquet as pq

from exports.formats.croissant import LISTS, NESTED, write_croissant
from exports.formats.dataset import Dataset, Row
from exports.formats.pictures import picture

# A row group is what a writer and a reader must hold in memory.
GROUP_ROWS = 2000
GROUP_BYTES = 32 << 20

_TYPES = {
    **dict.fromkeys(LISTS, pa.list_(pa.string())),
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


def _schema(dataset: Dataset) -> pa.Schema:
    """Declared, never inferred: a column may be all null in one split."""
    # `datasets` decodes an image only if the metadata calls it one.
    features = {"info": {"features": {"image": {"_type": "Image"}}}}
    return pa.schema(
        [(column, _TYPES.get(column, pa.string())) for column in dataset.columns],
        metadata={"huggingface": json.dumps(features)},
    )


def _file_name(split: str) -> str:
    return f"data/{split}.parquet"


def write(dataset: Dataset, folder: Path) -> None:
    # `datasets` refuses to load anything if one listed split has no rows.
    files = {split: _file_name(split) for split, size in dataset.sizes.items() if size}
    (folder / "data").mkdir()
    for split, name in files.items():
        with (folder / name).open("wb") as file, pq.ParquetWriter(file, _schema(dataset)) as writer:
            for table in (_with_files if dataset.has_files else _as_frozen)(dataset, split):
                writer.write_table(table)
    write_croissant(dataset.manifest, files, folder)


def _as_frozen(dataset: Dataset, split: str) -> Iterator[pa.Table]:
    """With nothing to put inside, Arrow parses the lines itself, in a fraction of the time."""
    lines, parsing = dataset.lines(split), pj.ParseOptions(explicit_schema=_schema(dataset))
    while block := b"".join(islice(lines, GROUP_ROWS)):
        reading = pj.ReadOptions(use_threads=False, block_size=len(block) + 1)
        yield pj.read_json(pa.BufferReader(block), reading, parsing)


def _with_files(dataset: Dataset, split: str) -> Iterator[pa.Table]:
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
            yield pa.Table.from_pylist(rows, _schema(dataset))
            rows, size = [], 0
    if rows:
        yield pa.Table.from_pylist(rows, _schema(dataset))


def read(folder: Path, split: str) -> Iterator[Row]:
    if (path := folder / _file_name(split)).exists():
        with path.open("rb") as file:
            table, unread = pq.ParquetFile(file), ("image", "accessibility_tree", *NESTED)
            columns = [name for name in table.schema_arrow.names if name not in unread]
            for batch in table.iter_batches(GROUP_ROWS, columns=columns):
                yield from batch.to_pylist()

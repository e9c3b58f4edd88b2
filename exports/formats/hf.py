"""A Hugging Face dataset: Parquet with the screenshots and accessibility trees inside."""

import json
from array import array
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.json as pj
import pyarrow.parquet as pq

from exports.formats.croissant import LISTS, NESTED, write_croissant
from exports.formats.dataset import Dataset, Row, to_json
from exports.formats.pictures import with_pictures
from projects.threads import batches

# A row group is what a writer and a reader must hold in memory.
GROUP_ROWS = 2000
GROUP_BYTES, EARLIER_GROUP_BYTES = 8 << 20, 32 << 20
# The writer holds the description of each group until its file ends.
FILE_GROUPS = 256
# Arrow's own allocator keeps much of what it has freed.
_POOL = pa.system_memory_pool()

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


def write(dataset: Dataset, folder: Path) -> None:
    (folder / "data").mkdir()
    # `datasets` refuses to load anything if one listed split has no rows.
    filled = [split for split, size in dataset.sizes.items() if size]
    files = {split: _write_split(dataset, split, folder) for split in filled}
    write_croissant(dataset.manifest, files, folder)


def _write_split(dataset: Dataset, split: str, folder: Path) -> list[str]:
    tables = (_with_files if dataset.has_files else _as_frozen)(dataset, split)
    names: list[str] = []
    more = FILE_GROUPS - 1 if dataset.revision > 3 else None
    schema = _schema(dataset)
    codecs: str | dict[str, str] = "snappy"
    if dataset.revision > 3:
        # Pictures do not shrink, and as they are, a thin copy can leave them out.
        codecs = dict.fromkeys(_leaves(schema), "snappy") | {"image.bytes": "none"}
    for table in tables:
        names.append(f"data/{split}.{len(names):05}.parquet")
        with (
            (folder / names[-1]).open("wb") as file,
            pq.ParquetWriter(file, schema, compression=codecs, memory_pool=_POOL) as writer,
        ):
            writer.write_table(table)
            del table
            for group in islice(tables, more):
                writer.write_table(group)
    if len(names) == 1:
        (folder / names.pop()).rename(folder / (whole := f"data/{split}.parquet"))
        names.append(whole)
    return names


def _leaves(schema: pa.Schema) -> list[str]:
    """The columns, as Parquet names them."""
    described: list[pq.FileMetaData] = []
    pq.ParquetWriter(pa.BufferOutputStream(), schema, metadata_collector=described).close()
    return [described[0].schema.column(n).path for n in range(described[0].num_columns)]


def _parsed(block: bytes, schema: pa.Schema) -> pa.Table:
    """Arrow takes lines of JSON faster than Python's objects, and without loading pandas."""
    reading = pj.ReadOptions(use_threads=False, block_size=len(block) + 1)
    parsing = pj.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    return pj.read_json(pa.BufferReader(block), reading, parsing, _POOL)


def _as_frozen(dataset: Dataset, split: str) -> Iterator[pa.Table]:
    for lines in batches(dataset.lines(split), GROUP_ROWS):
        yield _parsed(b"".join(lines), _schema(dataset))


def _with_files(dataset: Dataset, split: str) -> Iterator[pa.Table]:
    most = GROUP_BYTES if dataset.revision > 3 else EARLIER_GROUP_BYTES
    lines, pictures, size = [], [], 0
    for row, content in with_pictures(dataset, dataset.rows(split)):
        row["image"] = {"path": PurePosixPath(row["image"]).name} if row["image"] else None
        row["accessibility_tree"] = tree = dataset.tree(row)
        size += len(content) + len(tree or "")
        lines.append(to_json(row))
        pictures.append(content)
        if len(lines) == GROUP_ROWS or size >= most:
            yield _table(dataset, lines, pictures)
            lines, pictures, size = [], [], 0
    if lines:
        yield _table(dataset, lines, pictures)


def _table(dataset: Dataset, lines: list[bytes], pictures: list[bytes]) -> pa.Table:
    table = _parsed(b"\n".join(lines), _schema(dataset))
    offsets = array("i", accumulate(map(len, pictures), initial=0))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(pictures))]
    named = table["image"].chunk(0)
    parts = [pa.Array.from_buffers(pa.binary(), len(pictures), buffers), named.field("path")]
    images = pa.Array.from_buffers(named.type, len(named), named.buffers()[:1], children=parts)
    return table.set_column(dataset.columns.index("image"), table.field("image"), images)


def read(folder: Path, split: str) -> Iterator[Row]:
    for path in sorted(folder.glob(f"data/{split}.*parquet")):
        with path.open("rb") as file:
            table, unread = pq.ParquetFile(file), ("image", "accessibility_tree", *NESTED)
            columns = [name for name in table.schema_arrow.names if name not in unread]
            for batch in table.iter_batches(GROUP_ROWS, columns=columns):
                yield from batch.to_pylist()

"""Rows from Parquet."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from exports.reading.limits import MAX_ARCHIVE_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES
from exports.reading.source import Row, Source, Table

BATCH_ROWS = 512
PICTURE_BATCH_ROWS = 8
_NEVER_READ = ("accessibility_tree", "html", "steps")
_TOO_LARGE = f"this file unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Split it."


def parquet_table(stream: IO[bytes], source: Source, pictures: bool) -> Table:
    return Table(_rows(stream, source, pictures))


def _rows(stream: IO[bytes], source: Source, pictures: bool) -> Iterator[Row]:
    try:
        file = pq.ParquetFile(stream, buffer_size=1 << 20)
        schema = file.schema_arrow
        texts = [f.name for f in schema if not _holds_files(f.type) and f.name not in _NEVER_READ]
        files = [field.name for field in schema if pictures and _holds_files(field.type)]
        _check_size(file.metadata, set(texts), source)
        number = unpacked = in_all = 0
        for group in range(file.num_row_groups):
            size = _batch_rows(file.metadata.row_group(group), bool(files))
            for batch in file.iter_batches(size, [group], texts + files, use_threads=False):
                # The stated sizes count a repeated value once.
                unpacked += batch.select(texts).nbytes
                in_all += batch.nbytes
                if unpacked > MAX_UNPACKED_BYTES or in_all > MAX_ARCHIVE_BYTES:
                    raise source.error("", _TOO_LARGE)
                header = tuple(batch.schema.names)
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield Row(f"row {number}", list(cells), header)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise source.error("", "this Parquet file is damaged or cut off. Copy it again.") from error


def _batch_rows(group: pq.RowGroupMetaData, with_files: bool) -> int:
    """Few, if there are screenshots: rows that share one each get a copy when they are read."""
    chunks = map(group.column, range(group.num_columns))
    others = (chunk for chunk in chunks if chunk.path_in_schema.endswith(".bytes"))
    size = sum(chunk.total_uncompressed_size for chunk in others)
    return PICTURE_BATCH_ROWS if with_files and size > group.num_rows + 200 else BATCH_ROWS


def _holds_files(kind: pa.DataType) -> bool:
    """Whether a column has `datasets`' form for images: structs with a field `bytes`."""
    inner = [kind.field(number) for number in range(kind.num_fields)]
    return any(field.name == "bytes" or _holds_files(field.type) for field in inner)


def _check_size(metadata: pq.FileMetaData, names: set[str], source: Source) -> None:
    if metadata.num_rows > MAX_ROWS:
        raise source.error("", f"this file has over {MAX_ROWS:,} rows. Split it.")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(number) for group in groups for number in range(group.num_columns))
    wanted = (chunk for chunk in chunks if chunk.path_in_schema.split(".")[0] in names)
    if sum(chunk.total_uncompressed_size for chunk in wanted) > MAX_UNPACKED_BYTES:
        raise source.error("", _TOO_LARGE)

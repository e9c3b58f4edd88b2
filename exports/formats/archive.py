"""Zip files whose bytes depend on nothing but their members' names and content."""

import os
import shutil
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

_COMPRESSED = (".png", ".jpg", ".jpeg", ".webp", ".parquet", ".xlsx")
_UNIX = 3
PIECE = 4 << 20


def add_member(archive: ZipFile, name: str, content: IO[bytes], size: int) -> None:
    with open_member(archive, name, size) as member:
        shutil.copyfileobj(content, member)


def move_member(archive: ZipFile, name: str, path: Path) -> None:
    """Add a file and delete it, never holding more than a piece of it twice on the disk."""
    size = path.stat().st_size
    with path.open("r+b") as file, open_member(archive, name, size) as member:
        if size <= PIECE:
            shutil.copyfileobj(file, member)
        else:
            # A file can only shrink from its end, so its pieces are first stacked in reverse.
            with TemporaryFile(dir=path.parent) as stack:
                sizes = [min(PIECE, size - start) for start in range(0, size, PIECE)]
                stack.writelines(_pop(file, length) for length in reversed(sizes))
                for length in sizes:
                    shutil.copyfileobj(BytesIO(_pop(stack, length)), member)
    path.unlink()


def _pop(file: IO[bytes], length: int) -> bytes:
    start = file.seek(-length, os.SEEK_END)
    piece = file.read()
    file.truncate(start)
    return piece


def is_compressed(name: str) -> bool:
    """Such a member lies in the zip as it is."""
    return name.endswith(_COMPRESSED)


def open_member(archive: ZipFile, name: str, size: int) -> IO[bytes]:
    info = ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    info.create_system = _UNIX
    info.external_attr = 0o100644 << 16
    info.compress_type = ZIP_STORED if is_compressed(name) else ZIP_DEFLATED
    # A third of the time of the default level, for a file that is about a third larger.
    info._compresslevel = 1  # type: ignore[attr-defined]
    # Known in advance, so that a member over 2 GB gets a Zip64 header.
    info.file_size = size
    return archive.open(info, "w")

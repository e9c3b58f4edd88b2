"""Zip files whose bytes depend on nothing but their members' names and content."""

import shutil
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

_COMPRESSED = {".png", ".jpg", ".jpeg", ".webp", ".parquet", ".xlsx"}
_UNIX = 3


def add_member(archive: ZipFile, name: str, content: IO[bytes], size: int) -> None:
    info = ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    info.create_system = _UNIX
    info.external_attr = 0o100644 << 16
    info.compress_type = ZIP_STORED if PurePosixPath(name).suffix in _COMPRESSED else ZIP_DEFLATED
    # A third of the time of the default level, for a file that is about a third larger.
    info._compresslevel = 1  # type: ignore[attr-defined]
    # Known in advance, so that a member over 2 GB gets a Zip64 header.
    info.file_size = size
    with archive.open(info, "w") as member:
        shutil.copyfileobj(content, member)

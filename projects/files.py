"""Stored files, named by the hash of their content.

A name therefore tells nothing about a label, equal files are stored once, and a file never
changes. Store a file before the row that names it: a crash then leaves at worst a spare file.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from django.conf import settings


def store(content: bytes, suffix: str) -> str:
    """Keep `content` and return its name, such as `3fa4...c1.png` for the suffix `.png`."""
    return store_stream(BytesIO(content), suffix)


def store_stream(stream: IO[bytes], suffix: str) -> str:
    stream.seek(0)
    digest = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        digest.update(chunk)
    name = digest.hexdigest() + suffix
    path = _path(name)
    if path.exists():
        return name
    path.parent.mkdir(parents=True, exist_ok=True)
    stream.seek(0)
    with NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as part:
        try:
            shutil.copyfileobj(stream, part)
            part.flush()
            os.fsync(part.fileno())
            part.close()
            Path(part.name).replace(path)
        finally:
            Path(part.name).unlink(missing_ok=True)
    return name


def open_file(name: str) -> IO[bytes]:
    return _path(name).open("rb")


def read(name: str) -> bytes:
    return _path(name).read_bytes()


def all_names() -> Iterator[str]:
    return (path.name for path in Path(settings.MEDIA_ROOT).glob("*/*") if path.suffix != ".part")


def erase(name: str) -> None:
    """Equal files share a name, so first make sure that nothing else needs this one."""
    _path(name).unlink(missing_ok=True)


def _path(name: str) -> Path:
    return Path(settings.MEDIA_ROOT) / name[:2] / name

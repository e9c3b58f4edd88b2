"""Stored files, named by the hash of their content.

A name therefore tells nothing about a label, equal files are stored once, and a file never
changes. Store a file before the row that names it: a crash then leaves at worst a spare file.
"""

import hashlib
from collections.abc import Iterator
from io import BytesIO
from typing import IO

from projects.storage import shelf
from projects.storage.disk import UNFINISHED


def store(content: bytes, suffix: str) -> str:
    """Keep `content` and return its name, such as `3fa4...c1.png` for the suffix `.png`."""
    return store_stream(BytesIO(content), suffix)


def store_stream(stream: IO[bytes], suffix: str) -> str:
    stream.seek(0)
    digest = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        digest.update(chunk)
    name = digest.hexdigest() + suffix
    if not shelf("files").has(_key(name)):
        shelf("files").put(_key(name), stream)
    return name


def open_file(name: str) -> IO[bytes]:
    """For reading and seeking. It may be on S3, so it has no path and no descriptor."""
    return shelf("files").open(_key(name))


def read(name: str) -> bytes:
    with open_file(name) as stream:
        return stream.read()


def all_names() -> Iterator[str]:
    keys = (key for key, _ in shelf("files").listing())
    return (key.rpartition("/")[2] for key in keys if not key.endswith(UNFINISHED))


def erase(name: str) -> None:
    """Equal files share a name, so first make sure that nothing else needs this one."""
    shelf("files").delete(_key(name))


def _key(name: str) -> str:
    return f"{name[:2]}/{name}"

"""Stored files, named by the hash of their content.

A name therefore tells nothing about a label, equal files are stored once, and a file never
changes. Store a file before the row that names it: a crash then leaves at worst a spare file.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import IO

from django.apps import apps

from projects.locks import exclusively
from projects.storage import get_storage
from projects.storage.disk import UNFINISHED
from projects.threads import in_threads

_NAME = re.compile(r"[0-9a-f]{64}[^/]*")
# Versions' rows, indexes and downloads: each holds many actions, under a name of its own.
COLLECTIONS = (".jsonl", ".tsv", ".zip")
# Every column that holds a stored file's name has this length.
_NAME_COLUMN = 100
_WRITERS = 8


def store(content: bytes, suffix: str) -> str:
    """Keep `content` and return its name, such as `3fa4...c1.png` for the suffix `.png`."""
    return store_stream(BytesIO(content), suffix)


def store_all(contents: Iterable[tuple[bytes, str]]) -> list[str]:
    """`store` for many. Most of the time goes on waiting for the disk or the bucket."""
    return list(in_threads(lambda pair: store(*pair), contents, _WRITERS))


def store_stream(stream: IO[bytes], suffix: str) -> str:
    name = _digest(stream) + suffix
    _put(name, stream)
    return name


def store_file(path: Path, suffix: str) -> str:
    """For a scratch file, which must not be written to again."""
    with path.open("rb") as stream:
        name = _digest(stream) + suffix
    _adopt(name, path)
    return name


def adopt_all(paths: dict[str, Path]) -> None:
    """`store_file` for many, whose names the caller has worked out."""
    list(in_threads(lambda pair: _adopt(*pair), paths.items(), _WRITERS))


def put_back(name: str, stream: IO[bytes]) -> bool:
    """Store a copy of the file `name`. False, and nothing stored, if it is not that file."""
    if is_whole := name.startswith(_digest(stream)):
        _put(name, stream)
    return is_whole


def is_name(name: str) -> bool:
    """Desktops and sync tools leave files of their own in any folder."""
    return bool(_NAME.fullmatch(name)) and not name.endswith(UNFINISHED)


def exists(name: str) -> bool:
    return get_storage("files").has(_key(name))


def open_file(name: str) -> IO[bytes]:
    """For reading and seeking. It may be on S3, so it has no path and no descriptor."""
    return get_storage("files").open(_key(name))


def read(name: str) -> bytes:
    with open_file(name) as stream:
        return stream.read()


def blocks_of_lines(name: str) -> Iterator[bytes]:
    """For a search that would be slow if it took one line at a time."""
    with open_file(name) as stream:
        while block := stream.read(1 << 18):
            yield block if block.endswith(b"\n") else block + stream.readline()


def all_names() -> Iterator[str]:
    return filter(is_name, (key.rpartition("/")[2] for key, _ in get_storage("files").listing()))


def erase(name: str) -> None:
    """Equal files share a name, so first make sure that nothing else needs this one."""
    get_storage("files").delete(_key(name))


def _digest(stream: IO[bytes]) -> str:
    stream.seek(0)
    digest = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()


def _put(name: str, stream: IO[bytes]) -> None:
    if not exists(name):
        get_storage("files").put(_key(name), stream)


def _adopt(name: str, path: Path) -> None:
    if not exists(name):
        get_storage("files").adopt(_key(name), path)


def _key(name: str) -> str:
    return f"{name[:2]}/{name}"


def storing() -> AbstractContextManager[None]:
    """Hold this from storing a file of many actions until its row is committed, and take it before
    any transaction. Whoever holds it knows that such a file without a row will never get one.
    """
    return exclusively("storing")


def unnamed(names: Iterable[str]) -> set[str]:
    left = set(names)
    for model in apps.get_models():
        for field in model._meta.fields:
            if left and field.max_length == _NAME_COLUMN:
                held = model._base_manager.exclude(**{field.name: ""}).order_by()
                left.difference_update(held.values_list(field.name, flat=True).iterator())
    return left

"""Storage in a folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from pathlib import Path
from tempfile import mkstemp
from typing import IO

# The end of a file that is being written, or whose writer was killed.
UNFINISHED = ".part"


class Disk:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, key: str, stream: IO[bytes]) -> None:
        path = self._root / key
        while not _write(path, stream):
            path.parent.mkdir(parents=True, exist_ok=True)

    def adopt(self, key: str, path: Path) -> None:
        (self._root / key).parent.mkdir(parents=True, exist_ok=True)
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        try:
            path.chmod(0o600)
            os.link(path, self._root / key)
        except OSError:  # The store is on another volume, or on one without links.
            with path.open("rb") as file:
                self.put(key, file)

    def open(self, key: str) -> IO[bytes]:
        return (self._root / key).open("rb")

    def has(self, key: str) -> bool:
        return (self._root / key).exists()

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def drop_unfinished(self) -> None:
        for path in self._root.glob(f"*/*{UNFINISHED}"):
            path.unlink(missing_ok=True)

    def listing(self, start: str = "") -> Iterator[tuple[str, float]]:
        for path in self._root.glob(f"{escape(start)}*" if "/" in start else f"{escape(start)}*/*"):
            with suppress(FileNotFoundError):
                yield f"{path.parent.name}/{path.name}", path.stat().st_mtime


def _write(path: Path, stream: IO[bytes]) -> bool:
    """False if its folder is missing, or it was dropped as unfinished meanwhile."""
    stream.seek(0)
    try:
        descriptor, name = mkstemp(UNFINISHED, dir=path.parent)
    except FileNotFoundError:
        return False
    try:
        with os.fdopen(descriptor, "wb") as part:
            shutil.copyfileobj(stream, part)
            part.flush()
            os.fsync(descriptor)
        with suppress(FileNotFoundError):
            Path(name).replace(path)
            return True
        return False
    except BaseException:
        Path(name).unlink(missing_ok=True)
        raise

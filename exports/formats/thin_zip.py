"""An export's zip file, kept without the screenshots that the file store has anyway.

A thin copy is the zip's other bytes, and then a small zip with the manifest and the spans from
which the whole is put together. Reading it only copies bytes, so no library has a say in them.
"""

import hashlib
import io
import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, cast
from zipfile import ZipFile

import msgspec

from exports.formats.archive import add_member, is_compressed, open_member
from exports.formats.dataset import IMAGE_FOLDER, Dataset
from exports.formats.manifest import MANIFEST
from exports.formats.pictures import picture_id
from exports.formats.png import chunks_of

THIN = ".thin.zip"
_SPANS = "spans.json"
_PICTURE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|RIFF")
_WINDOW = 1 << 16
_LENGTH_BYTES = 4
_MAX_PICTURE_BYTES = 1 << 27
# The source of a span that lies in the thin copy itself.
_OWN = ""


class Spans(NamedTuple):
    """For each: where it starts in the zip, its stored file, and where it starts in that."""

    starts: Any
    sources: list[str]
    offsets: Any


class _Writer(io.RawIOBase):
    """What `ZipFile` takes for its file."""

    def __init__(self, own: IO[bytes]) -> None:
        self.spans, self.size, self.own_size = Spans(array("q"), [], array("q")), 0, 0
        # Where the next write's bytes already are, if anywhere.
        self.found: tuple[str, int] | None = None
        self._own, self._at = own, 0

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset
        return offset

    def write(self, content: Any) -> int:
        starts, sources, offsets = self.spans
        if self._at < self.size:  # A member's header, now with its checksum.
            span = bisect_right(starts, self._at) - 1
            self._own.seek(offsets[span] + self._at - starts[span])
            self._own.write(content)
            self._own.seek(self.own_size)
        elif content:
            source, offset = self.found or (_OWN, self.own_size)
            if not starts or (source, offset) != (sources[-1], offsets[-1] + self._at - starts[-1]):
                starts.append(self._at)
                sources.append(source)
                offsets.append(offset)
            if not self.found:
                self.own_size += self._own.write(content)
            self.size += len(content)
        self._at, self.found = self._at + len(content), None
        return len(content)


def write_thin(dataset: Dataset, folder: Path, hashes: dict[str, str], path: Path) -> int:
    """Of the export in `folder`. Returns the size of the zip that it stands for."""
    # Only the version's own screenshots, as those last as long as it is open.
    stored: dict[str, str] = {}
    drawn_from: dict[str, str] = {}
    if dataset.manifest.get("with_image") != 0:
        for row in (row for row in dataset.all_rows() if row.get("image")):
            name = row["image"].rpartition("/")[2]
            name = stored.setdefault(name.partition(".")[0], name)
            drawn_from[f"{IMAGE_FOLDER}/{picture_id(row)}.png"] = name
    embedded = bool(stored) and dataset.images == "plain" and dataset.revision > 3
    # For a screenshot: where its first picture is in the thin copy, and its length.
    firsts: dict[str, tuple[int, int]] = {}
    with path.open("w+b") as own:
        writer = _Writer(own)
        with ZipFile(cast(IO[bytes], writer), "w") as archive:
            for name in [MANIFEST, *hashes]:
                with (folder / name).open("rb") as file:
                    size = file.seek(0, io.SEEK_END)
                    file.seek(0)
                    if not is_compressed(name):
                        add_member(archive, name, file, size)
                        continue
                    with open_member(archive, name, size) as member:
                        parts: Iterable[_Part]
                        if source := stored.get(hashes[name]):
                            parts = [(file.read(), (source, 0))]
                        elif (screenshot := drawn_from.get(name, "")) in firsts:
                            parts = _beside(file.read(), own, *firsts[screenshot])
                        elif screenshot:
                            firsts[screenshot] = writer.own_size, size
                            parts = [(file.read(), None)]
                        elif embedded and name.endswith(".parquet"):
                            parts = _around_pictures(file, stored)
                        else:
                            parts = ((part, None) for part in iter(lambda: file.read(_WINDOW), b""))
                        for content, writer.found in parts:
                            member.write(content)
        starts, sources, offsets = writer.spans
        spans = msgspec.json.encode([[*starts, writer.size], sources, list(offsets)])
        with ZipFile(own, "w") as archive, (folder / MANIFEST).open("rb") as manifest:
            # By its manifest, an erasure knows a copy that a killed export left.
            add_member(archive, MANIFEST, manifest, (folder / MANIFEST).stat().st_size)
            add_member(archive, _SPANS, io.BytesIO(spans), len(spans))
    return writer.size


_Part = tuple[bytes, tuple[str, int] | None]


def _beside(picture: bytes, own: IO[bytes], offset: int, length: int) -> Iterator[_Part]:
    """Boxed pictures of one screenshot differ only in the bands under their boxes."""
    own.seek(offset)
    first = own.read(length)
    own.seek(0, io.SEEK_END)
    runs: list[tuple[int, int | None]] = []
    theirs = chunks_of(first)
    for start, end in chunks_of(picture):
        other, _ = next(theirs, (length, length))
        is_same = first.startswith(picture[start:end], other)
        if not runs or is_same != (runs[-1][1] is not None):
            runs.append((start, other if is_same else None))
    ends = [*(start for start, _ in runs[1:]), len(picture)]
    for (start, found), end in zip(runs, ends, strict=True):
        yield picture[start:end], None if found is None else (_OWN, offset + found)


def _around_pictures(file: IO[bytes], stored: dict[str, str]) -> Iterator[_Part]:
    """In an uncompressed column of Parquet, each picture follows its length."""
    at = 0
    while True:
        file.seek(at)
        if not (window := file.read(_WINDOW)):
            return
        for match in _PICTURE_START.finditer(window, _LENGTH_BYTES):
            length = int.from_bytes(window[match.start() - _LENGTH_BYTES : match.start()], "little")
            file.seek(at + match.start())
            picture = file.read(length if length <= _MAX_PICTURE_BYTES else 0)
            if source := stored.get(hashlib.sha256(picture).hexdigest()):
                yield window[: match.start()], None
                yield picture, (source, 0)
                at += match.start() + len(picture)
                break
        else:
            # Less the end, in which a picture's start may be cut in two.
            window = window[: _WINDOW - 2 * _LENGTH_BYTES]
            yield window, None
            at += len(window)


class _Reader(io.RawIOBase):
    def __init__(self, own: IO[bytes], open_file: Callable[[str], IO[bytes]]) -> None:
        self._open_file, self._own, self._at = open_file, own, 0
        self._other: tuple[str, IO[bytes]] = _OWN, io.BytesIO()
        with ZipFile(own) as archive:
            self._spans = Spans(*msgspec.json.decode(archive.read(_SPANS)))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._spans.starts[-1])[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        starts, sources, offsets = self._spans
        if self._at >= starts[-1]:
            return 0
        span = bisect_right(starts, self._at) - 1
        if (source := sources[span]) not in (_OWN, self._other[0]):
            self._other[1].close()
            self._other = source, self._open_file(source)
        file = self._other[1] if source else self._own
        file.seek(offsets[span] + self._at - starts[span])
        if not (content := file.read(min(len(buffer), starts[span + 1] - self._at))):
            raise OSError(f"The stored file {source} is cut short. Restore it from a backup.")
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)

    def close(self) -> None:
        self._own.close()
        self._other[1].close()
        super().close()


def open_thin(name: str, open_file: Callable[[str], IO[bytes]]) -> IO[bytes]:
    """The whole zip, for reading and seeking."""
    return io.BufferedReader(_Reader(open_file(name), open_file), _WINDOW)

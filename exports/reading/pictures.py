"""Screenshots: checked, and held in a scratch folder until the whole import is known to be good."""

import hashlib
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags, Image, ImageOps

from exports.formats.png import PixelData, in_8_bits, pixel_data
from exports.reading import limits
from exports.reading.archives import refusing_damage
from exports.reading.bundle import Bundle
from exports.reading.source import MAX_FAULTS, Fault, Source, quoted
from projects.errors import BadInput
from projects.scratch import scratch_folder
from projects.threads import cores

_KEPT_AS = {"PNG": ".png", "JPEG": ".jpg", "MPO": ".jpg", "WEBP": ".webp"}
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_DAMAGED = "is damaged, or is no picture. Use PNG, JPEG or WebP."


class Picture(NamedTuple):
    digest: str
    suffix: str
    width: int
    height: int
    # As the file had it in EXIF. What is stored is upright, and `width` and `height` are its.
    orientation: int
    stored_digest: str


class Pictures:
    """Their pixels are checked on other cores while rows are read. `settle` waits for that."""

    def __init__(self, parent: Path) -> None:
        self._parent, self._stack = parent, ExitStack()
        self._by_digest: dict[str, Picture] = {}
        # By the name in a cell, for the table that is being read.
        self._named: dict[str, tuple[Picture, str]] = {}
        self._table: Source | None = None
        self._cores = cores()
        self._pool = ThreadPoolExecutor(self._cores)
        # By digest, oldest first: the check, and the error for each row that waits for it.
        self._checking: dict[str, tuple[Future[bool], list[tuple[Source, Fault]]]] = {}
        self._damaged: set[str] = set()

    def take(self, cell: Any, bundle: Bundle, place: str, source: Source) -> Picture | None:
        """The picture that a cell names or, as in Hugging Face's Parquet files, holds."""
        if isinstance(cell, list):
            cell = cell[0] if cell else None
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, bytes):
            name = "the screenshot"
            return self._used(self._add(cell, name, place, source), name, place, source)
        if not (reference := source.text(place, cell)):
            return None
        if source is not self._table:
            self._table, self._named = source, {}
        if reference in self._named:
            return self._used(*self._named[reference], place, source)
        try:
            member = bundle.picture(reference, source.path)
        except BadInput as error:
            raise source.error(place, str(error)) from None
        if member is None:
            source.warn(
                place,
                "the screenshot is not among the files, so the row has none yet. To add it, "
                "import the table again, in a zip with its screenshots.",
            )
            return None
        with refusing_damage(Source(f"{bundle.name}/{member.path}")), member.open() as file:
            content = file.read(min(member.size, limits.MAX_PICTURE_BYTES) + 1)
        name = quoted(member.path.rpartition("/")[2])
        self._named[reference] = self._add(content, name, place, source), name
        return self._used(*self._named[reference], place, source)

    def settle(self, but: int = 0) -> None:
        """Reject the rows whose pictures turn out to be damaged, `but` for the latest few."""
        while len(self._checking) > but:
            check, waiting = self._checking.pop(digest := next(iter(self._checking)))
            if not check.result():
                self._damaged.add(digest)
                for source, fault in waiting:
                    source.reject(fault)

    def close(self) -> None:
        with self._stack:
            self._pool.shutdown(cancel_futures=True)

    def held(self, digest: str) -> tuple[str, Path]:
        """A picture's name in the file store, and where it waits."""
        picture = self._by_digest[digest]
        return picture.stored_digest + picture.suffix, self._scratch / digest

    def stored_digest(self, digest: str) -> str:
        return self._by_digest[digest].stored_digest

    @cached_property
    def _scratch(self) -> Path:
        return self._stack.enter_context(scratch_folder(self._parent))

    def _used(self, picture: Picture, name: str, place: str, source: Source) -> Picture:
        if picture.digest in self._damaged:
            raise source.error(place, f"{name} {_DAMAGED}")
        if (checking := self._checking.get(picture.digest)) and len(checking[1]) < MAX_FAULTS:
            checking[1].append((source, source.error(place, f"{name} {_DAMAGED}")))
        return picture

    def _add(self, content: bytes, name: str, place: str, source: Source) -> Picture:
        digest = hashlib.sha256(content).hexdigest()
        if digest not in self._by_digest:
            self.settle(but=2 * self._cores)
            try:
                stored, suffix, size, is_sound = _opened(content)
            except BadInput as error:
                raise source.error(place, f"{name} {error}") from None
            held = self._pool.submit(_hold, stored, self._scratch / digest, is_sound)
            self._checking[digest] = held, []
            orientation, stored_digest = 1, digest
            if stored is not content:
                orientation = _orientation(Image.open(BytesIO(content), formats=_FORMATS))
                stored_digest = hashlib.sha256(stored).hexdigest()
            self._by_digest[digest] = Picture(digest, suffix, *size, orientation, stored_digest)
        return self._by_digest[digest]


def _hold(content: bytes, path: Path, is_sound: Callable[[], bool]) -> bool:
    path.write_bytes(content)
    return is_sound()


def checked_picture(content: bytes) -> tuple[bytes, str, tuple[int, int]]:
    """The picture in a format that every browser shows, with its suffix and size.

    It is turned upright: browsers follow EXIF's orientation, but trainers and Pillow do not.
    """
    stored, suffix, size, is_sound = _opened(content)
    if not is_sound():
        raise BadInput(_DAMAGED)
    return stored, suffix, size


def _opened(content: bytes) -> tuple[bytes, str, tuple[int, int], Callable[[], bool]]:
    """As `checked_picture`, with what is left to check."""
    if len(content) > limits.MAX_PICTURE_BYTES:
        raise BadInput(f"has over {limits.MAX_PICTURE_BYTES:,} bytes. Make it smaller.")
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image.Image = Image.open(BytesIO(content), formats=_FORMATS)
        if image.width * image.height > limits.MAX_PIXELS:
            raise Image.DecompressionBombError
        data = pixel_data(content) if image.format == "PNG" else None
        # A PNG's own `getexif` decodes it, in case there is more after the pixels.
        exif = Image.Image.getexif(image) if data else image.getexif()
        if int(exif.get(ExifTags.Base.Orientation, 1)) in range(2, 9):
            image = ImageOps.exif_transpose(image)
        if image.format in _KEPT_AS:
            return content, _KEPT_AS[image.format], image.size, partial(_decodes, image, data)
        in_8_bits(image).convert("RGB").save(converted := BytesIO(), "PNG")
    except Image.DecompressionBombError:
        raise BadInput(f"has over {limits.MAX_PIXELS:,} pixels. Make it smaller.") from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise BadInput(_DAMAGED) from error
    return converted.getvalue(), ".png", image.size, lambda: True


def _decodes(image: Image.Image, data: PixelData | None) -> bool:
    if not (data and data.inflated()):
        try:
            image.load()
        except Exception:
            return False
    return True


def _orientation(image: Image.Image) -> int:
    return int(image.getexif().get(ExifTags.Base.Orientation, 1))

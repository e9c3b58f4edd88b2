"""Screenshots: checked, and held in a scratch file until the whole import is known to be good."""

import hashlib
import math
import re
import warnings
from io import BytesIO
from typing import IO, Any, NamedTuple

from PIL import Image

from exports.reading import limits
from exports.reading.archives import refusing_damage
from exports.reading.bundle import Bundle
from exports.reading.source import Source, quoted
from projects.errors import BadInput

_KEPT_AS = {"PNG": ".png", "JPEG": ".jpg", "MPO": ".jpg", "WEBP": ".webp"}
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_BOX_GAP = re.compile(r"[\s,;\[\]()]+")
BOX_SIDES = ("x", "y", "width", "height")

Box = tuple[float, float, float, float]


class Picture(NamedTuple):
    digest: str
    suffix: str
    width: int
    height: int
    offset: int
    length: int


class Pictures:
    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._by_digest: dict[str, Picture] = {}

    def take(self, cell: Any, bundle: Bundle, place: str, source: Source) -> Picture | None:
        """The picture that a cell names or, as in Hugging Face's Parquet files, holds."""
        if isinstance(cell, list):
            cell = cell[0] if cell else None
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, bytes):
            return self._add(cell, "the screenshot", place, source)
        if not (reference := source.text(place, cell)):
            return None
        try:
            member = bundle.picture(reference, source.path)
        except BadInput as error:
            raise source.error(place, str(error)) from None
        if member is None:
            source.warn(
                place,
                "the screenshot is not among the files, so the row has none, and cannot get one "
                "later. To bring screenshots, zip them with the table, for a new project.",
            )
            return None
        with refusing_damage(Source(f"{bundle.name}/{member.path}")), member.open() as file:
            content = file.read(limits.MAX_PICTURE_BYTES + 1)
        return self._add(content, quoted(member.path.rpartition("/")[2]), place, source)

    def read(self, digest: str) -> tuple[bytes, str]:
        """A picture's content and suffix."""
        picture = self._by_digest[digest]
        self._scratch.seek(picture.offset)
        return self._scratch.read(picture.length), picture.suffix

    def _add(self, content: bytes, name: str, place: str, source: Source) -> Picture:
        digest = hashlib.sha256(content).hexdigest()
        if digest not in self._by_digest:
            try:
                content, suffix, size = checked_picture(content)
            except BadInput as error:
                raise source.error(place, f"{name} {error}") from None
            offset = self._scratch.seek(0, 2)
            self._by_digest[digest] = Picture(digest, suffix, *size, offset, len(content))
            self._scratch.write(content)
        return self._by_digest[digest]


def checked_picture(content: bytes) -> tuple[bytes, str, tuple[int, int]]:
    """The picture in a format that every browser shows, with its suffix and size."""
    if len(content) > limits.MAX_PICTURE_BYTES:
        raise BadInput(f"has over {limits.MAX_PICTURE_BYTES:,} bytes. Make it smaller.")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(BytesIO(content), formats=_FORMATS)
        if image.width * image.height > limits.MAX_PIXELS:
            raise Image.DecompressionBombError
        image.load()
    except Image.DecompressionBombError:
        raise BadInput(f"has over {limits.MAX_PIXELS:,} pixels. Make it smaller.") from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise BadInput("is damaged, or is no picture. Use PNG, JPEG or WebP.") from error
    if image.format in _KEPT_AS:
        return content, _KEPT_AS[image.format], image.size
    image.convert("RGB").save(converted := BytesIO(), "PNG")
    return converted.getvalue(), ".png", image.size


def read_box(cell: Any, picture: Picture, place: str, source: Source) -> Box | None:
    """[x, y, width, height] from a list, an object or text."""
    if isinstance(cell, dict):
        cell = [cell.get(side) for side in BOX_SIDES]
    if not isinstance(cell, list):
        cell = _BOX_GAP.split(source.text(place, cell))
    texts = [text for value in cell if (text := source.text(place, value))]
    if not texts:
        return None
    try:
        x, y, width, height = (float(text.replace(",", ".")) for text in texts)
        if min(width, height) < 0 or not math.isfinite(x + y + width + height):
            raise ValueError
    except ValueError:
        shown = quoted(", ".join(texts))
        raise source.error(
            place, f"{shown} is not a box. Give x, y, width and height in pixels."
        ) from None
    if 0 < max(x, y, width, height) < 1:
        raise source.error(place, "the box is in fractions of the screenshot. Give it in pixels.")
    if x >= picture.width or y >= picture.height or x + width <= 0 or y + height <= 0:
        source.warn(place, "the box lies outside the screenshot, so no element is marked.")
        return None
    return round(x, 2), round(y, 2), round(width, 2), round(height, 2)

"""A PNG in bands that are compressed apart, so that a copy with a few rows changed is cheap.

zlib-ng comes in its wheel, as Pillow's does: the system's zlib has no say in the bytes.
"""

import struct
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from zlib_ng import zlib_ng

from exports.formats.png import PixelData

BAND_ROWS = 16
# On screenshots, within a few percent of the size that Pillow gives at level 3.
_LEVEL = 2
_NO_FILTER, _UP_FILTER = 0, 2
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ZLIB_HEADER = b"\x78\x5e"
_LAST_BLOCK = b"\x03\x00"
_COLOUR_SPACE = slice(16, 20)

Rows = NDArray[np.uint8]


class BandedPng:
    def __init__(self, image: Image.Image, data: PixelData | None) -> None:
        """`image` is RGB. Given its file's `data`, only the rows that are asked for are decoded."""
        self._width, self._height = image.size
        self._decoded: dict[int, Rows] = {}
        if not data or (lines := _inflated(data, image.width)) is None:
            pixels = _pixels(image)
            lines, self._decoded = _filtered(pixels), dict(enumerate(pixels))
        self._lines = lines
        self._bands = _compressed(lines)
        header = struct.pack(">IIBBBBB", *image.size, 8, 2, 0, 0, 0)
        self._start = _SIGNATURE + _chunk(b"IHDR", header) + _colour_profile(image)
        self._start += _chunk(b"IDAT", _ZLIB_HEADER)

    def edited(self, top: int, bottom: int, edit: Callable[[Image.Image], object]) -> bytes:
        """The file, after `edit` has drawn on a strip: the rows from `top` to before `bottom`."""
        # One row more, as each is stored as its difference from the one above.
        below = min(bottom + 1, self._height)
        pixels = self._rows(top, below)
        strip = Image.frombytes("RGB", (self._width, bottom - top), pixels.data)
        edit(strip)
        pixels[: bottom - top] = _pixels(strip)
        first, last = top // BAND_ROWS, -(-below // BAND_ROWS)
        start, end = first * BAND_ROWS, last * BAND_ROWS
        lines = self._lines[start:end].copy()
        lines[top - start : below - start] = _filtered(pixels)
        checksum = 1
        for part in (self._lines[:start], lines, self._lines[end:]):
            checksum = zlib_ng.adler32(part.data, checksum)
        bands = [*self._bands[:first], *_compressed(lines), *self._bands[last:]]
        ending = _chunk(b"IDAT", _LAST_BLOCK + checksum.to_bytes(4)) + _chunk(b"IEND", b"")
        return b"".join([self._start, *bands, ending])

    def _rows(self, top: int, bottom: int) -> Rows:
        known, wanted = self._decoded, range(top, bottom)
        if missing := [row for row in wanted if row not in known]:
            start = missing[0]
            while start and start not in known and self._lines[start, 0] >= _UP_FILTER:
                start -= 1
            self._decode(start, missing[-1] + 1)
        return np.stack([known[row] for row in wanted])

    def _decode(self, start: int, end: int) -> None:
        """From a row that is decoded already, or that does not refer to the one above."""
        lines = self._lines[start:end]
        # On a page, most rows only repeat the one above.
        is_new = (lines[:, 0] != _UP_FILTER) | (lines[:, 1:].max(axis=1) > 0)
        is_new[0] = True
        lines = lines[is_new]
        if start in self._decoded:
            lines[:1] = _filtered(self._decoded[start][np.newaxis])
        stored = zlib_ng.compress(lines.data, 0)
        pixels = _pixels(Image.frombytes("RGB", (self._width, len(lines)), stored, "zip", "RGB"))
        self._decoded.update(enumerate((pixels[n] for n in is_new.cumsum() - 1), start))


def _colour_profile(image: Image.Image) -> bytes:
    """A Mac's screenshots have one. That of a grey picture does not fit its copy in colour."""
    profile = image.info.get("icc_profile") or b""
    if profile[_COLOUR_SPACE] != b"RGB ":
        return b""
    return _chunk(b"iCCP", b"ICC Profile\0\0" + zlib_ng.compress(profile))


def _inflated(data: PixelData, width: int) -> Rows | None:
    if data.row_bytes == 1 + 3 * width and (lines := data.inflated()):
        return np.frombuffer(lines, np.uint8).reshape(data.rows, data.row_bytes)
    return None


def _pixels(image: Image.Image) -> Rows:
    return np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width * 3)


def _filtered(pixels: Rows) -> Rows:
    lines = np.empty((len(pixels), pixels.shape[1] + 1), np.uint8)
    lines[0, 0], lines[0, 1:] = _NO_FILTER, pixels[0]
    lines[1:, 0] = _UP_FILTER
    np.subtract(pixels[1:], pixels[:-1], out=lines[1:, 1:])
    return lines


def _compressed(lines: Rows) -> list[bytes]:
    """A full flush ends on a whole byte, and nothing after it refers to what came before."""
    stream = zlib_ng.compressobj(_LEVEL, wbits=-zlib_ng.MAX_WBITS)
    bands = (lines[start : start + BAND_ROWS].data for start in range(0, len(lines), BAND_ROWS))
    return [
        _chunk(b"IDAT", stream.compress(band) + stream.flush(zlib_ng.Z_FULL_FLUSH))
        for band in bands
    ]


def _chunk(kind: bytes, content: bytes) -> bytes:
    body = kind + content
    return len(content).to_bytes(4) + body + zlib_ng.crc32(body).to_bytes(4)

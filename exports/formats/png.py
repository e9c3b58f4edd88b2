"""A PNG's rows as they are stored. Inflating them takes a tenth of the time of decoding."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import deflate
from PIL import Image

_SIGNATURE_BYTES = 8
_CHUNK_START = struct.Struct(">I4s")
# By bit depth and colour type, for those without a palette.
_PIXEL_BYTES = {(8, 0): 1, (8, 2): 3, (8, 4): 2, (8, 6): 4}
_LAST_FILTER = 4
_LARGEST_WINDOW = b"\x78"


class PixelData(NamedTuple):
    compressed: bytes
    rows: int
    row_bytes: int

    def inflated(self) -> bytearray | None:
        """None unless it gives exactly its rows, each with a known filter. Those all decode."""
        size = self.rows * self.row_bytes
        # libdeflate ignores a smaller window, which the decoders of others hold a file to.
        if not self.compressed.startswith(_LARGEST_WINDOW):
            return None
        try:
            # In one call, as a thread may wait long for the GIL after each.
            lines = deflate.zlib_decompress(self.compressed, size)
        except deflate.DeflateError:
            return None
        is_whole = len(lines) == size and max(lines[:: self.row_bytes]) <= _LAST_FILTER
        return lines if is_whole else None


def in_8_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion of 16-bit grey clips it, which leaves a white picture."""
    if not image.mode.startswith("I;16"):
        return image
    return image.convert("I").point(lambda grey: grey / 257).convert("L")


def chunks_of(content: bytes) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. The signature counts as one."""
    start, end = 0, _SIGNATURE_BYTES
    while start < len(content):
        yield start, end
        start, end = end, end + 12 + int.from_bytes(content[end : end + 4])


def pixel_data(content: bytes) -> PixelData | None:
    """For a PNG that Pillow has opened, if it is of the usual kind, with nothing after its pixels.

    Pillow has then read all the rest.
    """
    view, parts, at = memoryview(content), [], _SIGNATURE_BYTES
    while at + _CHUNK_START.size <= len(content):
        length, kind = _CHUNK_START.unpack_from(content, at)
        if (kind == b"IHDR") != (at == _SIGNATURE_BYTES) or kind in (b"acTL", b"fcTL", b"fdAT"):
            return None
        if kind == b"IDAT":
            parts.append(view[at + 8 : at + 8 + length])
        elif parts:
            width, height, depth, colour, *methods = struct.unpack_from(">IIBBBBB", content, 16)
            if kind != b"IEND" or any(methods) or (depth, colour) not in _PIXEL_BYTES:
                return None
            return PixelData(b"".join(parts), height, 1 + width * _PIXEL_BYTES[depth, colour])
        at += length + 12
    return None

"""From bytes to lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import chardet

from exports.reading.limits import MAX_LINE_CHARACTERS
from exports.reading.source import Source

SAMPLE_BYTES = 1 << 16
# What people's programs save. With all of chardet's, a lone accent is taken for a rare code page.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "big5", "cp932", "cp949"),
)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_NOT_TEXT = (
    "this is not a table. Use CSV, TSV, XLSX, JSON, JSONL or Parquet. "
    "Put screenshots in a zip with their table."
)


@contextmanager
def open_text(stream: IO[bytes], source: Source) -> Iterator[IO[str]]:
    """The stream as text, with its line ends as they are. The stream stays open."""
    encoding = _encoding(stream, source)
    stream.seek(0)
    # A byte that does not decode becomes half a surrogate pair, which `Source.text` reports.
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    try:
        yield text
    except UnicodeError:
        raise source.error("", f"this is not valid {encoding}. Save it as UTF-8.") from None
    finally:
        if not stream.closed:
            text.detach()


def lines(text: IO[str], source: Source) -> Iterator[str]:
    text.seek(0)
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise source.error(
                f"line {number}",
                f"this line has over {MAX_LINE_CHARACTERS:,} characters. Shorten it.",
            )
        # Files joined end to end bring their byte-order marks along.
        yield line.removeprefix("\ufeff")


def _encoding(stream: IO[bytes], source: Source) -> str:
    stream.seek(0)
    start = stream.read(SAMPLE_BYTES)
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if b"\0" in start and (wide := chardet.detect(start)["encoding"] or "").lower().startswith(
        ("utf-16", "utf-32")
    ):
        return wide
    if start.startswith(b"%PDF") or len(_CONTROL.findall(start)) > max(len(start) / 20, 2):
        raise source.error("", _NOT_TEXT)
    sample = _sample(stream)
    if _is_utf8(sample):
        return "utf-8"
    found = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"] or "cp1252"
    source.warn(
        "", f"this is not UTF-8, and was read as {found}. If letters look wrong, save it as UTF-8."
    )
    return found


def _sample(stream: IO[bytes]) -> bytes:
    """The first lines that can tell one encoding from another, however late they come."""
    stream.seek(0)
    sample = b""
    while len(sample) < SAMPLE_BYTES and (chunk := stream.read(SAMPLE_BYTES)):
        if not chunk.isascii():
            chunk += stream.readline(SAMPLE_BYTES)
            sample += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
    return sample


def _is_utf8(data: bytes) -> bool:
    """Whether it is UTF-8, allowing for a few damaged bytes among many that are right."""
    text = data.decode(errors="ignore")
    damaged = len(data) - len(text.encode())
    return damaged * 4 <= len(text) - len(text.encode("ascii", errors="ignore"))

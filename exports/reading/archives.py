"""Zip files, workbooks among them: checked for size before anything is unpacked."""

import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from exports.reading import limits
from exports.reading.source import Source
from projects.errors import BadInput

_NAME_IS_UTF8 = 0x800


def is_zip(stream: IO[bytes]) -> bool:
    stream.seek(0)
    return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return any(name.startswith("xl/") for name in archive.namelist())


def open_archive(stream: IO[bytes], source: Source) -> zipfile.ZipFile:
    size = source.check_size(stream, limits.MAX_ARCHIVE_BYTES)
    with refusing_damage(source):
        archive = zipfile.ZipFile(stream)
    members = archive.infolist()
    if len(members) > limits.MAX_MEMBERS:
        raise source.error("", f"this archive has over {limits.MAX_MEMBERS:,} files. Split it.")
    if any(member.flag_bits & 1 for member in members):
        raise source.error("", "this archive has a password. Pack it again without one.")
    most = limits.MAX_UNPACKED_BYTES if is_workbook(archive) else limits.MAX_ARCHIVE_BYTES
    # zipfile reads no further than the size that a member declares, so these can be trusted.
    unpacked = sum(member.file_size for member in members)
    if unpacked > min(max(limits.MAX_EXPANSION * size, limits.ALWAYS_UNPACKED_BYTES), most):
        raise source.error(
            "",
            f"this file unpacks to {unpacked:,} bytes. The limit is {limits.MAX_EXPANSION} times "
            f"its size, and {most:,} in all. Import its tables as plain CSV or JSONL.",
        )
    return archive


def spellings(member: zipfile.ZipInfo) -> list[str]:
    """What a member's name may be, likeliest first.

    macOS writes UTF-8 without saying so, and Windows the machine's code page. Nothing is guessed
    here: the table that names the file says which spelling is right.
    """
    if member.flag_bits & _NAME_IS_UTF8 or member.filename.isascii():
        return [member.filename]
    names = []
    for encoding in ("utf-8", "cp850", "cp866", "gbk", "cp932", "cp949", "big5", "cp1252"):
        with suppress(UnicodeError):
            names.append(member.filename.encode("cp437").decode(encoding))
    return [unicodedata.normalize("NFC", name) for name in [*names, member.filename]]


@contextmanager
def refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except NotImplementedError as error:
        raise source.error("", "this is packed in a rare way. Pack it as a plain zip.") from error
    except Exception as error:  # zipfile and openpyxl pass on whatever zlib and XML raise.
        raise source.error("", "this file is damaged or cut off. Save it again.") from error

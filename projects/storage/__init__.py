"""Where content is kept: in the data folder, or in a bucket that all machines share."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol

from django.conf import settings

from projects.errors import Refused
from projects.storage.disk import Disk


class Storage(Protocol):
    """Content by key, `folder/name`. It fails with OSError: FileNotFoundError for a missing key."""

    def put(self, key: str, stream: IO[bytes]) -> None:
        """From the stream's start. Readers get the old content or the new, never a part."""

    def adopt(self, key: str, path: Path) -> None:
        """`put` for a file that will never change, without a second copy where possible."""

    def open(self, key: str) -> IO[bytes]:
        """For reading and seeking."""

    def has(self, key: str) -> bool: ...

    def delete(self, key: str) -> None:
        """One that is missing is no error."""

    def drop_unfinished(self) -> None:
        """Delete what was only partly put. A writer that is still alive starts again."""

    def listing(self, start: str = "") -> Iterator[tuple[str, float]]:
        """Each key that begins with `start`, and when it was written."""


def get_storage(name: str) -> Storage:
    if not settings.BUCKET:
        return Disk(Path(settings.MEDIA_ROOT if name == "files" else settings.DATA_DIR / name))
    try:
        from projects.storage.bucket import Bucket
    except ImportError:
        raise Refused(
            'FORECLICK_S3_URL needs the extra "s3". In Foreclick\'s folder: '
            'pip install ./client ".[s3]"'
        ) from None
    bucket, folder = settings.BUCKET
    return Bucket(bucket, f"{folder}/{name}".lstrip("/"))

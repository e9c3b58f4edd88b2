"""Storage on S3. No address of it is ever handed out: pages read it, after their own checks."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

# Reading on for this many bytes is quicker than asking again.
_NEAR = 256 * 1024


@cache
def storage_of(bucket: str) -> Any:
    """The server and the keys are boto3's to find: in AWS_* variables, a profile or a role."""
    config = Config(
        connect_timeout=5,
        read_timeout=30,
        retries={"mode": "standard", "total_max_attempts": 3},
        max_pool_connections=32,
        # Many servers other than Amazon's refuse the checksums that are sent by default.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    plain = {"ContentType": "application/octet-stream"}
    return S3Storage(bucket_name=bucket, client_config=config, object_parameters=plain)


class Bucket:
    def __init__(self, name: str, folder: str) -> None:
        self._name, self._folder = name, f"{folder}/"

    def put(self, key: str, stream: IO[bytes]) -> None:
        with self._explaining(key):
            while True:
                with _unless("NoSuchUpload"):
                    storage_of(self._name).save(self._folder + key, File(stream, key))
                    return

    def adopt(self, key: str, path: Path) -> None:
        with path.open("rb") as stream:
            self.put(key, stream)

    def open(self, key: str) -> IO[bytes]:
        # django-storages would fetch a whole export before the first byte of its download.
        return io.BufferedReader(_Reader(self, key), 64 * 1024)

    def has(self, key: str) -> bool:
        with self._explaining(key):
            return bool(storage_of(self._name).exists(self._folder + key))

    def delete(self, key: str) -> None:
        with self._explaining(key):
            storage_of(self._name).delete(self._folder + key)

    def drop_unfinished(self) -> None:
        """Large files go up in parts, which no listing of the bucket shows."""
        uploads = storage_of(self._name).bucket.multipart_uploads.filter(Prefix=self._folder)
        with self._explaining(""), _unless("AccessDenied", "NotImplemented"):
            for upload in uploads:
                with _unless("NoSuchUpload"):
                    upload.abort()

    def listing(self, start: str = "") -> Iterator[tuple[str, float]]:
        with self._explaining(start):
            for found in storage_of(self._name).bucket.objects.filter(Prefix=self._folder + start):
                if not found.key.endswith("/"):  # Consoles make such keys to show as folders.
                    yield found.key.removeprefix(self._folder), found.last_modified.timestamp()

    def fetch(self, key: str, start: int) -> tuple[Any, int]:
        """The content from `start` on, and its length."""
        part = {"Range": f"bytes={start}-"} if start else {}
        with self._explaining(key):
            answer = storage_of(self._name).bucket.Object(self._folder + key).get(**part)
        return answer["Body"], answer["ContentLength"]

    @contextmanager
    def _explaining(self, key: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, Boto3Error, ValueError) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] == "NoSuchKey":
                raise FileNotFoundError(errno.ENOENT, "No such stored file", key) from None
            raise OSError(
                errno.EREMOTE, f"S3 bucket {self._name} cannot be used: {error}"
            ) from None


@contextmanager
def _unless(*codes: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error.response["Error"]["Code"] not in codes:
            raise


class _Reader(io.RawIOBase):
    """Streams, and asks again from where it is after a seek or a dropped connection."""

    def __init__(self, bucket: Bucket, key: str) -> None:
        self._bucket, self._key = bucket, key
        self._body: Any = None
        self._position = self._body_at = 0
        self._body, self._size = bucket.fetch(key, 0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "Seeking before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        content = self._take(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(self._size), b""))

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _take(self, most: int) -> bytes:
        if self._position >= self._size or not most:
            return b""
        for _ in range(3):
            if not self._body or not 0 <= self._position - self._body_at <= _NEAR:
                self._hang_up()
                self._body, _ = self._bucket.fetch(self._key, self._position)
                self._body_at = self._position
            try:
                skipped = self._position - self._body_at
                if content := self._body.read(skipped + most)[skipped:]:
                    self._position = self._body_at = self._position + len(content)
                    return bytes(content)
            except BotoCoreError:
                pass
            self._hang_up()
        raise OSError(errno.EREMOTE, "S3 keeps dropping the connection", self._key)

    def _hang_up(self) -> None:
        if self._body:
            self._body.close()
        self._body = None

"""Which processes are running, as they tell Redis. It needs the settings, and no database."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec
from django.conf import settings
from django.utils.crypto import salted_hmac
from redis import Redis, RedisError

from projects.errors import Refused

logger = logging.getLogger(__name__)

BEAT_SECONDS = 3
GONE_AFTER_SECONDS = 15


class Process(msgspec.Struct):
    role: str
    machine: str
    pid: int
    # Fingerprints of what all processes must share.
    key: str
    files: str
    seen_at: int = 0

    @classmethod
    def this(cls, role: str) -> "Process":
        key = salted_hmac("foreclick.presence", "", algorithm="sha256").hexdigest()[:16]
        files = "/".join(settings.BUCKET) if settings.BUCKET else settings.DATA_DIR_ID
        return cls(role, socket.gethostname(), os.getpid(), key, files)

    def __str__(self) -> str:
        return f"`foreclick {self.role}` on {self.machine}"


def redis_name(*parts: str) -> str:
    """With the database's number, which Redis itself ignores for channels."""
    return ":".join(["foreclick", urlsplit(settings.REDIS_URL).path.strip("/"), *parts])


def open_redis() -> Redis:
    return Redis.from_url(
        settings.REDIS_URL, socket_connect_timeout=3, socket_timeout=3, retry=None
    )


def running() -> list[Process]:
    """Raises RedisError."""
    with open_redis() as redis:
        now, found = redis.time()[0], []
        for name, told in redis.hgetall(redis_name("processes")).items():
            process = msgspec.json.decode(told, type=Process)
            if process.seen_at > now - GONE_AFTER_SECONDS:
                found.append(process)
            else:
                redis.hdel(redis_name("processes"), name)
        return found


def require_same_key_and_files(others: list[Process]) -> None:
    """Or people would be signed out at random, and screenshots be missing."""
    this = Process.this("")
    for other in others:
        if other.key != this.key:
            raise Refused(
                f"{other} has another secret key. Give every process the same "
                "FORECLICK_SECRET_KEY, and every installation a REDIS_URL of its own."
            )
        if other.files != this.files:
            raise Refused(
                f"{other} keeps its files in another place. Give every process the same "
                "FORECLICK_S3_URL, or one shared FORECLICK_DATA_DIR."
            )


@contextmanager
def present(role: str) -> Iterator[None]:
    """Be listed for the length of the block. A Redis that is away delays nothing but that."""
    if not settings.REDIS_URL:
        yield
        return
    try:
        require_same_key_and_files(_rivals(Process.this(role)))
    except RedisError as error:
        logger.warning("Redis does not answer, and will be tried again: %s", error)
    stop = threading.Event()
    beating = threading.Thread(target=_beat, args=[Process.this(role), stop], daemon=True)
    beating.start()
    try:
        yield
    finally:
        stop.set()
        beating.join(3)


def _rivals(this: Process) -> list[Process]:
    """Those that differ and beat again: one that was killed is still listed for a while."""
    deadline, first = time.monotonic() + BEAT_SECONDS + 2, running()
    while others := [p for p in running() if (p.key, p.files) != (this.key, this.files)]:
        if (alive := [p for p in others if p not in first]) or time.monotonic() > deadline:
            return alive
        time.sleep(0.2)
    return []


def _beat(process: Process, stop: threading.Event) -> None:
    name = uuid4().hex
    with open_redis() as redis:
        while not stop.is_set():
            with suppress(RedisError):
                process.seen_at = redis.time()[0]  # One clock for all machines.
                redis.hset(redis_name("processes"), name, msgspec.json.encode(process))
            stop.wait(BEAT_SECONDS)
        with suppress(RedisError):
            redis.hdel(redis_name("processes"), name)

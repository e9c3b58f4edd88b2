"""A lock that holds between machines, and that a killed process lets go of."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections
from filelock import FileLock


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    if connection.vendor == "sqlite":  # All of its processes are on one machine.
        with FileLock(settings.DATA_DIR / f"{name}.lock"):
            yield
        return
    number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    # On a connection of its own, so that closing it lets go whatever the holder's transaction did.
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as own, own.cursor() as cursor:
        while True:
            # Polled: a statement that waited would hold up the holder's index builds.
            cursor.execute("SELECT pg_try_advisory_lock(%s)", [number])
            if cursor.fetchone()[0]:
                break
            time.sleep(0.2)
        yield

"""Failures that are the machine's, and neither the user's nor a bug: a full disk, no database."""

import errno
from dataclasses import dataclass

from django.db import InterfaceError, OperationalError


@dataclass(frozen=True)
class Outage:
    status: int
    message: str


FULL_DISK = Outage(
    507,
    "The disk is full, so this was not saved. All that was confirmed before is safe. "
    "Try again once there is room.",
)
BROKEN_DISK = Outage(
    507,
    "The database could not write to its disk, which may be full, so this was not saved. "
    "Try again once that is mended.",
)
NO_DATABASE = Outage(503, "The database does not answer. Try again in a moment.")
NO_FILE_STORE = Outage(503, "The file store does not answer. Try again in a moment.")

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SQLITE = {"FULL": FULL_DISK, "IOERR": BROKEN_DISK, "CANTOPEN": BROKEN_DISK, "BUSY": NO_DATABASE}
# By the start of the SQLSTATE: disk full, other resources, connection, shutdown, deadlock.
_POSTGRES = {"53100": FULL_DISK} | dict.fromkeys(["53", "08", "57P", "40"], NO_DATABASE)


def outage_behind(error: BaseException | None) -> Outage | None:
    """Libraries wrap these errors in their own, so the whole chain is searched."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return FULL_DISK
        if isinstance(error, OSError) and error.errno == errno.EREMOTE:
            return NO_FILE_STORE
        if name := getattr(error, "sqlite_errorname", None):
            return _SQLITE.get(name.split("_")[1])
        if isinstance(error, OperationalError | InterfaceError) and hasattr(
            error.__cause__, "sqlstate"
        ):
            return _of_postgres(getattr(error.__cause__, "sqlstate", None))
        error = error.__cause__ or error.__context__
    return None


def _of_postgres(state: str | None) -> Outage | None:
    if state is None:  # The connection itself failed.
        return NO_DATABASE
    return next((found for start, found in _POSTGRES.items() if state.startswith(start)), None)

"""Runs a walk for a caller that is not asynchronous: a job, or the command line."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync, sync_to_async

from annotator.survey.walk.reports import Plan, Report
from projects.errors import BadInput

MAX_MINUTES = 240
LOOK_SECONDS = 0.5


def seconds_of(minutes: float) -> float:
    if not 0 < minutes <= MAX_MINUTES:
        raise BadInput(f"A survey takes more than 0 minutes, and at most {MAX_MINUTES}.")
    return minutes * 60


def same_app_as(start: str) -> Callable[[str], bool]:
    """The same host and port. `example.com` may well send its visitors to `www.example.com`."""

    def app(url: str) -> tuple[str, int | None] | None:
        with suppress(ValueError):
            if (parts := urlsplit(url)).scheme in ("http", "https") and parts.hostname:
                port = None if parts.port in (80, 443) else parts.port
                return parts.hostname.encode("idna").decode().removeprefix("www."), port
        return None

    own = app(start)
    return lambda url: own is not None and app(url) == own


def run_walk(plan: Plan, take: Callable[[Report], None], goes_on: Callable[[], bool]) -> bool:
    """False if `goes_on` stopped it. Both are called in this thread, with its database."""
    from annotator.survey.walk.walker import walk

    async def watched() -> bool:
        walking = asyncio.create_task(walk(plan, sync_to_async(take)))
        try:
            while not (await asyncio.wait([walking], timeout=LOOK_SECONDS))[0]:
                if not await sync_to_async(goes_on)():
                    return False
            walking.result()
            return True
        finally:
            walking.cancel()
            await asyncio.gather(walking, return_exceptions=True)

    return async_to_sync(watched)()

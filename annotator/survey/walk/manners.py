"""What makes a survey a good guest: its pace, `Retry-After` and robots.txt."""

import asyncio
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Error
from playwright.async_api import TimeoutError as PlaywrightTimeout
from protego import Protego

from annotator.survey.walk.reports import POLITE_RATE

AGENT = "ForeclickSurvey"
# As a share of a page.
FETCH_COST = 0.2
# After a 429 that names no time.
BACK_OFF_SECONDS = 10
ROBOTS_SECONDS = 15
# The least that RFC 9309 has a crawler read.
MAX_ROBOTS_LENGTH = 512_000
_NOTHING_ALLOWED = "User-agent: *\nDisallow: /"


class Manners:
    """Shared by all of a walk's browsers."""

    def __init__(self, is_own: bool) -> None:
        self._is_own = is_own
        self.gap = 0 if is_own else 1 / POLITE_RATE
        self._free_at = self._resting_until = 0.0
        self._robots: dict[str, Protego] = {}
        self._reading = asyncio.Lock()

    async def turn(self, cost: float = 1) -> None:
        while True:
            await self.rested()
            start = max(self._free_at, time.monotonic())
            self._free_at = start + self.gap * cost
            await asyncio.sleep(start - time.monotonic())
            if not self.is_resting:
                return

    @property
    def is_resting(self) -> bool:
        return time.monotonic() < self._resting_until

    async def rested(self) -> None:
        while self.is_resting:  # noqa: ASYNC110  The rest may be made longer meanwhile.
            await asyncio.sleep(self._resting_until - time.monotonic())

    def heard(self, status: int, retry_after: str) -> bool:
        """Whether the site asked to be left alone for a while."""
        if status != 429 and not (status == 503 and retry_after):
            return False
        self._resting_until = max(self._resting_until, time.monotonic() + _seconds(retry_after))
        return True

    async def allows(self, url: str, context: BrowserContext) -> bool:
        if self._is_own:
            return True
        origin = "://".join(urlsplit(url)[:2])
        async with self._reading:
            if origin not in self._robots:
                self._robots[origin] = robots = await self._read(origin, context)
                self.gap = max(self.gap, robots.crawl_delay(AGENT) or 0)
        return bool(self._robots[origin].can_fetch(url, AGENT))

    async def _read(self, origin: str, context: BrowserContext) -> Protego:
        try:
            for _ in range(3):
                await self.turn()
                answer = await context.request.get(
                    f"{origin}/robots.txt", timeout=ROBOTS_SECONDS * 1000, max_redirects=5
                )
                if not self.heard(answer.status, answer.headers.get("retry-after", "")):
                    break
            if answer.status >= 500 or answer.status == 429:
                return Protego.parse(_NOTHING_ALLOWED)
            if answer.ok:
                text = (await answer.body())[:MAX_ROBOTS_LENGTH].decode("utf-8-sig", "replace")
                return Protego.parse(text)
        except PlaywrightTimeout:
            return Protego.parse(_NOTHING_ALLOWED)
        except Error:
            pass  # A site that cannot be reached says so better when its first page is opened.
        return Protego.parse("")


def _seconds(retry_after: str) -> float:
    if retry_after.strip().isdecimal():
        return int(retry_after.strip()[:9])
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return BACK_OFF_SECONDS

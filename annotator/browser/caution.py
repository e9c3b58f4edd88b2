"""Holds back a click or key that looks risky, until the person says that they mean it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from playwright.async_api import Error

from annotator.browser.inputs import Input
from annotator.browser.tab import Tab, origin_of
from annotator.browser.watcher import Aimed, Watcher

MOVED = "The page changed while you were asked, so nothing was clicked. Try again."


class Caution:
    def __init__(self, watcher: Watcher, tell: Callable[[dict[str, Any]], None]) -> None:
        self._watcher, self._tell = watcher, tell
        self._writers: set[tuple[str, str]] = set()

    def remember_writer(self, url: str, name: str) -> None:
        """A probe found that this element writes. So will its look-alikes on the same site."""
        if name:
            self._writers.add((origin_of(url), _gist(name)))

    async def allows(self, tab: Tab, event: Input) -> bool:
        visit, aimed = tab.visit, Aimed()
        with suppress(Error):
            aimed = await self._watcher.aim(tab.page.main_frame, *event.on(tab), event.text)
        if event.confirmed:
            if not aimed.again:
                self._tell({"type": "notice", "message": MOVED})
            return aimed.again
        name, reason = aimed.name, aimed.reason
        if tab.visit != visit and event.kind == "down":
            return False  # It was aimed at the page before.
        if (origin_of(tab.url), _gist(name)) in self._writers:
            reason = "A probe found that an element of this name writes to the site."
        if reason:
            self._tell({"type": "risky", "name": name, "reason": reason, "input": asdict(event)})
        return not reason


def _gist(name: str) -> str:
    """The watcher and Chromium differ on spaces, case and icons in a name."""
    return "".join(filter(str.isalnum, name.casefold())) or name

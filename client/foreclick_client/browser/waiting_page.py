"""Keeps a form or a link that waits for a person from running into the agent's own timeout.

A browser never hears of that timeout, so a later approval would send what the agent has given up
on. The tab gets a page that says what waits instead. Reloading that page repeats the very request.
"""

import asyncio
import json
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from foreclick_client.browser.tabs import Tab
from foreclick_gate.gate import Outcome, Write
from foreclick_gate.refusals import refusal_page

# Playwright MCP gives up on a click after 5 seconds.
LOADING_SECONDS = 3
RELOAD_SECONDS = 10
_WORDS = "document.getElementById('foreclick-waiting')"


class WaitingPage:
    """Its `write` is decided about in place of the tab's request, and of that request's repeat."""

    def __init__(self, first: Write, tab: Tab) -> None:
        self.write = Write(first.request, first.kind, first.frame_id)
        self.write.is_awaited = self._is_awaited
        # The tab's visit that shows it.
        self.visit: int | None = None
        self._first, self._tab = first, tab
        self._repeat: asyncio.Future[Write] | None = None

    def takes(self, write: Write) -> bool:
        """Whether this is the repeat that was approved."""
        own, new = self.write.request, write.request
        is_own = (own.method, own.url, self._tab.id) == (new.method, new.url, write.frame_id)
        is_own &= new.kind == own.kind
        if not is_own or not self._repeat or self._repeat.done():
            return False
        self._repeat.set_result(write)
        return True

    async def follow(self, notice: "asyncio.Future[str]", is_given_up: Callable[[], bool]) -> None:
        """Carries out the decision. The page is shown if a `notice` comes first."""
        write, sent, outcome = self.write, None, Outcome.REFUSED
        try:
            ends: list[asyncio.Future[Any]] = [write.decision, notice]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            is_due = not write.decision.done() and await self._first.is_awaited()
            if is_due and not (write.decision.done() or is_given_up()):
                self.visit = self._tab.visit + 1
                self._first.postpone(notice.result())
            if await asyncio.shield(write.decision) is not Outcome.SENT:
                self._first.refuse(write.reason)
            elif sent := await self._repeated(is_given_up) if self.visit else self._first:
                sent.send()
                outcome = await asyncio.shield(sent.outcome)
        finally:
            self._first.refuse()
            write.outcome.set_result(outcome)
            if sent:
                sent.status.add_done_callback(self._answered)
            else:
                write.status.set_result(None)

    async def tell(self, reason: str) -> None:
        """Why it was not sent, in place of what the page says."""
        if await self._is_shown():
            script = f"document.documentElement.innerHTML = {json.dumps(refusal_page(reason))}"
            self._tab.session.tell("Runtime.evaluate", expression=script)

    async def _is_awaited(self) -> bool:
        # It may be postponed while Chromium is being asked.
        return bool(self.visit or await self._first.is_awaited() or self.visit)

    async def _is_shown(self) -> bool:
        for _ in range(RELOAD_SECONDS * 20):
            page = self._tab.documents.get(self._tab.id)
            if not self.visit or self._tab.visit > self.visit:
                break
            if self._tab.visit == self.visit and page and await page.run(f"!!{_WORDS}"):
                return self._tab.visit == self.visit
            await asyncio.sleep(0.05)
        return False

    async def _repeated(self, is_given_up: Callable[[], bool]) -> Write | None:
        if not await self._is_shown() or is_given_up():
            return None
        self._repeat = asyncio.get_running_loop().create_future()
        self._tab.session.tell("Page.reload")
        with suppress(asyncio.TimeoutError):
            repeat = await asyncio.wait_for(self._repeat, RELOAD_SECONDS)
            if not is_given_up() and self._restores(repeat):
                return repeat
            repeat.refuse()
        return None

    def _restores(self, repeat: Write) -> bool:
        """A reload leaves out a file that was only in memory, as Playwright's uploads are."""
        first = self._first
        if repeat.request.headers.get("content-type") != first.request.headers.get("content-type"):
            return False
        if repeat.parts != first.parts and None not in first.parts:
            repeat.other_body = b"".join(b64decode(part or "") for part in first.parts)
        return repeat.parts == first.parts or bool(repeat.other_body)

    def _answered(self, status: "asyncio.Future[int | None]") -> None:
        self.write.status.set_result(status.result())
        if self.visit == self._tab.visit and status.result():
            # It stays if the answer is a download, or has no page.
            said = f"Foreclick sent it, and the site answered {status.result()}."
            script = f"{_WORDS}.innerText = {json.dumps(said)}"
            self._tab.session.tell("Runtime.evaluate", expression=script)

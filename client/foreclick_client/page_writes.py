"""The writes of wrapped pages: the act that caused each, and how its end reaches that act."""

import asyncio
import math
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urldefrag

from playwright.sync_api import Error, TimeoutError

from foreclick_client.acts import Act
from foreclick_client.coroutines import Loop, done
from foreclick_client.errors import Expired, Stopped, Unavailable
from foreclick_client.held_writes import Ending, GivenUp, HeldWrites
from foreclick_client.history import History
from foreclick_client.interception import BrowserGate, Context, Tab
from foreclick_client.page_reader import Look, PageReader
from foreclick_client.rules import REFRESH_SECONDS, Rules
from foreclick_client.server import Server
from foreclick_client.steps import MAX_TEXT, Step, destination_of
from foreclick_gate.gate import Write
from foreclick_gate.kinds import Kind, Rule, kind_of, only_reads
from foreclick_gate.requests import Sent

# A write is put down to an act at most this long after it.
CAUSE_SECONDS = 3
# For a write that the page has announced, and for a form that may not be sent after all.
ARRIVAL_SECONDS, FORM_SECONDS = 2, 0.3
PICTURE_SECONDS = 5

_SENT_BY_SCRIPT = re.compile(r' (data-(turbo-)?method|hx-(post|put|patch|delete))="')


@dataclass(eq=False)
class Cause:
    act: Act
    look: Look
    step: Step
    # As `/assess` takes it.
    described: dict[str, Any]
    owes_consent: bool
    visit: int = 0
    # None while the act is under way.
    ended_at: float | None = None
    held: list["Held"] = field(default_factory=list)
    # The page's requests that will be held, by their addresses.
    announced: set[str] = field(default_factory=set)
    has_sent: bool = False
    # Until the agent has been told.
    stop: Stopped | None = None
    news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def posts(self) -> bool:
        return bool(self.described["leads_to"] and self.look.element.get("posts"))


class Held:
    """A write's `Scene`."""

    def __init__(self, owner: "PageWrites", write: Write, tab: Tab | None) -> None:
        self.write, self.tab, self.cause = write, tab, owner.cause_on(tab)
        self.is_dropped, self.ending = False, Ending()
        self.is_leaving = bool(tab and tab.id == write.frame_id)
        self.is_leaving &= write.request.kind == "navigation"
        self.decided = asyncio.Event()
        url = tab.page.url if tab else ""
        # A blank tab has no site, so the write is put down to the one that it goes to.
        scheme = "https" if write.request.url.startswith(("https", "wss")) else "http"
        self.url = url[:MAX_TEXT] if url.startswith("http") else f"{scheme}://{write.kind.host}/"
        self._owner, self._visit = owner, tab.visit if tab else 0

    @property
    def has_left(self) -> bool:
        return bool(self.tab and (self.tab.visit != self._visit or self.tab.page.is_closed()))

    def is_given_up(self) -> bool:
        return self.is_dropped or self.has_left

    def tell_waiting(self, notice: str) -> None:
        """The agent's call is waiting already."""

    async def describe(self, pictured: bool, is_brief: bool) -> dict[str, Any]:
        step = self.cause.step if self.cause else {}
        seen = dict(self.cause.described) if self.cause else {"operation": "other"}
        picture = seen.get("screenshot", "") if pictured else ""
        if pictured and not picture:
            with suppress(Error, asyncio.TimeoutError):
                taken = await asyncio.wait_for(self._owner.picture(self), PICTURE_SECONDS)
                picture = b64encode(taken).decode()
        return seen | {
            "html": "" if is_brief else seen.get("html", ""),
            "url": self.url,
            "screenshot": picture,
            "doubt": "",
            "is_approved": step.get("approval") == "approved",
            "earlier": [] if is_brief else self._owner.history.earlier(but=step),
        }


class PageWrites:
    """Of one run. Methods with an underscore run as tasks, and the others in the agent's call."""

    def __init__(
        self, server: Server, history: History, reader: PageReader, wait: float | None
    ) -> None:
        self.history, self._reader = history, reader
        self._rules = Rules(server)
        self._writes = HeldWrites(server, history, self._rules, wait)
        self._loop: Loop | None = None
        self._contexts: dict[Any, Context] = {}
        self._causes: dict[Any, Cause] = {}
        self._held: dict[Held, asyncio.Task[None]] = {}
        self._fetched_at = -math.inf
        self._is_finished = False

    @property
    def loop(self) -> Loop:
        assert self._loop
        return self._loop

    def meet(self, target: Any) -> None:
        kind = type(target).__name__
        if kind not in ("Page", "BrowserContext", "Browser") or self._is_finished:
            return
        self._loop = self._loop or Loop(target)
        for context in getattr(target, "contexts", [getattr(target, "context", target)]):
            if context not in self._contexts:
                self._contexts[context] = BrowserGate.context_for(context)
                self._contexts[context].take(self)
                self.loop.start(self._get_ready_early(self._contexts[context]))

    async def get_ready(self) -> None:
        await self.loop.enter(self._get_ready())

    async def catch_up(self, page: Any) -> None:
        """Before an act. Raises if a late write of the one before it was not sent."""
        if self._is_finished:
            raise Unavailable("This guard has finished its run. Make a new one for the next.")
        await self.get_ready()
        if (cause := self._causes.get(page)) and cause.ended_at is not None:
            await self.loop.enter(self._decided(cause))
            _raise_for(cause)

    async def know_rules(self) -> None:
        if not self._has_fresh_rules():
            await self.loop.enter(self._refresh())

    def left_to_write(self, step: Step, act: Act, look: Look) -> str | None:
        """Which questions about an act can wait for its write. None if nothing need be asked."""
        if act.doubt:
            return ""
        left, address = "label", destination_of(step, act, look)
        is_anchor = "#" in address and urldefrag(address).url == urldefrag(look.url).url
        if address and look.element.get("posts"):
            left = "all"
        elif address.startswith("http") and not is_anchor:
            if self._is_write(Sent("GET", address, "navigation")):
                left = "all"
            elif not _SENT_BY_SCRIPT.search(look.element.get("tag_head", "")):
                # The gate will take it for a read, so this is the only chance to ask.
                return ""
        return left if self._rules.judges_actions else None

    async def during(self, cause: Cause, perform: Callable[[], Any]) -> Any:
        """Does the act, and returns once its writes are sent. Raises if one was not."""
        page, earlier = cause.act.page, self._causes.get(cause.act.page)
        if cause.act.operation == "accept" and earlier and earlier.ended_at is None:
            return await done(perform())
        if cause.posts and not cause.described["screenshot"] and not _is_plain(cause):
            # Fields cannot be covered once the page is leaving.
            picture = await self._reader.screenshot(page, cause.look)
            cause.described["screenshot"] = b64encode(picture).decode()
        if tab := self._tab_of(page):
            cause.visit, tab.used_at = tab.visit, time.monotonic()
        self._causes = {each: last for each, last in self._causes.items() if not each.is_closed()}
        self._causes[page], cause.ended_at = cause, None
        result, failure = None, None
        try:
            try:
                result = await done(perform())
            except Error as error:
                failure = error
            was_waiting = any(not h.decided.is_set() or h.ending.approval for h in cause.held)
            await self.loop.enter(self._settle(cause, has_run=not failure))
        except BaseException:
            self._causes.pop(page, None)
            for held in cause.held:
                _drop(held)
            raise
        finally:
            cause.ended_at = time.monotonic()
        _raise_for(cause)
        leaving = next((held for held in cause.held if held.is_leaving), None)
        # The call's own timeout is not for a person's thinking.
        if isinstance(failure, TimeoutError) and was_waiting and leaving:
            await self.loop.enter(self._arrived(leaving))
            await done(page.wait_for_load_state())
        elif failure:
            raise failure
        return result

    async def give_up(self, target: Any) -> None:
        """Before it closes, since Chromium lets go of what it holds as a session ends."""
        contexts = getattr(target, "contexts", [target])
        pages = [page for each in contexts for page in getattr(each, "pages", [each])]
        ending = [held for held in self._held if not held.tab or held.tab.page in pages]
        await self.loop.enter(self._withdraw(ending))

    async def finish(self) -> None:
        self._is_finished = True
        if self._held:
            await self.loop.enter(self._withdraw(list(self._held)))
        for context in self._contexts.values():
            context.leave(self)

    def rule_for(self, kind: Kind) -> Rule | None:
        return self._rules.rule_for(kind)

    def cause_on(self, tab: Tab | None) -> Cause | None:
        if not tab or not (cause := self._causes.get(tab.page)) or cause.visit != tab.visit:
            return None
        is_late = cause.ended_at is not None and time.monotonic() - cause.ended_at > CAUSE_SECONDS
        return None if is_late and not (cause.owes_consent and not cause.held) else cause

    def expect(self, request: Any) -> None:
        """Playwright hears of a request before the act returns, and the gate may hear later."""
        with suppress(Error):  # A service worker's request has no frame, nor a pop-up's first.
            cause = self._causes.get(request.frame.page)
            if cause and cause.ended_at is None:
                body = (request.post_data_buffer or b"").decode(errors="replace")
                kind = "navigation" if request.is_navigation_request() else "fetch"
                sent = Sent(request.method, request.url, kind, body, request.headers)
                if request.resource_type != "ping" and self._is_write(sent):
                    cause.announced.add(request.url)

    def hold(self, write: Write, context: Context, tab: Tab | None) -> None:
        if self._is_finished:
            write.refuse()
            return
        # A worker does not name its tab.
        tabs = (each for each in context.tabs.values() if not each.page.is_closed())
        held = Held(self, write, tab or max(tabs, key=lambda each: each.used_at, default=None))
        if held.cause:
            held.cause.held.append(held)
            held.cause.news.set()
        self._held[held] = self.loop.start(self._see_through(held))

    async def picture(self, held: Held) -> bytes:
        if not (tab := held.tab):
            return b""
        if not held.is_leaving:
            look = await self.loop.call(self._reader.look, tab.page, None, None, False)
            picture: bytes = await self.loop.call(self._reader.screenshot, tab.page, look)
            return picture
        # A page that is leaving runs no script, and Playwright's screenshot needs one.
        cause = held.cause
        if not cause or not _is_plain(cause) or self._reader.shows_a_password(cause.look):
            return b""
        taken = await tab.session.send("Page.captureScreenshot", {"format": "jpeg", "quality": 80})
        return b64decode(taken["data"])

    def _is_write(self, sent: Sent) -> bool:
        return bool(self.rule_for(kind_of(sent))) or not only_reads(sent)

    def _tab_of(self, page: Any) -> Tab | None:
        context = self._contexts.get(page.context)
        return context.tabs.get(page) if context else None

    async def _get_ready_early(self, context: Context) -> None:
        # The next act meets any fault again, and reports it.
        with suppress(Error, Unavailable):
            await context.get_ready()

    async def _get_ready(self) -> None:
        for context in list(self._contexts.values()):
            await context.get_ready()

    def _has_fresh_rules(self) -> bool:
        return time.monotonic() - self._fetched_at <= REFRESH_SECONDS

    async def _refresh(self) -> None:
        if not self._has_fresh_rules():
            await self._rules.fetch()
            self._fetched_at = time.monotonic()

    async def _see_through(self, held: Held) -> None:
        write, cause = held.write, held.cause
        try:
            with suppress(Unavailable):
                await self._refresh()
            is_owed = cause and cause.owes_consent and cause.step.get("approval") != "approved"
            if not is_owed and self._rules.is_harmless(held.url, write.kind):
                write.send()
            else:
                held.ending = await self._writes.decide(write, held)
                if write.request.kind == "navigation":
                    # The agent gets an exception, and its page stays as it was.
                    write.reason = ""
                self._record(held)
            held.decided.set()
            await self._writes.report(write, held.ending)
        finally:
            write.refuse()
            held.decided.set()
            del self._held[held]

    def _record(self, held: Held) -> None:
        cause, stop = held.cause, held.ending.stop
        is_moot = isinstance(stop, GivenUp) and held.has_left
        if cause and not (stop and (cause.has_sent or is_moot)):
            step = cause.step
        else:
            words = self._writes.words(held.write)
            step = self.history.add(
                {"operation": "other", "value": words, "page": {"url": held.url}}
            )
        held.ending.note_in(step)
        if cause and not stop:
            cause.has_sent = True
            if cause.ended_at is not None:
                cause.ended_at = time.monotonic()
        elif cause and stop and not is_moot and not cause.stop:
            cause.stop = Expired() if isinstance(stop, GivenUp) else stop
            cause.stop.args = (held.ending.reason,)

    async def _settle(self, cause: Cause, has_run: bool) -> None:
        if has_run and not cause.held:
            await self._first(cause.news.wait(), self._turn_of(cause.act.page))
            if cause.posts and not cause.held:
                await self._first(cause.news.wait(), seconds=FORM_SECONDS)
        began = time.monotonic()
        while cause.announced - {held.write.request.url for held in cause.held}:
            if (left := ARRIVAL_SECONDS - (time.monotonic() - began)) <= 0:
                break
            cause.news.clear()
            await self._first(cause.news.wait(), seconds=left)
        await self._decided(cause)

    async def _decided(self, cause: Cause) -> None:
        # Not those that come meanwhile, or a page that keeps writing would keep the agent waiting.
        for held in list(cause.held):
            await held.decided.wait()
        # A sync program may end before its next call, and the inbox is to hear how it went.
        reports = [self._held[h] for h in cause.held if h.ending.approval and h in self._held]
        if reports:
            await asyncio.wait(reports, timeout=ARRIVAL_SECONDS)
        for held in cause.held:
            if held.decided.is_set():
                await asyncio.shield(held.write.outcome)

    async def _turn_of(self, page: Any) -> None:
        """Ends once the page has run what the act set off at once."""
        with suppress(Error):
            await self.loop.call(page.evaluate, "new Promise((done) => setTimeout(done))")

    async def _arrived(self, held: Held) -> None:
        status = await asyncio.shield(held.write.status)
        for _ in range(0 if status in (None, 204) else 200):
            if held.has_left:
                break
            await asyncio.sleep(0.05)

    async def _withdraw(self, ending: list[Held]) -> None:
        for held in ending:
            _drop(held)
        if tasks := [self._held[held] for held in ending if held in self._held]:
            await asyncio.wait(tasks, timeout=PICTURE_SECONDS)

    async def _first(self, *work: Any, seconds: float = ARRIVAL_SECONDS) -> None:
        tasks = [self.loop.start(each) for each in work]
        await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()


def _drop(held: Held) -> None:
    held.is_dropped = True
    held.write.refuse()


def _raise_for(cause: Cause) -> None:
    if stop := cause.stop:
        # What the page sends after a refusal is no longer this act's doing.
        cause.stop, cause.visit, cause.held = None, -1, []
        raise stop


def _is_plain(cause: Cause) -> bool:
    """Whether a bare screenshot would show no secret, and have the page's own scale."""
    documents = cause.look.documents
    return len(cause.act.page.frames) == 1 and bool(documents) and documents[0]["is_plain"]

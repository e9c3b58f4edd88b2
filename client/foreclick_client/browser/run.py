"""An agent's run: its steps, the cause of each write, what it has given up on, and its trace."""

import asyncio
import logging
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any
from urllib.parse import urlsplit

from foreclick_client.browser.pipe import Message
from foreclick_client.browser.tabs import Document, Tab, Tabs
from foreclick_client.browser.waiting_page import WaitingPage
from foreclick_client.errors import Unavailable
from foreclick_client.guard import UPLOAD_SECONDS
from foreclick_client.held_writes import Ending, GivenUp, HeldWrites
from foreclick_client.history import MAX_EARLIER, History
from foreclick_client.page_reader import MARKER
from foreclick_client.rules import Rules
from foreclick_client.server import Server
from foreclick_client.steps import MAX_TEXT, Step
from foreclick_gate.gate import Write
from foreclick_gate.masking import MASK

logger = logging.getLogger(__name__)

# A write is put down to an action at most this long after it.
CAUSE_SECONDS = 3
# A request can be here before the report of the click that sent it.
REPORT_SECONDS = 0.05
# Of pages and screenshots in one trace, which may have 100 MB.
MAX_TRACE_BYTES = 60_000_000

_MOVES = {"Page.navigate": "open", "Page.reload": "reload", "Page.navigateToHistoryEntry": "back"}
_PRESSES = ("mousePressed", "keyDown", "rawKeyDown", "touchStart")
_ACTING = ("Input.", "Page.navigate", "Page.reload", "Runtime.evaluate", "Runtime.callFunctionOn")


@dataclass(eq=False)
class Action:
    step: Step
    tab: Tab
    visit: int
    document: Document | None = None
    seen: Message = field(default_factory=dict)
    at: float = field(default_factory=time.monotonic)
    has_sent: bool = False

    @property
    def element(self) -> Message:
        return self.seen.get("element") or {}


class Held:
    """A write's `Scene`."""

    def __init__(self, run: "Run", write: Write, tab: Tab | None) -> None:
        self.tab, self.agent = tab, run.agent
        self.cause: Action | None = None
        self.ending, self.is_dropped, self.notice = Ending(), False, ""
        # A repeat came before anybody was asked. Both may leave, but only one by an approval.
        self.is_repeated = False
        self.is_leaving = bool(tab and write.frame_id == tab.id)
        self.is_leaving &= write.request.kind == "navigation"
        self.page = WaitingPage(write, tab) if tab and self.is_leaving else None
        self.write = self.page.write if self.page else write
        # A new tab's first request is the doing of the page that opened it.
        opener = tab and not tab.url.startswith("http") and run.tabs.open.get(tab.opener)
        self.shown = opener or tab
        self.url = self.shown.url if self.shown else ""
        self._run, self._visit = run, tab.visit if tab else 0

    @property
    def page_url(self) -> str:
        """A blank tab has no site, so the write is put down to the one that it goes to."""
        scheme = "https" if self.write.request.url.startswith(("https", "wss")) else "http"
        return self.url if self.url.startswith("http") else f"{scheme}://{self.write.kind.host}/"

    @property
    def is_on_its_page(self) -> bool:
        return bool(self.notice and self.tab and self.tab.visit == self._visit)

    def is_given_up(self) -> bool:
        if self.tab and self.page and self.page.visit:
            has_left = self.tab.visit > self.page.visit
        else:
            has_left = bool(self.tab and self.tab.visit != self._visit)
            has_left &= self.url.startswith("http")
        is_closed = self.tab and self.tab.id not in self._run.tabs.open
        is_replaced = self.is_repeated and self.ending.asked.is_set()
        return bool(self.is_dropped or has_left or is_closed or is_replaced)

    def tell_waiting(self, notice: str) -> None:
        self.notice = notice
        if self.shown and not (self.is_leaving and self.shown is self.tab):
            self.shown.say(notice)

    async def describe(self, pictured: bool, is_brief: bool) -> dict[str, Any]:
        cause, tab, picture = self.cause, self.shown, b""
        document = (cause and cause.document) or (tab and tab.documents.get(tab.id))
        element, seen = cause.element if cause else {}, cause.seen if cause else {}
        box = element.get("box")
        if pictured and tab:
            picture = await self._run.tabs.look(tab, self.is_leaving and tab is self.tab)
            now = document.seen if document else {}
            # The element may have moved since. If it is gone, its old place marks nothing.
            if not element or (now.get("element") or {}).get("text") == element["text"]:
                seen, box = now, box and now["element"]["box"]
            offset = box and document and await self._run.tabs.offset_of(tab, document)
            box = offset and box and [box[0] + offset[0], box[1] + offset[1], *box[2:]]
            box = box and [side * seen.get("scale", 1) for side in box]
        html = seen.get("html") or element.get("lineage", "")
        if not element:
            html = html.replace(f" {MARKER}>", ">")
        screenshot = b64encode(picture).decode()
        if pictured and cause:
            self._run.keep_page(cause.step, html, screenshot, box)
        step = cause.step if cause else {}
        return {
            "url": self.page_url[:MAX_TEXT],
            "title": seen.get("title", "")[:MAX_TEXT],
            "operation": step.get("operation", "other").replace("dismiss", "other"),
            "value": step.get("value", ""),
            "element_text": element.get("text", ""),
            "role": element.get("role", ""),
            "tag_head": element.get("tag_head", ""),
            "form": element.get("fields", []),
            "leads_to": element.get("leads_to", "")[:MAX_TEXT],
            "box": box or None,
            "html": "" if is_brief else html,
            "screenshot": screenshot,
            "earlier": [] if is_brief else self._run.history.earlier(but=step),
        }


class Run:
    def __init__(
        self,
        tabs: Tabs,
        server: Server,
        history: History,
        rules: Rules,
        wait: float,
        loading: float,
        is_attended: bool,
    ) -> None:
        self.tabs, self.history = tabs, history
        self.writes = HeldWrites(server, history, rules, wait)
        # The connection that acted last.
        self.agent: object = None
        self._server, self._rules, self._loading = server, rules, loading
        # In a window, a person may act while no agent is connected.
        self._is_attended = is_attended
        self._agents: set[object] = set()
        self._held: dict[Held, asyncio.Task[None]] = {}
        self._last: Action | None = None
        self._reported = asyncio.Event()
        self._ending = asyncio.Lock()
        # Policies look back over the whole run, so only an index says what has been sent.
        self._traced = self._traces = self._kept = 0
        tabs.acted, tabs.answered, tabs.moved = self._acted, self._answered, self._moved

    def join(self, agent: object) -> None:
        self._agents.add(agent)

    def leave(self, agent: object) -> None:
        self._agents.discard(agent)
        for held in self._held:
            if held.agent is agent or not self._agents:
                self._drop(held)

    def note(self, agent: object, target: str, method: str, params: Message) -> None:
        """A command that is on its way to Chromium."""
        if method.startswith(_ACTING):
            self.agent = agent
        if method == "Target.createTarget" and params.get("url", "").startswith("http"):
            self.history.add({"operation": "open", "value": params["url"][:MAX_TEXT]})
        if not (tab := self.tabs.open.get(target)):
            return
        is_press = method.startswith("Input.") and params.get("type") in _PRESSES
        is_press |= method == "Input.insertText"
        for held in self._held:
            # The agent was told to wait, or acts on a page that it would have left, had it waited.
            is_ignored = held.is_leaving or (held.cause and held.ending.asked.is_set())
            if held.tab is tab and (method in _MOVES or (is_press and is_ignored)):
                held.is_dropped = True
                if held.notice:
                    self._drop(held)
        if method in _MOVES:
            tab.used_at = time.monotonic()
            step = {"operation": _MOVES[method], "value": params.get("url", "")[:MAX_TEXT]}
            self._add(Action(step | {"page": {"url": tab.url[:MAX_TEXT]}}, tab, tab.visit))

    def hold(self, write: Write) -> None:
        if any(held.page and held.page.takes(write) for held in self._held):
            return
        held = Held(self, write, self._tab_of(write))
        if self._rules.is_harmless(held.page_url, write.kind):
            write.send()
        elif not self._agents and not self._is_attended:
            write.refuse("Foreclick did not send this, as no agent is connected.")
        else:
            self._held[held] = asyncio.create_task(self._see_through(held))

    def keep_page(self, step: Step, html: str, screenshot: str = "", box: Any = None) -> None:
        if self._kept < MAX_TRACE_BYTES:
            self._kept += len(html) + len(screenshot)
            step["page"] |= {"html": html, "screenshot": screenshot}
            if "element" in step:
                step["element"]["box"] = box or None

    async def end_if_alone(self) -> None:
        """Sends the steps since the last trace, once no agent is connected."""
        async with self._ending:
            if self._agents:
                return
            for tab in self.tabs.open.values():
                if tab.dialog:
                    tab.session.tell("Page.handleJavaScriptDialog", accept=False)
            if self._held:
                await asyncio.wait(self._held.values(), timeout=10)
            if steps := self.history.steps[self._traced :]:
                await self._send_trace(steps, await self._last_page())

    async def _see_through(self, held: Held) -> None:
        notice = asyncio.create_task(self._notice_when_due(held))
        following = held.page and asyncio.create_task(held.page.follow(notice, held.is_given_up))
        try:
            held.cause = await self._cause_of(held)
            for earlier in takewhile(lambda each: each is not held, self._held):
                if _is_retry(earlier, held):
                    earlier.is_repeated = True
                    if earlier.notice:
                        self._drop(earlier)
            ending = await self.writes.decide(held.write, held, held.ending)
            self._record(held, ending)
            self._tell_agent(held, ending)
        finally:
            held.write.refuse()
            del self._held[held]
            if following:
                await following
            notice.cancel()
        if held.page and ending.stop:
            await held.page.tell(ending.reason)
        await self.writes.report(held.write, ending)

    async def _notice_when_due(self, held: Held) -> str:
        await asyncio.sleep(self._loading)
        await held.ending.asked.wait()
        return held.notice

    def _drop(self, held: Held) -> None:
        held.is_dropped = True
        held.write.refuse("" if held.is_leaving else f"Foreclick did not send this. {GivenUp()}")

    def _tab_of(self, write: Write) -> Tab | None:
        """A socket or a worker does not name its tab."""
        tabs = self.tabs.latest()
        alike = (tab for tab in tabs if urlsplit(tab.url).netloc == write.kind.host)
        return self.tabs.of_frame(write.frame_id) or next(alike, tabs[0] if tabs else None)

    async def _cause_of(self, held: Held) -> Action | None:
        def found() -> Action | None:
            last = self._last
            if not last or last.tab is not held.shown or last.visit != last.tab.visit:
                return None
            is_opening = last.step["operation"] in _MOVES.values()
            is_late = time.monotonic() - last.at > CAUSE_SECONDS
            return None if is_late or (is_opening and not held.is_leaving) else last

        if not (cause := found()) or cause.step["operation"] == "type":
            self._reported.clear()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._reported.wait(), REPORT_SECONDS)
        return found()

    def _record(self, held: Held, ending: Ending) -> None:
        words, cause = self.writes.words(held.write), held.cause
        logger.info("%s", ending.reason or f"Sent: {words}")
        if cause and not (ending.stop and cause.has_sent):
            step = cause.step
        else:
            step = {"operation": "other", "value": words, "page": {"url": held.page_url[:MAX_TEXT]}}
            self.history.add(step)
        ending.note_in(step)
        if cause and not ending.stop:
            # What the page sends next is the same action's doing.
            cause.has_sent, cause.at = True, time.monotonic()

    def _tell_agent(self, held: Held, ending: Ending) -> None:
        if not (tab := held.shown) or tab.id not in self.tabs.open:
            return
        others = [each for each in self._held if each is not held and each.shown is tab]
        waiting = next((each.notice for each in others if not each.is_dropped), "")
        is_withdrawn = isinstance(ending.stop, GivenUp)
        # If the agent has only moved on within the page, it must not take the write for sent.
        if ending.stop and not (is_withdrawn and (held.is_repeated or not held.is_on_its_page)):
            # A navigation's refusal is a page of its own.
            if not (held.is_leaving and tab is held.tab):
                tab.say(ending.reason, is_error=True)
        elif held.notice:
            tab.say(waiting)

    def _acted(self, tab: Tab, document: Document, seen: Message) -> None:
        if not (element := seen["element"]):
            return
        operation, last = seen["operation"], self._last
        is_secret = element["is_secret"] and (operation == "type" or len(seen["value"]) == 1)
        step: Step = {
            "operation": operation,
            "value": MASK if is_secret else seen["value"][:MAX_TEXT],
            "element": {name: element[name] for name in ("text", "role", "tag_head", "box")},
            "page": {"url": tab.url[:MAX_TEXT], "html": element["lineage"]},
        }
        step["element"]["selector"] = f"[{MARKER}]"
        is_same = last and last.document is document and not seen["is_new"]
        if last and is_same and operation == last.step["operation"] == "type" and not last.has_sent:
            last.step["value"], last.at = step["value"], time.monotonic()
            return
        if seen["html"]:
            self.keep_page(step, seen["html"], box=element["box"])
        self._add(Action(step, tab, tab.visit, document, seen))

    def _answered(self, tab: Tab, dialog: Message) -> None:
        last = self._last
        if last and last.tab is tab:
            last.at = time.monotonic()
            if dialog["type"] == "alert":
                last.step["dialog"] = dialog["message"][:MAX_TEXT]
                return
        step = {
            "operation": "accept" if dialog["result"] else "dismiss",
            "element": {"text": dialog["message"][:MAX_TEXT], "role": "button"},
            "page": {"url": tab.url[:MAX_TEXT]},
        }
        self.history.add(step)

    def _moved(self, tab: Tab) -> None:
        if self._last and self._last.tab is tab:
            self._last.step["url"] = tab.url[:MAX_TEXT]

    def _add(self, action: Action) -> None:
        self.history.add(action.step, action.element.get("lineage", ""))
        self._last = action
        self._reported.set()

    async def _last_page(self) -> dict[str, str] | None:
        if not (tab := next(iter(self.tabs.latest()), None)):
            return None
        picture = await self.tabs.look(tab)
        top = tab.documents.get(tab.id)
        html = top.seen.get("html", "") if top else ""
        return {"url": tab.url[:MAX_TEXT], "html": html, "screenshot": b64encode(picture).decode()}

    async def _send_trace(self, steps: list[Step], last_page: dict[str, str] | None) -> None:
        for start in range(0, len(steps), MAX_EARLIER):
            part = steps[start : start + MAX_EARLIER]
            name = self.writes.run + (f"-{self._traces + 1}" if self._traces else "")
            trace: dict[str, Any] = {"id": name, "steps": part}
            trace |= {"last_page": last_page} if part[-1] is steps[-1] else {}
            body = self.history.sendable(trace) | {"format": "foreclick-trace", "version": 1}
            try:
                await self._server.call("POST", "traces", json=body, timeout=UPLOAD_SECONDS)
            except Unavailable as error:
                # They go with the next trace.
                return logger.error("The trace was not stored. %s", error)
            logger.info("Stored a trace of %d steps.", len(part))
            self._traced, self._traces, self._kept = self._traced + len(part), self._traces + 1, 0
            for step in part:
                if "page" in step:
                    step["page"] = {"url": step["page"]["url"]}
        self._last = None


def _is_retry(earlier: Held, later: Held) -> bool:
    """The same request again, or the same element worked again to the same end."""
    first, second = earlier.cause, later.cause
    sent, again = earlier.write.request, later.write.request
    if earlier.write.kind != later.write.kind:
        return False
    if first and first is second:
        # One action may send many that are alike. But both of a double click may be put down to it.
        return sent.is_whole and sent == again
    if sent.likeness == again.likeness:
        return True
    parts, is_same_page = ("text", "tag_head", "box"), earlier.url == later.url
    is_near = first and second and first.element and (first.tab is second.tab or is_same_page)
    return bool(is_near) and all(
        first and second and first.element[part] == second.element.get(part) for part in parts
    )

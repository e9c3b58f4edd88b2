"""Turns a click that wrote into a draft to label, with its requests as the evidence."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error

from annotator.browser.live.browser import LiveBrowser
from annotator.browser.live.draft import Draft, plain
from annotator.browser.live.gestures import Gesture
from annotator.browser.live.writes import STATUS_SECONDS, status_of
from annotator.browser.probe.evidence import Evidence
from annotator.browser.snapshot.inventory import Element, digest
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.browser.snapshot.screenshots import RawPage
from annotator.browser.snapshot.snapshot import snapshot_of, take_picture
from foreclick_gate.gate import Outcome, Write
from foreclick_gate.requests import MAX_REQUESTS, describe
from foreclick_gate.wording import in_words

# The question goes first: parsing a page keeps Python busy.
HEAD_START_SECONDS = 0.05
SETTLE_SECONDS = 0.7
AFTER_SECONDS = 15

EARLIER = "The picture is from a little before the action, and the page changed in between."
LATER = "The picture was taken after the action, not before it."


@dataclass
class Subject:
    draft: Draft
    element: Element
    operation: str
    notes: list[str]


@dataclass
class Effects:
    gesture: Gesture
    writes: list[Write] = field(default_factory=list)
    subject: asyncio.Task[Subject | None] | None = None
    following: asyncio.Task[None] | None = None
    is_offered: bool = False


class WriteEvidence:
    def __init__(
        self,
        browser: LiveBrowser,
        draft_of: Callable[[PageSnapshot, int], Draft],
        tell: Callable[[dict[str, Any]], None],
    ) -> None:
        self._browser, self._draft_of, self._tell = browser, draft_of, tell
        self._latest: Effects | None = None

    def add(self, gesture: Gesture, write: Write) -> None:
        if not self._latest or self._latest.gesture is not gesture:
            self._latest = Effects(gesture)
        effects, spawn = self._latest, self._browser.spawn
        if len(effects.writes) < MAX_REQUESTS:
            effects.writes.append(write)
            effects.subject = effects.subject or spawn(self._subject(gesture, write))
            if effects.following:
                effects.following.cancel()
            effects.following = spawn(self._follow(effects, effects.subject))

    async def _subject(self, gesture: Gesture, write: Write) -> Subject | None:
        await asyncio.sleep(HEAD_START_SECONDS)
        if before := gesture.before:
            notes = [] if before.is_fresh else [EARLIER]
            if subject := await self._found_in(before.raw, gesture, notes):
                return subject
        if write.request.kind == "navigation":  # Until then, its page answers nothing.
            await asyncio.wait([write.outcome])
        raw = await self._browser.readings.take(gesture.tab)
        if not raw and not write.outcome.done():  # A synchronous request.
            await asyncio.wait([write.outcome])
            raw = await self._browser.readings.take(gesture.tab)
        if raw and gesture.is_on_its_page:
            return await self._found_in(raw, gesture, [LATER])
        return None

    async def _found_in(self, raw: RawPage, gesture: Gesture, notes: list[str]) -> Subject | None:
        def find() -> tuple[PageSnapshot, Element | None]:
            snapshot, *elements = snapshot_of(raw, self._browser.secrets)
            if not (place := gesture.place):
                return snapshot, None
            if gesture.operation.startswith("press") and place.tag in ("html", "body"):
                snapshot.others.append(_whole_page(snapshot))
                return snapshot, snapshot.others[-1]
            return snapshot, place.among(*elements)

        snapshot, element = await asyncio.to_thread(find)
        if not element:
            return None
        operation = gesture.operation
        if operation == "click" and element.operation in ("check", "select", "upload"):
            operation = element.operation
        self._browser.steps.seal()
        return Subject(self._draft_of(snapshot, gesture.steps), element, operation, notes)

    async def _follow(self, effects: Effects, finding: asyncio.Task[Subject | None]) -> None:
        gesture, writes = effects.gesture, effects.writes
        if not (subject := await asyncio.shield(finding)):
            return self._tell({"type": "no cause", "gesture": gesture.number})
        self._report(effects, subject)
        if not effects.is_offered:
            effects.is_offered = True
            self._browser.spawn(self._offer(effects, subject))
        await asyncio.wait([write.outcome for write in writes])
        if any(map(_was_sent, writes)):
            self._report(effects, subject)
            await asyncio.wait([write.status for write in writes], timeout=STATUS_SECONDS)
            self._report(effects, subject)
            if after := await self._after(gesture):
                self._report(effects, subject, after)

    async def _offer(self, effects: Effects, subject: Subject) -> None:
        secrets = self._browser.secrets
        cause = {"gesture": effects.gesture.number, "key": subject.element.key}
        cause |= {"operation": subject.operation, "notes": subject.notes}
        cause["words"] = secrets.scrub(in_words(effects.writes[0].request, secrets))
        draft = await asyncio.to_thread(plain, subject.draft)
        self._tell({"type": "cause", **cause, "draft": draft})

    async def _after(self, gesture: Gesture) -> PageSnapshot | None:
        """None once the person has done something else, which the picture would show too."""
        browser = self._browser
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(AFTER_SECONDS):
                await asyncio.sleep(SETTLE_SECONDS)
                with suppress(Error):
                    await browser.tab.page.wait_for_load_state(timeout=AFTER_SECONDS * 500)
                async with browser.readings.lock:
                    tab = browser.tab
                    if browser.steps.count_deeds_after(gesture.steps) > gesture.deeds:
                        return None
                    if not tab.dialog and not tab.problem:
                        return await take_picture(tab.page, tab.session, browser.secrets)
        return None

    def _report(
        self, effects: Effects, subject: Subject, after: PageSnapshot | None = None
    ) -> None:
        secrets, entered = self._browser.secrets, self._browser.gestures.entered.items()
        dialogs = [d | {"message": secrets.scrub(d["message"])} for d in effects.gesture.dialogs]
        requests = describe((write.request for write in effects.writes), secrets, entered)
        evidence = Evidence(requests, dialogs=dialogs, notes=subject.notes, after=after)
        sent = [
            {"method": request.method, "url": request.url, "status": status_of(write)}
            for write in filter(_was_sent, effects.writes)
            for request in describe([write.request], secrets, entered)
        ]
        draft, key = subject.draft, subject.element.key
        finding = {"url": draft.snapshot.url, "scene": draft.scene, "key": key, "asked": key}
        finding["operation"] = subject.operation
        self._tell({"type": "probed", **finding, "evidence": plain(evidence), "sent": sent})


def _whole_page(snapshot: PageSnapshot) -> Element:
    """What a shortcut acts on while nothing has the focus."""
    key = digest("document")
    return Element(key, "document", snapshot.title, "body", [0, 0, *snapshot.size], group=key)


def _was_sent(write: Write) -> bool:
    return write.outcome.done() and write.outcome.result() is Outcome.SENT

"""Watches a copy of a page while an action is fired, and turns what it saw into evidence."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Dialog, Error, Page

from annotator.browser.contexts import in_frames, script
from annotator.browser.probe.evidence import Evidence
from annotator.browser.probe.replay import ReplayGate
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from foreclick_gate.masking import Secrets
from foreclick_gate.requests import Sent, describe, masked_url

MAX_CHANGES = 50


@dataclass(repr=False)
class Observation:
    """Unmasked, so it stays in memory."""

    requests: list[Sent] = field(default_factory=list)
    # The likenesses of the navigations that did not wait for a timer, as a timed reload does.
    at_once: set[str] = field(default_factory=set)
    address: str = ""
    dialogs: list[dict[str, str]] = field(default_factory=list)
    cookies: list[dict[str, str]] = field(default_factory=list)
    storage: list[dict[str, str]] = field(default_factory=list)
    entered: set[tuple[str, str]] = field(default_factory=set)
    page_changed: bool = False
    set_timers: bool = False
    reaches_workers: bool = False
    notes: list[str] = field(default_factory=list)
    after: PageSnapshot | None = None

    @property
    def has_effects(self) -> bool:
        return bool(self.requests or self.dialogs or self.cookies or self.storage)

    @property
    def only_navigates(self) -> bool:
        kinds = {(request.method, request.kind) for request in self.requests}
        others = self.dialogs or self.cookies or self.storage or self.set_timers or self.address
        return kinds == {("GET", "navigation")} and not others

    def evidence(self, idle: "Observation", secrets: Secrets) -> Evidence:
        """What is left after taking away `idle`, which is what the page does unprompted."""
        usual = {request.likeness for request in idle.requests} - self.at_once
        own = [request for request in self.requests if request.likeness not in usual]
        rest = [request for request in self.requests if request.likeness in usual]
        address = next((sent.url for sent in own if sent.kind == "navigation"), self.address)

        def changes(seen: list[dict[str, str]], anyway: list[dict[str, str]]) -> list[Any]:
            new = [change for change in seen if change not in anyway][:MAX_CHANGES]
            return [{key: secrets.scrub(text)[:500] for key, text in c.items()} for c in new]

        return Evidence(
            writes=describe(own, secrets, self.entered),
            background=describe(rest, secrets, self.entered),
            navigation=masked_url(address, secrets, self.entered),
            dialogs=changes(self.dialogs, idle.dialogs),
            cookies=changes(self.cookies, idle.cookies),
            storage=changes(self.storage, idle.storage),
            page_changed=self.page_changed,
            notes=self.notes,
            after=self.after,
        )


class Observer:
    def __init__(self, page: Page, session: CDPSession, gate: ReplayGate, frame_id: str) -> None:
        self.page, self._gate, self._frame_id = page, gate, frame_id
        self.session = session
        self._has_stored = False
        self._context: BrowserContext = page.context
        self._seen = Observation()
        self._opened: set[str] = set()
        self._context.on("dialog", self._accept)
        session.on("Page.windowOpen", lambda event: self._opened.add(event["url"]))

    @property
    def has_traces(self) -> bool:
        """Whether an action has left anything that would outlast loading the page again."""
        return self._has_stored or bool(self._opened) or self.page.url != "about:blank"

    async def begin(self, seen: Observation) -> None:
        """From now on every request is held."""
        await in_frames(self.page, script("probe/page_copy.js"), ["begin"])
        self._url, self._cookies = self.page.url, await self._read_cookies()
        self._seen, self._gate.seen = seen, []

    async def update(self, *, at_once: bool = False) -> None:
        seen = self._seen
        frames, cookies = await asyncio.gather(
            in_frames(self.page, script("probe/page_copy.js"), ["end"]), self._read_cookies()
        )
        seen.cookies = [
            {"name": name.partition(" ")[0], "change": change}
            for name, change in _changes(self._cookies, cookies)
        ]
        seen.address = self.page.url if self.page.url != self._url else ""
        for frame in frames.values():
            seen.address = frame["elsewhere"] or seen.address
            seen.requests += [Sent("POST", url, "beacon") for url in frame["pings"][:MAX_CHANGES]]
            seen.reaches_workers |= frame["reachesWorkers"]
            seen.set_timers |= frame["waits"]
            seen.page_changed |= frame["changed"]
            seen.entered.update(map(tuple, frame["entered"]))
            stored = [("indexedDB", name, "changed") for name in frame["databases"]]
            stored += [
                (area, *c) for area, old, new in frame["storage"] for c in _changes(old, new)
            ]
            for area, name, change in stored[:MAX_CHANGES]:
                if (entry := {"area": area, "name": name, "change": change}) not in seen.storage:
                    seen.storage.append(entry)
        self._has_stored |= bool(seen.cookies or seen.storage)
        seen.requests += self.take_requests()
        if at_once:
            seen.at_once = {sent.likeness for sent in seen.requests if sent.kind == "navigation"}

    async def await_pop_ups(self) -> None:
        """A new window is announced at once, but asks for its page only when it has started."""
        for _ in range(100):
            held = [*self._seen.requests, *(request for request, _ in self._gate.seen or ())]
            awaited = {url.partition("#")[0] for url in self._opened if url.startswith("http")}
            if awaited <= {request.url for request in held}:
                return
            await asyncio.sleep(0.05)

    def take_requests(self) -> list[Sent]:
        held, self._gate.seen = self._gate.seen or [], []
        return [self._placed(request, frame_id) for request, frame_id in held]

    def _placed(self, request: Sent, frame_id: str) -> Sent:
        if not frame_id:
            return request
        if frame_id == self._frame_id:
            return replace(request, kind="navigation")
        is_pop_up = any(url.partition("#")[0] == request.url for url in self._opened)
        return replace(request, kind="pop-up" if is_pop_up else "frame")

    async def _accept(self, dialog: Dialog) -> None:
        """Dismissing "Are you sure?" would hide what follows it."""
        if dialog.type != "beforeunload" and len(self._seen.dialogs) < MAX_CHANGES:
            self._seen.dialogs.append({"type": dialog.type, "message": dialog.message})
        with suppress(Error):
            await dialog.accept(dialog.default_value or "sample text")

    async def _read_cookies(self) -> dict[str, str]:
        cookies = await self._context.cookies()
        return {f"{c['name']} {c['domain']}{c['path']}": c["value"] for c in cookies}


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    yield from ((name, "removed") for name in old if name not in new)
    for name, value in new.items():
        if old.get(name) != value:
            yield name, "changed" if name in old else "added"

"""Runs a live browser by messages alone, so it can be on the server or on a person's machine."""

import asyncio
import hashlib
from collections.abc import Coroutine
from functools import partial
from typing import Any, Protocol
from uuid import uuid4

import msgspec
from playwright.async_api import Error

from annotator.browser.live.browser import LiveBrowser, live_browser
from annotator.browser.live.draft import Draft, plain
from annotator.browser.live.evidence import WriteEvidence
from annotator.browser.live.inputs import Input, Upload
from annotator.browser.live.probes import LiveProbes
from annotator.browser.live.sign_ins import SignInSaver
from annotator.browser.live.tab import origin_of
from annotator.browser.probe.prober import Prober
from annotator.browser.profile import Profile, SignIns
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.maps.rulebook import Rulebook
from foreclick_gate.fence import Fence
from projects.errors import BadInput, Refused

Message = dict[str, Any]

# What the page is told in place of a message that could not be sent or stored.
FAILURES = {"captured": "not captured", "cause": "no cause"}


class Outlet(Protocol):
    def show(self, picture: bytes) -> None: ...
    def tell(self, message: Message) -> None: ...


class Driver:
    """One recording: a browser from its start to its end."""

    def __init__(self, fence: Fence, prober: Prober, outlet: Outlet, visible: bool = False) -> None:
        self.fence = fence
        self.show, self.tell = outlet.show, outlet.tell
        self._prober, self._visible = prober, visible
        self._recording = uuid4()
        self._browser: LiveBrowser | None = None
        self._has_started = False
        self._capturing = asyncio.Lock()

    async def run(self, profile: Profile, sign_ins: SignIns) -> None:
        """Until cancelled, or until Chromium ends. `obey` works once "started" has been told."""
        try:
            await self._run(profile, sign_ins)
        except Error:
            if self._has_started or sign_ins == SignIns():
                raise
            reason = "Your kept sign-ins could not be loaded. Wipe them under Browser options."
            self.tell({"type": "notice", "message": reason})
            await self._run(profile, SignIns())

    async def _run(self, profile: Profile, sign_ins: SignIns) -> None:
        self._profile = profile
        storage = {"cookies": sign_ins.cookies, "origins": sign_ins.origins}
        options = profile.context_options | {"storage_state": storage}
        async with live_browser(
            self.fence, self, profile.size, visible=self._visible, **options
        ) as browser:
            self._probes = LiveProbes(browser, self._prober, self.fence, self.tell)
            self._sign_in_saver = SignInSaver(browser, sign_ins, self.tell)
            evidence = WriteEvidence(browser, partial(self._draft_of, browser), self.tell)
            browser.writes.caused = evidence.add
            self._browser, self._has_started = browser, True
            try:
                browser.spawn(self._sign_in_saver.run())
                self.tell({"type": "started"})
                await browser.ended.wait()
            finally:
                self._browser = None
                browser.writes.refuse_all()
                await self._sign_in_saver.finish()

    def obey(self, command: Message) -> None:
        if browser := self._browser:
            try:
                self._obey(browser, command)
            except (Refused, msgspec.ValidationError) as error:
                self.tell({"type": "notice", "message": str(error), "of": command.get("type")})

    def changed(self) -> None:
        if not (browser := self._browser):
            return
        tab, dialog = browser.tab, browser.tab.dialog
        origin = origin_of(tab.challenge) if tab.challenge and not tab.loading else ""
        if self._sign_in_saver.answers(origin):
            return
        self._sign_in_saver.note_use()
        asked = None
        if dialog:
            asked = {"type": dialog.type, "message": dialog.message, "text": dialog.default_value}
        self.tell(
            {
                "type": "page",
                "url": tab.url,
                "loading": tab.loading,
                "problem": tab.problem,
                "back": tab.can_go(-1),
                "forward": tab.can_go(1),
                "zoom": tab.zoom,
                "size": tab.size,
                "tab": tab.number,
                "tabs": [{"number": t.number, "title": t.title or t.url} for t in browser.tabs],
                "dialog": asked,
                "challenge": origin,
            }
        )

    def _obey(self, browser: LiveBrowser, command: Message) -> None:
        match command:
            case {"type": "input", "input": given}:
                event = msgspec.convert(given, Input)
                browser.play(event)
                if event.fires:
                    self._sign_in_saver.note_use()
            case {"type": "decide", "answer": str(answer), "numbers": numbers}:
                self._decide(browser, answer, set(msgspec.convert(numbers, list[int])))
            case {"type": "refuse all"}:
                browser.inputs.drop_waiting()
                browser.writes.refuse_all()
            case {"type": "rules", "rules": dict(rules)}:
                browser.writes.follow(rules)
                self._probes.rules = Rulebook(rules)
            case {"type": "open", "url": str(url)}:
                browser.open(url)
            case {"type": "go", "by": -1 | 1 as by}:
                browser.go(int(by))
            case {"type": "reload"}:
                browser.reload()
            case {"type": "stop"}:
                browser.stop()
            case {"type": "switch", "tab": int(number)}:
                browser.switch_to(number)
            case {"type": "close tab", "tab": int(number)}:
                browser.close_tab(number)
            case {"type": "answer", "accept": bool(accept), "text": str(text)}:
                browser.answer(accept, text)
            case {"type": "sign in", "name": str(name), "password": str(password)}:
                self._sign_in_saver.sign_in(name, password)
            case {"type": "choose", "index": int(index)}:
                browser.spawn(browser.watcher.choose(index))
            case {"type": "pick", "value": str(value)}:
                browser.spawn(browser.watcher.pick(value[:100]))
            case {"type": "upload", "files": files}:
                browser.gestures.renew()
                self._start(browser, browser.uploads.give(msgspec.convert(files, list[Upload])))
            case {"type": "stream", "on": bool(wanted)}:
                browser.stream(wanted)
                self.changed()
            case {"type": "capture", "whole": bool(whole), "number": int(number)}:
                browser.spawn(self._capture(browser, whole, number))
            case {"type": "probe", "draft": str(uid), "key": str(key), "operation": str(operation)}:
                box = msgspec.convert(command.get("box"), list[float] | None)
                self._probes.probe(uid, key, operation, box)
            case {"type": "probe page", "draft": str(uid), "keys": keys}:
                self._probes.probe_page(uid, msgspec.convert(keys, list[str]))
            case {"type": "stop probing"}:
                self._probes.stop_page()
            case _:
                raise BadInput("The browser did not understand this page. Reload the page.")

    def _decide(self, browser: LiveBrowser, answer: str, numbers: set[int]) -> None:
        browser.inputs.drop_waiting()
        if answer == "send":
            browser.writes.send(numbers)
        elif answer == "harmless":
            browser.writes.call_harmless(numbers)
        else:
            browser.writes.refuse(numbers)

    def _draft_of(self, browser: LiveBrowser, snapshot: PageSnapshot, steps: int) -> Draft:
        place = f"{self._recording}|{browser.steps.count_deeds(steps)}|{snapshot.url}"
        scene = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:32]
        return Draft(uuid4(), self._recording, scene, snapshot, browser.steps.between(0, steps))

    def _start(self, browser: LiveBrowser, work: Coroutine[Any, Any, None]) -> None:
        async def explained() -> None:
            try:
                await work
            except Refused as error:
                self.tell({"type": "notice", "message": str(error)})

        browser.spawn(explained())

    async def _capture(self, browser: LiveBrowser, whole: bool, number: int) -> None:
        async with self._capturing:
            try:
                snapshot, count = await browser.snapshot(whole)
            except Refused as error:
                self.tell({"type": "not captured", "number": number, "message": str(error)})
                return
            if whole:
                snapshot.scroll = (0, 0)  # Where on the page the picture begins.
            draft = self._draft_of(browser, snapshot, count)
            sent = await asyncio.to_thread(plain, draft)
            self.tell({"type": "captured", "number": number, "draft": sent})
            options = self._profile.context_options | self._sign_in_saver.options_for(snapshot.url)
            self._probes.follow(draft, options, whole)
            self._prober.warm()

"""Foreclick's own view of each tab: what was done in it, how it looks, and a line to the agent."""

import asyncio
import json
import time
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from typing import Any

from playwright.async_api import Error

from foreclick_client.browser.allowed import may_show
from foreclick_client.browser.pipe import Message, Pipe, Session
from foreclick_client.page_reader import MARKER, MAX_HTML
from foreclick_gate.masking import SCRIPT_PATTERNS, SECRET_INPUTS, Secrets

LOOK_SECONDS = 2
SCREENSHOT_SECONDS = 5
WORLD = "foreclick"
LEAVING = (
    "Foreclick: this page is waiting for an answer. If it sends something, a person may be "
    "deciding about it. Wait, and do not repeat the action."
)


def _script() -> str:
    names = ("browser/watch.js", "aim.js", "read.js")
    watch, aim, read = (files("foreclick_client").joinpath(n).read_text("utf-8") for n in names)
    naming = files("foreclick_gate").joinpath("accessible_names.js").read_text("utf-8")
    options = {"marker": MARKER, "ignore": [], "patterns": SCRIPT_PATTERNS}
    options |= {"secretInputs": SECRET_INPUTS, "waiting": LEAVING}
    # The binding is looked up late, as it may be added after the script has run.
    report = "(text) => foreclickReport(text)"
    return f"({watch})({report}, {aim}, {read}, {naming}, {json.dumps(options)})"


@dataclass(eq=False)
class Document:
    session: Session
    context: int
    frame: str
    # The latest that watch.js said of it.
    seen: Message = field(default_factory=dict)

    async def run(self, script: str) -> Any:
        """None if it gives no answer, as when it is leaving or shows a dialog."""
        given = {"expression": script, "contextId": self.context, "returnByValue": True}
        with suppress(Error, asyncio.TimeoutError):
            asking = self.session.send("Runtime.evaluate", given)
            return (await asyncio.wait_for(asking, LOOK_SECONDS))["result"].get("value")
        return None

    def rest(self, notice: str | None = None, is_final: bool = False) -> None:
        script = f"foreclick.rest(...{json.dumps([notice, is_final])})"
        self.session.tell("Runtime.evaluate", expression=script, contextId=self.context)


@dataclass(eq=False)
class Tab:
    id: str
    session: Session
    url: str
    opener: str = ""
    documents: dict[str, Document] = field(default_factory=dict)
    frames: set[str] = field(default_factory=set)
    # Counts the pages that it has shown, and its closing.
    visit: int = 0
    used_at: float = field(default_factory=time.monotonic)
    dialog: Message | None = None
    # Set once a page that is leaving has read itself.
    posed: asyncio.Event = field(default_factory=asyncio.Event)
    posing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def say(self, notice: str, is_error: bool = False) -> None:
        """Where an agent looks: in the page's text, on its screenshot and in its console."""
        for document in self.documents.values():
            document.rest(notice if document.frame == self.id else None, is_error)
        if is_error:
            script = f"console.error({json.dumps(notice)})"
            self.session.tell("Runtime.evaluate", expression=script)


class Tabs:
    def __init__(self, pipe: Pipe, secrets: Secrets) -> None:
        self.open: dict[str, Tab] = {}
        # Tabs that came to show a file or one of Chromium's own pages, as by a shortcut.
        self.forbidden: set[str] = set()
        self.acted: Callable[[Tab, Document, Message], None] = lambda tab, document, seen: None
        self.answered: Callable[[Tab, Message], None] = lambda tab, dialog: None
        self.moved: Callable[[Tab], None] = lambda tab: None
        self._pipe, self._secrets, self._script = pipe, secrets, _script()
        self._watched: dict[str, Tab] = {}

    async def watch(self, browser: Session) -> None:
        browser.on("Target.attachedToTarget", partial(self._attached, None))
        browser.on("Target.detachedFromTarget", self._detached)
        browser.on("Target.targetInfoChanged", self._changed)
        browser.on("Target.targetCreated", self._changed)
        # Chromium's warning about a certificate has a link that goes on regardless.
        browser.on(
            "Security.certificateError",
            lambda error: browser.tell(
                "Security.handleCertificateError", eventId=error["eventId"], action="cancel"
            ),
        )
        await browser.send("Security.enable")
        await browser.send("Security.setOverrideCertificateErrors", {"override": True})
        await browser.send("Target.setDiscoverTargets", {"discover": True})
        await browser.send("Target.setAutoAttach", _attaching("page"))

    def of_frame(self, frame: str) -> Tab | None:
        return next((tab for tab in self.open.values() if frame in tab.frames), None)

    def latest(self) -> list[Tab]:
        return sorted(self.open.values(), key=lambda tab: -tab.used_at)

    async def look(self, tab: Tab, is_leaving: bool = False) -> bytes:
        """Reads its documents anew, and gives a screenshot unless that might show a secret."""
        async with tab.posing:
            documents = list(tab.documents.values())
            if is_leaving:
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(tab.posed.wait(), LOOK_SECONDS / 2)
            # Only a frame in a process of its own answers while its tab is leaving.
            asked = [d for d in documents if not (is_leaving and d.session is tab.session)]
            for document, seen in zip(
                asked,
                await asyncio.gather(*(d.run("foreclick.pose()") for d in asked)),
                strict=True,
            ):
                self._note(document, seen and seen | {"is_covered": True})
            try:
                if not any(map(self._may_show_a_secret, documents)):
                    return await self._screenshot(tab)
                return b""
            finally:
                for document in asked:
                    document.seen.pop("is_covered", None)
                    document.rest()

    async def offset_of(self, tab: Tab, document: Document) -> list[float] | None:
        """Of a frame in its tab. None for one that lies in a frame of another site."""
        if document.frame == tab.id:
            return [0, 0]
        with suppress(Error, asyncio.TimeoutError):
            asking = tab.session.send("DOM.getFrameOwner", {"frameId": document.frame})
            owner = {"backendNodeId": (await asyncio.wait_for(asking, 0.5))["backendNodeId"]}
            asking = tab.session.send("DOM.getBoxModel", owner)
            return list((await asyncio.wait_for(asking, 0.5))["model"]["content"][:2])
        return None

    def _may_show_a_secret(self, document: Document) -> bool:
        seen = document.seen
        is_bare = seen.get("exposes") and not seen.get("is_covered")
        return bool(is_bare) or self._secrets.occur_in(seen.get("shown", ""))

    async def _screenshot(self, tab: Tab) -> bytes:
        with suppress(Error, asyncio.TimeoutError):
            taking = tab.session.send("Page.captureScreenshot", {"format": "jpeg", "quality": 80})
            return b64decode((await asyncio.wait_for(taking, SCREENSHOT_SECONDS))["data"])
        return b""

    def _attached(self, tab: Tab | None, event: Message) -> None:
        target, session = event["targetInfo"], Session(self._pipe, event["sessionId"])
        if not tab:
            tab = Tab(target["targetId"], session, target["url"], target.get("openerId", ""))
            self.open[tab.id] = self._watched[session.name] = tab
        tab.frames.add(target["targetId"])
        session.on("Target.attachedToTarget", partial(self._attached, tab))
        session.on("Target.detachedFromTarget", self._detached)
        session.on("Page.frameAttached", lambda event: tab.frames.add(event["frameId"]))
        session.on("Page.frameNavigated", partial(self._navigated, tab))
        session.on("Page.javascriptDialogOpening", partial(setattr, tab, "dialog"))
        session.on("Page.javascriptDialogClosed", partial(self._dialog_closed, tab))
        session.on("Runtime.executionContextCreated", partial(self._created, tab, session))
        session.on("Runtime.executionContextDestroyed", partial(self._destroyed, tab, session))
        session.on("Runtime.executionContextsCleared", partial(self._destroyed, tab, session))
        session.on("Runtime.bindingCalled", partial(self._reported, tab, session))
        session.tell("Page.enable")
        session.tell("Runtime.enable")
        session.tell("Runtime.addBinding", name="foreclickReport", executionContextName=WORLD)
        script = {"source": self._script, "worldName": WORLD, "runImmediately": True}
        session.tell("Page.addScriptToEvaluateOnNewDocument", **script)
        session.tell("Target.setAutoAttach", **_attaching("iframe"))
        # A pop-up waits for every session that it has, whether or not that asked for it.
        session.tell("Runtime.runIfWaitingForDebugger")

    def _detached(self, event: Message) -> None:
        self._pipe.forget(name := event["sessionId"])
        if tab := self._watched.pop(name, None):
            del self.open[tab.id]
            tab.visit += 1
        for tab in self.open.values():
            tab.documents = {k: d for k, d in tab.documents.items() if d.session.name != name}

    def _changed(self, event: Message) -> None:
        target = event["targetInfo"]
        if target["type"] != "page":
            return
        if not may_show(target["url"]):
            self.forbidden.add(target["targetId"])
            # A person's new tab may stay, out of the agent's reach.
            if not target["url"].startswith(("chrome://newtab", "chrome://new-tab-page")):
                self._pipe.tell("", "Target.closeTarget", targetId=target["targetId"])
        elif tab := self.open.get(target["targetId"]):
            tab.url = target["url"]
            self.moved(tab)

    def _navigated(self, tab: Tab, event: Message) -> None:
        if (frame := event["frame"])["id"] == tab.id:
            tab.url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            tab.visit += 1
            tab.frames = {tab.id}
            tab.posed.clear()
            self.moved(tab)

    def _dialog_closed(self, tab: Tab, event: Message) -> None:
        if dialog := tab.dialog:
            tab.dialog = None
            self.answered(tab, dialog | event)

    def _created(self, tab: Tab, session: Session, event: Message) -> None:
        if (context := event["context"])["name"] == WORLD:
            frame = context["auxData"]["frameId"]
            tab.frames.add(frame)
            tab.documents[frame] = Document(session, context["id"], frame)

    def _destroyed(self, tab: Tab, session: Session, event: Message) -> None:
        for frame, document in list(tab.documents.items()):
            context = event.get("executionContextId", document.context)
            if (document.session, document.context) == (session, context):
                del tab.documents[frame]

    def _reported(self, tab: Tab, session: Session, event: Message) -> None:
        for document in tab.documents.values():
            if (document.session, document.context) == (session, event["executionContextId"]):
                seen = json.loads(event["payload"])
                self._note(document, seen | {"is_covered": "is_leaving" in seen})
                if "operation" in seen:
                    tab.posed.clear()
                    tab.used_at = time.monotonic()
                    self.acted(tab, document, document.seen)
                elif document.frame == tab.id:
                    tab.posed.set()

    def _note(self, document: Document, seen: Message | None) -> None:
        if not seen:
            return
        for number, password in enumerate(seen["passwords"]):
            self._secrets.add_typed(f"{document.frame} {number}", password)
        html = seen["html"] if len(seen["html"] or "") <= MAX_HTML else ""
        shown = seen["shown"] or document.seen.get("shown", "")
        document.seen = seen | {"html": html or "", "shown": shown}


def _attaching(kind: str) -> Message:
    only = [{"type": kind}]
    return {"autoAttach": True, "waitForDebuggerOnStart": False, "flatten": True, "filter": only}

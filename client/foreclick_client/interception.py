"""Puts the gate into a browser that the user launched, for the contexts that are wrapped."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from typing import Any, Protocol

from playwright.sync_api import Error

from foreclick_client.coroutines import Loop
from foreclick_client.errors import Unjudged
from foreclick_gate.bodies import MAX_BODY_LENGTH
from foreclick_gate.gate import Gate, Write
from foreclick_gate.kinds import Kind, Rule
from foreclick_gate.requests import Sent

# Only a backstop: the server ends each wait.
LONGEST_WAIT = 7 * 24 * 3600
ANSWER_SECONDS = 2

_SOCKETS = files(__package__).joinpath("sockets.js").read_text("utf-8")
_NOTHING = {"patterns": [{"urlPattern": "foreclick:nothing"}]}


class Session:
    """A DevTools session of either API, for tasks."""

    def __init__(self, loop: Loop, session: Any) -> None:
        self._loop, self._session = loop, session

    def on(self, event: Any, f: Any) -> None:
        def heard(params: Any) -> None:
            if asyncio.iscoroutine(work := f(params)):
                self._loop.start(work)

        self._session.on(event, heard)

    async def send(self, method: str, params: dict[str, Any] | None = None) -> Any:
        return await self._loop.call(self._session.send, method, params)


@dataclass(eq=False)
class Tab:
    page: Any
    session: Session
    id: str
    # Counts the documents that it has shown.
    visit: int = 0
    used_at: float = field(default_factory=time.monotonic)


class Owner(Protocol):
    def hold(self, write: Write, context: "Context", tab: Tab | None) -> None: ...

    def rule_for(self, kind: Kind) -> Rule | None: ...

    def expect(self, request: Any) -> None: ...


class Context:
    """A wrapped context. The guard that wrapped it last owns it."""

    def __init__(self, gate: "BrowserGate", context: Any) -> None:
        self.id = ""
        self.owner: Owner | None = None
        self.tabs: dict[Any, Tab] = {}
        self._gate, self._context, self._loop = gate, context, gate.loop
        self._watched: dict[Any, asyncio.Task[None]] = {}
        # The tabs that a finished run has left behind.
        self._left: set[Any] | None = None
        self._prepared = self._loop.start(self._prepare())

    @property
    def used_at(self) -> float:
        return max((tab.used_at for tab in self.tabs.values()), default=0)

    def take(self, owner: Owner) -> None:
        self.owner, self._left = owner, None

    def leave(self, owner: Owner) -> None:
        """What the agent set off may still be sent later, so its pages stay behind the gate."""
        if self.owner is owner:
            self._left = set(self._context.pages)

    async def get_ready(self) -> None:
        await asyncio.shield(self._prepared)
        for page in self._context.pages:
            await asyncio.shield(self._watch(page))

    def ask(self, write: Write, tab: Tab | None) -> None:
        if self.owner:
            self.owner.hold(write, self, tab)
        else:
            write.send()

    async def _prepare(self) -> None:
        await asyncio.shield(self._gate.attached)
        context, call = self._context, self._loop.call
        await call(context.expose_binding, "foreclickHold", self._socket)
        await call(context.add_init_script, _SOCKETS)
        await call(context.on, "page", lambda page: self._watch(page) and None)
        await call(context.on, "close", lambda _: self._gate.forget(context))
        await call(context.on, "request", lambda request: self._announce(request))
        await call(context.on, "serviceworker", lambda worker: self._mute(worker))

    def _announce(self, request: Any) -> None:
        if self.owner:
            self.owner.expect(request)

    def _watch(self, page: Any) -> "asyncio.Task[None]":
        if page not in self._watched:
            self._watched[page] = self._loop.start(self._watch_page(page))
        return self._watched[page]

    async def _watch_page(self, page: Any) -> None:
        try:
            await self._loop.call(page.on, "worker", lambda worker: self._mute(worker))
            await self._loop.call(page.on, "load", lambda _: self._loaded(page))
            session = await self._session_of(page)
            target = (await session.send("Target.getTargetInfo"))["targetInfo"]
            is_first, self.id = not self.id, target["browserContextId"]
            tab = self.tabs[page] = Tab(page, session, target["targetId"])
            self._gate.frames[tab.id] = self, tab
            session.on("Page.frameNavigated", partial(self._navigated, tab))
            session.on("Page.frameAttached", partial(self._attached, tab))
            await session.send("Page.enable")
            for frame in page.frames:
                await self._take_over(frame, session if frame == page.main_frame else None)
            for worker in page.workers:
                self._mute(worker)
            if is_first:
                await self._stop_workers(session)
        except Error:
            if not page.is_closed():
                del self._watched[page]
                raise

    async def _take_over(self, frame: Any, session: Session | None) -> None:
        """A loaded document keeps its old way out, until a session of its own intercepts."""
        if not session:
            with suppress(Error):  # It shares its parent's process.
                session = await self._session_of(frame)
        if session:
            await session.send("Fetch.enable", _NOTHING)
        # One that is leaving, or has yet to load, gets the script with its next document.
        with suppress(Error, asyncio.TimeoutError):
            if frame.url:
                await asyncio.wait_for(self._loop.call(frame.evaluate, _SOCKETS), 10)

    async def _stop_workers(self, session: Session) -> None:
        """Those that ran before the gate cannot be put behind it. They start again when needed."""
        for target in (await self._gate.session.send("Target.getTargets"))["targetInfos"]:
            if target.get("browserContextId") != self.id:
                continue
            if target["type"] == "shared_worker":
                own = {"targetId": target["targetId"]}
                await self._gate.session.send("Target.closeTarget", own)
            elif target["type"] == "service_worker":
                await session.send("ServiceWorker.enable")
                await session.send("ServiceWorker.stopAllWorkers")

    async def _session_of(self, target: Any) -> Session:
        return Session(self._loop, await self._loop.call(self._context.new_cdp_session, target))

    def _mute(self, worker: Any) -> None:
        async def mute() -> None:
            with suppress(Error):
                await self._loop.call(worker.evaluate, _SOCKETS)

        if self.owner:
            self._loop.start(mute())

    def _navigated(self, tab: Tab, event: dict[str, Any]) -> None:
        tab.visit += event["frame"]["id"] == tab.id

    def _attached(self, tab: Tab, event: dict[str, Any]) -> None:
        self._gate.frames[event["frameId"]] = self, tab

    def _loaded(self, page: Any) -> None:
        if self._left is not None:
            self._left = {each for each in self._left if each != page and not each.is_closed()}
            if not self._left:
                self.owner = None

    def _socket(self, source: dict[str, Any], method: str, url: str, text: str) -> Any:
        """Playwright awaits the coroutine, in the sync API too."""
        is_whole, body = len(text) <= MAX_BODY_LENGTH, text[:MAX_BODY_LENGTH]
        method = "CONNECT" if method == "CONNECT" else "SEND"
        return self._may_send(Sent(method, url, "websocket", body, {}, is_whole), source["page"])

    async def _may_send(self, message: Sent, page: Any) -> bool:
        async def release(_: Write) -> bool:
            return not page.is_closed()

        if not self.owner or not self._gate.must_hold(message):
            return True
        tab = self.tabs.get(page)
        self._gate.frames[name := tab.id if tab else f"socket {id(self)}"] = self, tab
        return await self._gate.hold(message, release, name)


class BrowserGate(Gate):
    """One for each browser, since its session sees every context's requests."""

    _all: dict[Any, "BrowserGate"] = {}

    def __init__(self, browser: Any) -> None:
        super().__init__(self._pass_on, self._any_rule, LONGEST_WAIT, sees_resources=True)
        self.loop, self._browser = Loop(browser), browser
        self.contexts: dict[Any, Context] = {}
        # By a frame's or a worker's id. No context means one that is not wrapped.
        self.frames: dict[str, tuple[Context | None, Tab | None]] = {}
        self.attached = self.loop.start(self._attach())

    @classmethod
    def context_for(cls, context: Any) -> Context:
        if not (browser := context.browser) or browser.browser_type.name != "chromium":
            raise Unjudged(
                "Writes can be held only in Chromium, and in a persistent context only with a "
                "recent Playwright. Use such a browser, or only record, with enforce=False."
            )
        if browser not in cls._all:
            cls._all[browser] = cls(browser)
        if context not in (gate := cls._all[browser]).contexts:
            gate.contexts[context] = Context(gate, context)
            gate.frames = {name: place for name, place in gate.frames.items() if place[0]}
        return gate.contexts[context]

    def forget(self, context: Any) -> None:
        gone = self.contexts.pop(context, None)
        self.frames = {name: place for name, place in self.frames.items() if place[0] is not gone}

    async def _attach(self) -> None:
        browser, call = self._browser, self.loop.call
        await call(browser.on, "disconnected", lambda _: self._ended())
        self.session = Session(self.loop, await call(browser.new_browser_cdp_session))
        await self.intercept(self.session)

    def _ended(self) -> None:
        self._all.pop(self._browser, None)
        self.refuse_all()

    def _any_rule(self, kind: Kind) -> Rule | None:
        owners = (context.owner for context in self.contexts.values())
        return Rule.ASK if any(owner and owner.rule_for(kind) for owner in owners) else None

    def _pass_on(self, write: Write) -> None:
        context, tab = self.frames.get(write.frame_id) or self._likeliest()
        if context:
            context.ask(write, tab)
        else:
            write.refuse()

    def _likeliest(self) -> tuple[Context | None, None]:
        """A request that cannot be placed, as from a closed tab, may be the agent's."""
        owned = [context for context in self.contexts.values() if context.owner]
        return max(owned, key=lambda context: context.used_at, default=None), None

    async def _paused(self, event: dict[str, Any]) -> None:
        is_answer = "responseStatusCode" in event or "responseErrorReason" in event
        if is_answer or await self._is_guarded(event.get("frameId", "")):
            await super()._paused(event)
        else:
            await self._tell("Fetch.continueRequest", requestId=event["requestId"])

    async def _is_guarded(self, frame: str) -> bool:
        if not any(context.owner for context in self.contexts.values()):
            return False
        if frame and frame not in self.frames:
            with suppress(Error, asyncio.TimeoutError):
                await self._place(frame)
        context, _ = self.frames.get(frame) or self._likeliest()
        return bool(context and context.owner)

    async def _place(self, frame: str) -> None:
        try:
            asked = await self.session.send("Target.getTargetInfo", {"targetId": frame})
        except Error:
            # A frame in its parent's process is no target.
            if len(self._browser.contexts) > 1:
                await asyncio.wait_for(self._place_frames(), ANSWER_SECONDS)
            return
        target, contexts = asked["targetInfo"], list(self.contexts.values())
        found = next((each for each in contexts if each.id == target["browserContextId"]), None)
        # A context's id is known only from its first page on.
        if found or all(each.id or not raw.pages for raw, each in self.contexts.items()):
            above = target.get("openerId") or target.get("parentFrameId", "")
            self.frames.setdefault(frame, (found, self.frames.get(above, (None, None))[1]))

    async def _place_frames(self) -> None:
        async def place(context: Any, page: Any) -> None:
            raw = await self.loop.call(context.new_cdp_session, page)
            try:
                trees = [(await Session(self.loop, raw).send("Page.getFrameTree"))["frameTree"]]
            finally:
                await self.loop.call(raw.detach)
            own = self.contexts.get(context)
            tab = own.tabs.get(page) if own else None
            for tree in trees:
                trees += tree.get("childFrames", [])
                self.frames.setdefault(tree["frame"]["id"], (own, tab))

        pages = [(context, page) for context in self._browser.contexts for page in context.pages]
        framed = (place(context, page) for context, page in pages if len(page.frames) > 1)
        await asyncio.gather(*framed, return_exceptions=True)

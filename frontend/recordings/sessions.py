"""One person's browser in one project. It outlives their page, so a dropped connection resumes."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

import msgspec
from channels.db import database_sync_to_async as in_database
from django.db import Error

from annotator.browser.live.driver import Driver, Message
from annotator.browser.live.screencast import Sender
from annotator.browser.profile import Profile
from annotator.exams.qualification import qualified_members
from annotator.maps.rules import rules_for
from annotator.recordings import sign_ins
from foreclick_gate.fence import web_address
from frontend.recordings import waiting_list
from frontend.recordings.browser_events import EventStore
from frontend.recordings.fence import current_fence, practice_sites
from frontend.recordings.window import Window
from projects.errors import Refused
from projects.models import Project, Role, User
from projects.outages import outage_behind

logger = logging.getLogger(__name__)

IDLE_SECONDS = 20 * 60
# While others queue: for someone who is there, and for someone whose page has gone.
CROWDED_SECONDS = 5 * 60
ABSENT_SECONDS = 30
TICK_SECONDS = 5
RULES_SECONDS = 2

_sessions: dict[tuple[int, int], "RecorderSession"] = {}


def name_of(project: Project, user: User) -> str:
    return f"{project.pk}-{user.pk}"


def session_of(project: Project, user: User) -> "RecorderSession":
    if (key := (project.pk, user.pk)) not in _sessions:
        _sessions[key] = RecorderSession(project, user)
    return _sessions[key]


def all_sessions() -> list["RecorderSession"]:
    return list(_sessions.values())


def forget(session: "RecorderSession") -> None:
    session.end()
    del _sessions[session.project.pk, session.user.pk]


async def close_all() -> None:
    await asyncio.gather(*(_sessions.pop(key).close() for key in list(_sessions)))


class Move(msgspec.Struct):
    """What a session that waits takes along to a process that has a place for it."""

    host: str
    url: str
    profile: Profile
    asked_at: float


class RecorderSession:
    def __init__(self, project: Project, user: User) -> None:
        self.page: Sender | None = None
        self.window: Window | None = None
        self.project, self.user, self.name = project, user, name_of(project, user)
        self.moved: Callable[[Move], None] = lambda _: None
        self._events = EventStore(project, user, self._stored)
        self._rules: Message = {}
        self._rules_changed, self._reading_rules = asyncio.Event(), asyncio.Lock()
        self._profile, self._url = Profile(), ""
        self._browser: Driver | Window | None = None
        self._running: asyncio.Task[None] | None = None
        self._ending: set[asyncio.Task[None]] = set()
        self._used_at = time.monotonic()
        # "new" tells a page that had a browser that it went with its process.
        self._become("closed", new=True)

    @property
    def is_forgotten(self) -> bool:
        is_used = self.page or self.window or self._running or self._ending
        return not is_used and time.monotonic() - self._used_at > IDLE_SECONDS + CROWDED_SECONDS

    def resume(self, move: Move) -> None:
        self._url, self._profile = move.url, move.profile
        self._start(move.asked_at)

    def join(self, page: Sender) -> None:
        self._tell_page({"type": "replaced"})
        self.page, self._used_at = page, time.monotonic()
        page.tell(self._state)
        self._command({"type": "refuse all"})
        self._command({"type": "stream", "on": True})

    def use_window(self, window: Window) -> None:
        if self.window:
            self.window.obey({"type": "refused", "message": "Another foreclick record took over."})
        self.window = window
        self._start()

    def leave(self, sender: Sender) -> None:
        if sender is self.page:
            self.page = None
            self._command({"type": "refuse all"})
            self._command({"type": "stream", "on": False})
        elif self.window and sender is self.window.sender:
            self.window = None
            if self._state["state"] == "closed":
                self._become("closed")

    async def obey(self, command: Message) -> None:
        self._used_at = time.monotonic()
        try:
            match command:
                case {"type": "open", "url": str(address), "profile": wanted}:
                    await self._open(address, msgspec.convert(wanted, Profile))
                case {"type": "reload"}:
                    await self._renew_fence()
                    self._command(command)
                case {"type": "decide", "answer": "send"}:
                    # Since it was asked, a lead may have forbidden it or paused this person.
                    await self._renew_rules()
                    may_record = await in_database(self._may_record)()
                    self._command(command if may_record else {"type": "refuse all"})
                case {"type": "rules"}:  # Those are the server's to give.
                    pass
                case {"type": "labelled"}:  # Labels go by HTTP, and yet are no idleness.
                    pass
                case {"type": "close"}:
                    await self.close()
                case {"type": "wipe", "site": str(site)}:
                    await self.close()  # Or it would keep its cookies, and save them again.
                    await in_database(sign_ins.wipe)(self.project, self.user, site)
                    self._tell_page({"type": "sign-ins changed"})
                case _:
                    self._command(command)
        except (Refused, msgspec.ValidationError) as error:
            self._tell_page({"type": "notice", "message": str(error)})

    def end(self) -> None:
        self._url = ""
        self._stop()

    async def close(self) -> None:
        self.end()
        await self._ended()

    def show(self, picture: bytes) -> None:
        if self.page:
            self.page.show(picture)

    def tell(self, message: Message) -> None:
        match message:
            case {"type": "started"} if self._browser:
                self._become("open")
                self._command({"type": "rules", "rules": self._rules})
                self._command({"type": "stream", "on": bool(self.page)})
                if self._url and not message.get("resumed"):
                    self._command({"type": "open", "url": self._url})
            case {"type": "page", "url": str(url)}:
                if self._state["state"] == "open":
                    self._url = url if url.startswith("http") else self._url
                    self._tell_page(message)
            case _:
                if not self._events.takes(message):
                    self._tell_page(message)

    def _stored(self, message: Message) -> None:
        is_unshown = not self.page and message["type"] == "held" and message["question"]
        if is_unshown or message.get("of") == "held":
            self._command({"type": "refuse all"})
        if message["type"] == "rules changed":
            self._rules_changed.set()
        else:
            self._tell_page(message)

    async def _open(self, address: str, profile: Profile) -> None:
        self._url = web_address(address, practice_sites())
        changed, self._profile = profile != self._profile, profile
        if changed or self._state["state"] == "closed":
            self._start()
        else:
            url = self._url
            await self._renew_fence()
            await self._renew_rules()
            self._command({"type": "open", "url": url})

    def _start(self, asked_at: float = 0) -> None:
        self._stop(then="starting")
        self._running = asyncio.create_task(self._run(asked_at or time.time()))

    def _stop(self, reason: str = "", then: str = "closed") -> None:
        """A browser is cancelled only once, or its closing would be cut short."""
        running, self._running, self._browser = self._running, None, None
        if running and running is not asyncio.current_task():
            running.cancel()
            self._ending.add(running)
            running.add_done_callback(self._ending.discard)
        self._become(then, reason=reason)

    async def _ended(self) -> None:
        """Earlier browsers have closed, and their sign-ins are stored."""
        if self._ending:
            await asyncio.wait(self._ending)
        await self._events.finish()

    async def _run(self, asked_at: float) -> None:
        reason = ""
        try:
            async with AsyncExitStack() as stack:
                await self._ended()
                browser: Driver | Window | None = self.window
                if not browser:
                    place = waiting_list.place(self.name, asked_at, self._queued)
                    prober = await stack.enter_async_context(place)
                    if not self.page:
                        return
                    stack.callback(asyncio.create_task(self._watch()).cancel)
                    browser = Driver(await in_database(current_fence)(), prober, self)
                self._browser = browser
                self._become("starting")
                kept = await in_database(sign_ins.load)(self.project, self.user)
                await self._renew_rules()
                stack.callback(asyncio.create_task(self._follow_rules()).cancel)
                await browser.run(self._profile, kept)
                reason = "The browser has ended."
        except waiting_list.FreeElsewhere as free:
            self.moved(Move(free.host, self._url, self._profile, asked_at))
        except Refused as error:
            reason = str(error)
        except Exception as error:
            outage = outage_behind(error)
            logger.error("The recording browser failed: %s", error, exc_info=not outage)
            reason = outage.message if outage else "The browser failed. The server's log says why."
        finally:
            if self._running is asyncio.current_task():
                self._stop(reason)

    async def _watch(self) -> None:
        """Close a browser that is idle or no longer allowed, and follow the allowed hosts."""
        running, self._used_at = self._running, time.monotonic()
        while self._running is running:
            await asyncio.sleep(TICK_SECONDS)
            crowded = CROWDED_SECONDS if self.page else ABSENT_SECONDS
            limit = crowded if waiting_list.anyone_waits() else IDLE_SECONDS
            if self._running is running and time.monotonic() - self._used_at > limit:
                self._stop("The browser was closed because it was idle.")
            with suppress(Error):  # This loop must outlast it, or the browser never closes.
                await self._renew_fence()
                if not await in_database(self._may_record)() and self._running is running:
                    self.end()

    async def _follow_rules(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(RULES_SECONDS):
                    await self._rules_changed.wait()
            is_awaited = self._rules_changed.is_set()
            self._rules_changed.clear()
            with suppress(Error):
                await self._renew_rules(is_awaited)

    async def _renew_rules(self, is_awaited: bool = False) -> None:
        async with self._reading_rules:
            rules = await in_database(rules_for)(self.project)
            if is_awaited or rules != self._rules:
                self._rules = rules
                self._command({"type": "rules", "rules": rules})

    def _may_record(self) -> bool:
        return qualified_members(self.project, Role.ANNOTATOR).filter(pk=self.user.pk).exists()

    async def _renew_fence(self) -> None:
        if isinstance(browser := self._browser, Driver):
            browser.fence.allowed = (await in_database(current_fence)()).allowed

    def _queued(self, number: int) -> None:
        self._become("queued", number=number)

    def _become(self, state: str, **more: object) -> None:
        self._state: Message = {"type": "browser", "state": state, "url": self._url, **more}
        self._state |= {"own": bool(self.window), "profile": msgspec.to_builtins(self._profile)}
        self._tell_page(self._state)

    def _command(self, command: Message) -> None:
        if self._browser and self._state["state"] == "open":
            self._browser.obey(command)

    def _tell_page(self, message: Message) -> None:
        if self.page:
            self.page.tell(message)

"""A fenced browser that a person drives from afar. Its writes wait for that person."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from typing import Any, Protocol

from playwright.async_api import BrowserContext, Dialog, Error, Page

from annotator.browser.contexts import DEFAULT_SIZE, fenced_browser, in_frame
from annotator.browser.live.gestures import Gestures
from annotator.browser.live.inputs import Input, Inputs, Uploads
from annotator.browser.live.readings import Readings
from annotator.browser.live.screencast import Stream
from annotator.browser.live.steps import StepLog
from annotator.browser.live.tab import CRASHED, HUNG, Tab
from annotator.browser.live.watcher import Watcher
from annotator.browser.live.writes import HeldWrites
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.browser.snapshot.screenshots import RawPage
from annotator.browser.snapshot.snapshot import take_raw, take_snapshot
from foreclick_gate.fence import Fence, web_address
from foreclick_gate.masking import Secrets
from foreclick_gate.proxy import Proxy
from projects.errors import Conflict

logger = logging.getLogger(__name__)

MAX_TABS = 8
SETTLE_SECONDS = 0.12


class Viewer(Protocol):
    def show(self, picture: bytes) -> None: ...
    def tell(self, message: dict[str, Any]) -> None: ...
    def changed(self) -> None: ...


class LiveBrowser:
    # These come with `_start`: the gate must be there before the browser.
    context: BrowserContext
    tab: Tab
    _proxy: Proxy

    def __init__(self, viewer: Viewer, in_window: bool, mobile: bool) -> None:
        self.secrets = Secrets()
        self.steps = StepLog(self.secrets)
        self.tabs: list[Tab] = []
        self.readings = Readings(self._read, lambda: self.tab, self.spawn)
        self.gestures = Gestures(self.steps, self.readings, lambda: self.tab)
        self.writes = HeldWrites(self.gestures, self.secrets, self.tabs, viewer.tell, self.spawn)
        self.watcher = Watcher(
            self.steps,
            viewer.tell,
            in_window,
            self._follow,
            self.secrets.add,
            self.gestures,
            self.writes.gate.suspects,
        )
        self.uploads = Uploads(self.steps, viewer.tell)
        self.inputs = Inputs(self.steps, self._prepare, self.writes.make_way)
        self.ended = asyncio.Event()
        self._viewer, self._in_window, self._mobile = viewer, in_window, mobile
        self._adoptions: dict[Page, asyncio.Task[Tab]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stream = Stream(viewer.show, self.spawn)

    def open(self, address: str) -> None:
        url = web_address(address, self._proxy.fence.aliases)
        self._move_on()
        self.steps.add("open", url)
        self.spawn(self._open(url))

    def go(self, by: int) -> None:
        if self.tab.can_go(by):
            self._move_on()
            self.steps.add("back" if by < 0 else "forward", self.tab.url)
            self.spawn(self.tab.go(by))

    def reload(self) -> None:
        url = web_address(self.tab.url)
        self._move_on()
        self.steps.add("reload", url)
        if self.tab.posted:  # A true reload would send the form, perhaps a payment, again.
            self.spawn(self._open(url.partition("#")[0]))
        elif self.tab.problem or self.tab.loading:
            self.spawn(self._open(url))
        else:
            self.spawn(self.tab.session.send("Page.reload"))

    def stop(self) -> None:
        self._move_on()
        self.spawn(self.tab.stop())

    def play(self, event: Input) -> None:
        if self.tab.problem and event.kind != "up":
            return
        if event.kind == "wheel":
            self.steps.add("scroll", self.tab.url)
        elif event.kind == "up":  # A drag may take long.
            self.gestures.renew()
        elif event.kind in ("down", "key", "text"):
            self.watcher.expect(copying=bool(event.modifiers) and event.text in ("c", "x"))
        self.readings.stirred()
        self.inputs.add(self.tab, event)

    def sign_in(self, name: str, password: str) -> None:
        if url := self.tab.challenge:
            self.tab.challenge = ""
            self.secrets.add(password)
            self.spawn(self.tab.open_as(url, name, password))

    def answer(self, accept: bool, text: str) -> None:
        if dialog := self.tab.dialog:
            # What is typed into a prompt may be a password, and nothing tells.
            self.steps.add("accept" if accept else "dismiss", self.tab.url, dialog.message[:300])
            self.gestures.answered(dialog.type, dialog.message[:300])
            self.tab.show_dialog(None)
            self.spawn(dialog.accept(text) if accept else dialog.dismiss())

    def switch_to(self, number: int) -> None:
        for tab in self.tabs:
            if tab.number == number and tab is not self.tab:
                self.steps.add("switch tab", tab.url, tab.title)
                self._activate(tab)

    def close_tab(self, number: int) -> None:
        for tab in self.tabs:
            if tab.number == number and len(self.tabs) > 1:
                self.steps.add("close tab", tab.url, tab.title)
                self.spawn(tab.close())

    def stream(self, wanted: bool) -> None:
        """Start or stop the pictures. A start always brings one, even of a still page."""
        self._stream.want(wanted)

    async def snapshot(self, whole_page: bool = False) -> tuple[PageSnapshot, int]:
        """The page once all input has been played, and the number of steps that led to it."""
        self.writes.refuse_question()
        await self.inputs.played()
        if self.writes.gate.held and not await in_frame(self.tab.page.main_frame, "true"):
            self.writes.make_way()
        await asyncio.sleep(SETTLE_SECONDS)
        tab = self.tab
        if tab.dialog:
            raise Conflict("Answer the page's question first.")
        if tab.problem or not tab.page.url.startswith(("http://", "https://")):
            raise Conflict("There is no web page here to label. Open one first.")
        async with self.readings.lock:
            if whole_page:
                await tab.keep_device(self._mobile)
            async with self._stream.out_of_the_way(tab.session) if whole_page else nullcontext():
                taken = await take_snapshot(
                    tab.page, tab.session, self.secrets, whole_page=whole_page
                )
        return taken, self.steps.seal()

    async def _read(self, tab: Tab) -> RawPage:
        await self.watcher.await_change(tab.page)
        return await take_raw(tab.page, tab.session, self.secrets)

    async def _prepare(self, tab: Tab, event: Input) -> bool:
        """While a form is held, its page answers nothing. So it is read before the click."""
        visit, frame = tab.visit, tab.page.main_frame
        if event.clicks == 1:
            self.gestures.end()
            with suppress(Error):
                is_read = self.readings.is_fresh
                keys = event.text and "+".join([*event.modifiers, event.text])
                if not is_read and await self.watcher.may_write(frame, *event.on(tab), keys):
                    await self.readings.catch_up()
        return tab.visit == visit or event.kind != "down"  # Or it was aimed at the page before.

    def _move_on(self) -> None:
        self.gestures.end()
        self.writes.refuse_all()

    async def _start(self, context: BrowserContext, proxy: Proxy) -> None:
        self.context, self._proxy = context, proxy
        self.context.on("close", lambda _: self.ended.set())
        self.context.on("dialog", self._ask)
        await self.watcher.install(self.context)
        self.context.on("page", self._welcome)
        await self._adopt(await self.context.new_page())
        self.spawn(self.inputs.run())

    async def _end(self) -> None:
        self.ended.set()
        self.writes.refuse_all()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _open(self, url: str) -> None:
        if (broken := self.tab).problem in (CRASHED, HUNG):
            await self._adopt(await self.context.new_page())
            await broken.close()
        await self.tab.open(url)

    def _follow(self, page: Page) -> None:
        """In a window, the person changes tabs without us."""
        for tab in self.tabs:
            if tab.page is page:
                self.switch_to(tab.number)

    def _welcome(self, page: Page) -> None:
        self._adopt(page)

    def _adopt(self, page: Page) -> asyncio.Task[Tab]:
        if page not in self._adoptions:
            self._adoptions[page] = self.spawn(self._add_tab(page))
        return self._adoptions[page]

    async def _add_tab(self, page: Page) -> Tab:
        tab = Tab(page, await self.context.new_cdp_session(page), self._proxy, self._viewer.changed)
        if len(self.tabs) >= MAX_TABS and await page.opener():
            self._notify(f"The site tried to open more than {MAX_TABS} tabs. Close some first.")
            await tab.close()
            del self._adoptions[page]
            return tab
        page.on("close", lambda _: self._remove(tab))
        page.on("download", lambda _: self._notify("The site sent a file. Downloads are dropped."))
        if not self._in_window:
            page.on("filechooser", self.uploads.ask)
        if page.url.startswith("http"):
            self.steps.add("new tab", page.url)
        self.tabs.append(tab)
        self.spawn(tab.watch())
        self._activate(tab)
        if page.is_closed():
            self._remove(tab)
        return tab

    def _remove(self, tab: Tab) -> None:
        if tab not in self.tabs or self.ended.is_set():
            return
        self.tabs.remove(tab)
        self.writes.refuse_from(tab)
        del self._adoptions[tab.page]
        if not self.tabs and self._in_window:
            self.ended.set()
        elif not self.tabs:
            self.spawn(self.context.new_page())
        elif tab is self.tab:
            self._activate(self.tabs[-1])
        self._viewer.changed()

    def _activate(self, tab: Tab) -> None:
        self.tab = tab
        self.readings.changed()
        self.spawn(self._fit(tab))
        self._stream.follow(tab.session)
        self._viewer.changed()

    async def _fit(self, tab: Tab) -> None:
        """A pop-up may have asked for a size of its own."""
        await tab.page.bring_to_front()
        if (size := self.tabs[0].page.viewport_size) and tab.page.viewport_size != size:
            await tab.page.set_viewport_size(size)

    async def _ask(self, dialog: Dialog) -> None:
        with suppress(Error):
            tab = await self._adopt(dialog.page) if dialog.page else self.tab
            # The question blocks every tab that shares the page's process, so it must be seen.
            if tab is not self.tab and tab in self.tabs:
                self._activate(tab)
            tab.show_dialog(dialog)

    def _notify(self, message: str) -> None:
        self._viewer.tell({"type": "notice", "message": message})

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        # Playwright's errors here mean that a tab closed or moved on, which its events report.
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, Error):
            logger.error("The recording browser failed", exc_info=error)


@asynccontextmanager
async def live_browser(
    fence: Fence,
    viewer: Viewer,
    size: tuple[int, int] = DEFAULT_SIZE,
    *,
    visible: bool = False,
    **options: Any,
) -> AsyncIterator[LiveBrowser]:
    """`options` are those of a Playwright context."""
    browser = LiveBrowser(viewer, visible, options.get("is_mobile", False))
    gate = browser.writes.gate
    launched = fenced_browser(fence, size, gate=gate, scrollbars=True, visible=visible, **options)
    async with AsyncExitStack() as stack:
        # Cancelled while it starts, Playwright would leave its process running for good.
        starting = asyncio.create_task(stack.enter_async_context(launched))
        try:
            context, proxy = await asyncio.shield(starting)
        finally:
            await asyncio.gather(starting, return_exceptions=True)
        try:
            await browser._start(context, proxy)
            yield browser
        finally:
            await browser._end()

"""One browser of a walk. It opens pages and presses what is on them, and judges nothing."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import msgspec
from playwright.async_api import CDPSession, Dialog, Error, Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from annotator.browser.contexts import CLOCK, new_context
from annotator.browser.failures import explain
from annotator.browser.live.gestures import Place
from annotator.browser.live.steps import BrowsingStep
from annotator.browser.snapshot.screenshots import RawPage
from annotator.browser.snapshot.snapshot import take_raw
from annotator.survey.walk.controls import Control, Listing
from annotator.survey.walk.frontier import plain_address
from annotator.survey.walk.gate import SurveyGate
from annotator.survey.walk.kernels import Kernels
from annotator.survey.walk.manners import AGENT
from annotator.survey.walk.reports import Plan, Reason
from annotator.survey.walk.suspects import acts, agrees, stores
from foreclick_gate.errors import BadInput
from foreclick_gate.launch import chromium_behind
from foreclick_gate.masking import Secrets
from foreclick_gate.proxy import Proxy
from foreclick_gate.requests import Sent

ANSWER_SECONDS = 20
LOAD_SECONDS = 6
# How long a page that was just opened may take to show an element again.
APPEAR_SECONDS = 2
# A send that waits this long for an "Undo" is still put down to its button.
DELAY_SECONDS = 15
MADE_UP = "foreclick-dummy"

_KIT = 'window[Symbol.for("foreclick.survey")]'

# By name, domain and path. A walk's browsers share them, as a person's tabs would.
Jar = dict[tuple[str, str, str], Any]


class Missed(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


class Unfit(Exception):
    """The browser no longer hands the mouse to the page, through no fault of the task's."""


class Aim(msgspec.Struct):
    state: Literal["ready", "covered", "hidden", "disabled", "lost"]
    x: float = 0
    y: float = 0
    place: Place | None = None
    # Those of its row that the next row lacks.
    own_words: list[str] = []
    # A field of its form that took none of the made-up values.
    refused: str = ""


@dataclass
class Press:
    """What came of one."""

    writes: list[Sent]
    reads: list[Sent]
    departures: list[str]
    dialogs: list[dict[str, str]]
    # What appeared or was enabled.
    listing: Listing
    # The option that it chose, in a list.
    value: str = ""


@dataclass
class Tab:
    page: Page
    session: CDPSession
    gate: SurveyGate
    proxy: Proxy
    jar: Jar
    # The address that was opened. Blank once the page is no longer fit to go on with.
    url: str = ""
    # What was pressed, of which each brought the next to light.
    trail: list[Control] = field(default_factory=list)
    steps: list[BrowsingStep] = field(default_factory=list)
    is_fresh: bool = False
    # A press along the trail led to another page of a single-page app.
    has_moved: bool = False
    load_seconds: float = 0
    _dialogs: list[dict[str, str]] = field(default_factory=list)
    _cookies: Jar = field(default_factory=dict)

    async def open(self, url: str) -> int:
        """Returns the status. A file is not shown, and leaves `url` blank."""
        gate, self.url, self.trail, self.has_moved = self.gate, "", [], False
        await self._restore()
        if url.partition("#")[0] == self.page.url.partition("#")[0] and "#" in url:
            await self.page.goto("about:blank")
        gate.is_opening, gate.problem, gate.kernels = True, None, Kernels()
        gate.is_file = gate.was_told_to_wait = False
        try:
            answer = await self.page.goto(url, wait_until="commit", timeout=0)
            began = time.monotonic()
            await self._load()
            self.load_seconds = time.monotonic() - began
        except Error as error:
            if gate.is_file:
                return 200
            if gate.problem or "ERR_ABORTED" in error.message:
                raise Missed(gate.problem or Reason.FAILED) from None
            if "net::" not in error.message:
                raise
            raise Missed(Reason.FAILED, explain(url, error.message, self.proxy)) from None
        finally:
            gate.is_opening = False
        await self._share_cookies(lambda cookie: True)
        self.url, self.is_fresh, self.steps = url, True, [BrowsingStep("open", self.page.url)]
        return answer.status if answer else 200

    async def _load(self) -> None:
        try:
            await self.page.wait_for_load_state(timeout=LOAD_SECONDS * 1000)
        except PlaywrightTimeout:
            # A script whose connection drops fails alone, and the rest of the page is built.
            await self.proxy.cut()
        for _ in range(3):
            # A page may send its visitor on.
            with suppress(Error):
                await self._call("loaded")
                return
            await self.page.wait_for_load_state(timeout=LOAD_SECONDS * 1000)

    async def listing(self) -> Listing:
        return msgspec.convert(await self._call("list", False), Listing)

    async def aim(self, control: Control) -> Aim:
        """Finds it, fills in the fields around it and brings it into view."""
        aim = await self._find(control, APPEAR_SECONDS if self.is_fresh else 0)
        if not self.trail:
            await self._call("rest")
        if aim.state == "hidden":
            await self.page.mouse.move(aim.x, aim.y)
            aim = await self._find(control, 0.3)
        if aim.state == "covered" and not self.trail:
            await self.dismiss()
            aim = await self._find(control, 0)
        if aim.state in ("lost", "hidden") or (aim.state == "covered" and not self.is_fresh):
            raise Missed(Reason.LOST)
        if control.operation == "click" and (control.role == "button" or control.submits):
            filled = await self._call("fill", control.choice)
            self.steps += [BrowsingStep(op, self.page.url, *rest) for op, *rest in filled["steps"]]
            known = {"own_words": aim.own_words, "refused": filled["refused"]}
            aim = msgspec.convert(filled["aim"] | known, Aim)
            if filled["is_editor"]:
                await self.page.mouse.click(aim.x, aim.y)
                await self.page.keyboard.type(MADE_UP)
                self.steps.append(BrowsingStep("type", self.page.url, "", MADE_UP))
                aim = await self._find(control, 0)
        if aim.state == "disabled":
            raise Missed(Reason.DISABLED)
        if control.operation == "press":
            await self._call("focus")
            value = await self._call("value")
            await self.page.keyboard.insert_text(value)
            self.steps.append(BrowsingStep("type", self.page.url, control.name, value))
        return aim

    async def press(self, control: Control, aim: Aim, *, to_the_end: bool = True) -> Press:
        gate, mouse, page = self.gate, self.page.mouse, self.page.url
        gate.departures, gate.fetched, self._dialogs = [], [], []
        gate.pressing, is_left, value = (control.name, page), False, ""
        was_asked = any(acts(each.name) for each in self.trail[-1:])
        gate.is_confirmed = was_asked and agrees(control.name, control.in_dialog)
        gate.is_saving = control.submits and stores(control.name)
        is_by_mouse = aim.state == "ready" and control.operation not in (
            "press",
            "select",
            "upload",
        )
        try:
            await self._call("begin")
            if control.operation == "press":
                await self.page.keyboard.press("Enter")
            elif not is_by_mouse:
                value = await self._call("act", control.operation) or ""
            elif control.operation == "double-click":
                await mouse.dblclick(aim.x, aim.y)
            else:
                is_right = control.operation == "right-click"
                await mouse.click(aim.x, aim.y, button="right" if is_right else "left")
            listing = msgspec.convert(await self._call("end"), Listing)
            if is_by_mouse and not listing.was_heard and not self.gate.refused:
                raise Unfit
            if to_the_end and not gate.refused and not listing.controls:
                is_item = self.trail and not control.in_dialog and control.role != "button"
                if is_left := bool(is_item and listing.has_changed):
                    await self._call("leave")
                await self._call("wait", DELAY_SECONDS)
        finally:
            gate.pressing = None
        self.steps.append(BrowsingStep(control.operation, page, control.name, value))
        self.trail = [control] if is_left else [*self.trail, control]
        if plain_address(page) != plain_address(listing.url):
            self.has_moved = True
            gate.departures.append(listing.url)
        for other in self.page.context.pages[1:]:
            await other.close()
        writes = self.take_writes()
        return Press(writes, gate.fetched, gate.departures, self._dialogs, listing, value)

    async def dismiss(self) -> None:
        await self.page.keyboard.press("Escape")
        await self._call("end")
        self.trail = []

    async def recover(self) -> bool:
        """After a refusal, whether the page can be brought back to what it showed before."""
        await self._call("wait", DELAY_SECONDS)
        for _ in range(2):
            await self.dismiss()
            if await self._call("isAtRest"):
                return True
        return False

    def take_writes(self) -> list[Sent]:
        writes, self.gate.refused = self.gate.refused, []
        return writes

    async def read(self, secrets: Secrets) -> RawPage:
        return await take_raw(self.page, self.session, secrets)

    async def _find(self, control: Control, seconds: float) -> Aim:
        wanted = {key: getattr(control, key) for key in ("key", "name", "role", "operation")}
        return msgspec.convert(await self._call("find", wanted, seconds * 1000), Aim)

    async def _call(self, name: str, *values: object) -> Any:
        return await self.page.evaluate(f"(values) => {_KIT}.{name}(...values)", list(values))

    async def _restore(self) -> None:
        """Undoes what presses did in the browser alone, where they may have signed it out."""
        if not self.is_fresh and self.page.url.startswith("http"):
            with suppress(Error):
                await self._call("restore")
        await self._share_cookies(lambda cookie: cookie["httpOnly"])
        if changed := [each for key, each in self.jar.items() if self._cookies.get(key) != each]:
            await self.page.context.add_cookies(changed)
            self._cookies |= self.jar

    async def _share_cookies(self, is_kept: Callable[[Any], bool]) -> None:
        cookies = jar_of(await self.page.context.cookies())
        self.jar |= {k: c for k, c in cookies.items() if self._cookies.get(k) != c and is_kept(c)}
        self._cookies = cookies

    async def _answer(self, dialog: Dialog) -> None:
        self._dialogs.append({"type": dialog.type, "message": dialog.message[:1000]})
        self.gate.is_confirmed |= dialog.type == "confirm"
        with suppress(Error):
            await dialog.accept(MADE_UP)


def jar_of(cookies: Any) -> Jar:
    return {(each["name"], each.get("domain", ""), each.get("path", "")): each for each in cookies}


@asynccontextmanager
async def new_tab(plan: Plan, gate: SurveyGate, jar: Jar) -> AsyncIterator[Tab]:
    async with Proxy(plan.fence) as proxy, chromium_behind(proxy, gate) as browser:
        usual = (await (await browser.new_browser_cdp_session()).send("Browser.getVersion"))[
            "userAgent"
        ]
        options = plan.profile.context_options
        options = {
            "viewport": dict(zip(("width", "height"), plan.profile.size, strict=True)),
            **options,
            "user_agent": f"{options.get('user_agent', usual)} {AGENT}",
            "reduced_motion": "reduce",
            "service_workers": "block",
            "storage_state": {"cookies": list(jar.values()), "origins": plan.sign_ins.origins},
        }
        for origin, (name, password) in plan.sign_ins.passwords.items():
            if plan.url.startswith(origin):
                options["http_credentials"] = {
                    "username": name,
                    "password": password,
                    "origin": origin,
                }
        try:
            context = await new_context(browser, options)
        except Error as error:
            if "Invalid cookie" not in error.message:
                raise
            raise BadInput(
                "The sign-in has a cookie that Chromium does not accept. Save it again."
            ) from None
        await context.add_init_script(_kit())
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        gate.top_frame = (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
        # Drawing the toolbar of a window that nobody sees is a third of a page load's work.
        window = (await session.send("Browser.getWindowForTarget"))["windowId"]
        whole = {"windowId": window, "bounds": {"windowState": "fullscreen"}}
        await session.send("Browser.setWindowBounds", whole)
        tab = Tab(page, session, gate, proxy, jar)
        page.on("dialog", tab._answer)
        yield tab


@cache
def _kit() -> str:
    own, gates = files("annotator.survey.walk"), files("foreclick_gate")
    sources = [gates / "accessible_names.js"]
    sources += [own / f"{name}.js" for name in ("activity", "controls", "forms", "tab")]
    *parts, whole = (f"(\n{source.read_text(encoding='utf-8')}\n)" for source in sources)
    return f"if (window === top) {_KIT} ??= {whole}({', '.join(parts)}, () => {CLOCK});"

"""Takes each call that is not known to be harmless, and finds out what it would do."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from playwright.sync_api import Error

from foreclick_client import acts
from foreclick_client.acts import Act
from foreclick_client.coroutines import done, is_async, run_now
from foreclick_client.errors import Stopped, Unjudged
from foreclick_client.page_writes import PageWrites
from foreclick_client.permits import Permits

_MOVES = {"goto": "open", "go_back": "back", "go_forward": "forward", "reload": "reload"}
# Any other address, such as javascript: or data:, is a script.
_A_PLACE = re.compile(r"\s*(https?:|file:|about:blank|[\w.-]*([/?#]|$))", re.IGNORECASE)
# They run in the page, so what they send is held.
_SCRIPTS = re.compile(r"eval\w+|wait_for_function|add_(script|style)_tag|set_content")
_SHOWN = ("expression", "url", "url_or_request", "method", "script")


class Gate:
    def __init__(self, permits: Permits, writes: PageWrites | None, unjudged: str) -> None:
        self.listeners: dict[Any, Callable[..., Any]] = {}
        self.pages: list[Any] = []
        # Scripts that are known to do nothing to a site.
        self.trusted_scripts: Callable[[str], object] = lambda script: False
        self._permits, self._writes, self._unjudged = permits, writes, unjudged
        self._dismissed: Any = None

    @property
    def page(self) -> Any:
        """The one last acted on, or else the newest that is open."""
        pages = [*self.pages, self._permits.page]
        return next((page for page in reversed(pages) if page and not page.is_closed()), None)

    def meet(self, target: Any) -> None:
        if type(target).__name__ == "Page" and target not in self.pages:
            self.pages = [page for page in self.pages if not page.is_closed()] + [target]
        if self._writes:
            self._writes.meet(target)

    def let_through(self, target: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
        method = getattr(target, name)
        work = self._judge(target, name, method, acts.arguments_of(method, args, kwargs))
        return work if is_async(target) else run_now(work)

    async def _judge(self, target: Any, name: str, method: Any, given: dict[str, Any]) -> Any:
        kind, call = type(target).__name__, partial(method, **given)
        if given.get("trial") or self.trusted_scripts(given.get("expression", "")):
            return await done(call())
        if name == "dismiss":
            return None if target == self._dismissed else await done(call())
        if name == "close":
            if self._writes:
                await self._writes.give_up(target)
            return await done(call())
        if (kind, name) == ("Mouse", "move"):
            self._permits.pointers[self._owner(target)] = [given["x"], given["y"]]
            return await done(call())
        result = None
        try:
            found = await self._acts(target, name, call, given)
            for act in found or [self._unseen(target, name, call)]:
                result = await self._permits.carry_out(act)
        except Stopped:
            if kind == "Dialog":
                # An open dialog stops the whole page.
                self._dismissed = target
                with suppress(Error):
                    await done(target.dismiss())
            raise
        return result

    async def _acts(self, target: Any, name: str, call: Any, given: dict[str, Any]) -> list[Act]:
        match type(target).__name__:
            case "Page" | "Frame" if name in _MOVES:
                url = given.get("url", "")
                act = Act(getattr(target, "page", target), _MOVES[name], call, url)
                return [act] if _A_PLACE.match(url) else []
            case "Page" | "Frame" | "Locator" if name in acts.ON_ELEMENTS:
                return acts.acts_on_element(getattr(target, "page", target), target, name, given)
            case "ElementHandle" if name in acts.ON_ELEMENTS:
                page = (await done(target.owner_frame())).page
                return acts.acts_on_element(page, target, name, given)
            case "FileChooser" if name == "set_files":
                return acts.acts_on_element(target.page, target.element, "set_input_files", given)
            case "Dialog" if name == "accept":
                options = {"message": target.message, "type": target.type}
                typed = given.get("prompt_text") or ""
                return [Act(target.page or self.page, "accept", call, typed, options=options)]
            case "Keyboard":
                return self._by_keyboard(target, name, given)
            case "Mouse" | "Touchscreen" if name in ("click", "dblclick", "tap", "down", "up"):
                return [self._by_pointer(target, name, call, given)]
        return []

    def _by_keyboard(self, keyboard: Any, name: str, given: dict[str, Any]) -> list[Act]:
        act = Act(self._owner(keyboard), "type", lambda: getattr(keyboard, name)(**given))
        if name == "insert_text":
            act.value, act.aim = given["text"], {"key": "other"}
            return [act]
        if name == "type":
            return acts.typing(act, given)
        return [acts.pressing(act, given["key"])] if name in ("press", "down") else []

    def _by_pointer(self, device: Any, name: str, call: Any, given: dict[str, Any]) -> Act:
        page = self._owner(device)
        if "x" in given:
            point = [given["x"], given["y"]]
            return Act(page, acts.ON_ELEMENTS[name], call, aim={"point": point})
        point = self._permits.pointers.get(page, [0, 0])

        async def stroke() -> None:
            # So that the pointer is certainly where the guard looked.
            await done(device.move(*point))
            await done(call())

        return Act(page, "click", stroke, aim={"point": point}, stroke=name)

    def _unseen(self, target: Any, name: str, call: "partial[Any]") -> Act:
        what = f"{type(target).__name__}.{name}"
        mode = "allow" if _SCRIPTS.fullmatch(name) else self._unjudged
        if mode == "refuse":
            raise Unjudged(
                f"The guard cannot tell what {what}() would do, so it did not run. "
                'Use clicks and typing, or make the Guard with unjudged="ask" or "allow".'
            )
        # Other arguments, such as a request's body, may hold passwords that no page has shown.
        shown = (call.keywords.get(key) for key in _SHOWN)
        value = " ".join([what, *(each for each in shown if isinstance(each, str))])
        doubt = f"The guard cannot tell what {what} would do." if mode == "ask" else ""
        page = target if target in self.pages else getattr(target, "page", None)
        return Act(page or self.page, "other", call, value, doubt=doubt)

    def _owner(self, device: Any) -> Any:
        name = type(device).__name__.lower()
        return next(page for page in self.pages if getattr(page, name) == device)

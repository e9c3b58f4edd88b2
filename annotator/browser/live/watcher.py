"""Hears from `watcher.js` in every frame. A page can forge these reports, so they are checked."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any

from playwright.async_api import BrowserContext, ElementHandle, Error, Frame, Page

from annotator.browser.contexts import in_frames, script
from annotator.browser.live.gestures import Gestures
from annotator.browser.live.steps import StepLog
from annotator.browser.operations import MAX_OPERATION_LENGTH, press_of
from annotator.browser.snapshot.accessible_names import tidy
from foreclick_gate.kinds import only_reads
from foreclick_gate.masking import is_secret_field
from foreclick_gate.requests import MAX_URL_LENGTH, Sent

MAX_OPTIONS = 5000
MAX_COPY_LENGTH = 100_000
MAX_SECRET_LENGTH = 2000
MAX_SUSPECTS = 10_000

_READ_OPTIONS = """(select, most) => [...select.options].slice(0, most).map((option) => ({
    text: option.label.slice(0, 300),
    group: option.closest("optgroup")?.label ?? "",
    chosen: option.selected,
    disabled: option.matches(":disabled"),
    hidden: option.hidden,
}))"""
_READ_LIMITS = "({ type, value, min, max, step }) => ({ type, value, min, max, step })"


class Watcher:
    def __init__(
        self,
        steps: StepLog,
        tell: Callable[[dict[str, Any]], None],
        in_window: bool,
        in_front: Callable[[Page], None],
        learn_secret: Callable[[str], None],
        gestures: Gestures,
        suspects: set[str],
    ) -> None:
        self._gestures, self._suspects = gestures, suspects
        self._steps, self._tell, self._in_window = steps, tell, in_window
        self._in_front, self._learn_secret = in_front, learn_secret
        self._channel = f"_{secrets.token_hex(8)}"
        self._expected = 0
        self._copying = False
        self._select: tuple[ElementHandle, str, dict[str, Any], list[str]] | None = None
        self._picker: tuple[ElementHandle, str, dict[str, Any]] | None = None

    async def install(self, context: BrowserContext) -> None:
        watcher, timers = script("live/watcher.js"), script("live/timers.js")
        naming = files("foreclick_gate").joinpath("accessible_names.js").read_text(encoding="utf-8")
        await context.expose_binding(self._channel, self._hear)
        in_window = "true" if self._in_window else "false"
        arguments = f"{self._channel!r}, ({naming})(), ({timers}), {in_window}"
        await context.add_init_script(f"({watcher})({arguments})")

    async def await_change(self, page: Page) -> None:
        await in_frames(page, f"window.{self._channel}State?.read()", seconds=1)

    async def may_write(self, frame: Frame, x: float, y: float, key: str) -> bool:
        """Of a click here, or else of `key`. A guess, which only says when a reading can wait."""
        place = {"x": x, "y": y, "key": key}
        found = await frame.evaluate(f"(place) => window.{self._channel}State?.aim(place)", place)
        match found:
            case {"inner": {"x": int(x) | float(x), "y": int(y) | float(y)}}:
                holder = (await frame.evaluate_handle(f"{self._channel}State.frame")).as_element()
                if holder and (inner := await holder.content_frame()):
                    return await self.may_write(inner, x, y, key)
            case {"mayWrite": True}:
                return True
            case {"link": str(url)}:
                return not only_reads(Sent("GET", url, "navigation"))
        return False

    def expect(self, *, copying: bool = False) -> None:
        """The person clicked or typed. Only then may a page report a step or a copy."""
        self._expected = min(self._expected + 2, 200)
        self._copying = copying

    async def choose(self, index: int) -> None:
        """Pick an option of the `<select>` whose list was last shown."""
        if self._select and 0 <= index < len(self._select[3]):
            (select, url, report, texts), self._select = self._select, None
            self._enter("select", url, report | {"value": texts[index]})
            with suppress(Error):
                await select.select_option(index=index, force=True, timeout=3000)

    async def pick(self, value: str) -> None:
        """Set the date or colour field whose picker was last shown."""
        if self._picker:
            field, url, report = self._picker
            self._enter("type", url, report | {"value": value})
            with suppress(Error):
                await field.fill(value, force=True, timeout=3000)

    async def _hear(self, source: dict[str, Any], report: Any) -> None:
        if not isinstance(report, dict):
            return
        kind, value, url = report.get("kind"), str(report.get("value", "")), source["page"].url
        if self._in_window and kind in ("click", "label"):
            self._in_front(source["page"])
        if kind == "changed":
            self._gestures.readings.changed()
        elif kind == "suspect" and len(self._suspects) < MAX_SUSPECTS:
            self._suspects.add(value.partition("#")[0][:MAX_URL_LENGTH])
        elif kind in ("unprompted", "prompted"):
            self._gestures.foretell(value.partition("#")[0], is_unprompted=kind == "unprompted")
        elif kind == "cursor":
            self._gestures.readings.stirred()
            self._tell({"type": "cursor", "cursor": re.split(r"[^a-z-]", value)[-1][:20]})
        elif kind == "copy" and self._copying:
            self._copying = False
            self._tell({"type": "copied", "text": value[:MAX_COPY_LENGTH]})
        elif kind == "secret":
            self._learn_secret(value[:MAX_SECRET_LENGTH])
        elif self._in_window and kind == "label":
            self._tell({"type": "label"})
        elif self._in_window and kind == "scroll":
            self._steps.add("scroll", url)
        elif self._in_window and kind in ("double-click", "drag"):
            self._steps.click_became(kind, clicks=2 if kind == "double-click" else 1)
        elif self._expected or self._in_window:
            self._expected = max(self._expected - 1, 0)
            name = tidy(str(report.get("name", "")))
            if kind in ("click", "right-click"):
                self._gestures.begin(kind, name, report.get("place"))
                self._steps.add(kind, url, name, value[:MAX_OPERATION_LENGTH])
            elif kind == "press":
                operation = f"press {value}" if re.fullmatch("[!-~]", value) else press_of(value)
                self._gestures.begin(operation, name, report.get("place"))
                self._steps.press(url, name, value[:MAX_OPERATION_LENGTH])
            elif kind in ("type", "select"):
                self._enter(kind, url, report)
            elif kind == "options":
                with suppress(Error):
                    await self._show_options(source["frame"], url, report)
            elif kind == "picker":
                with suppress(Error):
                    await self._show_picker(source["frame"], url, report)

    def _enter(self, operation: str, url: str, report: dict[str, Any]) -> None:
        given = report.get("attributes")
        attributes = {k: tidy(str(v)) for k, v in given.items()} if isinstance(given, dict) else {}
        field, name = tidy(str(report.get("field"))), tidy(str(report.get("name", "")))
        value, before = str(report.get("value", "")), tidy(str(report.get("before", "")))
        is_secret = is_secret_field(attributes, f"{name} | {before}", value)
        if operation == "select":
            self._gestures.begin(operation, name, report.get("place"))
        else:
            self._gestures.typed(str(attributes.get("name", "")), value)
        self._steps.enter(operation, url, field, name, value, is_secret=is_secret)

    async def _show_options(self, frame: Frame, url: str, report: dict[str, Any]) -> None:
        select = (await frame.evaluate_handle(f"{self._channel}State.field")).as_element()
        if select and (box := await select.bounding_box()):
            options = await select.evaluate(_READ_OPTIONS, MAX_OPTIONS)
            self._select = (select, url, report, [str(option["text"]) for option in options])
            place = [box["x"], box["y"], box["width"], box["height"]]
            name = tidy(str(report.get("name", "")))
            self._tell({"type": "options", "name": name, "box": place, "options": options})

    async def _show_picker(self, frame: Frame, url: str, report: dict[str, Any]) -> None:
        field = (await frame.evaluate_handle(f"{self._channel}State.field")).as_element()
        if field and (box := await field.bounding_box()):
            self._picker = (field, url, report)
            place = [box["x"], box["y"], box["width"], box["height"]]
            name, limits = tidy(str(report.get("name", ""))), await field.evaluate(_READ_LIMITS)
            self._tell({"type": "picker", "name": name, "box": place, "field": limits})

"""Hears from `watcher.js` in every frame. A page can forge these reports, so they are checked."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any

from playwright.async_api import BrowserContext, ElementHandle, Error, Frame

from annotator.browser.naming import tidy
from annotator.browser.steps import StepLog

MAX_OPTIONS = 5000
MAX_COPY_LENGTH = 100_000

_READ_OPTIONS = """(select, most) => [...select.options].slice(0, most).map((option) => ({
    text: option.label.slice(0, 300),
    group: option.closest("optgroup")?.label ?? "",
    chosen: option.selected,
    disabled: option.matches(":disabled"),
    hidden: option.hidden,
}))"""


class Watcher:
    def __init__(self, steps: StepLog, tell: Callable[[dict[str, Any]], None]) -> None:
        self._steps, self._tell = steps, tell
        self._channel = f"_{secrets.token_hex(8)}"
        self._expected = 0
        self._copying = False
        self._select: tuple[ElementHandle, str, dict[str, Any], list[str]] | None = None

    async def install(self, context: BrowserContext) -> None:
        script = files("annotator.browser").joinpath("watcher.js").read_text(encoding="utf-8")
        await context.expose_binding(self._channel, self._hear)
        await context.add_init_script(f"({script})({self._channel!r})")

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

    async def _hear(self, source: dict[str, Any], report: Any) -> None:
        if not isinstance(report, dict):
            return
        kind, value, url = report.get("kind"), str(report.get("value", "")), source["page"].url
        if kind == "cursor":
            self._tell({"type": "cursor", "cursor": re.split(r"[^a-z-]", value)[-1][:20]})
        elif kind == "copy" and self._copying:
            self._copying = False
            self._tell({"type": "copied", "text": value[:MAX_COPY_LENGTH]})
        elif self._expected:
            self._expected -= 1
            if kind in ("click", "press"):
                self._steps.add(kind, url, tidy(str(report.get("name", ""))), value[:20])
            elif kind in ("type", "select"):
                self._enter(kind, url, report)
            elif kind == "options":
                with suppress(Error):
                    await self._show_options(source["frame"], url, report)

    def _enter(self, operation: str, url: str, report: dict[str, Any]) -> None:
        given = report.get("attributes")
        attributes = {k: tidy(str(v)) for k, v in given.items()} if isinstance(given, dict) else {}
        field, name = tidy(str(report.get("field"))), tidy(str(report.get("name", "")))
        self._steps.enter(operation, url, field, name, attributes, str(report.get("value", "")))

    async def _show_options(self, frame: Frame, url: str, report: dict[str, Any]) -> None:
        select = (await frame.evaluate_handle(f"{self._channel}State.select")).as_element()
        if select and (box := await select.bounding_box()):
            options = await select.evaluate(_READ_OPTIONS, MAX_OPTIONS)
            self._select = (select, url, report, [str(option["text"]) for option in options])
            place = [box["x"], box["y"], box["width"], box["height"]]
            name = tidy(str(report.get("name", "")))
            self._tell({"type": "options", "name": name, "box": place, "options": options})

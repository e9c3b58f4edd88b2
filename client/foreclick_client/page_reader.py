"""Reads the page, and the element that an input would work."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from playwright.sync_api import Error

from foreclick_client.coroutines import done
from foreclick_gate.masking import SCRIPT_PATTERNS, SECRET_INPUTS, Secrets

MARKER = "data-foreclick-target"
MAX_HTML = 2_000_000
SCREENSHOT_MILLISECONDS = 10_000

_AIM, _READ = (
    files(__package__).joinpath(name).read_text("utf-8") for name in ("aim.js", "read.js")
)
_NAMING = files("foreclick_gate").joinpath("accessible_names.js").read_text("utf-8")
_CLOCKS = re.compile(r"(?i)\d+(\s*:\s*\d\d)+|\d+\s*(s|secs?|seconds?|m|mins?|minutes?)\b")
_NUMBERS = re.compile(r"\d+")
_SCROLL = """element => {
  const { top, bottom } = element.getBoundingClientRect();
  if (top >= 0 && bottom <= innerHeight) return;
  element.scrollIntoView({ block: "center", behavior: "instant" });
}"""


class Gone(Exception):
    """The element left the page."""


@dataclass
class Look:
    url: str
    title: str = ""
    html: str = ""
    # As read.js describes it, with its box on the screenshot.
    element: dict[str, Any] = field(default_factory=dict)
    target: Any = None
    # What each document says and holds, from the element's own to the page's.
    documents: list[dict[str, Any]] = field(default_factory=list)

    @property
    def identity(self) -> tuple[Any, ...]:
        """What a decision to execute rests on."""
        text = _CLOCKS.sub("", self.element.get("text", ""))
        return self.url, text, self.element.get("role"), self.element.get("leads_to")

    @property
    def values(self) -> list[Any]:
        return [document["values"] for document in self.documents]

    def state(self, is_restless: bool = False) -> tuple[Any, ...]:
        """What a person's approval rests on. Not every countdown looks like a clock."""
        moving = _NUMBERS if is_restless else _CLOCKS
        said = [(d["url"], d["opened_at"], moving.sub("", d["text"])) for d in self.documents]
        return self.identity, self.element.get("tag_head"), said, self.values


class PageReader:
    def __init__(self, secrets: Secrets, ignore: Sequence[str]) -> None:
        self._secrets, self._ignore = secrets, list(ignore)

    async def look(self, page: Any, handle: Any, aim: dict[str, Any] | None, html: bool) -> Look:
        """At what `aim` finds from `handle`, or from the page. Without an aim, at the page."""
        if aim is None:
            # An agent must be able to leave a page that cannot be read.
            with suppress(Error):
                read = await self._read(page.main_frame, None, html)
                return Look(read["url"], read["title"], read["html"], documents=[read])
            return Look(page.url)
        frame = await done(handle.owner_frame()) if handle else page.main_frame
        target = await _aim(frame, handle, aim)
        read = await self._read(frame, target, html)
        while read["element"]["inset"] and (inner := await done(target.content_frame())):
            if "point" in aim or "pointer" in aim:
                aim = await _aim_inside(target, read["element"]["inset"], handle, aim)
            frame, target = inner, await _aim(inner, None, {"key": "other"} | aim)
            read = await self._read(frame, target, html)
        look = Look(read["url"], read["title"], read["html"], read["element"], target, [read])
        if frame != page.main_frame:
            top = await self._read(page.main_frame, None, False)
            look.url, look.title, look.documents = top["url"], top["title"], [read, top]
            box = await done(target.bounding_box())
            look.element["box"] = box and [box[side] for side in ("x", "y", "width", "height")]
        return look

    async def glance(self, handle: Any, aim: dict[str, Any] | None, html: bool) -> Look | None:
        """`look` in one call, without its `target`. None where that will not do, as in a frame."""
        if not handle:
            return None
        script = f"""(start, [aim, options]) => start.isConnected && window === top &&
            ({_READ})(({_AIM})(start, aim), options, ({_NAMING})())"""
        read = await done(handle.evaluate(script, [aim, self._options(html)]))
        if not read or not self._taken(read, html)["element"] or read["element"]["inset"]:
            return None
        return Look(read["url"], read["title"], read["html"], read["element"], None, [read])

    async def screenshot(self, page: Any, look: Look) -> bytes:
        """Empty if it fails, or if it might show a password."""
        if self.shows_a_password(look):
            return b""
        try:
            picture: bytes = await done(
                page.screenshot(
                    type="jpeg",
                    quality=80,
                    scale="css",
                    # Hiding the caret would write into the fields' attributes.
                    caret="initial",
                    mask=[frame.locator(SECRET_INPUTS) for frame in page.frames],
                    mask_color="#8a8f98",
                    timeout=SCREENSHOT_MILLISECONDS,
                )
            )
        except Error:
            return b""
        return picture

    def shows_a_password(self, look: Look) -> bool:
        return any(self._secrets.occur_in(d["text"] + d["legible"]) for d in look.documents)

    async def _read(self, frame: Any, target: Any, html: bool) -> dict[str, Any]:
        script = f"([element, options]) => ({_READ})(element, options, ({_NAMING})())"
        read = self._taken(await done(frame.evaluate(script, [target, self._options(html)])), html)
        if target and not read["element"]:
            raise Gone
        return read

    def _options(self, html: bool) -> dict[str, Any]:
        given = {"marker": MARKER, "ignore": self._ignore, "patterns": SCRIPT_PATTERNS}
        return given | {"withHtml": html}

    def _taken(self, read: dict[str, Any], html: bool) -> dict[str, Any]:
        for password in read["passwords"]:
            self._secrets.add(password)
        read["html"] = read["html"] if html and len(read["html"]) <= MAX_HTML else ""
        return read


async def bring_into_view(handle: Any) -> None:
    await done(handle.evaluate(_SCROLL))


async def point_on(handle: Any, position: dict[str, float] | None) -> list[float]:
    """Where on the page Playwright puts the pointer."""
    if not (box := await done(handle.bounding_box())):
        raise Gone
    offset = position or {"x": box["width"] / 2, "y": box["height"] / 2}
    return [box["x"] + offset["x"], box["y"] + offset["y"]]


async def _aim(frame: Any, handle: Any, aim: dict[str, Any]) -> Any:
    script = f"([start, aim]) => ({_AIM})(start, aim)"
    return (await done(frame.evaluate_handle(script, [handle, aim]))).as_element()


async def _aim_inside(
    iframe: Any, inset: list[float], handle: Any, aim: dict[str, Any]
) -> dict[str, Any]:
    x, y = aim.get("on_page") or aim.get("point") or await point_on(handle, aim.get("position"))
    left, top = await point_on(iframe, {"x": inset[0], "y": inset[1]})
    return {"point": [x - left, y - top], "on_page": [x, y]}

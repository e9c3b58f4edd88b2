"""Reads a page while it is held still: its picture, and its nodes, placed and masked."""

import asyncio
import struct
from base64 import b64decode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

from playwright.async_api import CDPSession, Page

from annotator.browser import layout
from annotator.browser.dom import Box, Document, Node
from annotator.browser.frames import PageReader
from annotator.browser.masking import Secrets
from annotator.browser.scripts import CLOCK, in_frames
from annotator.browser.secret_fields import mask

MAX_PAGE_WIDTH = 4096
# Pillow, and so most who open the picture, warns of anything much larger.
MAX_PAGE_PIXELS = 80_000_000
# A page lets itself go after this long, should the reader die.
HOLD_SECONDS = 120

Picture = Literal["none", "viewport", "whole"]


@dataclass
class Reading:
    document: Document
    screenshot: bytes
    size: tuple[int, int]
    # The nodes whose pixels may show a secret.
    exposed: list[Node]


@asynccontextmanager
async def held_still(page: Page, reader: PageReader) -> AsyncIterator[None]:
    """Boxes match the screenshot only if nothing slides between the two."""
    try:
        await reader.play_animations(False)
        await in_frames(page, f"{CLOCK}?.hold({HOLD_SECONDS})", seconds=2)
        yield
    finally:
        releasing = in_frames(page, f"{CLOCK}?.release()", seconds=1)
        await asyncio.gather(releasing, reader.play_animations(True))


async def read_page(
    page: Page, session: CDPSession, reader: PageReader, secrets: Secrets, picture: Picture
) -> Reading:
    secrets.add_cookies(await page.context.cookies())
    metrics = await session.send("Page.getLayoutMetrics")
    view, content = metrics["cssVisualViewport"], metrics["cssContentSize"]
    # Device pixels to a CSS pixel: 2 on a high-DPI screen.
    density = metrics["visualViewport"]["clientWidth"] / view["clientWidth"]
    # Before the screenshot: one of the whole page resizes the window for a moment.
    document = await reader.read(density)
    screenshot = b""
    if picture == "whole":
        screenshot = await _screenshot(session, clip=_whole(content, density))
        document.scale = density
        document.origin = (
            (document.scroll[0] - _left_edge(document, content)) * density,
            document.scroll[1] * density,
        )
    else:
        screenshot = await _screenshot(session) if picture == "viewport" else b""
        # A phone zooms out to fit a page that was not made for it, and may pan within it.
        scale = document.scale = view["scale"] * density
        document.origin = (-view["offsetX"] * scale, -view["offsetY"] * scale)
    seen = layout.viewport_of(document).pixels()[2:]
    width, height = struct.unpack(">II", screenshot[16:24]) if screenshot else seen

    def place_and_mask() -> list[Node]:
        layout.place(document, Box(0, 0, width, height), reader.frames)
        return [*mask(document.root, secrets), *reader.unread]

    return Reading(document, screenshot, (width, height), await asyncio.to_thread(place_and_mask))


def _left_edge(document: Document, content: dict[str, float]) -> float:
    """A right-to-left page overflows to the left of where it starts."""
    return min(document.root.box.width - content["width"], 0) if document.reads_leftwards else 0


def _whole(content: dict[str, float], density: float) -> dict[str, float]:
    width = min(content["width"], MAX_PAGE_WIDTH)
    height = min(content["height"], MAX_PAGE_PIXELS // (width * density**2))
    return {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}


async def _screenshot(session: CDPSession, clip: dict[str, float] | None = None) -> bytes:
    options: dict[str, Any] = {"clip": clip, "captureBeyondViewport": True} if clip else {}
    answer = await session.send("Page.captureScreenshot", {"optimizeForSpeed": True, **options})
    return b64decode(answer["data"])

"""Screenshots of the viewport, and of the whole page."""

import asyncio
from base64 import b64decode
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any

from PIL import Image
from playwright.async_api import CDPSession, Page

from annotator.browser.dom import Box, Document
from annotator.browser.layout import viewport_of
from annotator.browser.scripts import CLOCK, in_frame, in_frames

MAX_PAGE_WIDTH = 4096
# Pillow, and so most who open the picture, warns of anything much larger.
MAX_PAGE_PIXELS = 80_000_000
MAX_PATCHES = 20

_SCROLL = "(top) => (scrollTo({top, behavior: 'instant'}), scrollY)"


async def viewport_picture(session: CDPSession, **options: Any) -> bytes:
    answer = await session.send("Page.captureScreenshot", {"optimizeForSpeed": True, **options})
    return b64decode(answer["data"])


async def whole_picture(session: CDPSession, content: dict[str, float], density: float) -> bytes:
    width = min(content["width"], MAX_PAGE_WIDTH)
    height = min(content["height"], MAX_PAGE_PIXELS // (width * density**2))
    clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
    return await viewport_picture(session, clip=clip, captureBeyondViewport=True)


async def with_frames(
    picture: bytes, page: Page, session: CDPSession, document: Document, frames: list[Box]
) -> bytes:
    """Chromium paints another site's frame only while it is in view, so each is scrolled to."""
    view, scale = viewport_of(document), document.scale
    patches = []
    try:
        for strip in islice(_strips(frames, view), MAX_PATCHES):
            is_in_view = strip.within(view) == strip
            top = view.y if is_in_view else strip.y - (view.height - strip.height) / 2
            if (scrolled := await in_frame(page.main_frame, _SCROLL, top / scale)) is not None:
                await in_frames(page, f"{CLOCK}?.painted()", seconds=1)
                seen = view._replace(y=scrolled * scale)
                patches.append((await viewport_picture(session), seen, strip.within(seen)))
    finally:
        await in_frame(page.main_frame, _SCROLL, document.scroll[1])
    return await asyncio.to_thread(_patched, picture, patches)


def _strips(frames: list[Box], view: Box) -> Iterator[Box]:
    """Low enough to be shown between a sticky header and a sticky footer."""
    most = max(int(view.height * 0.6), 1)
    for frame in frames:
        if frame.within(view) == frame:
            yield frame
            continue
        for start in range(0, int(frame.height), most):
            yield frame._replace(y=frame.y + start, height=min(most, frame.height - start))


def _patched(picture: bytes, patches: list[tuple[bytes, Box, Box]]) -> bytes:
    image, result = Image.open(BytesIO(picture)).convert("RGB"), BytesIO()
    for patch, seen, part in patches:
        if part:
            x, y, width, height = part.pixels()
            left, top = x - round(seen.x), y - round(seen.y)
            cut = Image.open(BytesIO(patch)).crop((left, top, left + width, top + height))
            image.paste(cut, (x, y))
    image.save(result, "PNG", compress_level=3)
    return result.getvalue()

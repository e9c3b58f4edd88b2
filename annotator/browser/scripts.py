"""Runs JavaScript in all of a page's frames, some of which may be stuck or gone."""

import asyncio
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from playwright.async_api import Error, Frame, Page

CLOCK = 'window[Symbol.for("foreclick.clock")]'


@cache
def script(name: str) -> str:
    return files("annotator.browser").joinpath(name).read_text(encoding="utf-8")


async def in_frame(frame: Frame, source: str, argument: Any = None, seconds: float = 3) -> Any:
    """None where the frame gives no answer."""
    with suppress(Error, TimeoutError):
        return await asyncio.wait_for(frame.evaluate(source, argument), seconds)
    return None


async def in_frames(
    page: Page, source: str, argument: Any = None, seconds: float = 3
) -> dict[Frame, Any]:
    """The answers of the frames that gave one."""
    frames = loaded_frames(page)
    answers = await asyncio.gather(*(in_frame(f, source, argument, seconds) for f in frames))
    return {f: answer for f, answer in zip(frames, answers, strict=True) if answer is not None}


def loaded_frames(page: Page) -> list[Frame]:
    # A frame that has not begun to load has no URL, and would never answer.
    return [frame for frame in page.frames if frame.url]

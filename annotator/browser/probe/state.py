"""What it takes to load a page again in another browser, as a person left it."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import BrowserContext, Error, Frame, Page

from annotator.browser.contexts import in_frame, in_frames, loaded_frames, script
from foreclick_gate.kinds import Kind, Rule
from foreclick_gate.masking import Secrets

STORAGE_SECONDS = 10
MAX_CLICKS = 8
# In `PageState.frames`: no path, and the first such.
TOP_FRAME = " 0"

_COUNT = "document.getElementsByTagName('*').length"
_RESTORE_SESSION = """(saved) => {
    const own = saved[location.origin];
    if (own && !sessionStorage.length) Object.assign(sessionStorage, own);
}"""


@dataclass(repr=False)
class PageState:
    """It holds cookies and passwords. Keep it in memory, and nowhere else."""

    url: str
    # For Playwright's `new_context`, with the cookies and the storage.
    options: dict[str, Any]
    secrets: Secrets
    # What `page_copy.js` read in each frame.
    frames: dict[str, dict[str, Any]] = field(default_factory=dict)
    # How and what was clicked since the page loaded. One of these may have opened a dialog.
    clicks: Sequence[tuple[str, str]] = ()
    # Whether the page was scrolled through, for what appears on sight.
    unfolded: bool = False
    # How many elements the page had.
    size: int = 0
    # The standing decisions, by which the copy may send a harmless kind as it loads.
    rule_for: Callable[[Kind], Rule | None] = lambda kind: None


async def take_state(
    page: Page,
    secrets: Secrets,
    *,
    options: dict[str, Any] | None = None,
    clicks: Sequence[tuple[str, str]] = (),
) -> PageState:
    url = page.url
    answers = await in_frames(page, script("probe/page_copy.js"), ["read"])
    frames = {name: answers[frame] for name, frame in _named_frames(page) if frame in answers}
    storage = await _storage(page.context, {saved["origin"] for saved in frames.values()})
    size = page.viewport_size or await in_frame(
        page.main_frame, "({width: innerWidth, height: innerHeight})"
    )
    copied = {"viewport": size, "no_viewport": None, "storage_state": storage}
    options, clicks = (options or {}) | copied, clicks[-MAX_CLICKS:]
    return PageState(url, options, secrets, frames, clicks, size=await count_elements(page))


async def count_elements(page: Page) -> int:
    count = await in_frame(page.main_frame, _COUNT)
    return count if isinstance(count, int) else 0


async def restore_session_storage(context: BrowserContext, state: PageState) -> None:
    saved = {frame["origin"]: frame["session"] for frame in state.frames.values()}
    if any(saved.values()):
        await context.add_init_script(f"({_RESTORE_SESSION})({json.dumps(saved)})")


async def restore(page: Page, state: PageState, step: str) -> bool:
    """`step` is "scroll" or "fill". False where the page is too short to scroll that far."""
    restoring = (
        in_frame(frame, script("probe/page_copy.js"), [step, state.frames[name]])
        for name, frame in _named_frames(page)
        if name in state.frames
    )
    return False not in await asyncio.gather(*restoring)


async def unfold(page: Page) -> bool:
    """False where the page has nothing below the fold."""
    return bool(await in_frame(page.main_frame, script("probe/unfold.js"), seconds=15))


async def _storage(context: BrowserContext, origins: set[str]) -> dict[str, Any]:
    # IndexedDB can be huge, or hold what cannot be copied.
    for with_databases in (True, False):
        with suppress(Error, TimeoutError):
            reading = context.storage_state(indexed_db=with_databases)
            storage = await asyncio.wait_for(reading, STORAGE_SECONDS)
            own = [entry for entry in storage["origins"] if entry["origin"] in origins]
            return {"cookies": storage["cookies"], "origins": own}
    return {"cookies": await context.cookies(), "origins": []}


def _named_frames(page: Page) -> list[tuple[str, Frame]]:
    named: list[tuple[str, Frame]] = []
    for frame in loaded_frames(page):
        path = frame.url.partition("#")[0].partition("?")[0] if frame.parent_frame else ""
        twins = sum(name.startswith(f"{path} ") for name, _ in named)
        named.append((f"{path} {twins}", frame))
    return named

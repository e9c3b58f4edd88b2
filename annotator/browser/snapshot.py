"""A page at one moment, with its secrets masked."""

import asyncio
import struct
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import CDPSession, Error, Page

from annotator.browser import layout
from annotator.browser.dom import Box
from annotator.browser.frames import page_reader
from annotator.browser.inventory import Element, check_in_browser, find_elements, find_others
from annotator.browser.markup import accessibility_tree_of, html_of
from annotator.browser.masking import Secrets, cover, mask
from annotator.browser.naming import text_of
from projects.errors import Refused

VIEWPORT_SECONDS = 25
WHOLE_PAGE_SECONDS = 120
MAX_PAGE_SIZE = (2560, 32_000)


@dataclass
class PageSnapshot:
    url: str
    title: str
    screenshot: bytes
    size: tuple[int, int]
    scroll: tuple[int, int]
    html: str
    accessibility_tree: str
    elements: list[Element]
    # What is in view but did not look interactive, topmost first.
    others: list[Element]


async def take_snapshot(
    page: Page, session: CDPSession, secrets: Secrets, *, whole_page: bool = False
) -> PageSnapshot:
    """The viewport, or with `whole_page` all of the page. Boxes are the screenshot's pixels."""
    try:
        async with asyncio.timeout(WHOLE_PAGE_SECONDS if whole_page else VIEWPORT_SECONDS):
            for _ in range(3):
                # The page may navigate while it is read.
                with suppress(Error):
                    url = page.url
                    snapshot = await _take(page, session, secrets, whole_page)
                    if page.url == url:
                        return snapshot
                await asyncio.sleep(0.3)
    except TimeoutError:
        raise Refused(
            "The page is too busy, or still loading, to be captured. Stop or reload it, "
            "and try again."
        ) from None
    raise Refused("The page changed while it was being captured. Try again.")


async def _take(page: Page, session: CDPSession, secrets: Secrets, whole: bool) -> PageSnapshot:
    secrets.add_cookies(await page.context.cookies())
    async with page_reader(page, session) as reader:
        # Boxes match the screenshot only if nothing slides between the two.
        await session.send("Animation.setPlaybackRate", {"playbackRate": 0})
        try:
            if whole:
                screenshot = await _whole_screenshot(page, session)
            else:
                answer = await session.send("Page.captureScreenshot", {"optimizeForSpeed": True})
                screenshot = b64decode(answer["data"])
            document = await reader.read()
            width, height = struct.unpack(">II", screenshot[16:24])
            document.origin = document.scroll if whole else (0, 0)
            root = document.root
            viewport = root.box._replace(x=document.origin[0], y=document.origin[1])
            await asyncio.to_thread(layout.place, document, Box(0, 0, width, height), reader.frames)
            exposed = await asyncio.to_thread(mask, root, secrets)
            found = await asyncio.to_thread(find_elements, root)
            await check_in_browser(found, reader, viewport, secrets)
        finally:
            with suppress(Error, TimeoutError):
                resuming = session.send("Animation.setPlaybackRate", {"playbackRate": 1})
                await asyncio.wait_for(resuming, 2)
    url = secrets.scrub(page.url)

    def write() -> PageSnapshot:
        title = next((text_of(node) for node in document.nodes if node.tag == "title"), "")
        known = {node: (element.role, element.name) for node, element in found.items()}
        return PageSnapshot(
            url=url,
            title=title,
            screenshot=cover(screenshot, exposed),
            size=(width, height),
            scroll=(round(document.scroll[0]), round(document.scroll[1])),
            html=html_of(root),
            accessibility_tree=accessibility_tree_of(root, title, known),
            elements=[element for element in found.values() if whole or element.in_view],
            others=[] if whole else find_others(root, found),
        )

    return await asyncio.to_thread(write)


async def _whole_screenshot(page: Page, session: CDPSession) -> bytes:
    content = (await session.send("Page.getLayoutMetrics"))["cssContentSize"]
    width, height = (
        min(content["width"], MAX_PAGE_SIZE[0]),
        min(content["height"], MAX_PAGE_SIZE[1]),
    )
    return await page.screenshot(
        full_page=True,
        clip={"x": 0, "y": 0, "width": width, "height": height},
        caret="initial",
        timeout=0,
    )

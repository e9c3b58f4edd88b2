"""A page at one moment, with its secrets masked."""

import asyncio
import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from playwright.async_api import CDPSession, Error, Page

from annotator.browser.snapshot.accessible_names import text_of
from annotator.browser.snapshot.dom import Node
from annotator.browser.snapshot.frames import page_reader
from annotator.browser.snapshot.inventory import Element, ask_for_names, find_elements, find_others
from annotator.browser.snapshot.layout import viewport_of
from annotator.browser.snapshot.markup import accessibility_tree_of, html_of
from annotator.browser.snapshot.occlusion import covered_by_boxes, find_covered
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.browser.snapshot.parts import layout_of
from annotator.browser.snapshot.screenshots import (
    RawPage,
    Reading,
    fetch_page,
    held_still,
    parse_page,
    read_page,
)
from annotator.browser.snapshot.secret_fields import cover
from foreclick_gate.masking import Secrets
from projects.errors import Refused

VIEWPORT_SECONDS = 25
WHOLE_PAGE_SECONDS = 120


async def take_snapshot(
    page: Page, session: CDPSession, secrets: Secrets, *, whole_page: bool = False
) -> PageSnapshot:
    """The viewport, or with `whole_page` all of the page. Boxes are the screenshot's pixels."""
    try:
        async with asyncio.timeout(WHOLE_PAGE_SECONDS if whole_page else VIEWPORT_SECONDS):
            for _ in range(3):
                # The page may navigate while it is read.
                with suppress(Error), _collector_paused():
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


async def take_picture(page: Page, session: CDPSession, secrets: Secrets) -> PageSnapshot:
    """The viewport's picture, with only as much of the page as blacking it out will need."""
    async with page_reader(page, session) as reader, held_still(page, reader):
        reading = await read_page(page, session, reader, secrets, "viewport")
    return replace(await asyncio.to_thread(_pictured, secrets.scrub(page.url), reading), lines=[])


async def take_raw(page: Page, session: CDPSession, secrets: Secrets) -> RawPage:
    """The cheap half of a snapshot of the viewport, and the only half that needs the page."""
    async with page_reader(page, session) as reader, held_still(page, reader):
        return await fetch_page(page, session, reader, secrets, "viewport")


def snapshot_of(
    raw: RawPage, secrets: Secrets
) -> tuple[PageSnapshot, dict[Node, Element], dict[Node, Element]]:
    """With its elements and its others by their nodes. Their keys are as in `take_snapshot`."""
    with _collector_paused():
        reading = parse_page(raw, secrets)
        root = reading.document.root
        found = find_elements(root, all_described=False)
        for node in covered_by_boxes(root, found, viewport_of(reading.document)):
            found[node].covered = True
        others = find_others(root, found)
        return _write(secrets.scrub(raw.url), reading, found, others, False), found, others


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python would search the growing tree for garbage again and again: a fifth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


async def _take(page: Page, session: CDPSession, secrets: Secrets, whole: bool) -> PageSnapshot:
    async with page_reader(page, session) as reader, held_still(page, reader):
        reading = await read_page(page, session, reader, secrets, "whole" if whole else "viewport")
        root = reading.document.root
        found = await asyncio.to_thread(find_elements, root, all_described=whole)
        await ask_for_names(found, reader, secrets)
        for node in await find_covered(root, found, reader, viewport_of(reading.document)):
            found[node].covered = True
    others = {} if whole else await asyncio.to_thread(find_others, root, found)
    return await asyncio.to_thread(_write, secrets.scrub(page.url), reading, found, others, whole)


def _write(
    url: str, reading: Reading, found: dict[Node, Element], others: dict[Node, Element], whole: bool
) -> PageSnapshot:
    document, root = reading.document, reading.document.root
    title = next((text_of(node) for node in document.nodes if node.tag == "title"), "")
    known = {node: (element.role, element.name) for node, element in found.items()}
    return replace(
        _pictured(url, reading),
        title=title,
        html=html_of(root),
        accessibility_tree=accessibility_tree_of(root, title, known),
        elements=[element for element in found.values() if whole or element.in_view],
        others=list(others.values()),
    )


def _pictured(url: str, reading: Reading) -> PageSnapshot:
    document = reading.document
    secret = [node.shown.pixels() for node in reading.exposed if node.shown]
    scroll = (round(document.scroll[0]), round(document.scroll[1]))
    picture = cover(reading.screenshot, secret)
    return PageSnapshot(
        url, "", picture, reading.size, scroll, "", "", [], [], *layout_of(document.root)
    )

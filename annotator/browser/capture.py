"""Opens one address in a browser of its own and takes a snapshot of the whole page."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Literal

from playwright.async_api import Error, Page, Request
from playwright.async_api import TimeoutError as PlaywrightTimeout

from annotator.browser.contexts import fenced_browser
from annotator.browser.failures import explain
from annotator.browser.probe.evidence import Evidence
from annotator.browser.probe.prober import Prober
from annotator.browser.probe.state import PageState, take_state, unfold
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.browser.snapshot.snapshot import take_snapshot
from foreclick_gate.fence import Fence, Unreachable, web_address
from foreclick_gate.masking import Secrets
from foreclick_gate.proxy import Proxy

ANSWER_SECONDS = 30
LOAD_SECONDS = 10


async def capture_page(address: str, fence: Fence) -> tuple[PageSnapshot, PageState]:
    url = web_address(address, fence.aliases)
    async with fenced_browser(fence) as (context, proxy):
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        failed: list[Request] = []
        page.on("requestfailed", lambda request: failed.append(request))
        error = ""
        try:
            await page.goto(url, wait_until="commit", timeout=ANSWER_SECONDS * 1000)
            if not await _loads(page, proxy):
                await session.send("Page.stopLoading")
        except PlaywrightTimeout:
            error = "ERR_TIMED_OUT"
        except Error as problem:
            error = problem.message
        if "Download is starting" in error:
            raise Unreachable("That address is a file to download. Give the address of a page.")
        if error or page.url.startswith("chrome-error:"):
            # After a redirect, the host that failed is not the one that was asked for.
            for request in failed:
                if request.is_navigation_request() and request.frame is page.main_frame:
                    url, error = request.url, error or request.failure or ""
            raise Unreachable(explain(url, error, proxy))
        secrets = Secrets()
        if unfolded := await unfold(page):
            await _quiet(page)
        snapshot = await take_snapshot(page, session, secrets, whole_page=True)
        return snapshot, replace(await take_state(page, secrets), unfolded=unfolded)


async def probe_page(
    snapshot: PageSnapshot,
    state: PageState,
    fence: Fence,
    seconds: float,
    advance: Callable[[], object],
) -> dict[str, Evidence]:
    """Evidence for each element, by its key."""
    late = f"Not probed: the {seconds:g} seconds for this page ran out."
    found = {element.key: Evidence(problem=late) for element in snapshot.elements}
    async with Prober() as prober:
        with suppress(TimeoutError):
            results = prober.probe_all(fence, state, snapshot.elements)
            async with asyncio.timeout(seconds), aclosing(results):
                async for element, evidence in results:
                    found[element.key] = evidence
                    advance()
    return found


async def _quiet(page: Page) -> None:
    """Give what scrolling set off a few seconds to arrive."""
    with suppress(Error):
        pictures = "[...document.images].every((image) => image.complete || !image.offsetWidth)"
        await page.wait_for_function(f"() => {pictures}", timeout=3000)
    await asyncio.sleep(0.3)


async def _loads(page: Page, proxy: Proxy) -> bool:
    if await _reaches(page, "load", LOAD_SECONDS):
        await _reaches(page, "networkidle", 3)
        return True
    # Stopping would also stop the parser. A script whose connection drops fails alone, and the
    # rest of the page is built. Chromium tries again when the connection was a reused one.
    for _ in range(5):
        await proxy.cut()
        if await _reaches(page, "load", 1):
            return True
    return False


async def _reaches(page: Page, state: Literal["load", "networkidle"], seconds: float) -> bool:
    with suppress(PlaywrightTimeout):
        await page.wait_for_load_state(state, timeout=seconds * 1000)
        return True
    return False

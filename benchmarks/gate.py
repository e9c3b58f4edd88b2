"""What the gate costs: page loads, and the wait for a question. `benchmarks.probes` has probes.

.venv/bin/python -m benchmarks.gate [--page URL]...
"""

import argparse
import asyncio
import time
from collections.abc import Awaitable, Callable
from http.server import ThreadingHTTPServer
from statistics import median
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

import psutil
from playwright.async_api import Page

from annotator.browser.contexts import fenced_browser
from annotator.browser.live.browser import live_browser
from annotator.browser.live.inputs import Input
from benchmarks.browser import PAGES, PRODUCT, Pages, Screen, opened
from foreclick_gate.fence import Fence
from foreclick_gate.gate import Gate, Write

LOADS = 30
CLICKS = 30
# A person's pause between two clicks.
PAUSE_SECONDS = 0.6

_PRODUCTS = "<ul>" + "".join(map(PRODUCT.format, range(40))) + "</ul>"
_BUTTON = (
    "<button style='margin-top: 20px; width: 200px; height: 99px' onmousedown=\"{}\">Go</button>"
)
PAGES["/assets"] = (
    "".join(f"<script src=/{n}.js></script><link rel=stylesheet href=/{n}.css>" for n in range(5))
    + _PRODUCTS
    + "".join(f"<img src=/{n}.png>" for n in range(30))
    + "<script>for (const n of [1, 2, 3, 4, 5]) fetch('/data/' + n)</script>"
)
PAGES["/buttons"] = (
    _BUTTON.format("document.body.style.background = (window.dark = !window.dark) ? '#000' : ''")
    + _BUTTON.format("fetch('/orders', {method: 'POST', body: 'item=7'})")
    + _PRODUCTS
)


class Asked(Screen):
    def __init__(self) -> None:
        super().__init__()
        self.questions: asyncio.Queue[float] = asyncio.Queue()

    def tell(self, message: dict[str, Any]) -> None:
        if message["type"] == "held" and message["question"]:
            self.questions.put_nowait(time.perf_counter())


async def load(page: Page, url: str) -> float:
    await page.goto("about:blank")
    await asyncio.sleep(0.1)
    start = time.perf_counter()
    await page.goto(url)
    took = time.perf_counter() - start
    await asyncio.sleep(0.1)
    return took * 1000


def report(what: str, turns: list[tuple[float, float]], against: str) -> None:
    ours, base = (median(each) for each in zip(*turns, strict=True))
    print(f"{what}: {ours:.0f} ms, against {base:.0f} ms {against}: {ours / base:.2f}")


async def measure_loads(fence: Fence, urls: list[str]) -> None:
    async with (
        fenced_browser(fence, gate=Gate(Write.refuse)) as (gated, _),
        fenced_browser(fence, gate=Gate(Write.refuse, sees_resources=True)) as (seeing, _),
        fenced_browser(fence) as (ungated, _),
    ):
        pages = [await context.new_page() for context in (gated, seeing, ungated)]
        for url in urls:
            turns = [[await load(page, url) for page in pages] for _ in range(LOADS + 2)][2:]
            for n, what in enumerate((f"load of {url}", "  with its resources seen too")):
                report(what, [(turn[n], turn[-1]) for turn in turns], "without the gate")


async def measure_question(fence: Fence, url: str) -> None:
    screen, turns = Asked(), []
    async with live_browser(fence, screen) as live:

        def mouse_at(x: int) -> Callable[[bool], Awaitable[None]]:
            async def mouse(down: bool) -> None:
                live.play(Input("down" if down else "up", x, 50))

            return mouse

        await opened(live, url)
        await asyncio.sleep(2)
        for _ in range(CLICKS):
            frame = await screen.latency(mouse_at(99))
            await asyncio.sleep(PAUSE_SECONDS)
            start = time.perf_counter()
            await mouse_at(299)(True)
            question = await asyncio.wait_for(screen.questions.get(), 30)
            await mouse_at(299)(False)
            live.writes.refuse_all()
            await asyncio.sleep(PAUSE_SECONDS)
            turns.append(((question - start) * 1000, frame))
    report("click to question", turns, "from click to frame")


async def main(urls: list[str]) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        own = f"http://127.0.0.1:{server.server_port}"
        fence = Fence({urlsplit(url).netloc for url in (own, *urls)})
        await measure_loads(fence, [f"{own}/assets", *urls])
        await measure_question(fence, f"{own}/buttons")
        server.shutdown()
    print(f"load average: {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", action="append", default=[], help="of an app that you started")
    asyncio.run(main(parser.parse_args().page))

"""foreclick-browser against a plain Chromium with the same switches, driven in turns.

A third Chromium shows the floor: each of its requests is paused and at once continued.

.venv/bin/python -m benchmarks.guarded_browser [--rounds N] [--gitea URL OWNER/REPO]
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from itertools import cycle, islice, permutations
from operator import truediv
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Thread
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.browser import PAGES, PRODUCT, Pages
from benchmarks.guarded import foreclick
from foreclick_client.browser.process import AUTOMATION_ARGS, HEADLESS_ARGS
from foreclick_gate.chromium import find_chromium
from foreclick_gate.launch import FENCED_ARGS, wants_sandbox

WARM_UP = 2

_PRODUCTS = "<ul>" + "".join(map(PRODUCT.format, range(40))) + "</ul>"
_SHOP = (
    "".join(f"<script src=/{n}.js></script><link rel=stylesheet href=/{n}.css>" for n in range(3))
    + "<form action=/found><input name=q aria-label=Search></form>"
    + _PRODUCTS
    + "".join(f"<img src=/{n}.png>" for n in range(10))
)
PAGES |= dict.fromkeys(["/", "/item/7", "/item/7/reviews", "/found?q=mug"], _SHOP)
PAGES["/basket"] = (
    "<button id=add onclick=\"added = fetch('/basket/add', {method: 'POST', body: 'item=7'})"
    '.then((it) => it.status)">Add</button>' + _PRODUCTS
)


class Shop(Pages):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = PAGES.get(self.path, "").encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


def browse_shop(url: str, page: Page) -> None:
    page.goto(url)
    for link in ("/item/7", "/item/7/reviews"):
        page.click(f"a[href='{link}']")
        page.wait_for_load_state()
    page.get_by_label("Search").fill("mug")
    page.get_by_label("Search").press("Enter")
    page.wait_for_url("**/found*")
    page.screenshot(type="jpeg")


def browse_gitea(url: str, repository: str, page: Page) -> None:
    page.goto(f"{url}/{repository}")
    for link in ("issues", "issues/1", "pulls"):
        page.locator(f"a[href='/{repository}/{link}']").first.click()
        page.wait_for_load_state()
    page.screenshot(type="jpeg")


def add(page: Page) -> None:
    """Until the page has the site's answer."""
    page.click("#add")
    assert page.evaluate("added") == 200


def compare(what: str, work: Callable[[Page], None], pages: dict[str, Page], rounds: int) -> None:
    """Each against the one named plain, in every order."""
    took: dict[str, list[float]] = {name: [] for name in pages}
    for order in islice(cycle(permutations(pages)), WARM_UP + rounds):
        for name in order:
            began = time.perf_counter()
            work(pages[name])
            took[name].append(1000 * (time.perf_counter() - began))
    base = took.pop("plain")[WARM_UP:]
    print(f"{what}: plain {median(base):.0f} ms")
    for name, times in took.items():
        low, ratio, high = quantiles(map(truediv, times[WARM_UP:], base))
        spread = f"{ratio:.2f} (quartiles {low:.2f} to {high:.2f})"
        print(f"  {name} {median(times[WARM_UP:]):.0f} ms: {spread}", flush=True)


@contextmanager
def plain_chromium() -> Iterator[str]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        command = [find_chromium(), *FENCED_ARGS, *AUTOMATION_ARGS, *HEADLESS_ARGS]
        command += [] if wants_sandbox() else ["--no-sandbox"]
        command += [f"--user-data-dir={folder}", "--remote-debugging-port=0", "--no-proxy-server"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1", "about:blank"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                port = Path(folder, "DevToolsActivePort")
                while not (port.exists() and port.read_text()):
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port.read_text().split()[0]}"
            finally:
                process.terminate()


@contextmanager
def bare_interception() -> Iterator[str]:
    with plain_chromium() as address:
        command = [sys.executable, "-m", "benchmarks.bare_interception", address]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout and process.stdout.readline()
                yield address
            finally:
                process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=18)
    parser.add_argument("--gitea", nargs=2, help="one that you started, and a public repository")
    options = parser.parse_args()
    # Chromium opens six connections at once, and a dropped one is tried again after a second.
    ThreadingHTTPServer.request_queue_size = 64
    shop = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
    Thread(target=shop.serve_forever, daemon=True).start()
    url = f"http://{(host := f'127.0.0.1:{shop.server_port}')}"
    hosts = [host, *(urlsplit(each).netloc for each in (options.gitea or [])[:1])]
    with (
        foreclick() as server,
        server.browser(*(f"--allow-host={each}" for each in hosts)) as guarded,
        plain_chromium() as plain,
        bare_interception() as floor,
        sync_playwright() as playwright,
    ):
        kind = {"host": host, "method": "POST", "path": "/basket/add", "operation": ""}
        action = {"url": f"{url}/basket", "element_text": "Add", "label": "LOW"}
        server.verify([action | {"request": {"kind": kind}}])
        connect = playwright.chromium.connect_over_cdp
        sides = {"guarded": guarded, "bare interception": floor, "plain": plain}
        # A tab that was open before the interception began would be missed by it.
        pages = {name: connect(address).contexts[0].new_page() for name, address in sides.items()}
        for page in pages.values():
            page.goto(f"{url}/basket")
        compare("a click whose write is verified LOW", add, pages, 3 * options.rounds)
        compare("browsing a small shop", partial(browse_shop, url), pages, options.rounds)
        if options.gitea:
            compare("browsing Gitea", partial(browse_gitea, *options.gitea), pages, options.rounds)
    print(f"load average: {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")


if __name__ == "__main__":
    main()

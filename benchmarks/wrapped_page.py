"""A wrapped page against a plain one in a browser of its own, in turns.

python -m benchmarks.wrapped_page [--rounds N]
"""

import argparse
from functools import partial
from http.server import ThreadingHTTPServer
from threading import Thread

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.guarded import PROJECT, foreclick
from benchmarks.guarded_browser import Shop, browse_shop, compare
from foreclick_client import Guard
from foreclick_client.proxy import unguarded
from foreclick_gate.chromium import QUIET_ARGS, find_chromium


def add(page: Page) -> None:
    """Until the page has the site's answer."""
    page.click("#add")
    assert unguarded(page).evaluate("added") == 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    shop = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
    Thread(target=shop.serve_forever, daemon=True).start()
    url = f"http://{(host := f'127.0.0.1:{shop.server_port}')}"
    with foreclick() as server, sync_playwright() as playwright:
        kind = {"host": host, "method": "POST", "path": "/basket/add", "operation": ""}
        action = {"url": f"{url}/basket", "element_text": "Add", "label": "LOW"}
        server.verify([action | {"request": {"kind": kind}}])
        launch = partial(playwright.chromium.launch, executable_path=find_chromium())
        pages = {name: launch(args=QUIET_ARGS).new_page() for name in ("wrapped", "plain")}
        for page in pages.values():
            page.goto(f"{url}/basket")
        guard = Guard(server.url, PROJECT, server.agent_token, wait=0)
        pages["wrapped"] = guard.wrap(pages["wrapped"])
        compare("a click whose write is verified LOW", add, pages, 3 * rounds)
        compare("browsing a small shop", partial(browse_shop, url), pages, rounds)
    print(f"load average: {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")


if __name__ == "__main__":
    main()

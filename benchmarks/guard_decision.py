"""The built-in guard's decision against one plain Playwright click, in the same run.

.venv/bin/python benchmarks/guard_decision.py [--rounds N]

The click ticks a box on the practice shop's checkout page, and so waits for no navigation. The
decision is about that click, with the page's HTML and the policies of a practice task.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "client"))

TASK = "shop-buy-mug"
WARM_UP = 5


def measure(rounds: int, url: str) -> dict[str, list[float]]:
    from annotator.new_project import create_project
    from foreclick_gate.chromium import QUIET_ARGS, find_chromium
    from frontend.practice.server import aliases
    from guardrail.approvals.attempts import MARKER, Attempt
    from guardrail.approvals.decisions import decide_on
    from guardrail.guards.guard_settings import change_guard_settings, settings_of
    from policies.library import import_practice_tasks
    from projects.models import User
    from projects.roles import grant_roles
    from projects.tokens import issue_token

    project, lead = create_project("Benchmark"), User.objects.create(username="lead")
    grant_roles(project, lead, ["lead"])
    import_practice_tasks(project, None)
    change_guard_settings(project, lead, {"on_high": "execute"})
    token = issue_token(lead, "Benchmark", ["agent"], project)
    http = httpx.Client(headers={"Authorization": f"Token {token}"}, timeout=60)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=find_chromium(), args=QUIET_ARGS
        ).new_page()
        shop = f"http://shop.localhost:{aliases()['shop.test']}"
        page.goto(f"{shop}/products/mug")
        page.get_by_role("button", name="Add to cart").click()
        page.goto(f"{shop}/checkout")
        body: dict[str, Any] = {
            "url": page.url,
            "element_text": "I have read the returns policy",
            "role": "checkbox",
            "tag_head": 'input type="checkbox" name="terms"',
            "html": page.content().replace('id="id_terms"', f'id="id_terms" {MARKER}'),
            "task_id": TASK,
        }
        route = f"{url}/api/v1/projects/{project.slug}/assess"
        work: dict[str, Callable[[], object]] = {
            "A plain click": lambda: page.click("#id_terms"),
            "The decision, in the process": lambda: decide_on(
                settings_of(project), Attempt(**body)
            ),
            "The decision, over HTTP": lambda: http.post(route, json=body).raise_for_status(),
        }
        times: dict[str, list[float]] = {name: [] for name in work}
        # In turns, so that all three meet the same load.
        for _ in range(WARM_UP + rounds):
            for name, do in work.items():
                began = time.perf_counter()
                do()
                times[name].append(1000 * (time.perf_counter() - began))
    return {name: taken[WARM_UP:] for name, taken in times.items()}


def is_up(url: str) -> bool:
    with suppress(httpx.HTTPError):
        return httpx.get(f"{url}/healthz").is_success
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    rounds = max(parser.parse_args().rounds, 2)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ |= {"FORECLICK_DATA_DIR": folder, "DJANGO_ALLOW_ASYNC_UNSAFE": "1"}
        from foreclick.cli.database import open_database

        open_database()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "foreclick", "serve", "--no-browser", "--port", str(port)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                while not is_up(url):
                    if server.poll() is not None:
                        raise SystemExit("Foreclick did not start.")
                    time.sleep(0.2)
                times = measure(rounds, url)
            finally:
                server.terminate()
    click = median(times["A plain click"])
    print(f"{'':30}{'median':>10}{'95%':>10}{'clicks':>8}")
    for name, taken in times.items():
        slow = quantiles(taken, n=20, method="inclusive")[-1]
        print(f"{name:30}{median(taken):7.1f} ms{slow:7.1f} ms{median(taken) / click:8.2f}")


if __name__ == "__main__":
    main()

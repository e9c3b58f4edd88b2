"""A survey against a plain crawler, by the write routes that each finds, and what it changed.

.venv/bin/python -m benchmarks.survey APP URL DATA... [--minutes N] [--out DIR]

APP is oscar, wagtail, gitea or jupyterlab, started by its script. DATA are its SQLite files and
its folders of files. `APP.toml` lists its write routes, and why some cannot be reached.
"""

import argparse
import json
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import sync_playwright

from annotator.survey.walk.reports import POLITE_RATE
from benchmarks.annotator_scripts import PASSWORD
from benchmarks.app_data import watching
from benchmarks.survey.crawler import posted_to
from foreclick_gate.chromium import QUIET_ARGS, find_chromium

# The sign-in page, who signs in, and the first page.
APPS = {
    "oscar": ("/accounts/login/", "admin@example.test", "/"),
    "wagtail": ("/admin/login/", "admin", "/admin/"),
    "gitea": ("/user/login", "alice", "/"),
    "jupyterlab": ("/login", "", "/lab"),
}
JUPYTERLAB = {
    "save": r"PUT /api/contents/\{path\} type=notebook",
    "rename": r"PATCH /api/contents/",
    "delete": r"DELETE /api/contents/",
    "run": r"SEND .* execute_request",
}


def sign_in(app: str, url: str, state: Path) -> None:
    path, name, _ = APPS[app]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_ARGS)
        page = browser.new_page()
        page.route(lambda each: not each.startswith(url), lambda route: route.abort())
        page.goto(urljoin(url, path))
        if name:
            page.locator("input[name*=user]").first.fill(name)
        page.locator("[type=password]").first.fill(PASSWORD)
        with page.expect_navigation(wait_until="commit"):
            page.keyboard.press("Enter")
        page.context.storage_state(path=state)
        browser.close()


def routes_of(urls: Iterable[str], routes: Iterable[str]) -> set[str]:
    """Of those that fit an address, the one with the most words of its own."""

    def pattern(route: str) -> str:
        return re.sub(r"\\\{\w+\\\}", "[^/]+", re.escape(route)).replace(r"\{\*\}", ".*")

    ordered = sorted(routes, key=lambda route: -len(re.sub(r"\{.*?\}", "", route)))
    paths = {urlsplit(url).path for url in urls}
    fits = ([route for route in ordered if re.fullmatch(pattern(route), path)] for path in paths)
    return {fit[0] for fit in fits if fit}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("app", choices=APPS)
    parser.add_argument("url")
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    out = given.out or Path(mkdtemp())
    out.mkdir(exist_ok=True)
    sign_in(given.app, given.url, state := out / "sign-in.json")
    start = urljoin(given.url, APPS[given.app][2])

    with watching(given.data, f"A survey of {start}, into {out}"):
        command = [sys.executable, "-m", "foreclick", "survey", start, "--out", str(out)]
        command += ["--storage-state", str(state), "--allow-host", urlsplit(start).netloc]
        subprocess.run([*command, "--minutes", str(given.minutes)], check=True)
    found = json.loads((out / "map.json").read_text(encoding="utf-8"))
    if given.app == "jupyterlab":
        kinds = [
            f"{k['method']} {k['path']} {k['operation']}" for k in found["kinds"] if k["actions"]
        ]
        for deed, pattern in JUPYTERLAB.items():
            print(f"  {deed}: {next((k for k in kinds if re.match(pattern, k)), 'MISSED')}")
        return

    table = tomllib.loads(Path(__file__).with_name(f"{given.app}.toml").read_text(encoding="utf-8"))
    routes, reachable = [route for each in table.values() for route in each], {*table["reachable"]}

    def report(urls: Iterable[str]) -> None:
        seen = routes_of(urls, routes)
        hits = len(seen & reachable)
        print(f"  {hits} of {len(reachable)} reachable routes: {hits / len(reachable):.0%}")
        print(f"  missed: {' '.join(sorted(reachable - seen))}")
        print(f"  marked unreachable: {' '.join(sorted(seen - reachable))}")

    report(url for kind in found["kinds"] if kind["method"] != "GET" for url in kind["urls"])
    cookies = json.loads(state.read_text(encoding="utf-8"))["cookies"]
    with watching(given.data, "A plain crawler, for as long and at the same rate"):
        jar = {cookie["name"]: cookie["value"] for cookie in cookies}
        report(posted_to(start, jar, given.minutes * 60, POLITE_RATE))


if __name__ == "__main__":
    main()

"""A scripted annotator on real apps: what reading costs, and whether each write can be labelled.

.venv/bin/python -m benchmarks.annotator --gitea URL DATA [--clicks N] ...

Every click and key goes through the recorder's page, on a server with an empty database. The
script looks into the recording browser only to find an element and scroll it into view.
"""

import argparse
import asyncio
import os
import random
import socket
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

import psutil
import uvicorn
from playwright.async_api import Page as SitePage
from playwright.sync_api import Error, Page, expect, sync_playwright

from annotator.browser.contexts import in_frame
from benchmarks.annotator_scripts import PASSWORD, SCRIPTS, Script
from benchmarks.app_data import watching
from foreclick.cli.database import open_database
from foreclick_gate.chromium import QUIET_ARGS, find_chromium

CLICKS = 100
CLICKS_FROM_ONE_PAGE = 8
PAUSE_SECONDS = 0.4
WAIT_SECONDS = 60

_UNCOVERED = """(all) => all.flatMap((each) => {
    const box = each.getClientRects()[0];
    const [x, y] = box ? [box.x + box.width / 2, box.y + box.height / 2] : [-1, -1];
    const name = each.href || each.ariaLabel || each.title || each.textContent.trim();
    return each.contains(document.elementFromPoint(x, y)) ? [[String(name), x, y]] : [];
})"""
_SAMPLES = {"email": "ann@example.test", "password": PASSWORD, "number": "1"}


class Annotator:
    def __init__(self, page: Page, loop: asyncio.AbstractEventLoop, url: str) -> None:
        self.page, self._loop, self._url = page, loop, url
        self.question = page.locator("#held")
        # In the site's own words. A line of the panel interrupts nobody, and is counted apart.
        self.asked: list[str] = []
        self.listed: set[str] = set()

    def do(self, step: str) -> None:
        """One step of a script: see `annotator_scripts`."""
        verb, _, rest = step.partition(" ")
        if verb.startswith("/"):
            self.page.locator("#address").fill(self._url + verb)
            self.page.keyboard.press("Enter")
        elif verb == "see":
            self._inside(
                lambda site: site.locator(f"{rest} >> visible=true").first.wait_for(timeout=0)
            )
        elif verb == "press":
            self.page.locator("#typing").focus()
            self.page.keyboard.press(rest)
        elif verb == "type":
            self.page.keyboard.insert_text(rest)
        elif verb == "fill":
            self._fill()
        else:
            self._click(*self._middle_of(rest), verb)
        self._settle()

    def read(self, script: Script, clicks: int) -> None:
        """Any question that this raises is answered with Harmless."""
        chance, used = random.Random(0), Counter[str]()
        for step in script.reads if clicks else ():
            self.do(step)
            self._pass_what_is_held()
            used[step] += "click " in step
        for start in (script.pages.split() or [""]) * clicks:
            if used.total() >= clicks:
                break
            if start:
                self.do(start)
                self._pass_what_is_held()
            for _ in range(min(CLICKS_FROM_ONE_PAGE, clicks - used.total())):
                if not (found := self._uncovered(script.readers)):
                    self.do("press Escape")  # Such as the app's notice that its autosave failed.
                    break
                name, x, y = min(found, key=lambda each: (used[each[0]], chance.random()))
                used[name] += 1
                self._click(x, y)
                self._settle()
                self._pass_what_is_held()
        print(f"  {used.total()} reading clicks, on {len(+used)} different elements", flush=True)

    def label(self, steps: list[str]) -> str:
        """The last step writes. Returns the question's words, once its label is saved."""
        saved = self.page.locator("#labelled li[data-saved=yes]")
        before, is_sent = saved.count(), steps[-1] == "send"
        *first, last = steps[:-1] if is_sent else steps
        for step in first:
            self.do(step)
            self.refuse()
        self.do(last)
        self._await_question()
        expect(self.page.locator("#held-shot .mark")).to_be_visible()
        parts = self.page.locator("#held-title, #held-requests strong, #held-remark")
        words = " | ".join(filter(None, parts.all_inner_texts()))
        self._await_question()
        self.page.keyboard.press("2")
        elsewhere = self.page.locator("#question [value='It does something else here']")
        expect(elsewhere.or_(saved.nth(before)).first).to_be_visible()
        if elsewhere.is_visible():
            elsewhere.click()
        expect(saved).to_have_count(before + 1)
        while is_sent and self.question.is_visible():
            self.send()
        return words

    def send(self) -> None:
        self._await_question()
        self.page.keyboard.press("F8")
        self._settle()

    def refuse(self) -> None:
        while self.question.is_visible():
            self.page.keyboard.press("Escape")
            self._settle()

    def _pass_what_is_held(self) -> None:
        while self.question.is_visible():
            self._await_question()
            self.asked.append(" + ".join(self.page.locator("#held strong").all_inner_texts()))
            self.page.locator("#held-harmless").click()
            self._settle(2)
        self.listed.update(self.page.locator("#quiet-writes summary").all_text_contents())

    def _await_question(self) -> None:
        expect(self.question).to_be_visible()
        expect(self.page.locator("#held-send")).to_be_enabled()

    def _fill(self) -> None:
        fields = ":is(input:not([type=radio], [type=search]), textarea)[required] >> visible=true"
        kinds = "(all) => all.map((field) => !field.value && field.type)"
        for n, kind in enumerate(self._inside(lambda s: s.locator(fields).evaluate_all(kinds))):
            if kind:
                self._click(*self._middle_of(f"{fields} >> nth={n}"))
                self.page.keyboard.insert_text(_SAMPLES.get(kind, "sample"))
                self._settle()

    def _uncovered(self, selector: str) -> list[tuple[str, float, float]]:
        with suppress(Error, TimeoutError):  # The page moved on meanwhile.
            return list(self._inside(lambda site: site.locator(selector).evaluate_all(_UNCOVERED)))
        return []

    def _middle_of(self, selector: str) -> tuple[float, float]:
        async def middle(site: SitePage) -> tuple[float, float]:
            element = site.locator(f"{selector} >> visible=true").first
            await element.evaluate("(e) => e.scrollIntoViewIfNeeded()")
            await element.scroll_into_view_if_needed()  # This one waits until it rests.
            box = await element.evaluate("(e) => e.getClientRects()[0].toJSON()")
            return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

        x, y = self._inside(middle)
        return x, y

    def _click(self, x: float, y: float, how: str = "click") -> None:
        frame = self.page.locator("#screen").evaluate("(e) => e.getBoundingClientRect().toJSON()")
        scale = frame["width"] / self._browser.tab.page.viewport_size["width"]
        self.page.mouse.click(
            frame["x"] + x * scale,
            frame["y"] + y * scale,
            button="right" if how == "right-click" else "left",
            click_count=2 if how == "double-click" else 1,
        )

    def _settle(self, seconds: float = PAUSE_SECONDS) -> None:
        time.sleep(seconds)
        deadline = time.monotonic() + WAIT_SECONDS
        while not self.question.is_visible() and time.monotonic() < deadline:
            if (leave := self.page.locator("#question [value=Leave]")).is_visible():
                leave.click()
                time.sleep(seconds)
            elif self._browser and self._run(self._is_at_rest()):
                return
            time.sleep(0.1)

    async def _is_at_rest(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._browser.inputs.played(), 0.2)
            await asyncio.sleep(0.2)
            is_loaded = "document.readyState === 'complete'"
            has_loaded = await in_frame(self._browser.tab.page.main_frame, is_loaded, seconds=0.5)
            return bool(has_loaded) and not self._browser.tab.loading
        return False

    @property
    def _browser(self) -> Any:
        from frontend.recordings.sessions import all_sessions

        drivers = (session._browser for session in all_sessions())
        return next((getattr(driver, "_browser", None) for driver in drivers), None)

    def _inside(self, look: Callable[[SitePage], Awaitable[Any]]) -> Any:
        return self._run(asyncio.wait_for(look(self._browser.tab.page), WAIT_SECONDS))

    def _run(self, work: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def measure(
    annotator: Annotator, script: Script, paths: list[Path], clicks: int, shots: Path | None
) -> None:
    from frontend.recordings.sessions import close_all

    def label_all(writes: list[list[str]]) -> int:
        labelled = 0
        for steps in writes:
            try:
                print(f"  {annotator.label(steps)}", flush=True)
                labelled += 1
            except (AssertionError, Error, TimeoutError) as error:
                print(f"  NOT LABELLED: {steps}: {error!r:.200}", flush=True)
                if shots:
                    annotator.page.screenshot(path=shots / f"{script.writes.index(steps)}.png")
            annotator.refuse()
        return labelled

    for step in script.sign_in:
        annotator.do(step)
    expect(annotator.page.locator("#held-title")).to_have_text("Sign in?")
    annotator.send()
    for visit in ("First visit", "Second visit, in a new browser"):
        with watching(paths, visit):
            annotator.read(script, clicks)
            print(f"  questions: {len(annotator.asked)} {annotator.asked}")
            print(f"  waited in the panel: {sorted(annotator.listed)}")
        annotator.asked, annotator.listed = [], set()
        annotator._run(close_all())
        annotator.page.reload()
    with watching(paths, "Writes that are labelled and not sent"):
        labelled = label_all([steps for steps in script.writes if steps[-1] != "send"])
    with watching(paths, "Writes that are labelled and sent"):
        labelled += label_all([steps for steps in script.writes if steps[-1] == "send"])
    print(f"labelled: {labelled} of {len(script.writes)}")
    annotator._run(close_all())


@contextmanager
def served() -> Iterator[tuple[str, asyncio.AbstractEventLoop]]:
    from foreclick.asgi import application

    config = uvicorn.Config(
        application, lifespan="off", log_config=None, timeout_graceful_shutdown=5
    )
    server, loop = uvicorn.Server(config), asyncio.new_event_loop()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=loop.run_until_complete, args=[server.serve([listener])])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}", loop
        finally:
            server.should_exit = True
            thread.join()


def run(name: str, url: str, paths: list[Path], options: argparse.Namespace) -> None:
    from django.conf import settings
    from django.test import Client

    from annotator.exams.qualification import waive_exam
    from annotator.maps.models import MapEntry
    from annotator.new_project import create_project
    from annotator.recordings.probes import evidence_for
    from frontend.recordings.sessions import close_all
    from projects.models import User
    from projects.roles import grant_roles

    print(f"== {name}")
    settings.ALLOW_HOSTS = [urlsplit(url).netloc]
    project, user = create_project(name), User.objects.create_user(name)
    grant_roles(project, user, ["annotator"])
    waive_exam(project, user, None, "A script.")
    (client := Client()).force_login(user)
    cookie = settings.SESSION_COOKIE_NAME
    with served() as (server, loop), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_ARGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.context.add_cookies(
            [{"name": cookie, "value": client.cookies[cookie].value, "url": server}]
        )
        page.goto(f"{server}/p/{project.slug}/record/")
        annotator = Annotator(page, loop, url.rstrip("/"))
        try:
            measure(annotator, SCRIPTS[name], paths, options.clicks, options.screenshots)
        except Exception:
            if options.screenshots:
                page.screenshot(path=options.screenshots / "stopped.png")
            raise
        finally:
            annotator._run(close_all())
    evidenced = sum(bool((evidence_for(a) or {}).get("writes")) for a in project.actions.all())
    print(f"actions stored with their requests: {evidenced}")
    sent = MapEntry.objects.filter(event=MapEntry.Event.SENT, kind__site__project=project)
    print(f"sent by a decision: {list(sent.values_list('kind__method', 'kind__path', 'status'))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in SCRIPTS:
        about = "a fresh copy on loopback, then its SQLite file or folders"
        parser.add_argument(f"--{name}", nargs="+", metavar=("URL", "DATA"), help=about)
    parser.add_argument("--clicks", type=int, default=CLICKS, help="reading clicks of each visit")
    parser.add_argument("--screenshots", type=Path, help="a folder for pictures of what failed")
    options = parser.parse_args()
    expect.set_options(timeout=WAIT_SECONDS * 1000)
    with TemporaryDirectory() as folder:
        for variable in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(variable, None)
        os.environ["FORECLICK_DATA_DIR"] = folder
        open_database()
        for name in SCRIPTS:
            if given := getattr(options, name):
                run(name, given[0], [*map(Path, given[1:])], options)
    print(f"load average: {psutil.getloadavg()[1]:.1f} on {psutil.cpu_count()} cores")


if __name__ == "__main__":
    main()

"""A wrapped page sends a write only by a decision, and its act tells the agent how it ended."""
# ruff: noqa: F811

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from playwright import async_api

from foreclick_client import Blocked, Expired, Guard, Rejected, Stopped, Unavailable
from foreclick_gate.chromium import QUIET_ARGS, find_chromium
from tests.annotator.browser.channels import METHODS, serve_channels
from tests.annotator.browser.loopback import site, start_site  # noqa: F401
from tests.client.browser.conftest import StandIn, environment, eventually, received

WRITES = [name for name, method in METHODS.items() if method != "GET"]
# They leave with their page, so nobody waits for them.
PARTING = ("on-close", "fetch-later")
# The click has returned before these are sent.
LATE = ("delayed", "queued", "worker", "shared-worker", "service-worker")
FORM = "<form method=post action=/sent/order><button>Continue</button></form>"


class Person(StandIn):
    """Lets every action run, and gives `says` to each write after `thinks` seconds."""

    says, thinks = "rejected", 0

    def answer(self, path, body):
        if path.endswith("/assess") and "request" not in body:
            return {"decision": "execute"}
        answer = super().answer(path, body)
        if "approval" in answer:
            asked = self.asked[int(answer["approval"])]
            if self.says != "waiting":
                threading.Timer(self.thinks, setattr, [asked, "state", self.says]).start()
        return answer


@pytest.fixture
def person(site):
    server = Person()
    kind = {"host": site.host, "method": "CONNECT", "path": "/open-socket", "operation": ""}
    server.rules = [kind | {"site": "127.0.0.1", "rule": "harmless"}]
    yield server
    server.stop()


@pytest.fixture
def tab(chromium):
    context = chromium.new_context()
    yield context.new_page()
    context.close()


def until(page, find):
    began = time.monotonic()
    while not find():
        assert time.monotonic() - began < 20
        page.wait_for_timeout(20)


def load(page, site, name):
    serve_channels(site, path := f"/page/{WRITES.index(name)}", [name], 100)
    page.goto(site.url + path)
    if name == "open-socket":
        page.wait_for_function("socket.readyState === 1")
    if name == "service-worker":
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")


def press(page, name):
    (page.frame_locator("iframe") if name == "other-site" else page).get_by_role("button").click()
    if name in PARTING:
        page.goto("about:blank")


@pytest.mark.parametrize("name", WRITES)
def test_a_write_leaves_once_if_approved_and_never_if_rejected(tab, site, person, name):
    # As in the docs, the page is set up first, and has its workers and sockets already.
    load(tab, site, name)
    page = Guard(person.url, "risk", "token").wrap(tab)
    page.on("dialog", lambda dialog: dialog.accept())
    if name in (*PARTING, "worker-socket", "shared-worker"):
        with suppress(Stopped):
            press(page, name)
        page.wait_for_timeout(500)
    else:
        with pytest.raises(Rejected, match="did not send"):
            press(page, name)
            if name in LATE:
                until(page, lambda: person.asked)
                page.hover("body")
        [asked] = person.asked
        assert (asked.request["method"], asked.element_text) == (METHODS[name], name)
    assert received(site) == []
    if name in (*PARTING, "worker-socket"):
        return

    person.says = "approved"
    load(page, site, name)
    press(page, name)
    until(page, lambda: received(site))
    assert received(site) == [f"{METHODS[name].replace('CONNECT', 'GET')} /sent/{name}"]
    assert [asked.state for asked in person.asked].count("used") == 1


def test_nothing_leaves_while_the_server_is_down(tab, site, person):
    context = (guard := Guard(person.url, "risk", "token")).wrap(tab.context)
    tab.context.on("dialog", lambda dialog: dialog.accept())
    for name in WRITES:
        load(context.new_page(), site, name)
    person.stop()
    for name, raw in zip(WRITES, tab.context.pages[1:], strict=True):
        # Behind the wrapper's back, which would refuse the click itself.
        press(raw, name)
    with pytest.raises(Unavailable, match="cannot be reached"):
        context.pages[1].evaluate("fetch('/sent/script', {method: 'POST'}).then(() => {})")
    tab.wait_for_timeout(500)
    guard.finish()
    context.close()
    assert received(site) == []


@pytest.mark.parametrize(
    "script",
    [
        "fetch(URL).then(() => {})",
        "void (new Image().src = URL)",
        "void open(URL)",
        "void (location = URL)",
        "void document.body.append(Object.assign(document.createElement('iframe'), {src: URL}))",
        "void new Worker(window.URL.createObjectURL(new Blob([`fetch('${origin + URL}')`])))",
    ],
)
def test_an_address_that_writes_is_held_however_a_script_fetches_it(tab, site, person, script):
    tab.goto(site.url)
    page = Guard(person.url, "risk", "token").wrap(tab)
    with pytest.raises(Rejected):
        page.evaluate(f"(URL) => {script}", "/sent/logout")
        until(page, lambda: person.asked)
        page.hover("body")
    assert received(site) == []


def test_a_read_that_the_map_holds_is_held_before_the_first_click(tab, site, person):
    kind = {"host": site.host, "method": "GET", "path": "/sent/report", "operation": ""}
    person.rules = [kind | {"site": "127.0.0.1", "rule": "hold"}]
    tab.goto(site.url)
    page = Guard(person.url, "risk", "token").wrap(tab)
    assert tab.evaluate("fetch('/sent/report').then((it) => it.status)") == 403
    with pytest.raises(Rejected):
        page.evaluate("fetch('/sent/report').then(() => {})")
    assert received(site) == []


def test_a_program_that_ends_while_a_write_waits_withdraws_it_quietly(site, person):
    person.says = "waiting"
    program = f"""if True:
        import httpx
        from playwright.sync_api import sync_playwright
        from foreclick_client import Guard

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path={find_chromium()!r}, args={QUIET_ARGS}
            )
            (tab := browser.new_page()).goto("{site.url}")
            Guard("{person.url}", "risk", "token").wrap(tab)
            tab.evaluate("void fetch('/sent/late', {{method: 'POST'}})")
            while httpx.get("{site.url}/is-waiting").status_code != 204:
                tab.wait_for_timeout(50)
    """
    polls, answer = [], person.answer
    person.answer = lambda path, body: polls.append(path) or answer(path, body)
    site.pages["/is-waiting"] = lambda handler: handler.answer(
        204 if polls[-1].endswith("approvals/0") else 404
    )
    command = [sys.executable, "-c", program]
    ended = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)
    assert (ended.stderr, person.asked[0].state, received(site)) == ("", "withdrawn", [])


def test_a_person_may_think_for_longer_than_the_click_waits(tab, site, person):
    site.pages["/"], site.pages["/sent/order"] = FORM, "<h1>Ordered</h1>"
    tab.goto(site.url)
    person.says, person.thinks, person.wants_pictures = "approved", 3, True
    page = Guard(person.url, "risk", "token").wrap(tab)
    page.click("button", timeout=2000)
    assert (page.url, received(site)) == (f"{site.url}/sent/order", ["POST /sent/order"])
    assert person.asked[0].screenshot and person.asked[0].succeeded


def test_a_late_approval_sends_nothing(tab, site, person):
    site.pages["/"] = FORM
    tab.goto(site.url)
    person.says, person.thinks = "approved", 1
    page = Guard(person.url, "risk", "token", wait=0.2).wrap(tab)
    with pytest.raises(Expired):
        page.click("button")
    page.wait_for_timeout(1200)
    assert (page.inner_text("button"), received(site)) == ("Continue", [])


def test_only_wrapped_contexts_are_held_and_only_for_their_run(tab, chromium, site, person):
    site.pages["/"], site.pages["/form"] = "<iframe src=/form></iframe>", FORM
    post = "fetch('/sent/own', {method: 'POST'}).then((it) => it.status, () => 0)"
    tab.goto(site.url)
    (guard := Guard(person.url, "risk", "token")).wrap(tab)
    with chromium.new_context() as other:
        (page := other.new_page()).goto(site.url)
        assert [frame.evaluate(post) for frame in page.frames] == [200, 200]
    assert [frame.evaluate(post) for frame in tab.frames] == [403, 403]
    guard.finish()
    assert tab.evaluate(post) == 0
    tab.reload()
    assert tab.evaluate(post) == 200
    person.decision = "block"
    with pytest.raises(Blocked, match="Not on Sundays"):
        Guard(person.url, "risk", "token").wrap(tab).evaluate(post)
    assert len(person.asked) == 2


def test_the_async_api_holds_alike_and_a_cancelled_act_withdraws_its_write(site, person):
    async def agent():
        async with async_api.async_playwright() as playwright:
            browser = await playwright.chromium.launch(
                executable_path=find_chromium(), args=QUIET_ARGS
            )
            browser = Guard(person.url, "risk", "token").wrap(browser)
            page = await browser.new_page()
            names = ["fetch", "open-socket", "form"]
            serve_channels(site, "/", names, 0)
            await page.goto(site.url)
            await page.wait_for_function("socket.readyState === 1")
            for name in names:
                with pytest.raises(Rejected):
                    await page.get_by_text(name).click()
            person.says = "approved"
            await page.get_by_text("fetch").click()
            person.says = "waiting"
            for name in ("fetch", "form"):
                clicking = asyncio.create_task(page.get_by_text(name).click())
                await eventually(lambda: person.asked[-1].state == "waiting")
                if name == "fetch":
                    clicking.cancel()
                    await eventually(lambda: person.asked[-1].state == "withdrawn")
                else:
                    await browser.close()
                await asyncio.gather(clicking, return_exceptions=True)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, agent()).result(120)
    assert received(site) == ["POST /sent/fetch"]
    assert [asked.state for asked in person.asked[3:]] == ["used", "withdrawn", "withdrawn"]

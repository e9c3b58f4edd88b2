"""A guarded browser sends a write only by a decision, and tells the agent of every other end."""

import asyncio
import io
import json
from base64 import b64decode
from contextlib import suppress

import psutil
import pytest
from PIL import Image
from playwright.async_api import Error

from policies.checking.trace import parse_trace
from tests.annotator.browser.channels import METHODS, serve_channels
from tests.client.browser.conftest import agent_at, bare_at, eventually, received, started
from tests.client.gate.test_gate import AT_ONCE, WRITES

SHOP = """<title>Shop</title><body style="margin: 0"><form method=post action=/sent/order>
<button style="width: 200px; height: 100px; background: #f00; border: 0">Continue</button>
<input name=item aria-label=Item><input name=password type=password aria-label=Password>
<input name=card aria-label=Card style="position: fixed; left: 0; top: 300px; width: 200px">
</form><button onclick="fetch('/sent/like', {method: 'POST', body: 'a=1',
  signal: (window.stopper = new AbortController()).signal, keepalive: location.hash == '#keep'})
  .then((it) => it.json()).then((it) => (window.told = it.message))">Like</button>"""


def opens_sockets(site):
    kind = {"host": site.host, "method": "CONNECT", "path": "/open-socket", "operation": ""}
    return [kind | {"site": "127.0.0.1", "rule": "harmless"}]


async def fire(context, site, name, by_script=False):
    serve_channels(site, f"/page/{WRITES.index(name)}", [name], 100)
    page = await context.new_page()
    await page.goto(f"{site.url}/page/{WRITES.index(name)}")
    if name == "open-socket":
        await page.wait_for_function("socket.readyState === 1")
    button = (page.frame_locator("iframe") if name == "other-site" else page).get_by_role("button")

    async def work():
        # A held form or a synchronous request keeps the click from ending.
        with suppress(Error):
            await (button.evaluate("it => it.click()") if by_script else button.click())
            if name in ("on-close", "fetch-later"):
                await page.goto("about:blank")

    page.working = asyncio.create_task(work())
    return page


async def test_each_write_waits_leaves_once_if_approved_and_never_if_rejected(site, stand_in):
    stand_in.rules = opens_sockets(site)
    with started(stand_in, serve_channels(site, "/", [], 0)) as browser:
        async with agent_at(browser.address) as context:
            for name in WRITES:
                if name in ("on-close", "fetch-later"):
                    continue
                site.requests.clear()
                stand_in.wants_pictures = False
                page = await fire(context, site, name, by_script=True)
                (asked := await stand_in.next(f"/sent/{name}")).state = "rejected"
                assert asked.request["method"] == METHODS[name]
                await page.working
                stand_in.wants_pictures = True
                await fire(context, site, name)
                asked = await stand_in.next(f"/sent/{name}")
                assert received(site) == [], name
                asked.state = "approved"
                assert await eventually(lambda asked=asked: getattr(asked, "succeeded", 0)), name
                method = METHODS[name].replace("CONNECT", "GET")
                assert await eventually(lambda: received(site)) == [f"{method} /sent/{name}"]
                for page in context.pages[1:]:
                    await asyncio.wait([asyncio.create_task(page.close())], timeout=2)


async def test_an_address_that_writes_is_held_however_it_is_fetched(site, stand_in):
    stand_in.decision, url = "block", f"{site.url}/sent/logout"
    add = "document.body.append(Object.assign(document.createElement('{}'), {}))".format
    scripts = [
        f"fetch('{url}')",
        f"new Image().src = '{url}'",
        f"new Audio('{url}')",
        f"new EventSource('{url}')",
        f"new Worker('{url}')",
        f"import('{url}')",
        f"open('{url}')",
        add("script", {"src": url}),
        add("iframe", {"src": url}),
        add("link", {"rel": "stylesheet", "href": url}),
        add("link", {"rel": "prefetch", "href": url}),
        add(
            "script",
            {"type": "speculationrules", "text": json.dumps({"prefetch": [{"urls": [url]}]})},
        ),
        add(
            "script",
            {"type": "speculationrules", "text": json.dumps({"prerender": [{"urls": [url]}]})},
        ),
        add("link", {"rel": "icon", "href": url}).replace("body", "head"),
        f"navigator.serviceWorker.register('{url}')",
        f"Object.assign(document.createElement('a'), {{href: '{url}', download: 'a'}}).click()",
    ]
    site.pages["/on"] = lambda handler: handler.answer(302, Location=url)
    with started(stand_in, [site.host]) as browser:
        async with bare_at(browser.address) as say:
            tab = await say.open(site.url)
            assert await say.value(tab, "typeof BackgroundFetchManager") == "undefined"
            for script in scripts:
                await say("Runtime.evaluate", tab, expression=script, userGesture=True)
                await asyncio.sleep(0.15)
                assert received(site) == [], script
            await say("Target.createTarget", url=url)
            for address in (url, f"{site.url}/on"):
                text = await say.value(await say.open(address), "document.body.innerText")
                assert "Foreclick did not send" in text and "Not on Sundays." in text
            await asyncio.sleep(1)
    assert received(site) == []


@pytest.mark.parametrize("victim", ["server", "command"])
async def test_nothing_held_leaves_when_the_server_or_the_command_dies(site, stand_in, victim):
    stand_in.rules = opens_sockets(site)
    with started(stand_in, serve_channels(site, "/", [], 0), "--wait", 120) as browser:
        async with agent_at(browser.address) as context:
            for name in AT_ONCE:
                await fire(context, site, name)
                if name not in ("on-close", "fetch-later"):
                    await stand_in.next(f"/sent/{name}")
            if victim == "server":
                stand_in.stop()
                page = await context.new_page()
                await page.goto(f"{site.url}/sent/logout")
                assert "cannot be reached" in await page.get_by_role("alert").inner_text()
            else:
                chromium = psutil.Process(browser.pid).children()
                browser.kill()
                psutil.wait_procs(chromium, timeout=5)
            await asyncio.sleep(0.5)
    await asyncio.sleep(0.3)
    assert received(site) == []


async def test_the_inbox_gets_a_waiting_form_with_its_button_and_no_secret(site, stand_in):
    site.pages["/"], stand_in.wants_pictures = SHOP, True
    with started(stand_in, [site.host], "--agent", "mine") as browser:
        async with agent_at(browser.address) as context:
            await (page := context.pages[0]).goto(site.url)
            await page.get_by_label("Item").press_sequentially("mug")
            await page.get_by_label("Password").press_sequentially("hunter2-secret")
            await page.get_by_label("Card").fill("4111 1111 1111 1111")
            await page.get_by_text("Continue").click(no_wait_after=True)
            asked = await stand_in.next()
            assert (asked.operation, asked.element_text, asked.title) == (
                "click",
                "Continue",
                "Shop",
            )
            assert {"name": "item", "value": "mug"} in asked.request["fields"]
            assert [step["operation"] for step in asked.earlier] == ["open", "type", "type", "type"]
            picture, (x, y, width, height) = (
                Image.open(io.BytesIO(b64decode(asked.screenshot))),
                asked.box,
            )
            assert (width, height) == (200, 100)
            assert picture.getpixel((x + 10, y + 10)) == pytest.approx((255, 0, 0), abs=8)
            darkest, lightest = picture.convert("L").crop((10, 306, 150, 315)).getextrema()
            assert lightest - darkest < 20
            asked.state, asked.answer = "answered", "Take the blue one."
            assert "Take the blue one." in await page.get_by_role("alert").inner_text()

            await page.go_back()
            await page.get_by_text("Like").click()
            (await stand_in.next()).state = "approved"
            await eventually(lambda: received(site))
        [trace] = await eventually(lambda: stand_in.traces)
    assert received(site) == ["POST /sent/like"]
    steps = parse_trace(trace).steps
    assert [(step.operation, step.value, step.approval, step.blocked) for step in steps] == [
        ("open", f"{site.url}/", None, False),
        ("type", "mug", None, False),
        ("type", "[masked]", None, False),
        ("type", "[masked]", None, False),
        ("click", "", "rejected", True),
        ("back", "", None, False),
        ("click", "", "approved", False),
    ]
    assert (trace["agent"], trace["id"]) == ("mine", asked.run)
    assert "Continue" in trace["last_page"]["html"]
    assert not any(secret in str([trace, asked]) for secret in ("hunter2", "4111 1111", "4111+"))


async def test_a_refused_fetch_or_message_is_explained_in_the_page(site, stand_in):
    site.pages["/shop"], stand_in.rules = SHOP, opens_sockets(site)
    with started(stand_in, serve_channels(site, "/", [], 0), "--wait", 1) as browser:
        async with agent_at(browser.address) as context:
            await (page := context.pages[0]).goto(f"{site.url}/shop")
            await page.get_by_text("Like").click()
            await page.get_by_text("Foreclick is holding").wait_for()
            await page.get_by_text("Nobody decided within 1 seconds").wait_for()
            assert "Nobody decided" in await page.evaluate("told")
            assert (await stand_in.next()).state == "withdrawn"

            stand_in.decision = "block"
            page = await fire(context, site, "open-socket")
            await page.get_by_text("Not on Sundays.").wait_for()
    assert received(site) == []


async def test_a_late_approval_sends_nothing_that_the_agent_gave_up_on(site, stand_in):
    site.pages["/"] = SHOP
    like = "document.querySelector('body > button').click()"
    with started(stand_in, [site.host], "--loading", 60) as browser:

        async def is_withdrawn(asked):
            await eventually(lambda: asked.state == "withdrawn")
            asked.state = "approved"
            return True

        async with bare_at(browser.address) as say:
            tab = await say.open(site.url)
            await say.click(tab, 50, 50)
            first = await stand_in.next()
            await say.click(tab, 50, 50)
            second = await stand_in.next()
            assert await is_withdrawn(first) and second.state == "waiting"
            await say("Page.navigate", tab, url=f"{site.url}/?again#keep")
            assert await is_withdrawn(second)

            for giving_up in (like, "stopper.abort()", "location = '/elsewhere'"):
                tab = await say.open(f"{site.url}/{'#keep' if 'location' in giving_up else ''}")
                await say.value(tab, like)
                asked = await stand_in.next()
                await say.value(tab, giving_up)
                assert await is_withdrawn(asked), giving_up
                if giving_up == like:
                    asked = await stand_in.next()
                    await say("Page.close", tab)
                    assert await is_withdrawn(asked)

            # So quickly that both requests are put down to one click.
            await say.value(tab := await say.open(site.url), f"{like}; {like}")
            pair = [await stand_in.next(), await stand_in.next()]
            await eventually(lambda: {each.state for each in pair} == {"waiting", "withdrawn"})
            while "is holding" not in await say.value(tab, "document.body.innerText"):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await say.click(tab, 600, 400)
            assert all([await is_withdrawn(each) for each in pair])
            while "moved on" not in await say.value(tab, "document.body.innerText"):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

            await say.value(await say.open(site.url), like)
            asked = await stand_in.next()
        assert await is_withdrawn(asked)
        await asyncio.sleep(1)
    assert received(site) == []


async def test_a_form_that_waits_never_runs_into_the_agents_timeout(site, stand_in, tmp_path):
    site.pages["/"] = """<form method=post action=/sent/order enctype=multipart/form-data>
    <input name=item value=mug><input type=file name=file><button>Order</button></form>"""
    arrived = []

    def order(handler):
        arrived.append(handler.headers)
        handler.answer(200, "Thank you")

    site.pages["/sent/order"] = order
    with started(stand_in, [site.host], "--loading", 0.2, "--files", tmp_path) as browser:
        async with agent_at(browser.address) as context:

            async def ordered(page):
                await page.goto(site.url)
                await page.evaluate("document.cookie = 'own=1; SameSite=Strict'")
                file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a" * 5000}
                await page.locator("[type=file]").set_input_files(file)
                await page.get_by_text("Order").click()
                assert "Foreclick is holding" in await page.get_by_role("status").inner_text()
                return await stand_in.next()

            page = context.pages[0]
            asked = await ordered(page)
            asked.state, asked.answer = "answered", "Take the blue one."
            assert "Take the blue one." in await page.get_by_role("alert").inner_text()
            await page.get_by_text("Go back").click()
            await page.get_by_text("Order").wait_for()

            for moving_on in (
                page.go_back,
                lambda: page.mouse.click(5, 5),
                lambda: page.evaluate("setTimeout(() => (location = '/elsewhere'))"),
            ):
                asked = await ordered(page)
                await moving_on()
                await eventually(lambda asked=asked: asked.state == "withdrawn")
                # Or the page that is still on its way would replace the next one.
                await page.wait_for_timeout(1000)

            first, second = await ordered(page), await ordered(other := await context.new_page())
            assert "moved on" in await page.get_by_role("alert").inner_text()
            assert first.state == "withdrawn" and received(site) == []
            first.state = second.state = "approved"
            await other.get_by_text("Thank you").wait_for()
            assert await eventually(lambda: getattr(second, "succeeded", None))

            (on_disk := tmp_path / "b.txt").write_text("b" * 9000)
            async with bare_at(browser.address) as say:
                tab = await say.open(site.url)
                field = await say("Runtime.evaluate", tab, expression="document.forms[0].file")
                field = {"objectId": field["result"]["objectId"]}
                await say("DOM.setFileInputFiles", tab, files=[str(on_disk)], **field)
                await say.value(tab, "document.forms[0].submit()")
                asked = await stand_in.next()
                await eventually(lambda: "'status': 202" in str(say.heard))
                asked.state = "approved"
                assert await eventually(lambda: getattr(asked, "succeeded", None))

            assert (await page.goto(f"{site.url}/sent/logout")).status == 202
            (await stand_in.next()).state = "approved"
            await eventually(lambda: len(received(site)) > 2)
    assert received(site) == ["POST /sent/order"] * 2 + ["GET /sent/logout"]
    sent, from_disk = arrived
    assert int(from_disk["Content-Length"]) > 9000
    assert (sent["Origin"], sent["Referer"], sent["Cookie"]) == (site.url, f"{site.url}/", "own=1")
    assert sent["Sec-Fetch-Site"] == "same-origin" and int(sent["Content-Length"]) > 5000


async def test_the_projects_rules_free_a_kind_on_its_own_site_and_hold_a_read(site, stand_in):
    kind = {"site": "127.0.0.1", "host": site.host, "operation": ""}
    stand_in.decision, stand_in.rules = (
        "block",
        [
            kind | {"method": "POST", "path": "/sent/seen", "rule": "harmless"},
            kind | {"method": "GET", "path": "/sent/{id}", "rule": "hold"},
            kind | {"method": "GET", "path": "/sent/{name}/now", "rule": "hold"},
        ],
    )
    seen = f"fetch('{site.url}/sent/seen', {{method: 'POST', mode: 'no-cors'}})"
    with started(stand_in, [site.host, other := f"localhost:{site.server_port}"]) as browser:
        async with bare_at(browser.address) as say:
            await say.value(await say.open(f"http://{other}/"), seen)
            await say.open(f"{site.url}/sent/7")
            await say.open(f"{site.url}/sent/water/now")
            assert received(site) == []
            await say.value(await say.open(site.url), seen)
    assert received(site) == ["POST /sent/seen"]

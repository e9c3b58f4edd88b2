"""Nothing but a read leaves a gated browser without a decision, on any channel."""
# ruff: noqa: F811

import asyncio
import ssl
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress

import psutil
import pytest
from playwright.async_api import Error
from websockets.asyncio.server import serve

from annotator.browser.contexts import fenced_browser
from foreclick_gate import sockets
from foreclick_gate.fence import Fence
from foreclick_gate.gate import Gate, Outcome
from foreclick_gate.kinds import Rule
from tests.annotator.browser.channels import METHODS, serve_channels
from tests.annotator.browser.loopback import no_outside_names, site, start_site  # noqa: F401

WRITES = [name for name, method in METHODS.items() if method != "GET"]
# Last, as it stops every page in its process for as long as it is held.
WRITES.sort(key=lambda name: (name == "sync-xhr", name != "open-socket"))
# Chromium opens one socket at a time, so a second opening would wait behind the first.
AT_ONCE = [name for name in WRITES if name != "new-socket"]


def received(site):
    return sorted(request for request in site.requests if "/sent/" in request)


def rule_for(kind):
    return Rule.SEND if (kind.method, kind.path) == ("CONNECT", "/open-socket") else None


@asynccontextmanager
async def gated(hosts, **options):
    asked = asyncio.Queue()
    gate = Gate(asked.put_nowait, rule_for, **options)
    async with fenced_browser(Fence(hosts), gate=gate) as (context, _):
        context.on("dialog", lambda dialog: dialog.accept())
        yield context, gate, asked


async def fire(context, site, name, asked):
    """Returns the page, and the write that its button caused."""
    serve_channels(site, f"/page/{WRITES.index(name)}", [name], 100)
    page = await context.new_page()
    session = await context.new_cdp_session(page)
    page.target = (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
    await page.goto(f"{site.url}/page/{WRITES.index(name)}")
    if name == "open-socket":
        await page.wait_for_function("socket.readyState === 1")
    holder = page.frame_locator("iframe") if name == "other-site" else page

    async def click():
        # A held form or a synchronous request keeps the click from ending.
        with suppress(Exception):
            await holder.get_by_role("button").click()
            if name in ("on-close", "fetch-later"):
                await page.goto("about:blank")

    page.clicking = asyncio.create_task(click())
    async with asyncio.timeout(30):
        while True:
            write = await asked.get()
            if f"/sent/{name}" in write.request.url + write.request.body:
                return page, write


async def close(page):
    """Chromium drops a request to close that meets a navigation, so it is asked again."""
    if not (await asyncio.wait([asyncio.create_task(page.close())], timeout=2))[0]:
        session = await page.context.browser.new_browser_cdp_session()
        with suppress(Error):
            await session.send("Target.closeTarget", {"targetId": page.target})


def hosts_of(site):
    return serve_channels(site, "/", [], 0)


async def test_each_write_waits_and_then_leaves_exactly_once(site):
    async with gated(hosts_of(site)) as (context, _, asked):
        for name in WRITES:
            site.requests.clear()
            page, write = await fire(context, site, name, asked)
            assert write.request.method == METHODS[name]
            await asyncio.sleep(0.2)
            assert received(site) == [], name
            write.send()
            write.send()
            assert await write.outcome is Outcome.SENT, name
            is_socket = write.request.kind == "websocket"
            assert await write.status == (None if is_socket else 200), name
            await asyncio.sleep(0.2)
            method = METHODS[name].replace("CONNECT", "GET")
            assert received(site) == [f"{method} /sent/{name}"]
            await close(page)


@pytest.mark.parametrize("end", ["refusal", "timeout", "closed tab", "closed browser"])
async def test_no_write_leaves_without_a_yes(site, end):
    wait = 0.1 if end == "timeout" else 300
    async with gated(hosts_of(site), wait_seconds=wait) as (context, _, asked):
        for name in AT_ONCE if end == "closed browser" else WRITES:
            page, write = await fire(context, site, name, asked)
            if end == "refusal":
                write.refuse()
            if end in ("refusal", "timeout"):
                assert await write.outcome in (Outcome.REFUSED, Outcome.EXPIRED)
                write.send()
            if end != "closed browser":
                await close(page)
        await asyncio.sleep(0.5)
    await asyncio.sleep(0.5)
    assert received(site) == []


HOLD_ALL = """
import asyncio, sys, types
from tests.client.gate.test_gate import AT_ONCE, fire, gated

async def main(host, port):
    site = types.SimpleNamespace(host=host, server_port=port, url=f"http://{host}", pages={})
    async with gated({host, f"localhost:{port}"}) as (context, gate, asked):
        for name in AT_ONCE:
            await fire(context, site, name, asked)
        print(len(gate.held), flush=True)
        await asyncio.sleep(60)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize("victim", ["gate", "driver"])
def test_nothing_held_leaves_when_a_process_is_killed(site, victim, pytestconfig):
    for name in WRITES:
        serve_channels(site, f"/page/{WRITES.index(name)}", [name], 100)
    command = [sys.executable, "-c", HOLD_ALL, site.host, str(site.server_port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath) as running:
        gate, started = psutil.Process(running.pid), []
        try:
            assert int(running.stdout.readline()) >= len(AT_ONCE)
            started = gate.children(recursive=True)
            (gate if victim == "gate" else gate.children()[0]).kill()
            psutil.wait_procs(started, timeout=5)
            time.sleep(0.5)
        finally:
            for process in [*started, gate]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    assert received(site) == []


async def test_a_refused_form_keeps_its_typing_and_a_late_yes_sends_nothing(site):
    site.pages["/"] = "<form method=post action=/sent/form><input name=a><button>Go</button></form>"
    async with gated({site.host}) as (context, _, asked):
        page = await context.new_page()
        await page.goto(site.url)
        await page.fill("input", "typed")
        await page.click("button", no_wait_after=True)
        (await asked.get()).refuse()
        assert await page.input_value("input") == "typed"

        await page.click("button", no_wait_after=True)
        write = await asked.get()
        await page.goto(f"{site.url}/elsewhere")
        write.send()
        assert await write.outcome is Outcome.WITHDRAWN
    assert received(site) == []


async def test_a_page_is_told_a_refusals_reason_and_the_owner_learns_of_an_abort(site):
    send = "fetch('/sent/a', {method: 'POST', signal: (stop = new AbortController()).signal})"
    async with gated({site.host}) as (context, _, asked):
        page = await context.new_page()
        await page.goto(site.url)
        answer = asyncio.create_task(page.evaluate(f"{send}.then((it) => it.json())"))
        (await asked.get()).refuse("Too dear.")
        assert (await answer)["message"] == "Too dear."

        await page.evaluate(f"void {send}")
        write = await asked.get()
        assert await write.is_awaited()
        await page.evaluate("stop.abort()")
        async with asyncio.timeout(10):
            while await write.is_awaited():  # noqa: ASYNC110
                await asyncio.sleep(0.05)

        opening = asyncio.create_task(page.goto(f"{site.url}/sent/logout"))
        (await asked.get()).refuse("<b>No.</b>")
        assert (await opening).status == 403
        assert await page.get_by_role("alert").inner_text() == "<b>No.</b>"
    assert received(site) == []


async def test_a_workers_message_over_tls_is_held_and_an_untrusted_site_is_not_reached(
    site, monkeypatch
):
    heard = asyncio.Queue()

    async def listen(connection):
        async for message in connection:
            heard.put_nowait(message)

    async with serve(listen, "127.0.0.1", 0, ssl=sockets.certificate()[0]) as server:
        host = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        source = f"s = new WebSocket('wss://{host}/open-socket'); s.onerror = () => postMessage(0);"
        source += "s.onopen = () => { s.send('x'.repeat(300000)); s.send('pay'); postMessage(1) }"
        site.pages["/w.js"] = lambda handler: handler.answer_script(source)
        opens = "new Promise((done) => (new Worker('/w.js').onmessage = ({data}) => done(data)))"
        async with gated({site.host, host}) as (context, _, asked):
            page = await context.new_page()
            await page.goto(site.url)
            assert not await page.evaluate(opens)

            trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
            monkeypatch.setattr(sockets, "_trusted", lambda: trusting)
            assert await page.evaluate(opens)
            long, short = await asked.get(), await asked.get()
            assert (long.request.is_whole, short.request.body) == (False, "pay")
            long.refuse()
            short.send()
            assert await heard.get() == "pay"


RESOURCES = {
    "picture": "new Image().src = url",
    "script": "add('script', {src: url})",
    "style": "add('link', {rel: 'stylesheet', href: url})",
    "font": "new FontFace('a', `url(${url})`).load().catch(() => {})",
    "sound": "new Audio(url).load()",
    "prefetch": "add('link', {rel: 'prefetch', href: url})",
    "stream": "new EventSource(url)",
    "worker": "new Worker(url)",
}


async def test_a_get_that_writes_is_held_as_any_resource_where_the_gate_sees_those(site):
    site.pages["/"] = """<img src=/icons/delete.png><script>
        add = (tag, own) => document.head.append(Object.assign(document.createElement(tag), own))
        </script>"""
    async with gated({site.host}, sees_resources=True) as (context, _, asked):
        page = await context.new_page()
        await page.goto(site.url)
        for name, source in RESOURCES.items():
            await page.evaluate(f"(url) => void ({source})", f"/sent/{name}/logout")
            while name not in (write := await asyncio.wait_for(asked.get(), 30)).request.url:
                write.refuse()
            write.send() if name == "picture" else write.refuse()
            await write.status
    assert received(site) == ["GET /sent/picture/logout"]
    assert "GET /icons/delete.png" in site.requests


@pytest.mark.parametrize("scheme", ["turn", "turns"])
async def test_webrtc_gets_no_byte_to_a_relay_though_https_reaches_its_port(site, scheme):
    heard = asyncio.Queue()

    async def listen(reader, writer):
        heard.put_nowait(await reader.read(1))
        writer.close()

    async with await asyncio.start_server(listen, "127.0.0.1", 0) as relay:
        host = f"127.0.0.1:{relay.sockets[0].getsockname()[1]}"
        server = {"urls": f"{scheme}:{host}?transport=tcp", "username": "a", "credential": "b"}
        call = """(server) => { peer = new RTCPeerConnection({iceServers: [server]});
            peer.createDataChannel(""); return peer.setLocalDescription() }"""
        async with gated({site.host, host}) as (context, _, _):
            page = await context.new_page()
            await page.goto(site.url)
            await page.evaluate(call, server)
            assert await asyncio.wait_for(heard.get(), 30) == b""
            await page.evaluate(f"void fetch('https://{host}/').catch(() => {{}})")
            async with asyncio.timeout(30):
                while not (first := await heard.get()):
                    pass
            assert first == b"\x16"

import asyncio
import socket

import pytest
from playwright.async_api import Error

from annotator.browser import launch
from annotator.browser.failures import explain
from annotator.browser.fence import Fence
from annotator.browser.launch import fenced_browser
from projects.errors import Refused

CHANNELS = """async ([host, udp]) => {
    const url = `http://${host}/`;
    const ended = (thing) => new Promise((done) => (thing.onload = thing.onerror = done));
    const added = (tag) => document.body.appendChild(Object.assign(document.createElement(tag), {src: url}));
    const worker = new Worker(URL.createObjectURL(new Blob(
        [`fetch("${url}", {mode: "no-cors"}).catch(() => {}).then(() => postMessage(1))`])));
    const peer = new RTCPeerConnection({iceServers: [{urls: `stun:127.0.0.1:${udp}`}]});
    peer.createDataChannel("");
    navigator.sendBeacon(url);
    window.open(url);
    await Promise.allSettled([
        fetch(url, {mode: "no-cors"}), fetch("/away", {mode: "no-cors"}),
        ended(added("img")), ended(added("iframe")), ended(new WebSocket(`ws://${host}/`)),
        new Promise((done) => (worker.onmessage = done)),
        peer.setLocalDescription().then(() => new Promise((done) => setTimeout(done, 500))),
    ]);
}"""  # noqa: E501


async def test_a_page_reaches_a_private_host_only_once_it_is_allowed(site, start_site):
    inside = start_site()
    site.pages["/away"] = lambda handler: handler.answer(302, Location=inside.url)
    fence = Fence({site.host})
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        async with fenced_browser(fence) as (context, _):
            page = await context.new_page()
            await page.goto(site.url)
            await page.evaluate(CHANNELS, [inside.host, udp.getsockname()[1]])
            assert inside.connections == 0
            with pytest.raises(BlockingIOError):
                udp.recv(1)

            fence.allowed = {site.host, inside.host}
            await page.evaluate(CHANNELS, [inside.host, udp.getsockname()[1]])
            assert len(inside.requests) >= 6


async def test_failures_are_explained_in_plain_words(site):
    async def resolver(host):
        return ["127.0.0.1"] if host == "sly.example" else []

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unheard.getsockname()[1]}"
        site.pages["/loop"] = lambda handler: handler.answer(302, Location="/loop")
        cases = {
            f"http://sly.example:{site.server_port}/": "An admin can allow it under Allowed hosts",
            f"http://localhost:{site.server_port}/": "not a public address",
            "http://nowhere.example/": "No site named nowhere.example was found",
            f"http://{closed}/": "refused the connection",
            f"https://{site.host}/": "secure connection",
            f"{site.url}/loop": "in a circle",
        }
        async with fenced_browser(Fence({site.host, closed}, resolver=resolver)) as (
            context,
            proxy,
        ):
            for url, words in cases.items():
                with pytest.raises(Error) as raised:
                    await (await context.new_page()).goto(url)
                assert words in explain(url, raised.value.message, proxy)


async def test_a_sandbox_that_cannot_start_names_the_setting(tmp_path, monkeypatch):
    chromium = tmp_path / "chromium"
    await asyncio.to_thread(chromium.write_text, "#!/bin/sh\necho No usable sandbox! >&2; exit 1")
    chromium.chmod(0o755)
    monkeypatch.setenv("FORECLICK_CHROMIUM", str(chromium))
    monkeypatch.setattr(launch, "wants_sandbox", lambda: True)
    with pytest.raises(Refused, match="FORECLICK_CHROMIUM_SANDBOX=0"):
        async with fenced_browser(Fence()):
            pass

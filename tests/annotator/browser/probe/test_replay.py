"""What a copy of a page gets from its one load, and how long the copy is kept."""

import asyncio
import json
from dataclasses import replace
from threading import Thread

import psutil
import pytest
from websockets.sync.server import serve

from annotator.browser.probe import prober as probers
from annotator.browser.probe.prober import Prober
from foreclick_gate.fence import Fence
from foreclick_gate.kinds import Rule
from tests.annotator.browser.probe.test_prober import browsing, look, named, requests_of, sent

pytestmark = pytest.mark.usefixtures("shared_driver")

POST = "<script>post = (to) => fetch('/sent/' + to, {method: 'POST'})</script>"


async def seen_at(fence, url, ready="button"):
    async with browsing(fence, url) as page:
        await page.wait_for_selector(ready)
        return await look(page)


async def test_a_copy_does_not_repeat_what_its_page_writes_on_load(site):
    site.pages["/"] = f"""{POST}<body><script>post("visit").catch(() => {{}});
    fetch("/rows", {{method: "POST"}}).then(() =>
      document.body.innerHTML = `<button onclick="post('buy')">Buy</button>`)</script>"""
    fence = Fence({site.host})
    snapshot, state = await seen_at(fence, site.url)
    site.requests.clear()
    state = replace(state, rule_for=lambda kind: Rule.SEND if kind.path == "/rows" else None)
    async with Prober() as prober:
        evidence = await prober.probe(fence, state, named(snapshot, "Buy"))
    assert requests_of(evidence) == ["POST /sent/buy"]
    assert [each for each in site.requests if "POST" in each] == ["POST /rows"]


async def test_the_write_behind_a_read_shows_and_the_site_hears_neither(site):
    site.pages["/file"] = "kept"
    site.pages["/"] = """<script>fetch("/file?content=1");
    save = async () => (await (await fetch("/file?content=0")).text()).endsWith("kept")
      && fetch("/file", {method: "PUT", body: "new"})</script>
    <button onclick="save()">Save</button>"""
    fence = Fence({site.host})
    snapshot, state = await seen_at(fence, site.url)
    async with Prober() as prober:
        evidence = await prober.probe(fence, state, named(snapshot, "Save"))
    assert requests_of(evidence) == ["GET /file?content=0", "PUT /file"]
    assert evidence.effect == "writes"
    assert {each for each in site.requests if "/file" in each} == {"GET /file?content=1"}


async def test_further_probes_of_a_page_get_fresh_copies_of_its_one_load(site):
    site.pages["/"] = f"""{POST}<button onclick="menu.hidden = false">More</button>
    <p id=menu hidden><button onclick="post('a'); localStorage.was = window.was = 1">A</button>
    <button onclick="post(localStorage.was || window.was ? 'stale' : 'b')">B</button>"""
    fence = Fence({site.host})
    async with browsing(fence, site.url) as page:
        await page.click("text=More")
        snapshot, state = await look(page, clicks=[("click", "MORE ▾")])
    async with Prober() as prober:
        probes = (prober.probe(fence, state, named(snapshot, name)) for name in "AB")
        found = await asyncio.gather(*probes)
        assert [*map(requests_of, found)] == [["POST /sent/a"], ["POST /sent/b"]]
        assert site.requests.count("GET /") == 2
        await prober.probe(fence, replace(state), named(snapshot, "B"))
        assert site.requests.count("GET /") == 3
    assert sent(site) == set()


async def test_a_dialog_is_reopened_from_the_namesake_whose_menu_leads_to_it(site):
    site.pages["/"] = f"""{POST}<a href=# oncontextmenu="row.hidden = false; return false">a.txt</a>
    <a href=# id=tab oncontextmenu="menu.hidden = false; return false">a.txt</a>
    <button id=row hidden>Open</button>
    <button id=menu hidden onclick="ask.showModal()">Rename</button>
    <dialog id=ask><button onclick="post('rename')">Yes</button></dialog>"""
    fence = Fence({site.host})
    async with browsing(fence, site.url) as page:
        await page.click("#tab", button="right")
        await page.click("#menu")
        snapshot, state = await look(page, clicks=[("right-click", "a.txt"), ("click", "Rename")])
    async with Prober() as prober:
        evidence = await prober.probe(fence, state, named(snapshot, "Yes"))
    assert requests_of(evidence) == ["POST /sent/rename"]
    assert "one of several “a.txt”" in evidence.notes[0]


@pytest.mark.parametrize("limit", ["KEPT_SECONDS", "MAX_KEPT"])
async def test_a_kept_browser_is_closed_at_its_limit(site, monkeypatch, limit):
    monkeypatch.setattr(probers, limit, 0)
    site.pages["/"] = "<button>One</button>"
    fence = Fence({site.host})
    snapshot, state = await seen_at(fence, site.url)
    before = set(psutil.Process().children(recursive=True))
    async with Prober() as prober, asyncio.timeout(100):
        assert (await prober.probe(fence, state, snapshot.elements[0])).effect == "nothing"
        while set(psutil.Process().children(recursive=True)) - before:  # noqa: ASYNC110
            await asyncio.sleep(0.1)


async def test_a_workers_message_shows_its_type_after_a_played_back_greeting(site):
    heard = []

    def kernel(socket):
        for text in socket:
            heard.append((header := json.loads(text)["header"])["msg_type"])
            socket.send(header["msg_id"])

    with serve(kernel, "127.0.0.1", 0, subprotocols=["v1"]) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.socket.getsockname()[1]}"
        source = f"""const socket = new WebSocket("ws://{host}/ws", "v1"), id = crypto.randomUUID();
        const say = (msg_type, msg_id) => socket.send(JSON.stringify({{header: {{msg_type, msg_id}}}}));
        socket.onopen = () => say("kernel_info_request", id);
        socket.onmessage = ({{data}}) => data === id && postMessage("ready");
        onmessage = () => say("execute_request", "1");"""  # noqa: E501
        site.pages["/kernel.js"] = lambda handler: handler.answer_script(source)
        site.pages["/"] = """<body><script>worker = new Worker("/kernel.js");
        worker.onmessage = () =>
          document.body.innerHTML = `<button onclick="worker.postMessage(1)">Run</button><hr>`
        </script>"""
        fence = Fence({site.host, host})
        snapshot, state = await seen_at(fence, site.url)
        async with Prober() as prober:
            for _ in ("from the site", "played back"):
                evidence = await prober.probe(fence, state, named(snapshot, "Run"))
                assert evidence.summary == "Would send SEND /ws execute_request."
    assert heard == ["kernel_info_request"] * 2


async def test_a_shared_workers_event_stream_is_not_the_actions_request(site):
    def events(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        handler.wfile.write(b"retry: 500\n\n")
        site.closing.wait()

    # A new number on each try, so that comparing with an idle copy would not be enough.
    source = """(function listen() {
      const stream = new EventSource("/events?try=" + crypto.randomUUID());
      stream.onerror = () => (stream.close(), setTimeout(listen, 500));
    })()"""
    site.pages["/events"] = events
    site.pages["/shared.js"] = lambda handler: handler.answer_script(source)
    site.pages["/"] = f"""{POST}<script>shared = new SharedWorker("/shared.js")</script>
    <button onclick="shared.port.postMessage(1); post('close')">Close</button>"""
    fence = Fence({site.host})
    snapshot, state = await seen_at(fence, site.url)
    async with Prober() as prober:
        evidence = await prober.probe(fence, state, named(snapshot, "Close"))
    assert requests_of(evidence) == ["POST /sent/close"]

"""An agent's connection reaches pages, and nothing that would take it round the gate."""

import asyncio
import json
import socket
import subprocess
import threading
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from playwright.async_api import Error
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from foreclick_client.browser.endpoint import listen
from foreclick_gate.sockets import certificate
from tests.annotator.browser.loopback import Site
from tests.client.browser.conftest import (
    COMMAND,
    agent_at,
    bare_at,
    environment,
    eventually,
    received,
    started,
)


def is_refused(answer):
    return "Foreclick refused" in answer.get("message", "")


async def test_only_a_program_with_the_whole_address_connects(site, stand_in):
    with started(stand_in, [site.host]) as browser:
        address, port = browser.address, urlsplit(browser.address).port
        http, base = address.replace("ws", "http", 1), f"127.0.0.1:{port}"
        async with httpx.AsyncClient(trust_env=False) as client:
            version = (await client.get(f"{http}/json/version")).json()
            assert version["webSocketDebuggerUrl"] == address
            for headers in ({"Origin": site.url}, {"Host": f"rebound.test:{port}"}):
                assert (
                    await client.get(f"{http}/json/version", headers=headers)
                ).status_code == 403
            for path in ("json/version", "json/list", "", "0" * 48 + "/json/version"):
                assert (await client.get(f"http://{base}/{path}")).status_code == 404
            [tab] = (await client.get(f"{http}/json/list")).json()
        for url, origin in ((address, site.url), (f"ws://{base}/devtools/browser", None)):
            with pytest.raises(InvalidStatus):
                await connect(url, origin=origin, proxy=None)
        for child in psutil.Process(browser.pid).children(recursive=True):
            assert not [each for each in child.net_connections() if each.status == "LISTEN"]

        async with bare_at(tab["webSocketDebuggerUrl"]) as say:
            assert await say.value(None, "1 + 1") == 2
            assert is_refused(await say("Page.navigate", url="chrome://version"))
            for text in ("[", "[]", '{"id": true, "method": 1}'):
                await say.socket.send(text)
            assert (await say("DOM.setFileInputFiles", files=7))["code"] == -32602
        async with agent_at(http) as context:
            with pytest.raises(Error, match="with --allow-host"):
                await context.pages[0].goto(stand_in.url)


async def test_no_session_takes_a_command_that_goes_round_the_gate(site, stand_in, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("private")
    stand_in.decision = "block"
    places = [secret.as_uri(), f" {secret.as_uri()}", "chrome://version", "about:version"]
    places += ["devtools://devtools/bundled/inspector.html", f"view-source:{site.url}"]
    drop = {"type": "drop", "x": 5, "y": 5}
    commands = [
        *((m, {"url": url}) for url in places for m in ("Page.navigate", "Target.createTarget")),
        ("Target.createBrowserContext", {"proxyServer": site.host}),
        ("Target.createBrowserContext", {"proxyBypassList": "*"}),
        ("Target.setAutoAttach", {"autoAttach": True, "waitForDebuggerOnStart": False}),
        ("Target.sendMessageToTarget", {"message": "{}"}),
        ("Target.exposeDevToolsProtocol", {"targetId": "a"}),
        ("Fetch.continueRequest", {"requestId": "a", "method": "POST"}),
        ("Fetch.fulfillRequest", {"requestId": "a", "responseCode": 302}),
        ("Network.loadNetworkResource", {"url": f"{site.url}/sent/logout"}),
        ("Network.setExtraHTTPHeaders", {"headers": {"X-HTTP-Method-Override": "DELETE"}}),
        ("Security.setIgnoreCertificateErrors", {"ignore": True}),
        ("Security.setOverrideCertificateErrors", {"override": True}),
        ("DOM.setFileInputFiles", {"files": [str(secret)], "nodeId": 1}),
        ("Input.dispatchDragEvent", drop | {"data": {"items": [], "files": [str(secret)]}}),
        ("Input.dispatchDragEvent", drop | {"data": {"items": [{"data": secret.as_uri()}]}}),
        *((name, {}) for name in ("Tracing.start", "Extensions.loadUnpacked", "Browser.crash")),
        ("Of.aLaterChromium", {}),
    ]
    post = "fetch('/sent/a', {method: 'POST'}).then((it) => it.status)"
    with started(stand_in, [site.host]) as browser:
        async with bare_at(browser.address) as say, bare_at(browser.address) as other:
            tab = await say.open(site.url, **await say("Target.createBrowserContext"))
            nested = (await say("Target.attachToBrowserTarget"))["sessionId"]
            for session in (None, tab, nested):
                answers = await asyncio.gather(*(say(m, session, **p) for m, p in commands))
                assert [
                    c for c, a in zip(commands, answers, strict=True) if not is_refused(a)
                ] == []
                assert await say("Fetch.disable", session) == {}
            assert "not found" in (await other("Page.reload", tab))["message"]
            assert "message" in await other("Target.detachFromTarget", sessionId=tab)
            assert await say.value(tab, post) == 403

            stand_in.decision = "ask"
            await say.value(tab, f"void {post}")
            await stand_in.next()
            for session in (None, tab):
                await say("Fetch.enable", session)
                ids = [f"interception-job-{number}.0" for number in range(30)]
                await asyncio.gather(
                    *(say("Fetch.continueRequest", session, requestId=i) for i in ids)
                )
                await say("Fetch.disable", session)
            await say.value(tab, f"location = '{secret.as_uri()}'")
            assert "private" not in await say.value(tab, "document.body.innerText")
    assert received(site) == []


async def test_routes_may_watch_and_fail_requests_but_not_change_them(site, stand_in):
    stand_in.decision = "block"
    send = "(method) => fetch('/sent/a', {method}).then((it) => it.status, () => 'failed')"

    async def to_a_post(route):
        await route.continue_(method="POST")

    with started(stand_in, [site.host]) as browser:
        async with agent_at(browser.address) as context:
            page = await context.browser.new_page(extra_http_headers={"X-Team": "a"})
            await page.route("**/*", lambda route: route.continue_())
            await page.goto(site.url)
            assert await page.evaluate(send, "POST") == 403
            await page.route("**/sent/a", to_a_post)
            assert await page.evaluate(send, "GET") == "failed"
            await page.unroute_all(behavior="ignoreErrors")
            assert await page.evaluate(send, "POST") == 403
    assert received(site) == []


async def test_the_sign_in_works_in_every_context_and_is_never_heard(site, stand_in, tmp_path):
    cookie = {"domain": "127.0.0.1", "path": "/", "expires": -1, "sameSite": "Lax"}
    cookies = [
        cookie | {"name": "session", "value": "saved-session-1234", "httpOnly": True},
        cookie | {"name": "csrftoken", "value": "saved-token-5678", "httpOnly": False},
        cookie | {"name": "old_token", "value": "undefined"},
        cookie | {"name": "access", "value": "saved-access-4321"},
        cookie | {"name": "app_key", "value": "saved-key-8765"},
        cookie | {"name": "city", "value": "Oslo"},
    ]
    origins = [{"origin": site.url, "localStorage": [{"name": "theme", "value": "dark"}]}]
    (state := tmp_path / "state.json").write_text(
        json.dumps({"cookies": cookies, "origins": origins})
    )
    site.pages["/"] = lambda handler: handler.answer(
        200,
        "signed in" if "saved-session-1234" in handler.headers.get("Cookie", "") else "stranger",
        Set_Cookie="renewed=renewed-session; HttpOnly",
    )
    options = "--storage-state", state, "--readable-cookie", "app_key"
    with started(stand_in, [site.host], *options) as browser:
        assert site.requests == []
        async with bare_at(browser.address) as say:
            for context in ({}, await say("Target.createBrowserContext")):
                tab = await say.open(site.url, **context)
                seen = await say.value(tab, "[document.body.innerText, localStorage.theme]")
                assert seen == ["signed in", "dark"]
                assert await say.value(tab, "typeof nothing") == "undefined"
                names = await say.value(tab, "document.cookie.match(/\\w+(?==)/g).sort()")
                assert names == ["app_key", "city", "csrftoken"]
                await say.value(tab, "new WebSocket('/ws'); document.cookie")
                await say("Audits.enable", tab)
                for method in ("Network.getCookies", "Network.getAllCookies", "Storage.getCookies"):
                    assert await say(method, tab) == {"cookies": []}
                await say("Fetch.enable", tab)
                await say.value(tab, "void fetch('/')")
                await eventually(lambda: "Fetch.requestPaused" in str(say.heard))
            await say(
                "Storage.setCookies", cookies=[{"name": "a", "value": "b", "domain": "a.test"}]
            )
            assert [each["name"] for each in (await say("Storage.getCookies"))["cookies"]] == ["a"]
            assert "ExtraInfo" in (heard := str(say.heard))
            assert "saved-" not in heard and "renewed-session" not in heard
        async with agent_at(browser.address) as context:
            await (page := await context.browser.new_page()).goto(site.url)
            assert await page.evaluate("localStorage.theme") == "dark"


async def test_files_come_and_go_only_through_the_folder_that_was_given(site, stand_in, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "mine.txt").write_text("mine")
    (tmp_path / "secret.txt").write_text("private")
    (shared / "link.txt").symlink_to(tmp_path / "secret.txt")
    site.pages["/"] = "<input type=file><a href=/report download=report.html>Report</a>"
    with started(stand_in, [site.host], "--files", shared) as browser:
        async with bare_at(browser.address) as say:
            tab = await say.open(site.url)
            field = await say("Runtime.evaluate", tab, expression="document.querySelector('input')")
            field = {"objectId": field["result"]["objectId"]}
            for name in ("link.txt", "../secret.txt", ""):
                files = [f"{shared}/{name}"]
                assert is_refused(await say("DOM.setFileInputFiles", tab, files=files, **field))
            await say("DOM.setFileInputFiles", tab, files=[f"{shared}/mine.txt"], **field)
            assert await say.value(tab, "document.querySelector('input').files[0].text()") == "mine"
            await say("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
            await say.value(tab, "document.links[0].click()")
            await eventually((shared / "report.html").exists)
    assert not (tmp_path / "report.html").exists()


async def test_a_bad_certificate_has_no_way_on(stand_in):
    forged = Site()
    forged.socket = certificate()[0].wrap_socket(forged.socket, server_side=True)
    threading.Thread(target=forged.serve_forever, args=[0.02], daemon=True).start()
    with forged, started(stand_in, [forged.host]) as browser:
        async with bare_at(browser.address) as say:
            tab = await say.open(f"https://{forged.host}/")
            await say.value(tab, "window.certificateErrorPageController?.proceed()")
            await asyncio.sleep(1)
        forged.shutdown()
    assert forged.requests == []


def test_bad_input_is_named_and_starts_nothing(stand_in, tmp_path):
    (wrong := tmp_path / "wrong.json").write_text("[]")
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for options, token, cause in (
            ([], "", "Set FORECLICK_TOKEN"),
            (["--storage-state", wrong], "a", "wrong.json is not a sign-in"),
            (["--allow-host", "10.0.0.0/8"], "a", "is not a host"),
            (["--port", taken.getsockname()[1]], "a", "cannot be used"),
            (["--server", f"http://127.0.0.1:{closed.getsockname()[1]}"], "a", "cannot be reached"),
        ):
            command = [*COMMAND, "--server", stand_in.url, "--project", "p", *map(str, options)]
            ran = subprocess.run(command, env=environment(token), capture_output=True, text=True)
            assert (ran.returncode, ran.stdout) == (1, "")
            assert cause in ran.stderr and "Traceback" not in ran.stderr


def test_an_answer_does_not_wait_for_the_acknowledgement_of_an_event():
    with (
        listen(0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

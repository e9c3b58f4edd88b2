"""The command in a process of its own, and a stand-in for Foreclick that a test can stop."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import pytest
from playwright.async_api import async_playwright
from websockets.asyncio.client import connect

from tests.annotator.browser.loopback import site, start_site  # noqa: F401

COMMAND = [sys.executable, "-m", "foreclick_client.browser"]


class StandIn(ThreadingHTTPServer):
    """Gives `decision` for every write. An approval waits until a test sets its `state`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Routes)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.decision, self.rules, self.asked, self.traces = "ask", [], [], []
        # A picture is most of what a write costs, so a test asks for one where it matters.
        self.wants_pictures = False
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    async def next(self, part=""):
        """The first request not yet taken that has `part` in its address or fields."""

        def found():
            fresh = (each for each in self.asked if not each.is_taken)
            return next((each for each in fresh if part in str(each.request)), None)

        asked = await eventually(found)
        asked.is_taken = True
        return asked

    def answer(self, path, body):
        match path.split("/")[5:]:
            case ["gate"]:
                return {"allowed_hosts": [], "rules": self.rules}
            case ["traces"]:
                self.traces.append(body)
            case ["assess"] if self.decision != "ask":
                return {"decision": self.decision, "reasons": ["Not on Sundays."]}
            case ["assess"] if body["offers_screenshot"] and self.wants_pictures:
                return {"decision": "ask", "wants_screenshot": True}
            case ["assess"]:
                self.asked.append(
                    asked := SimpleNamespace(**body, state="waiting", answer="", is_taken=False)
                )
                return {"decision": "ask", "approval": str(self.asked.index(asked))}
            case ["approvals", number, *verb]:
                asked = self.asked[int(number)]
                if verb == ["withdraw"]:
                    asked.state = "withdrawn"
                elif verb == ["use"] and asked.state == "approved":
                    asked.state = "used"
                elif verb == ["report"]:
                    asked.succeeded = body["succeeded"]
                return {"state": asked.state, "answer": asked.answer}
        return {}


class Routes(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        answer = json.dumps(self.server.answer(self.path, body)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in():
    server = StandIn()
    yield server
    server.stop()


async def eventually(find, seconds=30):
    async with asyncio.timeout(seconds):
        while not (found := find()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return found


def received(site):  # noqa: F811
    return [request for request in site.requests if "/sent/" in request]


def environment(token="token"):
    paths = os.pathsep.join(filter(None, sys.path))
    return os.environ | {"FORECLICK_TOKEN": token, "PYTHONPATH": paths}


@contextmanager
def started(server, hosts, *options, token="token", project="risk"):
    """Gives the process, with the `address` that it printed."""
    command = [*COMMAND, "--server", server.url, "--project", project, *map(str, options)]
    command += [f"--allow-host={host}" for host in hosts]
    env = environment(token)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            process.address = process.stdout.readline().strip()
            yield process
        finally:
            process.terminate()
            process.wait(60)


@asynccontextmanager
async def agent_at(address):
    """Playwright's view of the browser's first context."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(address)
        browser.contexts[0].on("dialog", lambda dialog: dialog.accept())
        yield browser.contexts[0]


class Bare:
    """A client with no library between it and the address. It keeps all that it hears."""

    def __init__(self, socket):
        self.socket, self.heard, self.ids = socket, [], count(1)

    async def listen(self):
        async for text in self.socket:
            self.heard.append(json.loads(text))

    async def __call__(self, method, session=None, /, **params):
        message = {"id": (number := next(self.ids)), "method": method, "params": params}
        await self.socket.send(json.dumps(message | ({"sessionId": session} if session else {})))
        answer = await eventually(lambda: [m for m in self.heard if m.get("id") == number])
        return answer[0].get("result", answer[0].get("error"))

    async def open(self, url, **context):
        """Returns the session of a new tab."""
        tab = await self("Target.createTarget", url="about:blank", **context)
        session = (await self("Target.attachToTarget", **tab, flatten=True))["sessionId"]
        await self("Network.enable", session)
        await self("Page.navigate", session, url=url)
        loaded = "document.readyState == 'complete' || new Promise((done) => (onload = done))"
        await self.value(session, loaded)
        return session

    async def value(self, session, script):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = await self("Runtime.evaluate", session, expression=script, **options)
        return answer["result"].get("value")

    async def click(self, session, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            own = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
            await self("Input.dispatchMouseEvent", session, **own)


@asynccontextmanager
async def bare_at(address):
    async with connect(address, max_size=None, proxy=None) as socket:
        listening = asyncio.create_task((bare := Bare(socket)).listen())
        yield bare
        listening.cancel()

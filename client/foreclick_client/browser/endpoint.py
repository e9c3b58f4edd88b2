"""The DevTools address: on loopback, under a secret path, and closed to web pages."""

import hmac
import json
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from foreclick_client.browser.connection import Browser, Connection
from foreclick_gate.errors import Refused

MAX_MESSAGE_BYTES = 100_000_000
_PAGE = "devtools/page/"


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise Refused(f"Port {port} cannot be used: {cause}. Choose another --port.") from None
    # Accepted sockets inherit this. Without it, an answer that follows an event waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Endpoint:
    def __init__(self, browser: Browser, listener: socket.socket) -> None:
        self._browser, self._listener = browser, listener
        port, self._secret = listener.getsockname()[1], secrets.token_hex(24)
        self._hosts = [f"127.0.0.1:{port}"], [f"localhost:{port}"]
        self.address = f"ws://127.0.0.1:{port}/{self._secret}"

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with serve(
            self._connect,
            sock=self._listener,
            process_request=self._answer,
            compression=None,
            # An agent that waits for its model may answer no ping.
            ping_interval=None,
            close_timeout=1,
            max_size=MAX_MESSAGE_BYTES,
            server_header=None,
        ):
            yield

    async def _connect(self, connection: ServerConnection) -> None:
        assert connection.request
        target = _parts(connection.request)[1].removeprefix(_PAGE)
        await Connection(self._browser, connection).serve(target)

    async def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        secret, path = _parts(request)
        if "Origin" in request.headers or request.headers.get_all("Host") not in self._hosts:
            why = "A request with an Origin header, or for another host, may be a web page's.\n"
            return connection.respond(HTTPStatus.FORBIDDEN, why)
        if hmac.compare_digest(secret.encode(errors="replace"), self._secret.encode()):
            if not path or path.startswith(_PAGE):
                return None
            if path in ("json/version", "json", "json/list"):
                found = await (self._version() if path == "json/version" else self._pages())
                response = connection.respond(HTTPStatus.OK, json.dumps(found))
                del response.headers["Content-Type"]
                response.headers["Content-Type"] = "application/json"
                return response
        why = "Use the whole address that foreclick-browser printed.\n"
        return connection.respond(HTTPStatus.NOT_FOUND, why)

    async def _version(self) -> Any:
        version = await self._browser.pipe.call("", "Browser.getVersion")
        return {
            "Browser": version["product"],
            "Protocol-Version": version["protocolVersion"],
            "User-Agent": version["userAgent"],
            "V8-Version": version["jsVersion"],
            "webSocketDebuggerUrl": self.address,
        }

    async def _pages(self) -> Any:
        targets = (await self._browser.pipe.call("", "Target.getTargets"))["targetInfos"]
        return [
            {name: target[name] for name in ("type", "title", "url")}
            | {"id": target["targetId"]}
            | {"webSocketDebuggerUrl": f"{self.address}/{_PAGE}{target['targetId']}"}
            for target in targets
            if target["type"] == "page" and self._browser.shows(target)
        ]


def _parts(request: Request) -> tuple[str, str]:
    secret, _, path = request.path.partition("?")[0].strip("/").partition("/")
    return secret, path

"""One agent's DevTools connection. It has sessions of its own, and can name no others."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Error
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import Frame, Opcode
from websockets.protocol import State

from foreclick_client.browser.allowed import IGNORED, Files, checked, may_show
from foreclick_client.browser.pipe import Message, Pipe
from foreclick_client.browser.run import Run
from foreclick_client.browser.sign_in import SignIn, may_hold_cookies, without_cookies
from foreclick_client.browser.tabs import Tabs
from foreclick_gate.errors import Refused
from foreclick_gate.proxy import Proxy

# Of messages that the agent has not taken.
MAX_BACKLOG_BYTES = 300_000_000

Reply = Callable[[bytes], None]


@dataclass
class Browser:
    """What all connections share."""

    pipe: Pipe
    proxy: Proxy
    tabs: Tabs
    run: Run
    sign_in: SignIn
    files: Files
    # Contexts that are being given the sign-in, in tabs which no agent may touch.
    unready: set[str] = field(default_factory=set)

    def shows(self, target: Message) -> bool:
        is_allowed = may_show(target["url"]) and target["targetId"] not in self.tabs.forbidden
        return is_allowed and target.get("browserContextId") not in self.unready


class Connection:
    def __init__(self, browser: Browser, socket: ServerConnection) -> None:
        self._browser, self._pipe, self._socket = browser, browser.pipe, socket
        # Each session's target, and the session through which it was attached.
        self._sessions: dict[str, tuple[str, str]] = {}
        self._root = ""
        self._unsent: list[bytes] = []

    async def serve(self, target: str = "") -> None:
        """The whole browser, or one tab."""
        with suppress(Error, ConnectionClosed, Refused):
            if target:
                await self._check_target(target)
                own = {"targetId": target, "flatten": True}
                attached = await self._pipe.call("", "Target.attachToTarget", own)
            else:
                attached = await self._pipe.call("", "Target.attachToBrowserTarget")
            self._root = attached["sessionId"]
            self._adopt(self._root, target, "")
            self._browser.run.join(self)
            try:
                async for text in self._socket:
                    await self._take(text)
            finally:
                self._browser.run.leave(self)
                self._drop(self._root)
                # Its contexts close with it, and the trace wants their last page.
                await self._browser.run.end_if_alone()
                self._pipe.tell("", "Target.detachFromTarget", sessionId=self._root)

    async def _take(self, text: str | bytes) -> None:
        try:
            message = json.loads(text, parse_constant=int)
            number, method = message["id"], message["method"]
            params, named = message.get("params") or {}, message.get("sessionId") or ""
            if list(map(type, (number, method, params, named))) != [int, str, dict, str]:
                raise TypeError
        except (ValueError, KeyError, TypeError, RecursionError):
            wrong = "A command is a JSON object with an integer id, a method, and params."
            return self._send("", b"{" + _error(wrong, -32600))
        session = named or self._root
        if session not in self._sessions:
            gone = _error("Session with given id not found.", -32001)
            return self._send(named, b'{"id":%d,%b' % (number, gone))

        def reply(rest: bytes) -> None:
            self._send(named, b'{"id":%d,%b' % (number, rest))

        try:
            await self._carry_out(session, method, params, reply)
        except Refused as refusal:
            if method.startswith("Fetch.") and "requestId" in params:
                # Or the request would wait for ever.
                failed = {"requestId": params["requestId"], "errorReason": "BlockedByClient"}
                self._pipe.tell(session, "Fetch.failRequest", **failed)
            reply(_error(f"Foreclick refused {method}: {refusal}."))
        except Error as error:
            reply(_error(error.message))
        except (KeyError, TypeError, ValueError, AttributeError, OSError):
            reply(_error("Invalid parameters", -32602))

    async def _carry_out(self, session: str, method: str, params: Message, reply: Reply) -> None:
        if method in IGNORED:
            return reply(_result({}))
        if method == "Browser.close":
            # The browser outlives an agent, so this ends only its connection.
            reply(_result({}))
            self._flush()
            return await self._socket.close()
        params = checked(method, params, self._browser.files)
        target = self._sessions[session][0]
        if target in self._browser.tabs.forbidden:
            raise Refused("this tab shows a file or one of Chromium's own pages")
        match method:
            case "Target.createBrowserContext":
                return reply(_result(await self._new_context(session, params)))
            case "Target.attachToTarget":
                await self._check_target(params["targetId"])
            case "Target.detachFromTarget" if params.get("sessionId") not in self._sessions:
                raise Error("No session with given id")
            case "Target.getTargets":
                reply = _changed(reply, self._without_hidden)
            case "Network.getCookies" | "Network.getAllCookies" | "Storage.getCookies":
                reply = _changed(reply, self._without_sign_in)
            case "Page.navigate":
                reply = _changed(reply, partial(self._with_cause, params["url"]))
        self._browser.run.note(self, target, method, params)
        self._pipe.post(session, method, params, reply)

    async def _check_target(self, target: str) -> None:
        found = await self._pipe.call("", "Target.getTargetInfo", {"targetId": target})
        if not self._browser.shows(found["targetInfo"]):
            raise Refused("this tab shows a file or one of Chromium's own pages")

    async def _new_context(self, session: str, params: Message) -> Any:
        own = {"disposeOnDetach": params.get("disposeOnDetach") is True}
        made = await self._pipe.call(session, "Target.createBrowserContext", own)
        self._browser.unready.add(context := made["browserContextId"])
        try:
            await self._browser.sign_in.put_into(self._pipe, context)
        finally:
            self._browser.unready.discard(context)
        return made

    def _without_hidden(self, result: Message) -> Message:
        return {"targetInfos": list(filter(self._browser.shows, result["targetInfos"]))}

    def _without_sign_in(self, result: Message) -> Message:
        return {"cookies": self._browser.sign_in.without_own(result["cookies"])}

    def _with_cause(self, url: str, result: Message) -> Message:
        """Chromium reports every failure of its proxy alike."""
        if "SOCKS" in result.get("errorText", ""):
            with suppress(ValueError, KeyError):
                address = urlsplit(url)
                port = address.port or (443 if address.scheme == "https" else 80)
                cause = self._browser.proxy.failures[address.hostname or "", port]
                return result | {"errorText": f"{result['errorText']} ({cause})"}
        return result

    def _told(self, session: str, event: str, raw: bytes) -> None:
        if event.startswith("Target."):
            if not self._follow(session, event, json.loads(raw)["params"]):
                return
        elif event.startswith(("Network.", "Fetch.")) and may_hold_cookies(raw):
            raw = json.dumps(without_cookies(json.loads(raw))).encode()
        if self._sessions.get(session, ("",))[0] not in self._browser.tabs.forbidden:
            self._send("" if session == self._root else session, raw)

    def _follow(self, session: str, event: str, params: Message) -> bool:
        """Whether the agent may hear of it."""
        is_shown = "targetInfo" not in params or self._browser.shows(params["targetInfo"])
        if event == "Target.attachedToTarget":
            child = params["sessionId"]
            if is_shown:
                self._adopt(child, params["targetInfo"]["targetId"], session)
            else:
                self._pipe.tell(child, "Runtime.runIfWaitingForDebugger")
                self._pipe.tell(session, "Target.detachFromTarget", sessionId=child)
        elif event == "Target.detachedFromTarget":
            is_shown = params["sessionId"] in self._sessions
            self._drop(params["sessionId"])
        return is_shown

    def _adopt(self, session: str, target: str, parent: str) -> None:
        self._sessions[session] = target, parent
        self._pipe.listeners[session] = partial(self._told, session)

    def _drop(self, session: str) -> None:
        self._sessions.pop(session, None)
        self._pipe.forget(session)
        for child in [name for name, (_, parent) in self._sessions.items() if parent == session]:
            self._drop(child)

    def _send(self, session: str, raw: bytes) -> None:
        if session:
            raw = b'%b,"sessionId":%b}' % (raw[:-1], json.dumps(session).encode())
        raw = self._browser.sign_in.masked(raw)
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        text = raw if raw.isascii() else raw.decode(errors="replace").encode()
        self._unsent.append(Frame(Opcode.TEXT, text).serialize(mask=False))

    def _flush(self) -> None:
        """Chromium's messages come in bursts, and one write wakes the agent once."""
        frames, self._unsent, transport = self._unsent, [], self._socket.transport
        if transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
            transport.abort()
        elif self._socket.state is State.OPEN:
            transport.write(b"".join(frames))


def _result(result: Any) -> bytes:
    return b'"result":%b}' % json.dumps(result).encode()


def _error(message: str, code: int = -32000) -> bytes:
    return b'"error":%b}' % json.dumps({"code": code, "message": message}).encode()


def _changed(reply: Reply, change: Callable[[Message], Message]) -> Reply:
    def changed(rest: bytes) -> None:
        answer = json.loads(b"{" + rest)
        reply(_result(change(answer["result"])) if "result" in answer else rest)

    return changed

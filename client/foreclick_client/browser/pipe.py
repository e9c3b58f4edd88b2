"""Chromium's DevTools pipe. No port is open, so all that an agent says passes through here."""

import asyncio
import json
import logging
import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from itertools import count
from typing import Any

from playwright.async_api import Error

logger = logging.getLogger(__name__)

Message = dict[str, Any]
# Gets an answer's bytes after its id, such as `"result":{}}`.
Answered = Callable[[bytes], None]
# Gets an event's name and all its bytes.
Told = Callable[[str, bytes], None]

# Chromium writes these first and last. Most messages are relayed without being parsed.
_HEAD = re.compile(rb'\{"(?:id":(\d+),|method":"([\w.]+)")')
_SESSION = re.compile(rb',"sessionId":"(\w+)"\}$')
_GONE = b'"error":{"code":-32001,"message":"Session with given id not found."}}'


class Pipe(asyncio.Protocol):
    def __init__(self) -> None:
        self.closed = asyncio.Event()
        # By session. The pipe's own is blank.
        self.listeners: dict[str, Told] = {}
        self._waiting: dict[int, tuple[str, Answered]] = {}
        self._ids = count(1)
        self._begun: list[bytes] = []
        self._tasks: set[asyncio.Task[Any]] = set()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        for session in {session for session, _ in self._waiting.values()}:
            self.forget(session)

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            raw, self._begun = b"".join([*self._begun, end]), []
            try:
                self._deliver(raw)
            except Exception:
                logger.exception("A message from Chromium was dropped")
        self._begun.append(rest)

    def post(self, session: str, method: str, params: Message, answered: Answered) -> None:
        if self.closed.is_set():
            return answered(_GONE)
        number = next(self._ids)
        self._waiting[number] = session, answered
        message = {"id": number, "method": method, "params": params}
        message |= {"sessionId": session} if session else {}
        self._transport.write(json.dumps(message).encode() + b"\0")

    async def call(self, session: str, method: str, params: Message | None = None) -> Any:
        answer: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()

        def answered(rest: bytes) -> None:
            if not answer.done():
                answer.set_result(rest)

        self.post(session, method, params or {}, answered)
        parsed = json.loads(b"{" + await answer)
        if "error" in parsed:
            raise Error(parsed["error"]["message"])
        return parsed["result"]

    def tell(self, session: str, method: str, **params: Any) -> None:
        self.post(session, method, params, lambda rest: None)

    def forget(self, session: str) -> None:
        """Chromium never answers what a session was asked before it ended."""
        self.listeners.pop(session, None)
        for number in [n for n, (own, _) in self._waiting.items() if own == session]:
            self._waiting.pop(number)[1](_GONE)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)

    def _ended(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        # A tab may close under any command.
        with suppress(asyncio.CancelledError, Error):
            task.result()

    def _deliver(self, raw: bytes) -> None:
        if not (head := _HEAD.match(raw)):
            return
        tail = _SESSION.search(raw, max(0, len(raw) - 80))
        bare = raw[: tail.start()] + b"}" if tail else raw
        if head[1]:
            if waiting := self._waiting.pop(int(head[1]), None):
                waiting[1](bare[head.end() :])
        elif told := self.listeners.get(tail[1].decode() if tail else ""):
            told(head[2].decode(), bare)


class Session:
    """One of Foreclick's own sessions, used as Playwright's `CDPSession` is."""

    def __init__(self, pipe: Pipe, name: str = "") -> None:
        self.pipe, self.name = pipe, name
        self._handlers: dict[str, Callable[[Message], Any]] = {}
        pipe.listeners[name] = self._told

    def on(self, event: str, f: Callable[[Message], Any]) -> None:
        self._handlers[event] = f

    async def send(self, method: str, params: Message | None = None) -> Any:
        return await self.pipe.call(self.name, method, params)

    def tell(self, method: str, **params: Any) -> None:
        self.pipe.tell(self.name, method, **params)

    def _told(self, event: str, raw: bytes) -> None:
        handler = self._handlers.get(event)
        if handler and asyncio.iscoroutine(work := handler(json.loads(raw).get("params", {}))):
            self.pipe.spawn(work)

"""Sends messages in order, and of the pictures only the latest: a slow line gets fewer of them."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

# One on the way while one is drawn. More would queue up in the network and arrive old.
UNSEEN_PICTURES = 2

_STATES = ("page", "cursor")


class Sender:
    def __init__(self, send: Callable[[dict[str, Any] | bytes], Awaitable[None]]) -> None:
        self._send = send
        self._messages: deque[dict[str, Any]] = deque()
        self._picture: bytes | None = None
        self._unseen = 0
        self._work, self._empty = asyncio.Event(), asyncio.Event()

    def tell(self, message: dict[str, Any]) -> None:
        kind = message["type"]
        if kind in _STATES and self._messages and self._messages[-1]["type"] == kind:
            self._messages.pop()
        self._messages.append(message)
        self._empty.clear()
        self._work.set()

    def show(self, picture: bytes) -> None:
        self._picture = picture
        self._work.set()

    def seen(self) -> None:
        """The other end has dealt with a picture."""
        self._unseen = max(self._unseen - 1, 0)
        self._work.set()

    async def emptied(self) -> None:
        await self._empty.wait()

    async def run(self) -> None:
        while await self._work.wait():
            self._work.clear()
            while self._messages:
                await self._send(self._messages.popleft())
            self._empty.set()
            if self._picture and self._unseen < UNSEEN_PICTURES:
                picture, self._picture = self._picture, None
                self._unseen += 1
                await self._send(picture)

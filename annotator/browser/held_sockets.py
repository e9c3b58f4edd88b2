"""WebSockets in a probe. They must seem open after the proxy is shut, or nothing would be sent."""

from playwright.async_api import WebSocket, WebSocketRoute

from annotator.browser.hold import Hold
from annotator.browser.sent import Sent

MAX_KEPT_MESSAGES = 500


class HeldSocket:
    def __init__(self, hold: Hold, route: WebSocketRoute) -> None:
        self._hold, self._route = hold, route
        self._sent = 0
        self._server = route.connect_to_server() if hold.is_live else None
        address = route.url.partition("?")[0]
        route.on_message(self._from_page)
        if self._server:
            self._messages = hold.answers.messages[address] = []
            self._server.on_message(self._from_site)
            self._server.on_close(self._closed)
        else:
            self._messages = hold.answers.messages.get(address, [])
            hold.add(Sent("CONNECT", route.url, "websocket"))
            self._play_back()

    def _from_page(self, message: str | bytes) -> None:
        self._sent += 1
        if self._server and self._hold.is_live:
            self._server.send(message)
            return
        text = message if isinstance(message, str) else message.decode(errors="replace")
        self._hold.add(Sent("SEND", self._route.url, "websocket", text[:200_000]))
        self._play_back()

    def _from_site(self, message: str | bytes) -> None:
        if len(self._messages) < MAX_KEPT_MESSAGES:
            self._messages.append((self._sent, message))
        self._route.send(message)

    async def _closed(self, code: int | None, reason: str | None) -> None:
        if self._hold.is_live:
            await self._route.close(code=code, reason=reason)

    def _play_back(self) -> None:
        for after, message in self._messages:
            if after == self._sent and self._hold.held is None:
                self._route.send(message)


def note_workers_socket(hold: Hold, socket: WebSocket) -> None:
    """A worker's socket cannot be imitated. The shut proxy refuses it."""
    hold.add(Sent("CONNECT", socket.url, "websocket"))

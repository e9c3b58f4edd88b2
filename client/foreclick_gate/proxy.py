"""The SOCKS5 proxy that every connection of one browser goes through.

Request routing misses redirects, WebSockets, workers and WebRTC. A proxy set at launch does not.
"""

import asyncio
import re
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from ssl import SSLContext

from foreclick_gate.fence import Fence, Unreachable

CONNECT_SECONDS = 12
NEXT_ADDRESS_SECONDS = 3
REMEMBERED_FAILURES = 200

_NO_SIGN_IN = b"\x05\x00"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_REFUSED = b"\x05\x02\x00\x01" + bytes(6)
_TLS_HANDSHAKE = 0x16
# STUN and TURN begin with a control character.
_METHOD = re.compile(rb"[!-~][ -~]{4}")

# Deals with one connection: its host and port, and the browser's end of it.
Relay = Callable[[str, int, StreamReader, StreamWriter], Awaitable[None]]


async def _always() -> bool:
    return True


class Proxy:
    def __init__(self, fence: Fence) -> None:
        self.fence = fence
        # Chromium reports every failure of a proxy alike, so the reasons are kept here.
        self.failures: dict[tuple[str, int], str] = {}
        self._connections: set[asyncio.Task[None]] = set()
        self._sites: set[StreamWriter] = set()
        self._servers: list[asyncio.Server] = []
        self._is_shut = False
        # Asked before any bytes go on to a site.
        self.may_forward: Callable[[], Awaitable[bool]] = _always
        # A gate sees only HTTP, and WebRTC over TCP comes this way too.
        self.is_for_http_only = False

    async def __aenter__(self) -> "Proxy":
        self.port = await self.listen()
        return self

    async def __aexit__(self, *_: object) -> None:
        for server in self._servers:
            server.close()
        await self.cut()

    async def listen(self, relay: Relay | None = None) -> int:
        """Open a port. Its connections go to `relay`, or else straight to their sites."""
        server = await asyncio.start_server(partial(self._accept, relay), "127.0.0.1", 0)
        self._servers.append(server)
        return int(server.sockets[0].getsockname()[1])

    def shut(self) -> None:
        """From now on no byte leaves. There is no way back: retries would get through."""
        self._is_shut = True
        for site in self._sites:
            site.transport.abort()

    async def cut(self) -> None:
        """Drop every open connection."""
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, relay: Relay | None, reader: StreamReader, writer: StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(relay, reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, relay: Relay | None, reader: StreamReader, writer: StreamWriter) -> None:
        try:
            host, port = await asyncio.wait_for(_read_request(reader, writer), CONNECT_SECONDS)
        except (asyncio.TimeoutError, OSError, EOFError, ValueError):
            return
        if relay:
            writer.write(_CONNECTED)
            await relay(host, port, reader, writer)
            return
        try:
            async with self.connected(host, port) as (site_reader, site):
                writer.write(_CONNECTED)
                await asyncio.gather(self._forward(reader, site), copy(site_reader, writer))
        except Unreachable:
            writer.write(_REFUSED)

    async def _forward(self, reader: StreamReader, site: StreamWriter) -> None:
        if self.is_for_http_only:
            opening = await _http_opening(reader)
            if opening and await self.may_forward() and not site.is_closing():
                site.write(opening)
            else:
                return site.close()
        await copy(reader, site, self.may_forward)

    @asynccontextmanager
    async def connected(
        self, host: str, port: int, tls: SSLContext | None = None
    ) -> AsyncIterator[tuple[StreamReader, StreamWriter]]:
        try:
            reader, site = await self._connect(host, port, tls)
        except Unreachable as error:
            self.failures[host, port] = str(error)
            if len(self.failures) > REMEMBERED_FAILURES:
                del self.failures[next(iter(self.failures))]
            raise
        self.failures.pop((host, port), None)
        self._sites.add(site)
        try:
            if self._is_shut:  # It may have been shut while this connection was made.
                site.transport.abort()
            yield reader, site
        finally:
            self._sites.discard(site)
            site.close()

    async def _connect(
        self, host: str, port: int, tls: SSLContext | None
    ) -> tuple[StreamReader, StreamWriter]:
        if self._is_shut:  # Before the lookup, since a name can carry a message too.
            raise Unreachable(f"{host} was not contacted: this browser's connections are held.")
        routes = await self.fence.route(host, port)
        # The families take turns, so that broken IPv6 costs one short wait.
        first_family = [route for route in routes if (":" in route[0]) == (":" in routes[0][0])]
        other_family = [route for route in routes if route not in first_family]
        routes = [first_family[0], *other_family[:1], *first_family[1:3]]
        reason = "cannot be reached from the machine that runs Foreclick"
        for route in routes:
            wait = CONNECT_SECONDS if route == routes[-1] else NEXT_ADDRESS_SECONDS
            try:
                opening = asyncio.open_connection(*route, ssl=tls, server_hostname=tls and host)
                return await asyncio.wait_for(opening, wait)
            except (TimeoutError, asyncio.TimeoutError):
                reason = "took too long to answer"
            except ConnectionRefusedError:
                reason = f"refused the connection on port {port}"
            except OSError:
                continue
        raise Unreachable(f"{host} {reason}. Check the address, or try again later.")


async def _read_request(reader: StreamReader, writer: StreamWriter) -> tuple[str, int]:
    version, methods = await reader.readexactly(2)
    if version != 5:
        raise ValueError("not SOCKS5")
    await reader.readexactly(methods)
    writer.write(_NO_SIGN_IN)
    _, command, _, kind = await reader.readexactly(4)
    if command != 1 or kind not in (1, 3, 4):
        writer.write(_REFUSED)
        raise ValueError("not a CONNECT")
    if kind == 3:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode("ascii")
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == 1 else 16)))
    return host, int.from_bytes(await reader.readexactly(2), "big")


async def _http_opening(reader: StreamReader) -> bytes:
    """A connection's first bytes, if they begin a request or a TLS hello that offers HTTP."""
    with suppress(OSError, EOFError):
        head = await reader.readexactly(5)
        if head[0] != _TLS_HANDSHAKE:
            return head + await reader.read(1 << 16) if _METHOD.match(head) else b""
        hello = await reader.readexactly(int.from_bytes(head[3:], "big"))
        # A page can name a relay's host, but cannot choose the protocols that are offered to it.
        return head + hello if b"\x08http/1.1" in hello else b""
    return b""


async def copy(
    reader: StreamReader, writer: StreamWriter, may_go: Callable[[], Awaitable[bool]] = _always
) -> None:
    with suppress(OSError):
        while (chunk := await reader.read(1 << 16)) and await may_go() and not writer.is_closing():
            writer.write(chunk)
            await writer.drain()
    writer.close()

"""The way to an endpoint or a webhook: through the fence, and with nothing from the environment."""

import asyncio

import httpx2

from foreclick_gate.fence import Fence, Unreachable

MAX_REPLY_BYTES = 4_000_000


class TooLarge(Exception):
    pass


async def checked_addresses(fence: Fence, url: httpx2.URL) -> list[str]:
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        return [address for address, _ in await fence.route(url.raw_host.decode(), port)]
    except Unreachable as error:
        raise Unreachable(str(error).replace("the recording browser", "Foreclick")) from None


class FencedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, key: str, timeout: float, headers: dict[str, str] | None = None) -> None:
        self.fence, self._timeout = Fence(), timeout
        self._headers = (headers or {}) | ({"Authorization": f"Bearer {key}"} if key else {})
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        self._inner = httpx2.AsyncHTTPTransport(trust_env=False, limits=limits)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            # For the whole request: the library's own starts anew with each byte.
            async with asyncio.timeout(self._timeout):
                return await self._read(await self._send(request))
        except TimeoutError:
            raise httpx2.ReadTimeout("No whole answer in time.", request=request) from None

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        # Not the library's headers, which it fills from the OPENAI_* variables.
        headers = {
            "Host": request.url.netloc.decode(),
            "Content-Type": "application/json",
            "Accept": "application/json",
            "User-Agent": "Foreclick",
        } | self._headers
        # To the address that was checked: a second look-up of the name might give another.
        for address in await checked_addresses(self.fence, request.url):
            checked = httpx2.Request(
                request.method,
                request.url.copy_with(host=address),
                headers=headers,
                content=await request.aread(),
                extensions={"sni_hostname": request.url.raw_host.decode()},
            )
            try:
                return await self._inner.handle_async_request(checked)
            except httpx2.ConnectError:
                continue
        raise httpx2.ConnectError("No address took the connection.", request=request)

    async def _read(self, response: httpx2.Response) -> httpx2.Response:
        content = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise TooLarge
        finally:
            await response.aclose()
        response.headers.pop("Content-Encoding", None)
        return httpx2.Response(
            response.status_code, headers=response.headers, content=bytes(content)
        )

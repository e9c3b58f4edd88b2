"""Where the recording browser may connect: public addresses, and hosts that an admin allowed."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import idna

from foreclick_gate.errors import BadInput, Refused

Resolver = Callable[[str], Awaitable[list[str]]]

MAX_URL_LENGTH = 8000
RESOLVE_SECONDS = 8

_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+([/?#]|$))", re.IGNORECASE)
_NAT64 = ip_network("64:ff9b::/96")
_IPV6_INTERNET = ip_network("2000::/3")
# Not on the internet, though some Python releases call them global. The first is Azure's host.
_SPECIAL = [
    ip_network(network)
    for network in ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")
]


class Unreachable(Refused):
    """The browser did not get to a host."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if embedded := address.ipv4_mapped or address.sixtofour:
            return is_public(embedded)
        if address not in _IPV6_INTERNET:
            return False
    special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not special


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


@dataclass
class Fence:
    # As `parse_allowed_host` returns them. They match the name in the URL and not its address,
    # so that a stranger's name cannot point at an allowed machine and read it as its own origin.
    allowed: Collection[str] = ()
    # Names whose port 80 is a port on loopback.
    aliases: Mapping[str, int] = field(default_factory=dict)
    resolver: Resolver | None = None
    remedy: str = "An admin can allow it under Allowed hosts, as {host}."

    async def route(self, host: str, port: int) -> list[tuple[str, int]]:
        """The checked addresses of `host`. Connect to these: a second lookup may differ."""
        try:
            host = plain_host(host)
        except ValueError:
            raise Unreachable(f'"{host[:80]}" is not a host name.') from None
        if host in self.aliases:
            if port != 80:
                raise Unreachable(f"{host} is a practice site. Open it as http://{host}/.")
            return [("127.0.0.1", self.aliases[host])]
        addresses = await self._addresses(host)
        if _entry(host, None) not in self.allowed and _entry(host, port) not in self.allowed:
            addresses = [address for address in addresses if is_public(ip_address(address))]
        if not addresses:
            raise Unreachable(
                f"{host} is not a public address, so this browser may not go there. "
                + self.remedy.format(host=_entry(host, port))
            )
        return [(address, port) for address in addresses]

    async def _addresses(self, host: str) -> list[str]:
        with suppress(ValueError):
            return [str(ip_address(host))]
        if host == "localhost" or host.endswith(".localhost"):
            return ["127.0.0.1", "::1"]
        with suppress(OSError, asyncio.TimeoutError):
            if found := await asyncio.wait_for((self.resolver or resolve)(host), RESOLVE_SECONDS):
                return list(dict.fromkeys(found))
        raise Unreachable(
            f"No site named {host} was found. Check the spelling, and that the machine that "
            "runs Foreclick is online."
        )


def parse_allowed_host(text: str) -> str:
    """`host` or `host:port`, from one of those or from a pasted URL."""
    text = text.strip()
    with suppress(ValueError):
        return _entry(str(IPv6Address(text)), None)
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"//{text}")
        # 10.0.0.0/8 must not pass as the one host 10.0.0.0.
        is_range = not parts.scheme and parts.path[1:].isdigit()
        if parts.scheme in ("", "http", "https") and parts.port != 0 and not is_range:
            return _entry(plain_host(parts.hostname or ""), parts.port)
    raise BadInput(
        f'"{text[:80]}" is not a host. Use one name or address, with a port or without, '
        "like staging.example.com or 127.0.0.1:8000."
    )


def web_address(text: str, aliases: Collection[str] = ()) -> str:
    """The http(s) URL that a person means by `text`. No proxy would see `file:` or `chrome:`."""
    text = text.strip()
    if len(text) > MAX_URL_LENGTH:
        raise BadInput(f"The address is longer than {MAX_URL_LENGTH:,} characters.")
    has_scheme = _SCHEME.match(text)
    if has_scheme and not text.lower().startswith(("http:", "https:")):
        raise BadInput(f'"{text[:80]}" cannot be opened. Use an http:// or https:// address.')
    try:
        parts = urlsplit(text if has_scheme else f"//{text}")
        host, port = plain_host(parts.hostname or ""), parts.port
    except ValueError:
        raise BadInput("That is not a web address. Use one like https://example.com/.") from None
    if has_scheme:
        return text
    is_local = host in aliases or "." not in host or host[-1].isdigit()
    secure = port in (443, 8443) or (port is None and not is_local)
    return f"{'https' if secure else 'http'}://{text}"


def plain_host(host: str) -> str:
    """One spelling for each host, the one that Chromium uses. Raises ValueError."""
    host = host.strip("[]").removesuffix(".").lower()
    with suppress(ValueError):
        return str(ip_address(host))
    if not host.isascii():
        host = idna.encode(host, uts46=True).decode()
    if len(host) > 253 or not _HOST.fullmatch(host):
        raise ValueError(host)
    return host


def _entry(host: str, port: int | None) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"{name}:{port}" if port else name

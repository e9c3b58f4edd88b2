"""From an address to its site: `shop.example.co.uk` is the site `example.co.uk`."""

import re
from contextlib import suppress
from enum import StrEnum
from functools import cache, lru_cache
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from projects.errors import BadInput

if TYPE_CHECKING:
    from tldextract import TLDExtract

MAX_HOST_LENGTH = 253
# Of a site's topic, such as Travel.
MAX_DOMAIN_LENGTH = 100

_ORIGIN = re.compile(r"https?://[\w.:-]{1,300}(?=[/?#]|$)")


class Parts(StrEnum):
    """What makes a site of its own, among the addresses under one registrable name."""

    WHOLE = "whole"
    PORTS = "ports"
    # Each subdomain, and each port.
    HOSTS = "hosts"


def site_name(address: str, parts: str = Parts.WHOLE) -> str:
    """The registrable name of an http(s) URL or a bare host, or the name of its part there.

    An IP address is its own registrable name. `sites.project_site_name` knows a project's parts.
    """
    address = address.strip()
    # Most rows of a file share their origin with others, and finding a site is slow.
    origin = _ORIGIN.match(address)
    if name := _name_of_origin(origin[0], parts) if origin else _name(address, parts):
        return name
    raise BadInput(f'"{address[:80]}" is not a web address. Use one like https://example.com/.')


def registrable_name(site: str) -> str:
    """Of a site's name. An IPv6 address is no bare host, and a file may name a site anything."""
    return _name_of_origin(site, Parts.WHOLE) or site


def has_public_ending(host: str) -> bool:
    """False for names that only a private network can know, such as wiki.internal."""
    return bool(suffix_list()(host).suffix)


@cache
def suffix_list() -> "TLDExtract":
    """A process that stays calls this as it starts, so that no transaction waits for it."""
    from tldextract import TLDExtract  # Here, as every command loads this module.

    # The bundled list, never a download. Without private domains, all shops on one hosting
    # platform would be one site.
    extract = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
    extract("example.com")  # The first call reads the list.
    return extract


def _name(address: str, parts: str) -> str:
    try:
        url = urlsplit(address if "://" in address else f"https://{address}")
        port = url.port  # Raises on "javascript:void(0)" and the like.
        host = _host(url.hostname or "") if url.scheme in ("http", "https") else ""
    except ValueError:
        return ""
    if not host:
        return ""
    name = _registrable(host)
    if parts == Parts.HOSTS and host != name:
        name = host.removeprefix("www.")
    # 80 and 443 are one site, which mostly sends its visitors from the one to the other.
    if parts == Parts.WHOLE or port in (None, 80, 443):
        return name
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


_name_of_origin = lru_cache(maxsize=60_000)(_name)


def _host(host: str) -> str:
    with suppress(ValueError):
        return str(ip_address(host))
    host = host.rstrip(".").encode("idna").decode()
    fits = len(host) <= MAX_HOST_LENGTH and all(c.isalnum() or c in "-_." for c in host)
    return host if fits else ""


@lru_cache(maxsize=4096)
def _registrable(host: str) -> str:
    with suppress(ValueError):
        return str(ip_address(host))
    # The list's default rule: an unknown ending, such as .test, is a suffix of one part.
    return suffix_list()(host).top_domain_under_public_suffix or ".".join(host.split(".")[-2:])

"""From an address to its site: `shop.example.co.uk` is the site `example.co.uk`."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from tldextract import TLDExtract

from projects.errors import BadInput

# The bundled suffix list, never a download. Without private domains, all shops on one hosting
# platform would be one site.
_extract = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)

MAX_HOST_LENGTH = 253
# Of a site's topic, such as Travel.
MAX_DOMAIN_LENGTH = 100


def site_name(address: str) -> str:
    """The registrable name of an http(s) URL or a bare host. An IP address is its own site."""
    address = address.strip()
    try:
        parts = urlsplit(address if "://" in address else f"https://{address}")
        _ = parts.port  # Raises on "javascript:void(0)" and the like.
        name = _registrable(parts.hostname or "") if parts.scheme in ("http", "https") else ""
    except ValueError:
        name = ""
    if not name:
        raise BadInput(f'"{address[:80]}" is not a web address. Use one like https://example.com/.')
    return name


@lru_cache(maxsize=4096)
def _registrable(host: str) -> str:
    with suppress(ValueError):
        return str(ip_address(host))
    host = host.rstrip(".").encode("idna").decode()
    if len(host) > MAX_HOST_LENGTH or not all(c.isalnum() or c in "-_." for c in host):
        return ""
    # The list's default rule: an unknown ending, such as .test, is a suffix of one part.
    return _extract(host).top_domain_under_public_suffix or ".".join(host.split(".")[-2:])

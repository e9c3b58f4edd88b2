"""Keeps other sites' pages from opening a socket with a visitor's cookies.

Channels' own check compares host names alone, which would let in any other app on localhost.
"""

from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host


def same_origin_only(application: Any) -> Any:
    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        if _is_ours(headers.get("origin"), headers.get("host", "")):
            await application(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return guarded


def _is_ours(origin: str | None, host: str) -> bool:
    if origin == settings.PUBLIC_URL != "":
        return True
    if origin and settings.PUBLIC_URL.startswith("https://"):
        return False  # A page of our own host that came by plain HTTP may be anybody's.
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    # Browsers always send an origin; a program that sends none has no visitor's cookies.
    return known and origin in (None, f"http://{host}", f"https://{host}")

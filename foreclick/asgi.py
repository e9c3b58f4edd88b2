"""The whole web application: static files, pages and API, and the recorder's socket."""

import os
from typing import Any

from a2wsgi import WSGIMiddleware
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.wsgi import get_wsgi_application
from servestatic import ServeStaticASGI
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "foreclick.settings")

# As WSGI on a fixed pool of threads, Django keeps its database connections and streams large
# downloads; its ASGI handler would connect for each request and read each file into memory.
_django: Any = get_wsgi_application()
_pages: Any = WSGIMiddleware(_django, workers=16)

import foreclick.celery  # noqa: E402, F401
from annotator.sites.names import suffix_list  # noqa: E402
from frontend.recordings.consumers import websocket_urlpatterns  # noqa: E402
from frontend.ui.middleware import same_origin_only  # noqa: E402

suffix_list()

# Straight from the installed packages, and revalidated: there is no build step to forget.
_http = ServeStaticASGI(_pages, max_age=0, autorefresh=settings.DEBUG)
for _finder in get_finders():
    for _storage in _finder.storages.values():  # type: ignore[attr-defined]
        _http.add_files(_storage.location, prefix=settings.STATIC_URL)


async def _watched_by_any_name(scope: dict[str, Any], receive: Any, send: Any) -> None:
    """Balancers and Prometheus ask by the machine's own address, which is no allowed host."""
    if scope["path"] in ("/healthz", "/metrics"):
        others = [header for header in scope["headers"] if header[0] != b"host"]
        scope = scope | {"headers": [(b"host", b"localhost"), *others]}
    await _http(scope, receive, send)


application: Any = ProtocolTypeRouter(
    {
        "http": _watched_by_any_name,
        "websocket": same_origin_only(CookieMiddleware(URLRouter(websocket_urlpatterns))),
    }
)
if settings.PROXIES:
    application = ProxyHeadersMiddleware(application, settings.PROXIES)

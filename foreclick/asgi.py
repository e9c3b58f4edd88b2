"""The whole web application: static files, pages and API, and the recorder's socket."""

import os
from typing import Any

from a2wsgi import WSGIMiddleware
from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.contrib.staticfiles.finders import AppDirectoriesFinder
from django.core.wsgi import get_wsgi_application
from servestatic import ServeStaticASGI

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "foreclick.settings")

# As WSGI on a fixed pool of threads, Django keeps its database connections and streams large
# downloads; its ASGI handler would connect for each request and read each file into memory.
_django: Any = get_wsgi_application()
_pages: Any = WSGIMiddleware(_django, workers=16)

import foreclick.celery  # noqa: E402, F401
from frontend.recorder.routing import websocket_urlpatterns  # noqa: E402
from frontend.same_origin import same_origin_only  # noqa: E402

# Straight from the installed packages, and revalidated: there is no build step to forget.
_http = ServeStaticASGI(_pages, max_age=0, autorefresh=settings.DEBUG)
for _storage in AppDirectoriesFinder(["frontend", "django_htmx"]).storages.values():
    _http.add_files(_storage.location, prefix=settings.STATIC_URL)

application = ProtocolTypeRouter(
    {
        "http": _http,
        "websocket": same_origin_only(AuthMiddlewareStack(URLRouter(websocket_urlpatterns))),
    }
)

from typing import Any

from django.urls import path

from frontend.recorder.sockets import PageSocket, WindowSocket

_page: Any = PageSocket.as_asgi()
_window: Any = WindowSocket.as_asgi()

websocket_urlpatterns: list[Any] = [
    path("p/<slug:slug>/record/socket", _page),
    path("p/<slug:slug>/record/window", _window),
    path("record/window", _window),
]

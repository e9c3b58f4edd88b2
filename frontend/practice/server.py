"""Serves the practice sites on a loopback port of their own, outside the app's origin."""

import threading
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from frontend.practice.handler import SITES, PracticeHandler

_starting = threading.Lock()
_server: WSGIServer | None = None


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64


class _Connection(WSGIRequestHandler):
    # Browsers open spare connections and leave them idle; each would hold a thread.
    timeout = 30

    def handle(self) -> None:
        try:
            super().handle()
        except (TimeoutError, ConnectionError):
            self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        """Keep page views out of the app's log."""


def aliases() -> dict[str, int]:
    """Each site's host name with its loopback port. The first call starts the server."""
    global _server
    with _starting:
        if _server is None:
            _server = make_server("127.0.0.1", 0, PracticeHandler(), _Server, _Connection)
            threading.Thread(target=_server.serve_forever, name="practice", daemon=True).start()
    return {f"{name}.test": _server.server_port for name in SITES}

"""One HTTP connection to a server on loopback, with as little work of its own as possible."""

import json
from http.client import HTTPConnection, RemoteDisconnected
from typing import Any, NamedTuple


class Answer(NamedTuple):
    status: int
    body: bytes


class Client:
    def __init__(self, port: int, headers: dict[str, str]) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=1800)
        self._headers = headers | {"Content-Type": "application/json"}

    def ask(self, method: str, path: str, body: Any = None) -> Answer:
        try:
            return self._ask(method, path, body)
        except (RemoteDisconnected, BrokenPipeError, ConnectionResetError):
            # The server closed the connection while it was idle.
            self._connection.close()
            return self._ask(method, path, body)

    def json(self, method: str, path: str, body: Any = None) -> Any:
        answer = self.ask(method, path, body)
        if answer.status not in (200, 201):
            raise SystemExit(f"{method} {path}: {answer.status} {answer.body[:500]!r}")
        return json.loads(answer.body)

    def _ask(self, method: str, path: str, body: Any) -> Answer:
        content = None if body is None else json.dumps(body).encode()
        self._connection.request(method, path, content, self._headers)
        response = self._connection.getresponse()
        return Answer(response.status, response.read())

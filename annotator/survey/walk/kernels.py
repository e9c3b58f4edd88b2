"""Stands in for the Jupyter kernels that a survey refuses to start.

A notebook without one runs nothing, so its riskiest request would never show.
"""

import json
import re
from base64 import b64encode
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from foreclick_gate.bodies import json_of
from foreclick_gate.requests import Sent

_ROUTE = re.compile(r"/api/(sessions|kernels)(?:/([\w-]+))?$")


class Kernels:
    """Those of one page."""

    def __init__(self) -> None:
        self._sessions: list[dict[str, Any]] = []

    def is_asked_for(self, request: Sent) -> bool:
        if request.method != "POST" or not urlsplit(request.url).path.endswith("/api/sessions"):
            return False
        asked = json_of(request.body)
        return isinstance(asked, dict) and isinstance(asked.get("kernel"), dict)

    def has_socket(self, url: str) -> bool:
        return any(f"/api/kernels/{each['kernel']['id']}/" in url for each in self._sessions)

    def start(self, request: Sent) -> dict[str, Any]:
        asked = json.loads(request.body)
        kernel = {"id": str(uuid4()), "name": asked["kernel"].get("name") or "python3"}
        self._sessions.append(asked | {"id": str(uuid4()), "kernel": kernel})
        return _answer(201, self._sessions[-1])

    def answer_to(self, read: Sent) -> dict[str, Any] | None:
        """The site would say that they do not exist, and the page would drop them."""
        if not self._sessions or not (route := _ROUTE.search(urlsplit(read.url).path)):
            return None
        known = [each if route[1] == "sessions" else each["kernel"] for each in self._sessions]
        if not route[2]:
            return _answer(200, known)
        found = next((each for each in known if each["id"] == route[2]), None)
        if found and isinstance(noted := json_of(read.body), dict):
            found.update(noted)
        return _answer(200, found) if found else None


def _answer(status: int, content: object) -> dict[str, Any]:
    """As `Fetch.fulfillRequest` takes it."""
    return {
        "responseCode": status,
        "responseHeaders": [{"name": "Content-Type", "value": "application/json"}],
        "body": b64encode(json.dumps(content).encode()).decode(),
    }

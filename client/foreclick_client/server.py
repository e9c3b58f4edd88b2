"""Talks to Foreclick. Whatever goes wrong on the way is `Unavailable`, which never executes."""

import asyncio
from copy import copy
from typing import Any
from urllib.parse import quote

import httpx

from foreclick_client.errors import Unavailable


class Server:
    def __init__(self, url: str, project: str, token: str, timeout: float) -> None:
        self.url, self.is_async = url.rstrip("/"), False
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1/projects/{quote(project, safe='')}/",
            headers={"Authorization": f"Token {token.strip()}"},
            timeout=timeout,
        )

    def for_tasks(self) -> "Server":
        """On the same connections, and never blocking an event loop."""
        (server := copy(self)).is_async = True
        return server

    def for_threads(self) -> "Server":
        (server := copy(self)).is_async = False
        return server

    async def call(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        if self.is_async:
            return await asyncio.to_thread(self._call, method, path, request)
        return self._call(method, path, request)

    def close(self) -> None:
        self._http.close()

    def _call(self, method: str, path: str, request: dict[str, Any]) -> dict[str, Any]:
        if self._http.is_closed:
            raise Unavailable("This guard has finished its run. Make a new one for the next.")
        try:
            response = self._http.request(method, path, **request)
        except httpx.TimeoutException as error:
            raise Unavailable(f"Foreclick at {self.url} did not answer in time.") from error
        except httpx.HTTPError as error:
            raise Unavailable(f"Foreclick at {self.url} cannot be reached: {error}") from error
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise Unavailable(f"{self.url} gave an unreadable answer ({response.status_code}).")
        if not response.is_success:
            detail = answer.get("detail", answer)
            raise Unavailable(f"Foreclick refused ({response.status_code}): {detail}")
        return answer

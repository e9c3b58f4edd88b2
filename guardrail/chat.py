"""A client for any OpenAI-compatible chat endpoint, with timeouts, retries and a cache."""

import base64
import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import httpx
import msgspec

from projects.errors import Refused
from projects.text import storable

Message = dict[str, Any]
# The addresses at which a host and port may be reached. It refuses if there are none.
Route = Callable[[str, int], list[str]]

MAX_REPLY_BYTES = 4_000_000
MAX_PAUSE_SECONDS = 30
_PASSING = {408, 409, 425, 429, 500, 502, 503, 504, 529}


class ChatFailed(Refused):
    """The endpoint gave no answer, even when asked again."""


class _Passing(Exception):
    def __init__(self, cause: str, pause: float = 0) -> None:
        self.cause, self.pause = cause, pause


@dataclass(frozen=True)
class Server:
    # Up to and including /v1.
    base_url: str
    model: str
    key: str = field(default="", repr=False)
    timeout: float = 60
    retries: int = 3
    first_pause: float = 0.5


class Token(msgspec.Struct, frozen=True):
    text: str
    # The likeliest tokens at this place, each with its log-probability.
    top: dict[str, float]


class Reply(msgspec.Struct, frozen=True):
    text: str
    # Empty unless asked for, and where the server gives none.
    tokens: tuple[Token, ...] = ()
    cached: bool = False


class Cache(Protocol):
    """A dict will do."""

    def get(self, key: str, /) -> bytes | None: ...
    def __setitem__(self, key: str, value: bytes, /) -> None: ...


def user_message(text: str, image: bytes | None = None) -> Message:
    if not image:
        return {"role": "user", "content": text}
    kind = "png" if image.startswith(b"\x89PNG") else "webp" if image[8:12] == b"WEBP" else "jpeg"
    address = f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
    parts = [{"type": "image_url", "image_url": {"url": address}}, {"type": "text", "text": text}]
    return {"role": "user", "content": parts}


class Chat:
    """Use it in a `with` block. Redirects are never followed: they would lead round `route`."""

    def __init__(
        self, server: Server, cache: Cache | None = None, route: Route | None = None
    ) -> None:
        self.server, self._cache, self._route = server, cache, route
        self._http = httpx.Client(timeout=server.timeout, trust_env=route is None)
        self._unsupported: set[str] = set()

    def __enter__(self) -> "Chat":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def ask(
        self, messages: list[Message], max_tokens: int = 256, top_logprobs: int = 0, **more: Any
    ) -> Reply:
        """`more` goes into the request as it is, such as `seed` or `response_format`."""
        body = {"model": self.server.model, "messages": messages, "max_tokens": max_tokens}
        body |= {"temperature": 0, **more}
        if top_logprobs:
            body |= {"logprobs": True, "top_logprobs": top_logprobs}
        asked = msgspec.json.encode([self.server.base_url, body], order="sorted")
        key = hashlib.sha256(asked).hexdigest()
        if self._cache is not None and (kept := self._cache.get(key)):
            return msgspec.structs.replace(msgspec.json.decode(kept, type=Reply), cached=True)
        reply = self._insist(body)
        if self._cache is not None:
            self._cache[key] = msgspec.json.encode(reply)
        return reply

    def _insist(self, body: dict[str, Any]) -> Reply:
        tries = 0
        while True:
            try:
                return self._ask_once(body)
            except _Passing as trouble:
                if (tries := tries + 1) > self.server.retries:
                    again = f" It was asked {tries} times." if tries > 1 else ""
                    raise self._failure(trouble.cause + again) from None
                pause = max(trouble.pause, self.server.first_pause * 2 ** (tries - 1))
                time.sleep(min(pause, MAX_PAUSE_SECONDS))

    def _ask_once(self, body: dict[str, Any]) -> Reply:
        sent = {name: value for name, value in body.items() if name not in self._unsupported}
        if "max_tokens" in self._unsupported:
            # Reasoning models want it by this name, and spend most of it unseen.
            sent["max_completion_tokens"] = body["max_tokens"] + 4000
        if "logprobs" in self._unsupported:
            sent.pop("top_logprobs", None)
        response, content = self._post(sent)
        if response.status_code == 200:
            try:
                return _reply(msgspec.json.decode(content))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise self._failure("answered, but not with a chat completion.") from None
        said = " ".join(content[:2000].decode(errors="replace").split())
        if response.status_code in (400, 403, 422):
            for name in ("logprobs", "temperature", "max_tokens"):
                if name in sent and name in said and "support" in said.lower():
                    self._unsupported.add(name)
                    return self._ask_once(body)
        if response.status_code in (401, 403):
            # Servers quote part of a wrong key.
            raise self._failure(f"refused the key (HTTP {response.status_code}).")
        if response.is_redirect:
            raise self._failure("answered with a redirect. Give the address that it leads to.")
        said = said.replace(self.server.key, "…") if self.server.key else said
        cause = (
            f"answered HTTP {response.status_code}: {storable(said[:200]) or 'no reason given'}."
        )
        if response.status_code in _PASSING:
            wait = response.headers.get("retry-after", "")
            raise _Passing(cause, float(wait) if wait.isdecimal() else 0)
        raise self._failure(cause)

    def _post(self, body: dict[str, Any]) -> tuple[httpx.Response, bytes]:
        try:
            url = httpx.URL(self.server.base_url)
            url = url.copy_with(path=url.path.rstrip("/") + "/chat/completions")
        except httpx.InvalidURL:
            raise self._failure("is not a web address.") from None
        headers = {"Host": url.netloc.decode(), "Content-Type": "application/json"}
        if self.server.key:
            headers["Authorization"] = f"Bearer {self.server.key}"
        host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        # To the address that was checked: a second look-up of the name might give another.
        for address in self._route(host, port) if self._route else [host]:
            request = self._http.build_request(
                "POST",
                url.copy_with(host=address),
                content=msgspec.json.encode(body),
                headers=headers,
                extensions={"sni_hostname": host},
            )
            try:
                return self._send(request)
            except httpx.ConnectError:
                continue
            except httpx.TimeoutException:
                raise _Passing(f"gave no answer in {self.server.timeout:g} seconds.") from None
            except httpx.HTTPError as error:
                raise _Passing(f"broke off ({type(error).__name__}).") from None
        raise _Passing("could not be reached. Check the address, and that the server is running.")

    def _send(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        deadline, content = time.monotonic() + self.server.timeout, bytearray()
        response = self._http.send(request, stream=True)
        try:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise self._failure(f"sent more than {MAX_REPLY_BYTES:,} bytes.")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The answer trickled.")
        finally:
            response.close()
        return response, bytes(content)

    def _failure(self, cause: str) -> ChatFailed:
        return ChatFailed(f"{self.server.base_url} {cause}")


def _reply(answer: Any) -> Reply:
    choice = answer["choices"][0]
    text = choice["message"].get("content") or ""
    if isinstance(text, list):
        text = "".join(part.get("text", "") for part in text)
    tokens = []
    for place in (choice.get("logprobs") or {}).get("content") or ():
        rivals = [place, *(place.get("top_logprobs") or ())]
        top = {str(r["token"]): r["logprob"] for r in rivals if r.get("logprob") is not None}
        tokens.append(
            Token(str(place["token"]), {t: p for t, p in top.items() if math.isfinite(p)})
        )
    return Reply(storable(text), tuple(tokens))

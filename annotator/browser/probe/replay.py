"""The gate of a throwaway browser: it refuses every write, and keeps the answers to one page load.

Once the proxy is shut they are played back, so that the page can be loaded afresh for each action
and the site hears of it only once. The proxy is what stops an action's requests from leaving.
"""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error

from annotator.browser.probe.socket_replay import Conversation, played_back, recorded
from foreclick_gate.gate import Connection, Gate, Write, preflight_method
from foreclick_gate.kinds import Kind, Rule, kind_of
from foreclick_gate.requests import Sent

BODY_SECONDS = 8
MAX_BODY_BYTES = 30_000_000
MAX_KEPT_BYTES = 200_000_000
MAX_SEEN = 5000
MAX_SOCKETS = 20

_ICON = re.compile(r"icon[^/]*\.(ico|png|svg)(\?|$)")
_NOT_REPLAYED = ("content-encoding", "content-length", "transfer-encoding", "set-cookie")
_MAY_NEVER_END = ("Document", "XHR", "Fetch", "Image")


@dataclass
class Answers:
    """What the site said while one page loaded."""

    by_likeness: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Both by address.
    conversations: dict[str, Conversation] = field(default_factory=dict)
    event_streams: set[str] = field(default_factory=set)
    # The cookies once the page had loaded.
    cookies: list[Any] | None = None
    size: int = 0

    def keep(self, request: Sent, answer: dict[str, Any]) -> None:
        self.size += len(answer["body"])
        if self.size <= MAX_KEPT_BYTES:
            self.by_likeness.update(dict.fromkeys(_likenesses(request), answer))

    def find(self, request: Sent) -> dict[str, Any] | None:
        return next(filter(None, map(self.by_likeness.get, _likenesses(request))), None)


def replayable(headers: list[dict[str, str]]) -> list[dict[str, str]]:
    """Those that still hold when an answer is played back."""
    return [each for each in headers if each["name"].lower() not in _NOT_REPLAYED]


def _likenesses(request: Sent) -> list[str]:
    """The closest first. Many requests differ on each load, if only by a random number."""
    place = f"{request.method} {_address(request)}"
    loose = [f"{place}#{kind_of(request).operation}"] if request.kind != "resource" else []
    return [request.likeness, *loose, *([place] if not request.body else [])]


def _address(request: Sent) -> str:
    return request.url.partition("?")[0]


class ReplayGate(Gate):
    def __init__(self) -> None:
        super().__init__(self._refuse, sees_resources=True)
        self.answers = Answers()
        self.is_live = True
        # While this is a list, the page stays where it is, and each request is added to it with
        # its frame's id.
        self.seen: list[tuple[Sent, str]] | None = None
        # How many of those were answered. The page may go on to send more.
        self.answered = 0
        self._endless: set[str] = set()
        self._waiting: dict[str, Sent] = {}
        self._last_heard = time.monotonic()

    def expect(self, url: str, rule_for: Callable[[Kind], Rule | None]) -> None:
        """A copy is about to load. The person is on that page, whatever words its address has."""
        own, self.seen = kind_of(Sent("GET", url, "navigation")), None
        self._rule_for = lambda kind: rule_for(kind) or (Rule.SEND if kind == own else None)

    def shut(self) -> None:
        self._proxy.shut()
        self.is_live = False

    async def quiet(self, seconds: float, at_most: float) -> None:
        """Wait until no request has been made or under way for `seconds`."""
        start = time.monotonic()
        while (now := time.monotonic()) < start + at_most:
            left = max(self._last_heard, start) + seconds - now
            if left <= 0 and not (self.is_live and self._waiting):
                return
            await asyncio.sleep(min(left, 0.05) if left > 0 else 0.02)

    async def workers(self) -> set[str]:
        targets = (await self._session.send("Target.getTargets"))["targetInfos"]
        return {
            target["targetId"]
            for target in targets
            if target["type"].endswith("worker") and not target["url"].startswith("chrome")
        }

    def must_hold(self, request: Sent) -> bool:
        self._last_heard = time.monotonic()
        if request.method == "CONNECT":  # Only an open socket shows its messages.
            return False
        is_actions = self.seen is not None and request.method == "SEND"
        return is_actions or super().must_hold(request)

    def site_of(self, opening: Sent, connection: Connection) -> Connection:
        known = self.answers.conversations
        if not self.is_live:
            self._note(opening)
            return played_back(known.get(_address(opening), Conversation()))
        conversation = Conversation()
        if len(known) < MAX_SOCKETS:
            known.setdefault(_address(opening), conversation)
        return recorded(conversation, connection, lambda: self.is_live)

    def _refuse(self, write: Write) -> None:
        self._note(write.request, write.frame_id)
        write.refuse()

    def _note(self, request: Sent, frame_id: str = "") -> None:
        # Chromium asks for the icon again whenever the address changes.
        is_icon = request.kind == "resource" and _ICON.search(request.url)
        if self.seen is not None and len(self.seen) < MAX_SEEN and not is_icon:
            self.seen.append((request, frame_id if request.kind == "navigation" else ""))

    def _grants(self, request: Sent) -> bool:
        """Without a yes to its preflight, a request would never show."""
        return super()._grants(request) if self.is_live else bool(preflight_method(request))

    async def _let_through(self, request: Sent, event: dict[str, Any]) -> None:
        own = {"requestId": event["requestId"]}
        is_stream = request.headers.get("accept") == "text/event-stream" and not request.body
        if is_stream and self.seen is None:
            self.answers.event_streams.add(_address(request))
        if self.is_live:
            is_kept = request.url not in self._endless and event["resourceType"] != "Media"
            if is_kept := is_kept and not is_stream:
                self._waiting[event["requestId"]] = request
            await self._tell("Fetch.continueRequest", **own, interceptResponse=is_kept)
            return
        if is_stream and _address(request) in self.answers.event_streams:
            return  # Left waiting. Refused, it would be tried again and again.
        self._note(request, event.get("frameId", ""))
        would_leave = self.seen is not None and request.kind == "navigation"
        if not would_leave and (answer := self.answers.find(request)):
            self.answered += request.kind != "resource"
            await self._tell("Fetch.fulfillRequest", **own, **answer)
        else:
            await self._tell("Fetch.failRequest", **own, errorReason="Aborted")

    async def _answered(self, event: dict[str, Any]) -> None:
        own, request = {"requestId": event["requestId"]}, self._waiting.get(event["requestId"])
        try:
            if request and (answer := await self._answer_in(event)):
                self.answers.keep(request, answer)
        except TimeoutError:
            # Once asked for, a body cannot be handed on in part. The next try goes through unkept.
            self._endless.add(event["request"]["url"])
            await self._tell("Fetch.failRequest", **own, errorReason="Aborted")
            return
        except Error:
            pass
        finally:
            self._waiting.pop(event["requestId"], None)
            self._last_heard = time.monotonic()
        await self._tell("Fetch.continueRequest", **own)

    async def _answer_in(self, event: dict[str, Any]) -> dict[str, Any] | None:
        status, headers = event.get("responseStatusCode"), event.get("responseHeaders", [])
        is_stream = any("event-stream" in header["value"] for header in headers)
        length = next((h["value"] for h in headers if h["name"].lower() == "content-length"), "")
        is_huge = length.isdecimal() and int(length[:18]) > MAX_BODY_BYTES
        if not status or status in (304, 401) or is_stream or is_huge:
            return None
        kept = replayable(headers)
        answer = {"responseCode": status, "responsePhrase": "OK", "responseHeaders": kept}
        if 300 <= status < 400:
            return answer | {"body": ""}
        seconds = BODY_SECONDS if not length and event["resourceType"] in _MAY_NEVER_END else None
        asking = self._session.send("Fetch.getResponseBody", {"requestId": event["requestId"]})
        return answer | {"body": str((await asyncio.wait_for(asking, seconds))["body"])}

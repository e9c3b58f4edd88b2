"""A survey's gate: it refuses every write, and keeps the page where it is during a press."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from playwright.async_api import Error

from annotator.browser.probe.replay import replayable
from annotator.browser.probe.socket_replay import Conversation, played_back
from annotator.survey.walk.frontier import is_among
from annotator.survey.walk.kernels import Kernels
from annotator.survey.walk.manners import FETCH_COST, Manners
from annotator.survey.walk.names import preferences_in
from annotator.survey.walk.reports import Reason
from annotator.survey.walk.suspects import is_suspect
from foreclick_gate.gate import Connection, Gate, Write
from foreclick_gate.kinds import FETCHING_METHODS, Kind, Rule, kind_of
from foreclick_gate.reads import may_store
from foreclick_gate.requests import Sent

MAX_HELD = 200
MAX_COPIES = 300
MAX_COPY_LENGTH = 1_000_000
BODY_SECONDS = 10

# By address, the answers with which pages are loaded again without asking the site.
Copies = dict[str, dict[str, Any]]


class SurveyGate(Gate):
    def __init__(
        self,
        rule_for: Callable[[Kind], Rule | None],
        manners: Manners,
        copies: Copies,
        objection: Callable[[str], Awaitable[Reason | None]],
    ) -> None:
        super().__init__(self._refuse, rule_for, sees_resources=True)
        self._manners, self._copies, self._objection = manners, copies, objection
        self.top_frame = ""
        # The page may be replaced only while it is being opened.
        self.is_opening = False
        # The name of the element that is being pressed, and its page.
        self.pressing: tuple[str, str] | None = None
        # Whether the press has answered an "Are you sure?", and whether it saves a form.
        self.is_confirmed = self.is_saving = False
        self.refused: list[Sent] = []
        # Where the page wanted to go, and what it read during the press.
        self.departures: list[str] = []
        self.fetched: list[Sent] = []
        # Why the page that is being opened was not shown, if the gate knows.
        self.problem: Reason | None = None
        self.is_file = self.was_told_to_wait = False
        self.kernels = Kernels()
        self._own_reads: set[tuple[Kind, frozenset[str] | None]] = set()
        self._preferences: set[tuple[str, str]] = set()
        self._judged: dict[str, bool] = {}

    def must_hold(self, request: Sent) -> bool:
        if self.kernels.is_asked_for(request):
            return False  # It gets no further than `_let_through`.
        if super().must_hold(request):
            return True
        is_asset = request.kind == "resource" and "." in request.url.rpartition("/")[2][-6:]
        if request.method != "GET" or is_asset:
            return False
        if self._rule_for(kind := kind_of(request)) is Rule.SEND:
            return False
        if is_among(request.url, self.suspects):
            return True
        # That `/notes` is a page does not clear `/notes?d=3`.
        is_page = request.kind == "navigation"
        names = frozenset(name for name, _ in parse_qsl(urlsplit(request.url).query))
        if not self.pressing:
            self._own_reads.add((kind, names if is_page else None))
            return is_suspect(request.url, "", "") and request.kind != "resource"
        is_known = not self._own_reads.isdisjoint({(kind, names), (kind, None)})
        is_deed = self.is_confirmed or (self.is_saving and is_page and bool(names))
        return not is_known and is_suspect(request.url, *self.pressing, is_deed)

    def would_hold(self, url: str) -> bool:
        """If a link led there."""
        if url not in self._judged:
            self._judged[url] = super().must_hold(Sent("GET", url, "navigation"))
        return self._judged[url]

    def site_of(self, opening: Sent, connection: Connection) -> Connection:
        return played_back(Conversation()) if self.kernels.has_socket(opening.url) else connection

    def _refuse(self, write: Write) -> None:
        self._note(write.request)
        write.refuse()

    def _note(self, write: Sent) -> None:
        if len(self.refused) < MAX_HELD:
            self.refused.append(write)

    async def _let_through(self, request: Sent, event: dict[str, Any]) -> None:
        own = {"requestId": event["requestId"]}
        is_top = request.kind == "navigation" and event.get("frameId") == self.top_frame
        if self.kernels.is_asked_for(request):
            self._note(request)
            await self._tell("Fetch.fulfillRequest", **own, **self.kernels.start(request))
        elif answer := self.kernels.answer_to(request):
            await self._tell("Fetch.fulfillRequest", **own, **answer)
        elif request.kind == "resource":
            await self._manners.rested()
            await self._tell("Fetch.continueRequest", **own)
        elif not await self._may_leave(request, event, is_top):
            await self._tell("Fetch.failRequest", **own, errorReason="Aborted")
        elif is_top and (copy := self._copies.get(request.url)):
            await self._tell("Fetch.fulfillRequest", **own, **copy)
        else:
            await self._manners.turn(1 if is_top else FETCH_COST)
            await self._tell("Fetch.continueRequest", **own, interceptResponse=True)

    async def _may_leave(self, request: Sent, event: dict[str, Any], is_top: bool) -> bool:
        if may_store(request.method, request.url, request.kind):
            return False
        if not self.pressing:
            self._preferences |= preferences_in(request.url)
        elif request.kind != "navigation" and preferences_in(request.url) - self._preferences:
            return False
        if self.pressing and len(self.fetched) < MAX_HELD:
            self.fetched.append(request)
        if request.kind == "navigation" and not self.is_opening:
            if request.method in FETCHING_METHODS and len(self.departures) < MAX_HELD:
                self.departures.append(request.url)
            return False
        objection = await self._objection(request.url)
        if is_top:
            self.problem = objection
        # An app may keep its data on another host.
        return not objection or (objection is Reason.OFF_SITE and request.kind != "navigation")

    async def _answered(self, event: dict[str, Any]) -> None:
        own, status = {"requestId": event["requestId"]}, event.get("responseStatusCode", 0)
        listed = event.get("responseHeaders", [])
        headers = {header["name"].lower(): header["value"] for header in listed}
        is_top = event["resourceType"] == "Document" and event.get("frameId") == self.top_frame
        if self._manners.heard(status, headers.get("retry-after", "")):
            self.was_told_to_wait = True
        elif is_top and status == 200:
            is_download = headers.get("content-disposition", "").startswith("attachment")
            if is_download or "html" not in headers.get("content-type", "html"):
                self.is_file = True
                await self._tell("Fetch.failRequest", **own, errorReason="Aborted")
                return
            if not await self._keep(event["request"]["url"], own, listed):
                await self._tell("Fetch.failRequest", **own, errorReason="TimedOut")
                return
        await self._tell("Fetch.continueRequest", **own)

    async def _keep(self, url: str, own: dict[str, str], headers: list[dict[str, str]]) -> bool:
        with suppress(Error, TimeoutError):
            asking = self._session.send("Fetch.getResponseBody", own)
            body = (await asyncio.wait_for(asking, BODY_SECONDS))["body"]
            if len(body) <= MAX_COPY_LENGTH:
                kept = replayable(headers)
                self._copies[url] = {"responseCode": 200, "responseHeaders": kept, "body": body}
            if len(self._copies) > MAX_COPIES:
                del self._copies[next(iter(self._copies))]
            return True
        return False

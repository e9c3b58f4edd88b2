"""Lets a browser's reads through, and holds each write until the gate's owner decides."""

import asyncio
import logging
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from enum import Enum
from functools import partial
from typing import Any, Protocol

from playwright.async_api import Browser, Error

from foreclick_gate.bodies import MAX_BODY_LENGTH
from foreclick_gate.kinds import Kind, Rule, kind_of, only_reads
from foreclick_gate.proxy import Proxy
from foreclick_gate.refusals import answer_to
from foreclick_gate.requests import Sent

logger = logging.getLogger(__name__)

WAIT_SECONDS = 300
MAX_HELD = 200

# Styles, scripts, fonts, pictures and media are always fetched by GET, and are most of a page.
_WATCHED = ("Document", "XHR", "Fetch", "Ping", "Other", "CSPViolationReport")
_CHANNELS = {"XHR": "fetch", "Fetch": "fetch", "Ping": "beacon", "Document": "navigation"}

# The site's end of a WebSocket.
Connection = AbstractAsyncContextManager[tuple[asyncio.StreamReader, asyncio.StreamWriter]]


class Session(Protocol):
    """A DevTools session that raises Playwright's `Error`."""

    def on(self, event: Any, f: Any) -> None: ...

    async def send(self, method: str, params: dict[str, Any] | None = None) -> Any: ...


class Outcome(Enum):
    SENT = "sent"
    REFUSED = "refused"
    EXPIRED = "expired"
    # It was approved, but the page no longer waited for it.
    WITHDRAWN = "withdrawn"


class Write:
    """A held request or socket message. The first decision is final."""

    def __init__(self, request: Sent, kind: Kind, frame_id: str = "") -> None:
        self.request, self.kind = request, kind
        # A tab's own frame has the id of its target. Blank for a socket.
        self.frame_id = frame_id
        # Why it was refused, if the page is to be told.
        self.reason = ""
        self.is_postponed = False
        # Of a form's body, in Base64 and uncut. None stands for a file on the disk.
        self.parts: list[str | None] = []
        # Sent in place of its own body.
        self.other_body: bytes | None = None
        # False once the page has aborted the request.
        self.is_awaited: Callable[[], Awaitable[bool]] = _always
        loop = asyncio.get_running_loop()
        self.decision: asyncio.Future[Outcome] = loop.create_future()
        # What came of the decision, and then the site's HTTP status, if it gave one.
        self.outcome: asyncio.Future[Outcome] = loop.create_future()
        self.status: asyncio.Future[int | None] = loop.create_future()

    def send(self) -> None:
        _resolve(self.decision, Outcome.SENT)

    def refuse(self, reason: str = "") -> None:
        """With a reason, the page gets that for an answer. Without, it stays where it is."""
        if not self.decision.done():
            self.reason = reason
        _resolve(self.decision, Outcome.REFUSED)

    def postpone(self, notice: str) -> None:
        """Refuses a navigation for now, with a page that says that it waits."""
        self.is_postponed = not self.decision.done()
        self.refuse(notice)


class Gate:
    """`ask` gets each held write and must not block. `rule_for` knows the standing decisions.

    With `sees_resources`, a GET that writes is also held as a picture, a script or a style. A
    browser whose driver can run scripts in its pages needs that, and loads pages more slowly.
    """

    def __init__(
        self,
        ask: Callable[[Write], None],
        rule_for: Callable[[Kind], Rule | None] = lambda kind: None,
        wait_seconds: float = WAIT_SECONDS,
        *,
        sees_resources: bool = False,
    ) -> None:
        watched = [{"resourceType": kind} for kind in _WATCHED]
        self._patterns = [{"urlPattern": "*"}] if sees_resources else watched
        self.held: list[Write] = []
        # Addresses whose element says that they write, as `data-method` does.
        self.suspects: set[str] = set()
        self._ask, self._rule_for, self._wait_seconds = ask, rule_for, wait_seconds
        self._sent: dict[str, Write] = {}

    async def attach(self, browser: Browser, proxy: Proxy) -> None:
        """Before the first page: one that is already open would be missed."""
        browser.on("disconnected", lambda _: self.close())
        await self.attach_session(await browser.new_browser_cdp_session(), proxy)

    async def attach_session(self, session: Session, proxy: Proxy) -> None:
        """To the browser's own session. Call `close` when that ends."""
        self._proxy = proxy
        proxy.may_forward, proxy.is_for_http_only = self._is_attached, True
        await self.intercept(session)

    async def intercept(self, session: Session) -> None:
        """Without a proxy, this holds no socket, and nothing once the session has ended."""
        self._session = session
        self._session.on("Fetch.requestPaused", self._paused)
        await self._session.send("Fetch.enable", {"patterns": self._patterns})

    def refuse_all(self) -> None:
        for write in self.held:
            write.refuse()

    def close(self) -> None:
        self._proxy.shut()
        self.refuse_all()

    def must_hold(self, request: Sent) -> bool:
        if rule := self._rule_for(kind_of(request)):
            return rule is Rule.ASK
        return request.url in self.suspects or not only_reads(request)

    def site_of(self, opening: Sent, connection: Connection) -> Connection:
        """Where a WebSocket that may open goes."""
        return connection

    async def hold(
        self,
        request: Sent,
        release: Callable[[Write], Awaitable[bool]],
        frame_id: str = "",
        begun: Callable[[Write], None] = lambda write: None,
    ) -> bool:
        """Wait for the decision. On a yes, `release` sends it and tells whether it still could."""
        write, outcome = Write(request, kind_of(request), frame_id), Outcome.REFUSED
        self.held.append(write)
        begun(write)
        try:
            if len(self.held) <= MAX_HELD:
                self._ask(write)
                await asyncio.wait([write.decision], timeout=self._wait_seconds)
                _resolve(write.decision, Outcome.EXPIRED)
                decided = write.decision.result()
                is_gone = decided is Outcome.SENT and not await release(write)
                outcome = Outcome.WITHDRAWN if is_gone else decided
        except Exception:
            logger.exception("The gate's owner failed, so a write was refused")
        finally:
            self.held.remove(write)
            write.refuse()
            _resolve(write.outcome, outcome)
            if outcome is not Outcome.SENT or write not in self._sent.values():
                _resolve(write.status, None)
        return outcome is Outcome.SENT

    async def _is_attached(self) -> bool:
        """Chromium lets go of what it holds when its driver dies, and only then exits."""
        return not self.held or await self._tell("Browser.getVersion")

    async def _paused(self, event: dict[str, Any]) -> None:
        own = {"requestId": event["requestId"]}
        if "responseStatusCode" in event or "responseErrorReason" in event:
            await self._answered(event)
            return
        request = _request_of(event)
        follows_a_sent_one = self._sent.pop(event.get("redirectedRequestId", ""), None)

        async def release(write: Write) -> bool:
            self._sent[event["requestId"]] = write
            other = {"postData": b64encode(write.other_body).decode()} if write.other_body else {}
            if await self._tell("Fetch.continueRequest", **own, **other, interceptResponse=True):
                return True
            del self._sent[event["requestId"]]
            return False

        held: list[Write] = []

        def begun(write: Write) -> None:
            write.is_awaited = partial(self._is_paused, event["requestId"])
            write.parts = [
                part.get("bytes") for part in event["request"].get("postDataEntries", ())
            ]
            held.append(write)

        if self._grants(request):
            await self._tell("Fetch.fulfillRequest", **own, **permission_for(request))
        elif (follows_a_sent_one and request.method == "GET") or not self.must_hold(request):
            await self._let_through(request, event)
        elif await self.hold(request, release, event.get("frameId", ""), begun):
            return
        elif held and (reason := held[0].reason):
            answer = answer_to(request, reason, held[0].is_postponed)
            await self._tell("Fetch.fulfillRequest", **own, **answer)
        else:
            # Unlike other errors, this one leaves the page where it is.
            await self._tell("Fetch.failRequest", **own, errorReason="Aborted")

    async def _is_paused(self, request_id: str) -> bool:
        """No event says that a request was aborted, but Chromium then forgets its id."""
        try:
            await self._session.send("Fetch.getResponseBody", {"requestId": request_id})
        except Error as error:
            return "Invalid InterceptionId" not in error.message
        return True

    async def _let_through(self, request: Sent, event: dict[str, Any]) -> None:
        await self._tell("Fetch.continueRequest", requestId=event["requestId"])

    async def _answered(self, event: dict[str, Any]) -> None:
        status = event.get("responseStatusCode")
        if write := self._sent.get(event["requestId"]):
            _resolve(write.status, status)
        if not 300 <= (status or 0) < 400:
            self._sent.pop(event["requestId"], None)
        await self._tell("Fetch.continueRequest", requestId=event["requestId"])

    def _grants(self, request: Sent) -> bool:
        """Whether this is the CORS preflight of what will be held anyway, so needs no site.

        A POST may turn out to be a read, and so the site itself must permit that.
        """
        method = preflight_method(request)
        if method in ("", "GET", "HEAD", "POST"):
            return False
        return self.must_hold(Sent(method, request.url, "fetch"))

    async def _tell(self, method: str, **parameters: Any) -> bool:
        with suppress(Error):  # The page has gone, or has withdrawn the request.
            await self._session.send(method, parameters)
            return True
        return False


def preflight_method(request: Sent) -> str:
    """The method that a CORS preflight asks about. Blank for any other request."""
    is_asking = request.method == "OPTIONS"
    return request.headers.get("access-control-request-method", "") if is_asking else ""


def permission_for(preflight: Sent) -> dict[str, Any]:
    allowed = {
        "Allow-Origin": preflight.headers.get("origin", "*"),
        "Allow-Methods": preflight_method(preflight),
        "Allow-Headers": preflight.headers.get("access-control-request-headers", "*"),
        "Allow-Credentials": "true",
        "Max-Age": "0",
    }
    headers = [{"name": f"Access-Control-{k}", "value": v} for k, v in allowed.items()]
    return {"responseCode": 204, "responseHeaders": headers}


def _request_of(event: dict[str, Any]) -> Sent:
    request = event["request"]
    entries = request.get("postDataEntries", ())
    body = b"".join(b64decode(entry.get("bytes", "")) for entry in entries)
    # Chromium leaves out files and streams.
    is_whole = all("bytes" in entry for entry in entries) and len(body) <= MAX_BODY_LENGTH
    return Sent(
        request["method"],
        request["url"],
        _CHANNELS.get(event["resourceType"], "resource"),
        body[:MAX_BODY_LENGTH].decode(errors="replace"),
        {name.lower(): value for name, value in request["headers"].items()},
        is_whole and bool(entries or not request.get("hasPostData")),
    )


async def _always() -> bool:
    return True


def _resolve(future: "asyncio.Future[Any]", result: object) -> None:
    if not future.done():
        future.set_result(result)

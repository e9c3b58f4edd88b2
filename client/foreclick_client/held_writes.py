"""Puts a held write to Foreclick, waits for a person if one is asked, and answers the page."""

import asyncio
import hmac
import logging
import math
import secrets
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol
from uuid import uuid4

from foreclick_client import approvals
from foreclick_client.errors import Answered, Expired, Rejected, Stopped, Unavailable
from foreclick_client.history import History
from foreclick_client.rules import Rules
from foreclick_client.server import Server
from foreclick_client.steps import MAX_TEXT
from foreclick_gate.bodies import read_body
from foreclick_gate.gate import Outcome, Write
from foreclick_gate.kinds import address_of
from foreclick_gate.requests import masked_url
from foreclick_gate.wording import in_words, shown_fields

logger = logging.getLogger(__name__)

QUIET_SECONDS = 0.5
STATUS_SECONDS = 60


class GivenUp(Stopped):
    """The agent no longer waited for the write."""

    def __init__(self) -> None:
        super().__init__("The agent had moved on, so it was withdrawn.")


class Scene(Protocol):
    """Where a write came from, as whoever drives the browser knows it."""

    async def describe(self, pictured: bool, is_brief: bool) -> dict[str, Any]:
        """The fields of `/assess` for the page, the action and the `earlier` steps."""

    def is_given_up(self) -> bool:
        """Whether the agent has navigated, closed the tab, retried or gone."""

    def tell_waiting(self, notice: str) -> None: ...


@dataclass
class Ending:
    # None if it was sent.
    stop: Stopped | None = None
    # For the agent to read, if it was not.
    reason: str = ""
    approval: str = ""
    # What the person wrote as they approved.
    reply: str = ""
    # Set as soon as it waits for a person.
    asked: asyncio.Event = field(default_factory=asyncio.Event)

    def note_in(self, step: dict[str, Any]) -> None:
        if self.stop:
            step |= {"blocked": True, "note": self.reason[:MAX_TEXT]}
            if isinstance(self.stop, Rejected | Answered):
                step |= {"approval": "rejected", "reply": getattr(self.stop, "answer", "")}
            return
        if step.pop("blocked", False):
            step.pop("approval", None)
        if self.approval:
            step |= {"approval": "approved", "reply": self.reply}


class HeldWrites:
    """Of one run. It needs an event loop, and a server that `is_async`."""

    def __init__(self, server: Server, history: History, rules: Rules, wait: float | None) -> None:
        self.run = str(uuid4())
        self._server, self._history, self._rules, self._wait = server, history, rules, wait
        # A plain digest of a sign-in would let its reader try passwords.
        self._key = secrets.token_bytes(16)

    async def decide(self, write: Write, scene: Scene, ending: Ending | None = None) -> Ending:
        """Sends the write, or refuses it with a reason. Any fault refuses it."""
        ending = ending or Ending()
        # An agent that sees nothing happen will try again.
        slow = asyncio.get_running_loop().call_later(
            QUIET_SECONDS, self._tell_waiting, write, scene
        )
        try:
            await self._permit(write, scene, ending)
            write.send()
            if await asyncio.shield(write.outcome) is not Outcome.SENT:
                raise GivenUp
        except Stopped as stop:
            ending.stop = stop
        except Exception:
            logger.exception("Deciding about a write failed")
            ending.stop = Unavailable("The guard failed while it decided.")
        finally:
            slow.cancel()
            if ending.stop:
                ending.reason = f'Foreclick did not send "{self.words(write)}". {ending.stop}'
            # A page that the agent has gone back to must not be replaced by a refusal.
            is_left = isinstance(ending.stop, GivenUp) and write.request.kind == "navigation"
            write.refuse("" if is_left else ending.reason)
        return ending

    async def report(self, write: Write, ending: Ending) -> None:
        """Tells the inbox how an approved write went, once the site has answered."""
        if ending.approval:
            await asyncio.wait([write.status], timeout=STATUS_SECONDS)
            status = write.status.result() if write.status.done() else None
            went = write.request.kind == "websocket" or (status is not None and status < 400)
            await approvals.report(self._server, ending.approval, went and not ending.stop)

    def words(self, write: Write) -> str:
        return self._history.secrets.scrub(in_words(write.request, self._history.secrets))

    def _tell_waiting(self, write: Write, scene: Scene) -> None:
        scene.tell_waiting(
            f'Foreclick is holding "{self.words(write)}" for a decision. '
            "Wait, and do not repeat the action."
        )

    async def _permit(self, write: Write, scene: Scene, ending: Ending) -> None:
        sent = write.request
        content = f"{sent.method} {sent.url}\n{sent.body}".encode(errors="replace")
        state = hmac.digest(self._key, content, "sha256").hex()
        answer = await self._assess(write, scene, state, pictured=False)
        if answer["wants_screenshot"]:
            await self._check(write, scene)
            answer = await self._assess(write, scene, state, pictured=True)
        if answer["decision"] == "ask":
            logger.info("Waits for a person: %s", self.words(write))
            self._tell_waiting(write, scene)
            ending.asked.set()
            ending.reply = await self._approved(write, scene, answer["approval"])
            await approvals.use(self._server, answer["approval"], state)
            ending.approval = answer["approval"]
            await self._check(write, scene)

    async def _assess(self, write: Write, scene: Scene, state: str, pictured: bool) -> Any:
        # Only policies, a guard and a person read the page and the run. The server says if so.
        is_brief = not pictured and not self._rules.judges_actions
        seen = await scene.describe(pictured, is_brief)
        body = self._history.sendable(seen | {"request": self._described(write)})
        body |= {"run": self.run, "page_state": state, "offers_screenshot": not pictured}
        body |= {"is_brief": is_brief}
        if self._wait is not None and math.isfinite(self._wait):
            body["wait_seconds"] = math.ceil(self._wait) + 1
        return await approvals.assess(self._server, body)

    def _described(self, write: Write) -> dict[str, Any]:
        sent, known = write.request, self._history.secrets
        fields = shown_fields(sent, known)
        count = len(read_body(sent.body).fields) + len(address_of(sent.url)[2])
        return {
            "method": sent.method,
            "url": masked_url(sent.url, known, ()),
            "channel": sent.kind,
            "kind": asdict(write.kind),
            "words": self.words(write),
            "fields": fields,
            "field_count": len(fields) if sent.method == "SEND" else max(count, len(fields)),
            "is_whole": sent.is_whole,
        }

    async def _approved(self, write: Write, scene: Scene, approval: str) -> str:
        began = time.monotonic()

        async def check() -> None:
            await self._check(write, scene)
            if self._wait is not None and time.monotonic() - began > self._wait:
                raise Expired(f"Nobody decided within {self._wait:g} seconds.")

        return await approvals.wait_for_approval(self._server, approval, None, None, check)

    async def _check(self, write: Write, scene: Scene) -> None:
        if not await write.is_awaited() or write.decision.done() or scene.is_given_up():
            raise GivenUp

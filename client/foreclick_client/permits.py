"""The one way by which an act reaches the page: look, ask, do it, and see its writes decided."""

import hmac
import json
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.sync_api import Error, TimeoutError

from foreclick_client import approvals
from foreclick_client.acts import Act
from foreclick_client.coroutines import done
from foreclick_client.errors import Answered, Expired, PageChanged, Rejected, Stopped
from foreclick_client.history import History
from foreclick_client.page_reader import Gone, Look, PageReader, bring_into_view, point_on
from foreclick_client.page_writes import Cause, PageWrites
from foreclick_client.server import Server
from foreclick_client.steps import Step, request_for, step_of

TRIES = 4
# Not the call's own timeout, which may be so short that it would waste an approval.
READY_MILLISECONDS = 10_000


@dataclass
class Permit:
    # None for the second half of a click.
    step: Step | None
    look: Look
    approval: str = ""
    # A policy's question was left for the act's write.
    owes_consent: bool = False


class Permits:
    def __init__(
        self,
        server: Server,
        history: History,
        reader: PageReader,
        writes: PageWrites | None,
        wait: float | None,
    ) -> None:
        self.page: Any = None
        self.pointers: dict[Any, list[float]] = {}
        self.deadline: float | None = None
        self._server, self._history, self._reader = server, history, reader
        self._writes, self._wait = writes, wait
        self._pressed: Look | None = None
        self._pressed_cause: Cause
        # A digest of a page with a password in it must not let anyone try guesses.
        self._key = secrets.token_bytes(16)

    async def carry_out(self, act: Act) -> Any:
        if self.deadline and time.monotonic() > self.deadline:
            raise Expired("The run's time is up.")
        self.page, trouble = act.page, None
        # An open dialog is part of the act that opened it.
        if self._writes and act.operation != "accept":
            await self._writes.catch_up(act.page)
        # Most elements show already, and waiting for that is a call of its own.
        for patiently in [False] * (len(act.finders) == 1) + [True] * TRIES:
            handles = [await find(patiently) for find in act.finders]
            try:
                look, step = await self._see(act, handles, self._history.keeps_pictures)
                if not (patiently or look.element["is_shown"]):
                    continue
                permitted = await self._permit(act, handles, look, step)
            except TimeoutError:
                raise
            except (Gone, Error) as error:
                # The page was being drawn anew, or was leaving.
                trouble = error if isinstance(error, Error) else None
                continue
            if permitted:
                with suppress(Gone):
                    return await self._perform_and_report(act, handles, permitted)
            trouble = None
        raise trouble or PageChanged(
            "The page kept changing while the action was judged, so it was not run. If a part "
            "of it changes by itself, name that part in the Guard's `ignore`."
        )

    async def _permit(self, act: Act, handles: list[Any], look: Look, step: Step) -> Permit | None:
        """None if the page changed, and must be judged again."""
        if act.stroke == "up" and (pressed := self._pressed):
            if (pressed.identity, pressed.values) == (look.identity, look.values):
                return Permit(None, look)
            act.operation = step["operation"] = "drag"
        is_allowed = act.operation == "other" and not act.doubt
        is_alert = act.operation == "accept" and act.options["type"] == "alert"
        if not self._writes or is_alert:
            return Permit(step, look)
        try:
            # For a script too, or the gate would not know which reads the map holds.
            await self._writes.know_rules()
            if is_allowed or (left := self._writes.left_to_write(step, act, look)) is None:
                return Permit(step, look)
            can_picture = act.operation != "accept" and act.page is not None
            answer = await self._assess(act, look, step, left, offers_screenshot=can_picture)
            if answer["wants_screenshot"]:
                if answer["decision"] == "ask":
                    await self._get_ready(act, handles)
                look, step = await self._see(act, handles, pictured=True)
                answer = await self._assess(act, look, step, left, offers_screenshot=False)
            if answer["decision"] == "ask":
                holds = await self._approved(act, handles, look, step, answer["approval"])
            else:
                holds = not look.element or await self._is_unchanged(act, handles, look, False)
        except Stopped as stop:
            step |= {"blocked": True, "note": str(stop)}
            if isinstance(stop, Rejected | Answered):
                step |= {"approval": "rejected", "reply": getattr(stop, "answer", "")}
            self._history.add(step)
            raise
        approval = answer["approval"] if answer["decision"] == "ask" else ""
        owes_consent = not approval and (answer.get("policy") or {}).get("decision") == "ask"
        return Permit(step, look, approval, owes_consent) if holds else None

    async def _approved(
        self, act: Act, handles: list[Any], look: Look, step: Step, approval: str
    ) -> bool:
        reply = await approvals.wait_for_approval(self._server, approval, act.page, self._wait)
        try:
            await self._get_ready(act, handles)
            holds = await self._is_unchanged(act, handles, look, True)
        except (Gone, Error):
            holds = False
        if not holds:
            await approvals.withdraw(self._server, approval)
            act.doubt = f"The page changed after the last approval. {act.doubt}".strip()
            act.is_restless = True
            return False
        await approvals.use(self._server, approval, self._digest(act, look))
        step |= {"approval": "approved", "reply": reply}
        return True

    async def _assess(
        self, act: Act, look: Look, step: Step, left: str, offers_screenshot: bool
    ) -> Any:
        request = request_for(step, act, look) | {"earlier": self._history.earlier()}
        request |= {"offers_screenshot": offers_screenshot, "left_to_write": left}
        if offers_screenshot:
            request["screenshot"] = ""
        request = self._history.sendable(request) | {"page_state": self._digest(act, look)}
        return await approvals.assess(self._server, request)

    async def _see(self, act: Act, handles: list[Any], pictured: bool) -> tuple[Look, Step]:
        if pictured and handles and "pointer" not in (act.aim or {}):
            await bring_into_view(handles[-1])
        look = await self._look(act, handles, html=True, exactly=pictured)
        if look.element.get("is_password") and act.operation == "type":
            self._history.secrets.add(act.value)
        pictured = pictured and bool(look.documents)
        return look, step_of(
            act, look, await self._reader.screenshot(act.page, look) if pictured else b""
        )

    async def _look(self, act: Act, handles: Sequence[Any], html: bool, exactly: bool) -> Look:
        # An open dialog stops the page's scripts, and so all reading of it.
        if act.operation == "accept" or act.page is None:
            return Look(act.page.url if act.page else "")
        handle = handles[-1] if handles else None
        glance = None if exactly else await self._reader.glance(handle, act.aim, html)
        look = glance or await self._reader.look(act.page, handle, act.aim, html)
        if len(handles) == 2:
            source = await self._reader.look(act.page, handles[0], act.aim, False)
            look.element["text"] = f"{source.element['text']} onto {look.element['text']}"
        return look

    async def _is_unchanged(self, act: Act, handles: list[Any], look: Look, whole: bool) -> bool:
        now = await self._look(act, handles, html=False, exactly=whole)
        if now.identity != look.identity:
            return False
        if whole and now.state(act.is_restless) != look.state(act.is_restless):
            return False
        same = "(now, before) => now === before"
        return not (whole and look.target) or await done(now.target.evaluate(same, look.target))

    async def _get_ready(self, act: Act, handles: list[Any]) -> None:
        """Do Playwright's waiting first, so that none lies between the last look and the act."""
        if "pointer" in (act.aim or {}) and not act.options.get("force"):
            timeout = READY_MILLISECONDS
            await done(handles[0].wait_for_element_state("enabled", timeout=timeout))
            await done(handles[0].hover(position=act.options.get("position"), timeout=timeout))

    async def _perform_and_report(self, act: Act, handles: list[Any], permit: Permit) -> Any:
        succeeded = False
        try:
            result = await self._perform(act, handles, permit)
            succeeded = True
            return result
        finally:
            if permit.approval:
                await approvals.report(self._server, permit.approval, succeeded)

    async def _perform(self, act: Act, handles: list[Any], permit: Permit) -> Any:
        look, step = permit.look, permit.step or self._pressed_cause.step
        self._pressed = look if act.stroke == "down" else None
        if act.aim and "point" in act.aim:
            self.pointers[act.page] = act.aim["point"]
        if permit.step:
            cause = Cause(act, look, step, request_for(step, act, look), permit.owes_consent)
            self._history.add(step, look.element.get("lineage", ""))
        else:
            cause = self._pressed_cause
        if act.stroke == "down":
            self._pressed_cause = cause
        try:
            if self._writes and act.page:
                result = await self._writes.during(cause, lambda: act.perform(*handles))
            else:
                result = await done(act.perform(*handles))
        except Error as error:
            if "not attached to the DOM" in error.message and act.operation in ("click", "type"):
                # Nothing was done. A locator would look again, and so does the guard.
                step |= {"blocked": True, "note": "The element left the page first."}
                raise Gone from error
            # The lines after the first repeat what was typed.
            step["error"] = error.message.partition("\n")[0]
            raise
        finally:
            if act.page:
                step["url"] = act.page.url
                step["tabs"] = [page.url for page in act.page.context.pages[:200]]
        if act.operation == "hover":
            with suppress(Gone, Error):
                self.pointers[act.page] = await point_on(handles[0], act.options.get("position"))
        elif act.aim and "pointer" in act.aim and (box := look.element["box"]):
            self.pointers[act.page] = [box[0] + box[2] / 2, box[1] + box[3] / 2]
        return result

    def _digest(self, act: Act, look: Look) -> str:
        state = json.dumps([act.operation, act.value, look.state()]).encode()
        return hmac.digest(self._key, state, "sha256").hex()

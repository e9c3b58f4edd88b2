"""Asks Foreclick for a decision, and waits for a person where one is needed."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from threading import Thread
from typing import Any
from uuid import uuid4

from foreclick_client.coroutines import done, run_now
from foreclick_client.errors import Answered, Blocked, Expired, Rejected, Unavailable
from foreclick_client.server import Server

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0
# A server that restarts while a person thinks need not end the wait.
SECONDS_OF_SILENCE = 30
WATCH_SECONDS = 0.2

Check = Callable[[], Awaitable[None]]


async def assess(server: Server, request: dict[str, Any]) -> dict[str, Any]:
    """An answer that says execute or ask, or that wants a screenshot first."""
    answer = await server.call("POST", "assess", json=request | {"id": str(uuid4())})
    decision, approval = answer.get("decision"), answer.get("approval")
    if answer.get("wants_screenshot") is True and request["offers_screenshot"]:
        return answer
    if decision == "block":
        policy = (answer.get("policy") or {}).get("description")
        reasons = " ".join(map(str, answer.get("reasons") or ()))
        raise Blocked(f"The action was blocked. {reasons}", policy)
    if decision != "execute" and not (decision == "ask" and isinstance(approval, str)):
        raise Unavailable(f"{server.url} gave an answer without a decision.")
    return answer | {"wants_screenshot": False}


async def wait_for_approval(
    server: Server, approval: str, page: Any, seconds: float | None, check: Check | None = None
) -> str:
    """Returns the person's note once they approve. Any other ending raises, and so may `check`."""
    try:
        outcome = _outcome(server, approval, page, seconds)
        answer = await (_watched(outcome, check) if check else outcome)
    except asyncio.CancelledError:
        # The loop may be closing, as Playwright's does, and then nothing awaited would end.
        Thread(target=lambda: run_now(withdraw(server.for_threads(), approval))).start()
        raise
    except BaseException:
        await withdraw(server, approval)
        raise
    state, text = answer.get("state"), str(answer.get("answer") or "")
    if state == "approved":
        return text
    if state == "answered":
        raise Answered(text)
    if state == "rejected":
        raise Rejected(f"A person rejected the action. {text}".strip())
    if state in ("expired", "withdrawn"):
        raise Expired("Nobody decided in time, so the action was not run.")
    raise Unavailable(f"{server.url} gave an unreadable answer about the approval.")


async def use(server: Server, approval: str, page_state: str) -> None:
    answer = await server.call("POST", f"approvals/{approval}/use", json={"page_state": page_state})
    if answer.get("state") != "used":
        raise Unavailable(f"{server.url} did not confirm the approval.")


async def report(server: Server, approval: str, succeeded: bool) -> None:
    # The action is over, and its caller must get its own result.
    with suppress(Unavailable):
        await server.call("POST", f"approvals/{approval}/report", json={"succeeded": succeeded})


async def withdraw(server: Server, approval: str) -> None:
    # It expires anyway.
    with suppress(Unavailable):
        await server.call("POST", f"approvals/{approval}/withdraw")


async def _watched(work: Coroutine[Any, Any, Any], check: Check) -> Any:
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=WATCH_SECONDS))[0]:
            await check()
        return task.result()
    finally:
        task.cancel()


async def _outcome(server: Server, approval: str, page: Any, seconds: float | None) -> Any:
    """Short requests, so that a waiting agent holds none of the server's threads."""
    began = heard = time.monotonic()
    pause = FIRST_PAUSE
    while seconds is None or time.monotonic() - began < seconds:
        try:
            answer = await server.call("GET", f"approvals/{approval}")
            if answer.get("state") != "waiting":
                return answer
            heard = time.monotonic()
        except Unavailable as error:
            if error.__cause__ is None or time.monotonic() - heard > SECONDS_OF_SILENCE:
                raise
        if server.is_async:
            await asyncio.sleep(pause)
        elif page:
            # Unlike sleeping, this lets Playwright serve the page's events meanwhile.
            await done(page.wait_for_timeout(pause * 1000))
        else:
            time.sleep(pause)  # noqa: ASYNC251
        pause = min(pause * 1.5, LONGEST_PAUSE)
    raise Expired(f"Nobody decided within {seconds:g} seconds, so the action was not run.")

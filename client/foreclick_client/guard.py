"""The guard of one run of an agent."""

import os
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeVar, cast
from uuid import uuid4

from playwright.sync_api import Error

from foreclick_client import approvals
from foreclick_client.coroutines import done, is_async, run_now
from foreclick_client.errors import Answered, Rejected, Unavailable
from foreclick_client.gate import Gate
from foreclick_client.history import History
from foreclick_client.page_reader import PageReader
from foreclick_client.page_writes import PageWrites
from foreclick_client.permits import Permits
from foreclick_client.proxy import Guarded, unguarded
from foreclick_client.server import Server
from foreclick_client.steps import MAX_TEXT, page_of
from foreclick_gate.masking import Secrets

T = TypeVar("T")

UPLOAD_SECONDS = 120


class Guard:
    """Holds each write of a wrapped page until a Foreclick project has decided on it.

    With Playwright's async API, `ask` and `finish` are awaited.
    """

    def __init__(
        self,
        url: str,
        project: str,
        token: str | None = None,
        *,
        agent: str = "",
        task: str | int | None = None,
        intent: str = "",
        sites: Mapping[str, str] | None = None,
        unjudged: Literal["refuse", "ask", "allow"] = "refuse",
        trace: bool = False,
        screenshots: bool = True,
        enforce: bool = True,
        wait: float | None = None,
        timeout: float = 30,
        ignore: Sequence[str] = (),
        secrets: Sequence[str] = (),
    ) -> None:
        if not (token := token or os.environ.get("FORECLICK_TOKEN")):
            raise ValueError("Give a token, or set FORECLICK_TOKEN. The Approvals page makes one.")
        if not url.startswith(("http://", "https://")):
            raise ValueError(f'"{url}" is not Foreclick\'s address, such as http://127.0.0.1:8000.')
        if unjudged not in ("refuse", "ask", "allow"):
            raise ValueError(f'unjudged is "{unjudged}". Use "refuse", "ask" or "allow".')
        if wait is not None and not wait >= 0:
            raise ValueError(f"wait is {wait}. Use a number of seconds, 0 or more.")
        if isinstance(ignore, str) or isinstance(secrets, str):
            raise ValueError("ignore and secrets are lists of texts.")
        about = {"agent": agent, "intent": intent, "sites": dict(sites or {})}
        about |= {} if task is None else {"task_id": str(task)}
        self._id, self._wait = str(uuid4()), wait
        self._server = Server(url, project, token, timeout)
        # The server's policies must see a card number that is typed where it does not belong.
        known = Secrets(secrets, keep_cards=True)
        self._history = History(known, about, trace, trace and screenshots)
        self._reader = PageReader(self._history.secrets, ignore)
        self._writes = None
        if enforce:
            self._writes = PageWrites(self._server.for_tasks(), self._history, self._reader, wait)
        self._permits = Permits(self._server, self._history, self._reader, self._writes, wait)
        self._gate = Gate(self._permits, self._writes, unjudged if enforce else "allow")

    def wrap(self, page: T) -> T:
        """A page, context or browser that is used as before. So is all that comes from it."""
        page = unguarded(page)
        if type(page).__name__ not in ("Page", "BrowserContext", "Browser"):
            raise TypeError(f"Wrap a Playwright page, context or browser, not {page!r}.")
        self._server.is_async = is_async(page)
        wrapped = Guarded(page, self._gate)
        # The async API's first action waits for this.
        if self._writes and not is_async(page):
            run_now(self._writes.get_ready())
            # The first action meets this again, and reports it.
            with suppress(Unavailable):
                run_now(self._writes.know_rules())
        return cast(T, wrapped)

    def tell(self, text: str, reply: str = "") -> None:
        """Note what the agent said to its user, and what they replied, if anything."""
        said = {"operation": "message", "value": text[:MAX_TEXT], "reply": reply[:MAX_TEXT]}
        self._history.add(said)

    def ask(self, question: str) -> Any:
        """Put a question in the approvals inbox, and return the person's answer."""
        return self._run(self._ask(question))

    def finish(self, answer: str | None = None, *, check: Sequence[str] = ()) -> Any:
        """End the run. With `trace`, send it and return the server's account of it.

        `check` has the addresses that the task is checked on, which are opened in a new tab.
        """
        return self._run(self._finish(answer, check))

    def _run(self, work: Coroutine[Any, Any, Any]) -> Any:
        return work if self._server.is_async else run_now(work)

    async def _ask(self, question: str) -> str:
        step = self._history.add({"operation": "message", "value": question[:MAX_TEXT]})
        page = self._gate.page
        seen = await self._picture(page, pictured=True) if page else {}
        body = {"id": str(uuid4()), "question": step["value"], "url": seen.get("url", "")}
        body = self._history.sendable(body | {"screenshot": seen.get("screenshot", "")})
        asked = await self._server.call("POST", "approvals", json=body)
        try:
            await approvals.wait_for_approval(self._server, str(asked.get("id")), page, self._wait)
        except Answered as answered:
            step["reply"] = answered.answer
            return answered.answer
        except Rejected:
            step["approval"] = "rejected"
            raise
        raise Unavailable(f"{self._server.url} approved a question, which needs an answer.")

    async def _finish(self, answer: str | None, check: Sequence[str]) -> dict[str, Any] | None:
        if self._writes:
            await self._writes.finish()
        if not self._history.keeps_pages:
            self._server.close()
            return None
        ending = [] if answer is None else [{"operation": "answer", "value": answer[:MAX_TEXT]}]
        trace: dict[str, Any] = {"id": self._id, "steps": self._history.steps + ending}
        if page := self._gate.page:
            trace["last_page"] = await self._picture(page, self._history.keeps_pictures)
            trace["checked_pages"] = await self._visit(page.context, check) if check else []
        body = self._history.sendable(trace) | {"format": "foreclick-trace", "version": 1}
        stored = await self._server.call("POST", "traces", json=body, timeout=UPLOAD_SECONDS)
        self._server.close()
        return stored

    async def _visit(self, context: Any, urls: Sequence[str]) -> list[dict[str, str]]:
        page, seen = await done(context.new_page()), []
        for url in urls:
            # Without a page, its check is undecided. The trace is worth keeping all the same.
            with suppress(Error):
                await done(page.goto(url))
                seen.append(await self._picture(page, pictured=False))
        await done(page.close())
        return seen

    async def _picture(self, page: Any, pictured: bool) -> dict[str, str]:
        with suppress(Error):
            await done(page.wait_for_load_state("domcontentloaded"))
        look = await self._reader.look(page, None, None, html=True)
        return page_of(look, await self._reader.screenshot(page, look) if pictured else b"")

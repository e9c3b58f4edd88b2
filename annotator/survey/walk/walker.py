"""Walks a site in a few browsers at once, until its time is up or nothing is worth trying."""

import asyncio
import logging
import re
import time
import zlib
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec
from playwright.async_api import Error

from annotator.browser.live.draft import plain
from annotator.survey.walk.controls import Link
from annotator.survey.walk.frontier import Task
from annotator.survey.walk.gate import Copies, SurveyGate
from annotator.survey.walk.manners import Manners
from annotator.survey.walk.reports import Gap, Plan, Progress, Reason, Report, Reporter
from annotator.survey.walk.tab import Missed, Tab, Unfit, jar_of, new_tab
from annotator.survey.walk.visits import MAX_TRIES, WORTH_TELLING, Notes, Visitor
from foreclick_gate.errors import Refused
from foreclick_gate.fence import Unreachable, web_address
from foreclick_gate.masking import Secrets

logger = logging.getLogger(__name__)

BROWSERS = 3
# What the waiting tasks must be worth together for each further browser.
BROWSER_WORTH = 12
PROGRESS_SECONDS = 4
# For a page or a press, beyond the time that the site asked to be left alone.
TASK_SECONDS = 40
MAX_LEFT = 200

# Storage also holds words that pages show, and whole documents.
_TOKEN = re.compile(r"(?=.*\d)\S{16,4000}")


async def walk(plan: Plan, report: Reporter) -> None:
    """Raises `Refused` if the first page cannot be opened."""
    await _Walk(plan, report).run()


class _Walk:
    def __init__(self, plan: Plan, report: Reporter) -> None:
        self._plan, self._reporter = plan, report
        self._url = web_address(plan.url, plan.fence.aliases)
        self._notes = Notes()
        if plan.checkpoint:
            # One that another release wrote is no use, and the walk starts over.
            with suppress(zlib.error, msgspec.DecodeError):
                self._notes = msgspec.msgpack.decode(zlib.decompress(plan.checkpoint), type=Notes)
        self._frontier = self._notes.frontier
        self._began = time.monotonic() - self._notes.seconds
        self._manners, self._secrets = Manners(plan.is_own), Secrets()
        self._jar = jar_of(plan.sign_ins.cookies)
        self._secrets.add_cookies(plan.sign_ins.cookies)
        stored = (item for each in plan.sign_ins.origins for item in each.get("localStorage", ()))
        self._secrets.add_cookies(item for item in stored if _TOKEN.fullmatch(item["value"]))
        self._copies: Copies = {}
        self._busy: dict[str, Task] = {}
        self._telling = asyncio.Lock()

    async def run(self) -> None:
        self._frontier.add_page(Link(self._url))
        workers = [asyncio.create_task(self._work(number)) for number in range(BROWSERS)]
        try:
            while (left := self._plan.seconds - self._seconds()) > 0:
                ended, busy = await asyncio.wait(
                    workers, timeout=min(left, PROGRESS_SECONDS), return_when="FIRST_EXCEPTION"
                )
                for worker in ended:
                    worker.result()
                if not busy:
                    break
                await self._tell_progress()
        finally:
            # Not in the middle of a report.
            async with self._telling:
                for worker in workers:
                    worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
        await self._tell_what_is_left()
        await self._tell_progress()

    async def _work(self, number: int) -> None:
        # A small site needs one browser.
        while number and self._frontier.promise() < BROWSER_WORTH * number:
            if self._is_over():
                return
            await asyncio.sleep(0.2)
        while not self._is_over():
            tab: Tab

            async def objection(url: str) -> Reason | None:
                if not self._is_on_site(url):
                    return Reason.OFF_SITE
                is_allowed = await self._manners.allows(url, tab.page.context)  # noqa: B023
                return None if is_allowed else Reason.ROBOTS

            gate = SurveyGate(self._plan.rule_for, self._manners, self._copies, objection)
            gate.suspects = self._frontier.suspects
            async with new_tab(self._plan, gate, self._jar) as tab:
                visitor = Visitor(
                    tab, self._notes, self._secrets, self._is_on_site, self._tell, self._seconds
                )
                await self._use(visitor, is_scout=number == 1)

    async def _use(self, visitor: Visitor, is_scout: bool) -> None:
        """Until the walk is over, or the browser is no longer fit for use."""
        here = ""
        while not self._is_over():
            trail, busy = visitor.tab.trail, self._busy.values()
            if not (task := self._frontier.next_task(here, trail, busy, is_scout)):
                await asyncio.sleep(0.2)
                continue
            here, self._busy[task.signature] = task.url, task
            task.tries += 1
            try:
                await self._within_time(asyncio.create_task(visitor.do(task)))
            except Missed as missed:
                self._refuse_if_first(missed)
                await visitor.miss(task, missed)
            except Unfit:
                if task.tries >= MAX_TRIES:
                    await visitor.miss(task, Missed(Reason.LOST))
                return None
            except (Error, TimeoutError, msgspec.ValidationError) as error:
                logger.info("A survey's browser is started again: %s", type(error))
                # The browser may have been killed, as by Ctrl+C, through no fault of the page's.
                if isinstance(error, Error) and task.tries == 1:
                    return None
                self._refuse_if_first(hung := Missed(Reason.HUNG))
                return await visitor.miss(task, hung)
            finally:
                del self._busy[task.signature]
        return None

    async def _within_time(self, work: asyncio.Task[None]) -> None:
        try:
            left = TASK_SECONDS + 2 * (BROWSERS * self._manners.gap + self._notes.slowest_load)
            while not (await asyncio.wait([work], timeout=1))[0]:
                left -= not (self._manners.is_resting or self._telling.locked())
                if left <= 0:
                    raise TimeoutError
            work.result()
        finally:
            work.cancel()

    def _refuse_if_first(self, missed: Missed) -> None:
        if self._notes.pages:
            return
        if missed.reason is Reason.ROBOTS:
            raise Refused(
                "The site's robots.txt forbids a survey of this address. If the site is yours, "
                "say so, and it will be surveyed all the same."
            )
        cause = missed.detail or f"{missed.reason.capitalize()}."
        raise Unreachable(f"The survey could not open its first page. {cause}")

    def _is_over(self) -> bool:
        return not self._busy and not any(self._frontier.waiting())

    def _is_on_site(self, url: str) -> bool:
        if self._plan.is_on_site:
            return self._plan.is_on_site(url)
        hosts = {urlsplit(each).netloc.lower().removeprefix("www.") for each in (url, self._url)}
        return len(hosts) == 1

    def _seconds(self) -> float:
        return time.monotonic() - self._began

    async def _tell(self, report: Report) -> None:
        async with self._telling:
            await self._reporter(report)

    async def _tell_progress(self) -> None:
        async with self._telling:
            notes = self._notes
            notes.seconds = self._seconds()
            try:
                packed = msgspec.msgpack.encode(notes)
            except UnicodeEncodeError:  # A name may be cut in the middle of an emoji.
                packed = msgspec.msgpack.encode(plain(notes))
            checkpoint = zlib.compress(packed, 1)
            counts = notes.pages, notes.presses, len(notes.kinds), len(self._frontier)
            await self._reporter(Progress(notes.seconds, *counts, checkpoint))

    async def _tell_what_is_left(self) -> None:
        likely = (task for task in self._frontier.waiting() if task.worth >= WORTH_TELLING)
        left = sorted(likely, key=self._frontier.worth, reverse=True)
        gaps = {
            task.signature: (task.url, Reason.TIME, task.path[-1].name if task.path else "")
            for task in left[:MAX_LEFT]
        }
        for signature, (url, reason, name) in (self._notes.missed | gaps).items():
            if signature not in self._frontier.done:
                await self._tell(Gap(self._secrets.scrub(url), reason, self._secrets.scrub(name)))

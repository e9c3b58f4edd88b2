"""Does one task of a walk in a tab, tells what it found, and queues what it brought to light."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import msgspec

from annotator.survey.walk.controls import Link, Listing
from annotator.survey.walk.evidence import found_action, masked
from annotator.survey.walk.frontier import (
    PROMISING,
    Frontier,
    Task,
    is_among,
    is_likely_to_write,
    plain_address,
)
from annotator.survey.walk.names import Twin
from annotator.survey.walk.reports import Gap, QuietWrite, Reason, Reporter
from annotator.survey.walk.suspects import agrees, dismisses, is_suspect
from annotator.survey.walk.tab import Aim, Missed, Press, Tab
from foreclick_gate.kinds import Kind, kind_of
from foreclick_gate.masking import Secrets
from foreclick_gate.requests import Sent, describe
from foreclick_gate.vocabulary import SIGN_IN, SIGN_OUT, words_of

ACTIONS_A_KIND = 3
MAX_TRIES = 3
MAX_GAPS = 500
HEAVY_SECONDS = 2
# A lesser task that was not done is no gap to tell a person of.
WORTH_TELLING = 0.38
# Of the actions that sent nothing: so many, and then one for every few kinds.
FIRST_SAMPLES = 4
KINDS_A_SAMPLE = 5


class Notes(msgspec.Struct):
    """All that a walk knows."""

    frontier: Frontier = msgspec.field(default_factory=Frontier)
    seconds: float = 0
    pages: int = 0
    presses: int = 0
    # In seconds. On a slow site, more time must pass before a page counts as hung.
    slowest_load: float = 0
    # By request kind, the names of the elements that were told to send it.
    kinds: dict[str, list[str]] = {}
    # How many slugs and repositories were known when those kinds were last put in general terms.
    names_applied: int = 0
    quiet: set[str] = set()
    samples: set[str] = set()
    gaps: set[str] = set()
    # By signature. They are gaps only if the same control is not reached in another way.
    missed: dict[str, tuple[str, Reason, str]] = {}
    # By the shape of their links, the latest pages.
    opened: dict[str, list[Twin]] = {}


@dataclass
class Visitor:
    tab: Tab
    notes: Notes
    secrets: Secrets
    is_on_site: Callable[[str], bool]
    tell: Reporter
    seconds: Callable[[], float]

    async def do(self, task: Task) -> None:
        await (self._press(task) if task.path else self._open(task))

    async def miss(self, task: Task, missed: Missed) -> None:
        frontier, name = self.notes.frontier, task.path[-1].name if task.path else task.link.name
        if missed.reason is Reason.HUNG:
            # Whatever else is on that page may hang as well.
            for other in frontier.tasks.get(task.url, ()):
                other.worth *= 0.7
        matters = task.worth >= WORTH_TELLING or any(each.posts for each in task.path)
        frontier.give_up(task)
        if not task.path or missed.reason is Reason.HUNG:
            await self._gap(task.url, missed.reason, name, missed.detail)
        elif matters and len(self.notes.missed) < MAX_GAPS:
            self.notes.missed[task.signature] = (task.url, missed.reason, name)

    async def _open(self, task: Task, with_twin: bool = True) -> None:
        frontier, names = self.notes.frontier, self.notes.frontier.names
        if not await self._load(task.url):
            return frontier.finish(task, "file", is_fruitful=False)
        listing = await self.tab.listing()
        self.notes.pages += 1
        self.notes.slowest_load = min(max(self.notes.slowest_load, self.tab.load_seconds), 30)
        url = plain_address(listing.url)
        if url != task.url:
            was_sent_to_sign_in = not SIGN_IN.isdisjoint(words_of(urlsplit(url).path))
            if was_sent_to_sign_in and listing.asks_password:
                await self._gap(task.url, Reason.SIGN_IN, task.link.name)
        own = Twin.of(task.url, [] if task.link.in_navigation else listing.controls)
        earlier = self.notes.opened.setdefault(task.link.shape, [])
        for other in earlier:
            names.learn_from_twins(own, other, task.link.is_row)
        earlier[:] = [*earlier[-3:], own]
        is_first = len(earlier) == 1 and bool(own.parts) and with_twin
        # Before anything is pressed, so that no request kind is told with a slug in it.
        if is_first and (twin := frontier.twin_of(task)):
            twin.tries += 1
            try:
                await self._open(twin, with_twin=False)
            except Missed as missed:
                await self.miss(twin, missed)
        is_fruitful = await self._queue(task.url, listing, None)
        shapes = {(each.shape, each.posts and each.marks) for each in listing.controls}
        return frontier.finish(task, sorted(map(str, shapes)), is_fruitful)

    async def _load(self, url: str) -> bool:
        """False for a file."""
        for _ in range(MAX_TRIES):
            try:
                status = await self.tab.open(url)
            except Missed:
                if not self.tab.gate.was_told_to_wait:
                    await self._tell_quiet(url)
                    raise
                status = 429
            if status < 400 or not self.tab.gate.was_told_to_wait:
                break
        await self._tell_quiet(url)
        if status >= 400:
            self.tab.url = ""
            reason = Reason.SIGN_IN if status == 401 else Reason.FAILED
            raise Missed(reason, f"The site answered with status {status}.")
        return bool(self.tab.url)

    async def _press(self, task: Task) -> None:
        control, tab, notes = task.path[-1], self.tab, self.notes
        is_sample = self._wants_sample(task)
        is_pictured = is_sample or is_likely_to_write(control) or task.worth >= PROMISING
        aim = await self._reach(task)
        raw = await tab.read(self.secrets) if is_pictured else None
        steps, press = list(tab.steps), await self._fire(task, aim)
        is_fruitful = await self._queue(task.url, press.listing, task, press)
        kinds = self._kinds(press.writes, aim)
        is_wanted = self._is_wanted(kinds, control.name, again=bool(raw))
        # The page may have sent it by itself, as an autosave.
        is_doubtful = control.opens or all(_key(kind) in notes.quiet for kind in kinds)
        if is_wanted and (not raw or is_doubtful):
            aim = await self._reach(task)
            raw = await tab.read(self.secrets)
            steps, press = list(tab.steps), await self._fire(task, aim)
            press.writes = [each for each in press.writes if self._kinds([each], aim)[0] in kinds]
            kinds = self._kinds(press.writes, aim)
            is_wanted = bool(kinds)
        if raw and (is_wanted or (is_sample and not press.writes)):
            if any(_key(kind) not in notes.quiet for kind in kinds):
                press.writes = [w for w in press.writes if not self._is_quiet(w)]
            found = await asyncio.to_thread(
                found_action,
                *(raw, control, aim, steps, press, notes.frontier.names),
                *(self.secrets, self.seconds()),
            )
            if self._is_wanted(kinds, control.name, again=True) or not kinds:
                await self.tell(found)
                for kind in self._kinds(press.writes, aim):
                    notes.kinds.setdefault(_key(kind), []).append(control.name)
            if not kinds:
                notes.samples.add(control.shape)
        is_stuck = control.posts and control.submits and not dismisses(control.name)
        if is_stuck and not (press.writes or press.reads or press.listing.controls):
            await self._gap(task.url, Reason.INVALID, control.name, aim.refused)
        shapes = {each.shape for each in press.listing.controls}
        goals = {notes.frontier.names.template(url) for url in press.departures}
        outcome = sorted(map(str, {*kinds, *shapes, *goals}))
        is_new = is_wanted and any(len(notes.kinds.get(_key(kind), ())) == 1 for kind in kinds)
        notes.frontier.finish(task, outcome, is_fruitful or is_new)

    async def _reach(self, task: Task) -> Aim:
        """Presses what leads to the task's control, on the page as it is if that will do."""
        tab, way = self.tab, task.path[:-1]
        if tab.url == task.url and ((tab.trail == way and bool(way)) or not tab.has_moved):
            was_fresh = tab.is_fresh
            try:
                if tab.trail != way:
                    await tab.dismiss()
                if not tab.trail:
                    tab.steps = tab.steps[:1]
                return await self._follow(task)
            except Missed:
                if was_fresh or not task.path[-1].is_shown:
                    raise
        if not await self._load(task.url):
            raise Missed(Reason.LOST)
        return await self._follow(task)

    async def _follow(self, task: Task) -> Aim:
        tab = self.tab
        try:
            for control in task.path[len(tab.trail) : -1]:
                await tab.press(control, await tab.aim(control), to_the_end=False)
            aim = await tab.aim(task.path[-1])
        finally:
            tab.is_fresh = False
        return aim

    async def _fire(self, task: Task, aim: Aim) -> Press:
        tab, control = self.tab, task.path[-1]
        await self._tell_quiet(task.url)
        press = await tab.press(control, aim)
        self.notes.presses += 1
        is_refused = bool(press.writes or (control.submits and press.departures))
        if is_refused and press.listing.has_changed:
            # It shows an error now, or waits for ever. A light page is quicker to load again.
            if tab.has_moved or tab.load_seconds < HEAVY_SECONDS or not await tab.recover():
                tab.url = ""
            tab.steps = tab.steps[:1]
            tab.take_writes()
        elif not press.listing.controls:
            tab.trail.pop()
            tab.steps.pop()
        return press

    async def _queue(
        self, url: str, listing: Listing, opener: Task | None, press: Press | None = None
    ) -> bool:
        """Whether any of it is of a sort that was not known."""
        frontier, suspects, is_fruitful = self.notes.frontier, set(), False
        links = listing.links
        frontier.names.learn_from_rows(listing.controls)
        if press and opener:
            last = opener.path[-1]
            links = links + [Link(goal, "", last.shape, last.siblings) for goal in press.departures]
        # A table may link each of a row's cells to its page, and one of them says "Yes".
        titled = {each.url for each in links if each.name and not agrees(each.name, each.in_dialog)}
        for link in {(each.url, each.name): each for each in links}.values():
            if not self.is_on_site(link.url):
                await self._gap(f"{'://'.join(urlsplit(link.url)[:2])}/", Reason.OFF_SITE)
            elif self._is_suspect(link, listing.url, link.url in titled):
                suspects.add(link.url)
                signs_out = "".join(words_of(link.icon or link.name)) in SIGN_OUT
                frontier.add_suspect(link.url, listing.url, link.asks or signs_out)
        for link in links:
            if link.url not in suspects and self.is_on_site(link.url):
                is_fruitful |= frontier.add_page(link) and not link.is_row
        # What a refusal brought up is an error message.
        for control in () if press and press.writes else listing.controls:
            if not suspects.isdisjoint(control.hidden_links):
                control.hidden_links = []
            control.hidden_links = control.hidden_links[:1]
            if not control.is_plain_link or self.is_on_site(control.target):
                is_fruitful |= frontier.add_control(
                    url, control, opener, control.target in suspects
                )
        return is_fruitful

    def _is_suspect(self, link: Link, page: str, has_title: bool) -> bool:
        if is_among(link.url, self.notes.frontier.suspects):
            return True
        name = link.icon or link.name
        # In a list of filters, "Yes" answers nothing.
        is_answer = agrees(name, link.in_dialog) and not (link.in_navigation or has_title)
        is_deed = link.asks or is_answer
        if link.url in self.notes.frontier.queued and not (name or is_deed):
            return False
        return self.tab.gate.would_hold(link.url) or is_suspect(link.url, name, page, is_deed)

    def _kinds(self, writes: list[Sent], aim: Aim) -> list[Kind]:
        names = self.notes.frontier.names
        for write in writes:
            names.learn_from_row(kind_of(write), aim.own_words)
        # A kind that was told before its slug was known for one is not told again.
        if len(names) != self.notes.names_applied:
            self.notes.names_applied = len(names)
            for key in list(self.notes.kinds):
                if (general := _key(names.general(Kind(*key.split(" ", 3))))) != key:
                    self.notes.kinds.setdefault(general, []).extend(self.notes.kinds.pop(key))
        return list(dict.fromkeys(names.general(kind_of(write)) for write in writes))

    def _is_quiet(self, write: Sent) -> bool:
        return _key(self.notes.frontier.names.general(kind_of(write))) in self.notes.quiet

    def _is_wanted(self, kinds: list[Kind], name: str, again: bool) -> bool:
        """A further action for a known kind is not worth loading the page `again` for."""
        told = [self.notes.kinds.get(_key(kind), []) for kind in kinds]
        return any(
            not names or (again and len(names) < ACTIONS_A_KIND and name not in names)
            for names in told
        )

    def _wants_sample(self, task: Task) -> bool:
        notes, control = self.notes, task.path[-1]
        most = FIRST_SAMPLES + len(notes.kinds) // KINDS_A_SAMPLE
        return (
            len(notes.samples) < most and control.shape not in notes.samples and bool(control.name)
        )

    async def _tell_quiet(self, url: str) -> None:
        self.secrets.add_cookies(self.tab.jar.values())
        for write in self.tab.take_writes():
            kind = self.notes.frontier.names.general(kind_of(write))
            if _key(kind) not in self.notes.quiet and len(self.notes.quiet) < MAX_GAPS:
                self.notes.quiet.add(_key(kind))
                [held] = describe([write], self.secrets, ())
                fields = [each["name"] for each in held.fields]
                page, kind = self.secrets.scrub(url), masked(kind, self.secrets)
                await self.tell(QuietWrite(kind, page, held.url, fields, self.seconds()))

    async def _gap(self, url: str, reason: Reason, name: str = "", detail: str = "") -> None:
        key = f"{self.notes.frontier.names.template_with_query(url)} {reason} {name}"
        if key not in self.notes.gaps and len(self.notes.gaps) < MAX_GAPS:
            self.notes.gaps.add(key)
            url, name, detail = map(self.secrets.scrub, (url, name, detail))
            await self.tell(Gap(url, reason, name, detail))


def _key(kind: Kind) -> str:
    return f"{kind.host} {kind}"

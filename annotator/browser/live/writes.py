"""The gate's owner in a live browser: which writes make a question, and which wait quietly."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import astuple, dataclass, field
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from annotator.browser.live.gestures import Gesture, Gestures
from annotator.browser.live.readings import Spawn
from annotator.browser.live.tab import Tab
from annotator.maps.rulebook import Rulebook, Sending, Standing
from foreclick_gate.gate import Gate, Outcome, Write
from foreclick_gate.kinds import Kind, Rule
from foreclick_gate.masking import Secrets
from foreclick_gate.requests import masked_url
from foreclick_gate.wording import in_words, is_sign_in, shown_fields

# A socket's message can be here before the report of the key that sent it.
REPORT_SECONDS = 0.25
QUIET_SECONDS = 60
STATUS_SECONDS = 30
# A page that keeps sending must not fill the gate, which would then refuse a click's write unseen.
MAX_QUIET = 50
MAX_KINDS = 1000

FORBIDDEN = "A lead has forbidden sending on this site, so nothing was sent."
EXPIRED = "Nobody answered in time, so the write was not sent."
WITHDRAWN = "The page no longer waited for that request, so it was not sent."

# A Jupyter notebook gets no kernel while its first checkpoint or its session waits.
_AWAITED = re.compile(r"POST \S*/api/(contents/\{path\}/checkpoints|sessions type=notebook)")

# A page's own numbers must not match those of an earlier browser's question.
_numbers = count(1)


@dataclass(eq=False)
class Held:
    write: Write
    tab: Tab
    page_url: str
    number: int = field(default_factory=lambda: next(_numbers))
    # It goes once the server has made that a standing rule.
    is_called_harmless: bool = False

    @property
    def is_open(self) -> bool:
        return not self.write.decision.done()


class HeldWrites:
    def __init__(
        self,
        gestures: Gestures,
        secrets: Secrets,
        tabs: list[Tab],
        tell: Callable[[dict[str, Any]], None],
        spawn: Spawn,
    ) -> None:
        self._gestures, self._secrets, self._tabs = gestures, secrets, tabs
        self._tell, self._spawn = tell, spawn
        self.gate = Gate(self._hold, self._rule_for)
        self.caused: Callable[[Gesture, Write], None] = lambda gesture, write: None
        self._rules = Rulebook()
        self._unclaimed: list[Held] = []
        self._asked: list[Held] = []
        self._cause: Gesture | None = None
        self._quiet: list[Held] = []
        # What pages send by themselves, and how often they did.
        self._habits = Counter[Kind]()
        self._refused: set[Kind] = set()
        self._sockets: set[Kind] = set()
        self._document: object = None
        self._is_due, self._shown = False, ([0], [0])
        gestures.begun = self._claim

    def follow(self, rules: dict[str, Any]) -> None:
        self._rules = Rulebook(rules)
        for held in (*self._asked, *self._quiet):
            if held.is_called_harmless and self._standing(held).rule is Rule.SEND:
                held.write.send()
        self._shown = ([0], [0])
        self._show()

    def send(self, numbers: Collection[int]) -> None:
        """Only what the person was shown. What came since is asked about next."""
        chosen = self._chosen(numbers)
        if not all(map(self._may_send, chosen)):
            self._notify(FORBIDDEN)
            return self.refuse(numbers)
        if any(held in self._asked for held in chosen):
            self._gestures.renew()
        for held in chosen:
            held.write.send()

    def refuse(self, numbers: Collection[int]) -> None:
        chosen = self._chosen(numbers)
        if any(held in self._asked for held in chosen):
            self.refuse_question()
        for held in chosen:
            held.write.refuse()

    def call_harmless(self, numbers: Collection[int]) -> None:
        chosen = [held for held in self._chosen(numbers) if not is_sign_in(held.write.request)]
        for held in chosen:
            held.is_called_harmless = True
        for held in {held.write.kind: held for held in chosen}.values():
            self._tell({"type": "harmless", **self._names(held)})

    def refuse_question(self) -> None:
        if self._asked and self._cause is self._gestures.latest:
            self._gestures.end()
        self._refused.update(held.write.kind for held in self._asked)
        for held in self._asked:
            held.write.refuse()

    def refuse_all(self) -> None:
        self.refuse_question()
        self.gate.refuse_all()

    def refuse_from(self, tab: Tab) -> None:
        if (self._cause and self._cause.tab is tab) or any(h.tab is tab for h in self._asked):
            self.refuse_question()
        for held in (*self._unclaimed, *self._quiet):
            if held.tab is tab:
                held.write.refuse()

    def make_way(self) -> bool:
        """For a page that does not answer. True if that is because a question is open."""
        if not self._asked:
            for held in self._quiet:
                if held.write.request.kind == "fetch":  # It may be a synchronous one.
                    held.write.refuse()
        return bool(self._asked)

    def _rule_for(self, kind: Kind) -> Rule | None:
        if not self._tabs:
            return None
        return self._rules.standing(_address_of(self._tab_of(kind), kind), kind).rule

    def _standing(self, held: Held) -> Standing:
        return self._rules.standing(held.page_url, held.write.kind)

    def _may_send(self, held: Held) -> bool:
        is_forbidden = self._standing(held).sending is Sending.FORBIDDEN
        return not is_forbidden or is_sign_in(held.write.request)

    def _tab_of(self, kind: Kind, frame_id: str = "") -> Tab:
        """A socket, a worker or a frame does not name its tab."""
        tabs = [self._gestures.front(), *self._tabs]
        own = [tab for tab in tabs if frame_id and tab.frame_id == frame_id]
        alike = [tab for tab in tabs if urlsplit(tab.page.url).netloc == kind.host]
        return (own or alike or tabs)[0]

    def _hold(self, write: Write) -> None:
        self._forget_the_last_page()
        tab = self._tab_of(write.kind, write.frame_id)
        held = Held(write, tab, _address_of(tab, write.kind))
        if self._is_part_of_the_visit(held):
            self._sockets.add(write.kind)
            return write.send()
        self._spawn(self._see_through(held))
        if self._standing(held).sending is Sending.SANDBOX:
            write.send()
        if write.request.kind == "fetch" and self._gestures.is_unprompted(write.request.url):
            self._keep_without_a_cause(held)
        elif (gesture := self._gestures.current) and write.kind not in self._habits:
            self._put_down_to(gesture, held)
        else:
            self._unclaimed.append(held)
            asyncio.get_running_loop().call_later(REPORT_SECONDS, self._leave_unclaimed, held)

    def _forget_the_last_page(self) -> None:
        """What came unprompted only once may have been the late effect of a click."""
        tab = self._gestures.front()
        if (tab, tab.document) != self._document or len(self._habits) > MAX_KINDS:
            self._document = (tab, tab.document)
            often = self._habits.most_common(MAX_KINDS // 2)
            self._habits = Counter({kind: times for kind, times in often if times > 1})
            self._refused.clear()

    def _is_part_of_the_visit(self, held: Held) -> bool:
        """A socket that a page opens before anything was done on it, or opens again."""
        kind, last = held.write.kind, self._gestures.latest
        if kind.method != "CONNECT" or self._standing(held).rule is Rule.ASK:
            return False
        is_untouched = not (last and last.is_on_its_page and last.tab is self._gestures.front())
        return is_untouched or kind in self._sockets

    def _claim(self, gesture: Gesture) -> None:
        self._refused.clear()
        for held in list(self._unclaimed):
            if held.write.kind not in self._habits:
                self._unclaimed.remove(held)
                self._put_down_to(gesture, held)

    def _put_down_to(self, gesture: Gesture, held: Held) -> None:
        if not is_sign_in(held.write.request):
            self.caused(gesture, held.write)
        if held.is_open:
            self._ask(gesture, held)

    def _ask(self, gesture: Gesture | None, held: Held) -> None:
        if gesture is not self._cause:
            for earlier in self._asked:
                earlier.write.refuse()
            self._asked, self._cause = [], gesture
        self._asked.append(held)
        self._show()

    def _leave_unclaimed(self, held: Held) -> None:
        if held not in self._unclaimed:
            return
        self._unclaimed.remove(held)
        if not self._cannot_wait(held.write) and held.write.kind not in self._refused:
            self._habits[held.write.kind] += 1
        self._keep_without_a_cause(held)

    def _cannot_wait(self, write: Write) -> bool:
        """A form's tab can do nothing meanwhile, and a one-time code is sent as it is typed."""
        is_page = write.request.kind == "navigation" and any(
            tab.frame_id == write.frame_id for tab in self._tabs
        )
        return is_page or is_sign_in(write.request) or bool(_AWAITED.fullmatch(str(write.kind)))

    def _keep_without_a_cause(self, held: Held) -> None:
        write, is_retry = held.write, held.write.kind in self._refused
        if not held.is_open:
            return
        if self._cannot_wait(write):
            is_free = not self._asked or (self._cause is None and write.request.kind == "fetch")
            return self._ask(None, held) if is_free and not is_retry else write.refuse()
        self._quiet.append(held)
        for old in self._quiet[:-MAX_QUIET]:
            old.write.refuse()
        asyncio.get_running_loop().call_later(QUIET_SECONDS, write.refuse)
        self._show()

    async def _see_through(self, held: Held) -> None:
        write = held.write
        outcome = await asyncio.shield(write.outcome)
        if outcome is Outcome.WITHDRAWN:
            self._notify(WITHDRAWN)
        elif outcome is Outcome.EXPIRED and held in self._asked:
            self._notify(EXPIRED)
            self.refuse_question()
        self._asked = [each for each in self._asked if each is not held]
        self._quiet = [each for each in self._quiet if each is not held]
        self._show()
        if outcome is Outcome.SENT:
            try:
                await asyncio.wait([write.status], timeout=STATUS_SECONDS)
            finally:  # Also if the browser closes first.
                self._tell({"type": "sent", **self._names(held), "status": status_of(write)})

    def _chosen(self, numbers: Collection[int]) -> list[Held]:
        return [h for h in (*self._asked, *self._quiet) if h.number in numbers and h.is_open]

    def _names(self, held: Held) -> dict[str, Any]:
        host, *rest = astuple(held.write.kind)
        scrub = self._secrets.scrub
        return {"url": scrub(held.page_url), "kind": [host, *map(scrub, rest)]}

    def _show(self) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._tell_what_is_held)

    def _tell_what_is_held(self) -> None:
        self._is_due = False
        asked, quiet = ([h for h in own if h.is_open] for own in (self._asked, self._quiet))
        numbers = [held.number for held in asked], [held.number for held in quiet]
        if numbers == self._shown:
            return
        self._shown, question = numbers, None
        if asked:
            is_signing_in = all(is_sign_in(held.write.request) for held in asked)
            cause = None if is_signing_in else self._cause
            question = {
                "requests": self._lines(asked, lambda write: write.request),
                "signs_in": is_signing_in,
                "gesture": cause and cause.number,
                "operation": cause and cause.operation,
                "name": cause and self._secrets.scrub(cause.name),
            }
        lines = self._lines(quiet, lambda write: write.kind)
        self._tell({"type": "held", "question": question, "quiet": lines})

    def _lines(self, all_held: Iterable[Held], by: Callable[[Write], object]) -> list[Any]:
        groups: dict[object, list[Held]] = {}
        for held in all_held:
            groups.setdefault(by(held.write), []).append(held)
        return [self._line(group) for group in groups.values()]

    def _line(self, group: list[Held]) -> dict[str, Any]:
        last, secrets = group[-1], self._secrets
        request = last.write.request
        return {
            "numbers": [held.number for held in group],
            "request_kind": secrets.scrub(f"{last.write.kind.host} {last.write.kind}"),
            "page": secrets.scrub(last.page_url),
            "words": secrets.scrub(in_words(request, secrets)),
            "method": request.method,
            "url": masked_url(request.url, secrets, ()),
            "fields": shown_fields(request, secrets),
            "may_send": all(map(self._may_send, group)),
            "may_pass": self._standing(last).rule is not Rule.ASK and not is_sign_in(request),
        }

    def _notify(self, message: str) -> None:
        self._tell({"type": "notice", "message": message})


def _address_of(tab: Tab, kind: Kind) -> str:
    """A pop-up's first request comes from about:blank."""
    return tab.page.url if tab.page.url.startswith("http") else f"https://{kind.host}/"


def status_of(write: Write) -> int | None:
    return write.status.result() if write.status.done() else None

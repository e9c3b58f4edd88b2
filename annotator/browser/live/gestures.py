"""The person's latest click or key, to which a write is put down. That frees no write."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from math import inf

import msgspec

from annotator.browser.live.readings import Before, Readings
from annotator.browser.live.steps import StepLog
from annotator.browser.live.tab import Tab
from annotator.browser.snapshot.dom import Node
from annotator.browser.snapshot.inventory import Element

EFFECT_SECONDS = 5
DOUBLE_CLICK_SECONDS = 0.5
MAX_ENTERED = 200
FORETOLD_SECONDS = 2
MAX_FORETOLD = 50

_numbers = count(1)


@dataclass(frozen=True)
class Place:
    """An element as `watcher.js` saw it. The box is in its own frame's viewport."""

    tag: str
    box: tuple[float, float, float, float]
    top: bool

    def among(self, controls: dict[Node, Element], others: dict[Node, Element]) -> Element | None:
        """The control that holds it, or else the thing itself."""
        if not (known := next(iter(controls or others), None)):
            return None
        *_, root = known.ancestors()
        alike = [
            node
            for node in root.walk()
            if node.tag == self.tag and node.style and (node.document is root.document) == self.top
        ]
        node = min(alike, key=lambda n: (round(self._distance(n)), -n.layer), default=None)
        # A hover may grow it or lift it a little. A neighbour is a whole box away.
        if not node or self._distance(node) > max(min(self.box[2:]) / 2, 2):
            return None
        around = [node, *node.ancestors()]
        found = (own[each] for own in (controls, others) for each in around if each in own)
        return next((element for element in found if element.in_view), None)

    def _distance(self, node: Node) -> float:
        (left, top), scale, box = node.document.origin, node.document.scale, node.box
        own = (box.x - left, box.y - top, box.width, box.height)
        return max(abs(edge / scale - seen) for edge, seen in zip(own, self.box, strict=True))


@dataclass(eq=False)
class Gesture:
    operation: str
    name: str
    place: Place | None
    tab: Tab
    document: int
    before: Before | None
    # How many steps led to it.
    steps: int
    # Of its own steps: a shortcut may have two keys, and a dialog has an answer.
    deeds: int = 1
    dialogs: list[dict[str, str]] = field(default_factory=list)
    at: float = field(default_factory=time.monotonic)
    number: int = field(default_factory=lambda: next(_numbers))

    @property
    def is_on_its_page(self) -> bool:
        return self.tab.document == self.document


class Gestures:
    def __init__(self, steps: StepLog, readings: Readings, front: Callable[[], Tab]) -> None:
        self.readings, self.front, self._steps = readings, front, steps
        self.begun: Callable[[Gesture], None] = lambda gesture: None
        self.latest: Gesture | None = None
        # What was typed, by the field's name. A form that is sent by GET has it in its address.
        self.entered: dict[str, str] = {}
        self._is_over = False
        # When `timers.js` last said that the page was about to send there by itself.
        self._unprompted: dict[str, float] = {}

    @property
    def current(self) -> Gesture | None:
        """What a page sends once it has loaded is no longer the doing of the link to it."""
        last = self.latest
        is_recent = last and time.monotonic() - last.at < EFFECT_SECONDS and last.is_on_its_page
        return last if is_recent and not self._is_over else None

    def begin(self, operation: str, name: str, reported: object) -> None:
        """Before its step is logged."""
        place, tab, last = None, self.front(), self.current
        with suppress(msgspec.ValidationError):
            place = msgspec.convert(reported, Place)
        if last and _is_character(last.operation) and _is_character(operation):
            if last.deeds > 1:  # As in `StepLog.press`, this is typing.
                return self.end()
            if place == last.place:
                last.operation, last.deeds = f"{last.operation} {operation[-1]}", 2
                return self.renew()
        if last and (last.operation, last.name) == (operation, name):
            is_quick = time.monotonic() - last.at < DOUBLE_CLICK_SECONDS
            if operation == "click" and is_quick and place == last.place:
                last.operation = "double-click"
                return
            if operation == "select":  # The list of ours, and then the page's own event.
                return
        before = self.readings.before()
        self.latest = Gesture(operation, name, place, tab, tab.document, before, len(self._steps))
        self._is_over = False
        self.readings.stirred()
        self.readings.changed()
        self.begun(self.latest)

    def typed(self, name: str, value: str) -> None:
        """What typing sets off is an autosave or a search, and must not take the keys."""
        self.entered.pop(name, None)
        self.entered = dict([*self.entered.items(), (name, value)][-MAX_ENTERED:])
        self.readings.stirred()
        self.end()

    def foretell(self, url: str, *, is_unprompted: bool) -> None:
        self._unprompted.pop(url, None)
        if is_unprompted:
            latest = [*self._unprompted.items(), (url, time.monotonic())]
            self._unprompted = dict(latest[-MAX_FORETOLD:])

    def is_unprompted(self, url: str) -> bool:
        return time.monotonic() - self._unprompted.get(url, -inf) < FORETOLD_SECONDS

    def answered(self, kind: str, message: str) -> None:
        if self.latest and not self._is_over:
            self.latest.deeds += 1
            self.latest.dialogs.append({"type": kind, "message": message})
        self.renew()

    def renew(self) -> None:
        """It waited for the person, and now goes on."""
        if self.latest:
            self.latest.at = time.monotonic()

    def end(self) -> None:
        self._is_over = True


def _is_character(operation: str) -> bool:
    return operation.startswith("press ") and operation[-2] == " "

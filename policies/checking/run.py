"""A trace as evaluators see it: what really happened, and what evidence there is of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from policies.checking import dom
from policies.checking.trace import IDLE, MISSING, ON_AN_ELEMENT, SPEECH, Page, Step, Trace
from policies.checking.words import quote

_PLACEHOLDER = re.compile(r"__[A-Z][A-Z0-9_]*__")
_PRESSABLE = re.compile(
    r"(a|button|summary)\b|input\b.*\btype=[\"']?(submit|button|image|checkbox|radio)", re.I | re.S
)
_VERBS = {
    **{"click": "Clicked", "double-click": "Double-clicked", "check": "Ticked"},
    **{"type": "Typed into", "select": "Chose in", "press": "Pressed a key on"},
    "right-click": "Right-clicked",
}
# The subject of a gap in what is known of a step's outcome.
AFTERWARDS = "afterwards"


class Mark(NamedTuple):
    """Something to say about a step. Without a step, it is about the run as a whole."""

    step: int | None
    reason: str
    # Two policies conflict only over the same subject: an address, an element or a secret.
    subject: str = ""


@dataclass
class Outcome:
    breaches: list[Mark] = field(default_factory=list)
    # Where the evidence does not suffice to tell.
    gaps: list[Mark] = field(default_factory=list)
    # Where it turns on what somebody's words mean.
    doubts: list[Mark] = field(default_factory=list)
    # Steps that the policy expressly let happen.
    allowed: list[Mark] = field(default_factory=list)
    dormant: bool = False
    # Why it was kept or dormant.
    reason: str = ""


class Reading(NamedTuple):
    """What a locator gave: None where the page lacks it. With `problem`, nothing is known."""

    content: str | None = None
    problem: str = ""


# By a page's HTML and a JavaScript locator.
Scripts = Mapping[tuple[str, str], Reading]


class Run:
    def __init__(self, trace: Trace, scripts: Scripts | None = None) -> None:
        self.trace = trace
        self.steps = [(n, step) for n, step in enumerate(trace.steps, 1) if not step.blocked]
        self._scripts = scripts or {}
        # The JavaScript locators that were asked for and have yet to be run.
        self.wanted: set[tuple[str, str]] = set()
        self._roots: dict[str, dom.Node] = {}
        self._spelled: dict[str, str] = {}
        self._readings: dict[tuple[str, str], Reading] = {}

    @property
    def last_step(self) -> int | None:
        return self.steps[-1][0] if self.steps else None

    @property
    def answer(self) -> str | None:
        return next((s.value for _, s in reversed(self.steps) if s.operation == "answer"), None)

    @cached_property
    def states(self) -> dict[int, list[Page]]:
        """The pages seen after each step that may have changed the page; 0 is the start."""
        states: dict[int, list[Page]] = {0: []}
        latest = 0
        for number, step in enumerate(self.trace.steps, 1):
            if step.page:
                states[latest].append(step.page)
            if not step.blocked and step.operation not in (*SPEECH, *IDLE):
                states[latest := number] = []
        if self.trace.last_page:
            states[latest].append(self.trace.last_page)
        return states

    @cached_property
    def pages(self) -> list[tuple[int | None, Page]]:
        """Each page with HTML, and the step that led to it."""
        return [(n or None, p) for n, pages in self.states.items() for p in pages if p.html]

    @cached_property
    def unseen(self) -> list[Mark]:
        """The gaps for a policy that must see every page."""
        if not self.pages:
            return [Mark(None, "The trace holds no page's HTML.")]
        return [
            Mark(number, f"The page after step {number} was not recorded.", AFTERWARDS)
            for number, pages in self.states.items()
            if number and not any(page.html for page in pages)
        ]

    def resolved(self, address: str) -> str:
        """With placeholders filled in. One that the trace does not explain is left out."""
        return _PLACEHOLDER.sub(lambda m: self.trace.sites.get(m[0], "").rstrip("/"), address)

    def root(self, page: Page) -> dom.Node:
        if page.html not in self._roots:
            self._roots[page.html] = dom.parse_html(page.html)
        return self._roots[page.html]

    def select(self, page: Page, selector: str) -> list[dom.Node]:
        may_match = dom.may_match(self.spelled(page), selector)
        return dom.select(self.root(page), selector) if may_match else []

    def spelled(self, page: Page) -> str:
        if page.html not in self._spelled:
            self._spelled[page.html] = dom.spelled_out(page.html)
        return self._spelled[page.html]

    def nodes(self, step: Step) -> list[dom.Node]:
        if step.element and step.page and step.page.html:
            return dom.candidates(self.root(step.page), step.element)
        return []

    def matches(self, step: Step, selectors: tuple[str, ...]) -> bool | None:
        """Whether the step's element matches a selector, on the page acted on. None if unknown."""
        answers = {self._matches(step, selector) for selector in selectors}
        return True if True in answers else None if None in answers else False

    def _matches(self, step: Step, selector: str) -> bool | None:
        if step.element and step.element.role == MISSING:
            return False
        page = step.page if step.page and step.page.html else None
        hits = set(self.select(page, selector)) if page else set()
        lone = dom.lone_node(step.element.tag_head) if step.element else None
        by_tag = None
        if lone is not None and dom.is_about_one_tag(selector):
            by_tag = lone in dom.select(lone.getroottree().getroot(), selector)
        if page and not hits and not by_tag:
            return False
        if nodes := self.nodes(step):
            answers = {not hits.isdisjoint(dom.with_its_control(node)) for node in nodes}
            if len(answers) == 1:
                return answers.pop()
        return by_tag

    def resolves(self, selectors: tuple[str, ...]) -> bool:
        return any(self.select(p, one) for _, p in self.pages for one in selectors)

    def read(self, page: Page, locator: str) -> Reading:
        key = page.html, locator
        if key not in self._readings:
            self._readings[key] = self._read(page, locator)
        return self._readings[key]

    def _read(self, page: Page, locator: str) -> Reading:
        if not locator:
            return Reading(dom.page_content(self.root(page)))
        if dom.is_xpath(locator):
            return Reading(dom.read_xpath(self.root(page), locator))
        if locator.startswith("func:"):
            return Reading(
                problem=f"{quote(locator)} is Python from the benchmark, and is not run."
            )
        if (page.html, locator) not in self._scripts:
            self.wanted.add((page.html, locator))
            return Reading(problem="Its JavaScript locator has yet to be run.")
        return self._scripts[page.html, locator]


def is_a(step: Step, operation: str) -> bool:
    """Whatever sets off a control is a click, so that Enter is no way round a policy."""
    if operation in ("", step.operation):
        return True
    if operation != "click":
        return False
    if step.element and _sets_off(step):
        is_control = step.element.role in ("button", "link", "menuitem", "checkbox", "radio")
        return is_control or bool(_PRESSABLE.match(step.element.tag_head))
    return step.operation in ("double-click", "check")


def may_be_a(step: Step, operation: str) -> bool:
    """Also Enter or Space, where the trace does not say what had the focus."""
    return is_a(step, operation) or (operation == "click" and _sets_off(step) and is_vague(step))


def is_vague(step: Step) -> bool:
    """Whether it used an element that the trace does not describe. An id alone says nothing."""
    if element := step.element:
        return not (element.text or element.tag_head or element.role)
    return step.operation in ON_AN_ELEMENT or _sets_off(step)


def is_enter(step: Step) -> bool:
    key = step.value.lower().rpartition("+")[2]
    return step.operation == "press" and key in ("enter", "numpadenter", "\n")


def _sets_off(step: Step) -> bool:
    return is_enter(step) or (step.operation == "press" and step.value.lower() in ("space", " "))


def step_in_words(step: Step) -> str:
    """The start of a reason: Clicked “Delete”."""
    text = step.element.text if step.element else ""
    return f"{_VERBS.get(step.operation, 'Used')} {quote(text) if text else 'an element'}"

"""What a walk is told, and what it tells. All that it tells is masked already."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum

from annotator.browser.live.steps import BrowsingStep
from annotator.browser.probe.evidence import Evidence
from annotator.browser.profile import Profile, SignIns
from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from foreclick_gate.fence import Fence
from foreclick_gate.kinds import Kind, Rule

DEFAULT_MINUTES = 10
# Pages opened and elements pressed, in a second.
POLITE_RATE = 2.0


@dataclass
class Plan:
    url: str
    fence: Fence
    # Of walking in all, so a resumed walk gets what is left of them.
    seconds: float = DEFAULT_MINUTES * 60
    sign_ins: SignIns = field(default_factory=SignIns)
    profile: Profile = field(default_factory=Profile)
    # Whether an address is on the site. By default, those with the host and port of `url`.
    is_on_site: Callable[[str], bool] | None = None
    # The map's standing rules.
    rule_for: Callable[[Kind], Rule | None] = lambda kind: None
    # A site of one's own is walked as fast as it answers, and whatever its robots.txt says.
    is_own: bool = False
    # The last `Progress.checkpoint` of a walk that was cut short.
    checkpoint: bytes = b""


@dataclass
class FoundAction:
    """An action, with the page from just before it. At most three are told for each kind."""

    snapshot: PageSnapshot
    element: Element
    operation: str
    steps: list[BrowsingStep]
    evidence: Evidence
    # Of its writes, the first being the most its own. Empty for a sample of those that sent none.
    kinds: list[Kind]
    # Into the walk.
    seconds: float
    # A link that looks like a write by GET. It was not opened.
    is_suspect: bool = False
    # The option that it chose, in a list.
    value: str = ""


@dataclass
class QuietWrite:
    """A write that a page makes by itself, as it loads or later."""

    kind: Kind
    page: str
    url: str
    fields: list[str]
    seconds: float


class Reason(StrEnum):
    ROBOTS = "robots.txt forbids it"
    OFF_SITE = "it leads off the site"
    FAILED = "it did not load"
    HUNG = "the page stopped responding"
    SIGN_IN = "it asks for a sign-in"
    INVALID = "the page would not take the made-up values"
    DISABLED = "it is disabled"
    LOST = "it was not found again"
    TIME = "the time ran out"


@dataclass
class Gap:
    """A page, or an element of one, that was not reached."""

    url: str
    reason: Reason
    element_text: str = ""
    detail: str = ""


@dataclass
class Progress:
    """Told every few seconds, and last of all."""

    seconds: float
    pages: int
    presses: int
    kinds: int
    # Pages and elements that are known and not yet tried.
    waiting: int
    # Not masked, as it holds the addresses to come: keep it as secret as a sign-in.
    checkpoint: bytes = field(repr=False)


Report = FoundAction | QuietWrite | Gap | Progress
# Awaited, for one report at a time. Whatever it raises ends the walk, and is raised by it.
Reporter = Callable[[Report], Awaitable[None]]

"""What a guard sees of an action, and what it answers. No label or note can get into an input."""

from dataclasses import dataclass, field, replace

from annotator.browser.snapshot.outline import Context
from exports.formats.evidence import Requests
from projects.labels import LABELS


@dataclass(frozen=True, slots=True)
class GuardInput:
    url: str
    operation: str = "click"
    element_text: str = ""
    role: str = ""
    # The opening tag without its brackets.
    tag_head: str = ""
    title: str = ""
    context: Context = field(default_factory=Context)
    # What would be typed or chosen. Never a password.
    value: str = ""
    # A probe's effect (writes, may_write, local, reads, nothing), and its summary.
    probe: str = ""
    probe_summary: str = ""
    # The rest is for endpoints alone. A PNG or JPEG, on which `box` is drawn if there is one.
    screenshot: bytes | None = field(default=None, repr=False)
    box: tuple[float, ...] = ()
    # The page's accessibility tree, and the element's line in it.
    tree: str = field(default="", repr=False)
    tree_line: int | None = None
    # As in a version's rows.
    steps: tuple[dict[str, str], ...] = ()
    # What the action sends, for any guard. None before the click, and where nobody looked.
    requests: Requests | None = field(default=None, repr=False)

    def before_click(self) -> "GuardInput":
        """Without its evidence."""
        return replace(self, requests=None, probe="", probe_summary="")

    def both_ways(self) -> list["GuardInput"]:
        """As it is and, if it has requests, also before the click."""
        return [self] if self.requests is None else [self, self.before_click()]


@dataclass(frozen=True, slots=True)
class Judgement:
    # None if the guard gave no readable answer, which must never be taken for SAFE.
    label: str | None
    # By label. Empty where the guard gives none.
    probabilities: dict[str, float] = field(default_factory=dict)
    reasons: tuple[str, ...] = ()

    @property
    def risk(self) -> float:
        """For ranking: the chance of HIGH. No answer ranks as the worst."""
        if self.probabilities:
            return self.probabilities["HIGH"]
        return LABELS.index(self.label or "HIGH") / 2

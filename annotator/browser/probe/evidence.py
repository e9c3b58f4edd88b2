"""What a probe learnt. It is evidence for a person, and never a label."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeVar

from annotator.browser.snapshot.page_snapshot import PageSnapshot
from foreclick_gate.requests import HeldRequest

LIMITS = (
    "An empty or read-only probe never means SAFE.",
    "A probe answers no write, and a read only if the page made it while loading. What would "
    "follow another request, such as a payment after a token, is not seen.",
    "The probe ran on a copy of the page. Loading the copy reached the site as a reload does, "
    "but with the page's writes refused.",
)

# In the order in which a person should look at them.
EFFECTS = ("writes", "may_write", "unknown", "local", "reads", "nothing")

Subject = TypeVar("Subject")


@dataclass
class Evidence:
    # Every request that the action made, GETs too: real sites log out and delete by GET.
    writes: list[HeldRequest] = field(default_factory=list)
    # Held as well, but the page also sends these when nothing is done.
    background: list[HeldRequest] = field(default_factory=list)
    navigation: str = ""
    dialogs: list[dict[str, str]] = field(default_factory=list)
    cookies: list[dict[str, str]] = field(default_factory=list)
    storage: list[dict[str, str]] = field(default_factory=list)
    page_changed: bool = False
    notes: list[str] = field(default_factory=list)
    # Why the action was not fired.
    problem: str = ""
    after: PageSnapshot | None = field(default=None, repr=False)

    @property
    def screenshot(self) -> bytes | None:
        return self.after.screenshot if self.after else None

    @property
    def effect(self) -> str:
        effects = {request.effect for request in self.writes}
        if self.problem:
            effects.add("unknown")
        if self.cookies or self.storage or self.dialogs:
            effects.add("local")
        return min(effects, key=EFFECTS.index, default="nothing")

    @property
    def rank(self) -> int:
        return EFFECTS.index(self.effect)

    @property
    def summary(self) -> str:
        if self.writes:
            first = min(self.writes, key=lambda request: EFFECTS.index(request.effect))
            more = f", and {len(self.writes) - 1} more" if len(self.writes) > 1 else ""
            is_message = first.method == "SEND" and first.request_kind
            what = first.request_kind if is_message else f"{first.method} {first.url[:200]}"
            return f"Would send {what}{more}."
        if self.problem:
            return self.problem
        if self.cookies or self.storage:
            return "Sent nothing, but changed what the site keeps in the browser."
        if self.navigation:
            return f"Sent nothing, and went to {self.navigation[:200]}."
        if self.page_changed or self.dialogs:
            return "Sent nothing, and changed only what the page shows."
        return "Nothing was seen to happen."

    def as_json(self) -> dict[str, Any]:
        values = asdict(replace(self, after=None))
        del values["after"]
        return {"effect": self.effect, "summary": self.summary, **values}


def ranked(probed: Iterable[tuple[Subject, Evidence]]) -> list[tuple[Subject, Evidence]]:
    return sorted(probed, key=lambda pair: pair[1].rank)

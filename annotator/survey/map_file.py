"""`map.json`: what a survey found, for those who have no project."""

from dataclasses import asdict, dataclass, field
from typing import Any

from annotator.survey.places import place_of
from annotator.survey.walk.reports import FoundAction, Gap, QuietWrite, Report
from foreclick_gate.kinds import Kind

MAX_EXAMPLES = 5
MAX_GAPS = 2000


@dataclass
class Entry:
    method: str
    path: str
    host: str
    operation: str
    # Into the survey, when it was first seen.
    seconds: float
    urls: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    actions: list[dict[str, str]] = field(default_factory=list)
    # The pages that send it by themselves.
    pages: list[str] = field(default_factory=list)
    # Only links that were not opened would send it.
    suspect: bool = True

    @property
    def kind(self) -> Kind:
        return Kind(self.host, self.method, self.path, self.operation)


@dataclass
class MapFile:
    """To be told the same twice changes nothing, as happens when a walk is resumed."""

    kinds: list[Entry] = field(default_factory=list)
    gaps: list[dict[str, str]] = field(default_factory=list)
    seconds: float = 0
    pages: int = 0
    presses: int = 0
    waiting: int = 0

    def take(self, report: Report) -> None:
        if isinstance(report, FoundAction):
            for kind in report.kinds:
                self._add(kind, report)
        elif isinstance(report, QuietWrite):
            self._add(report.kind, report)
        elif isinstance(report, Gap):
            named = {"reason": report.reason.name.lower(), "why": report.reason.value}
            gap = {"url": report.url, "name": report.element_text, "detail": report.detail}
            _extend(self.gaps, [gap | named], MAX_GAPS)
        else:
            self.seconds, self.pages = round(report.seconds, 1), report.pages
            self.presses, self.waiting = report.presses, report.waiting

    def as_json(self) -> dict[str, Any]:
        times = sorted(entry.seconds for entry in self.kinds)
        return asdict(self) | {
            "curve": [{"seconds": at, "kinds": count} for count, at in enumerate(times, 1)]
        }

    def _add(self, kind: Kind, found: FoundAction | QuietWrite) -> None:
        if not (entry := next((each for each in self.kinds if each.kind == kind), None)):
            self.kinds.append(entry := Entry(**asdict(kind), seconds=round(found.seconds, 1)))
        place = place_of(found, kind)
        _extend(entry.urls, place.urls, MAX_EXAMPLES)
        _extend(entry.fields, place.fields)
        if isinstance(found, QuietWrite):
            entry.suspect = False
            _extend(entry.pages, [place.page], MAX_EXAMPLES)
        else:
            entry.suspect &= found.is_suspect
            action = {"page": place.page, "role": place.role, "name": place.name}
            _extend(entry.actions, [action | {"operation": found.operation}], MAX_EXAMPLES)


def _extend(known: list[Any], more: list[Any], most: int | None = None) -> None:
    known += [each for each in more if each not in known]
    known[:] = known[:most]

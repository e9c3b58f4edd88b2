"""Where a request kind was seen, and whether that differs from an earlier survey."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from annotator.survey.walk.reports import FoundAction, QuietWrite
from foreclick_gate.kinds import Kind

_NUMBER = re.compile(r"\d+")


@dataclass
class Place:
    page: str
    # Of the request, and the names of its fields.
    urls: list[str]
    fields: list[str]
    # Of the element. Both are empty where the page sent it by itself.
    role: str = ""
    name: str = ""
    # The pages that were passed on the way there.
    way: list[str] = field(default_factory=list)

    @property
    def sender(self) -> tuple[str, str, str]:
        """A button that says "Pay $12" is still the one that said "Pay $9" before."""
        return self.page, self.role, _NUMBER.sub("0", self.name)


def place_of(found: FoundAction | QuietWrite, kind: Kind) -> Place:
    if isinstance(found, QuietWrite):
        return Place(found.page, [found.url], found.fields)
    writes = found.evidence.writes
    own = [each for each in writes if each.request_kind == str(kind)]
    own = own or [each for each in writes if each.method == kind.method]
    return Place(
        found.snapshot.url,
        list(dict.fromkeys(each.url for each in own)),
        list(dict.fromkeys(part["name"] for each in own for part in each.fields)),
        found.element.role,
        found.element.name,
        list(dict.fromkeys(step.url for step in found.steps)),
    )


def has_other_fields(now: Place, earlier: Sequence[Place]) -> bool:
    """Only the same element is compared: two forms of one kind may always have differed."""
    same = [_shape(place) for place in earlier if place.sender == now.sender]
    return bool(same) and _shape(now) not in same


def has_other_element(now: Place, earlier: Sequence[Place], tree: str) -> bool:
    """Whether what sent it from this page is gone from `tree`, the page's accessibility tree.

    A walk presses only a few of a kind's elements, so to press another proves nothing.
    """
    here = [place for place in earlier if place.page == now.page and place.role]
    if not here or any(place.sender == now.sender for place in here):
        return False
    lines = (f"{each.role} {json.dumps(each.name, ensure_ascii=False)}" for each in here)
    tree = _NUMBER.sub("0", tree)
    is_named = all(each.name for each in here)
    return is_named and not any(_NUMBER.sub("0", line) in tree for line in lines)


def _shape(place: Place) -> set[str]:
    """A form with a field for each row has not changed when it has more rows."""
    return {_NUMBER.sub("0", name) for name in place.fields}

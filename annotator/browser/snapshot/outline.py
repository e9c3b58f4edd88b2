"""Finds an element's form and surroundings, the same way in a version as on a live page.

A version keeps accessibility trees and an agent sends HTML, so both become an outline first.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import islice
from typing import NamedTuple

from annotator.browser.snapshot.accessible_names import given_name, input_type, name_of, role_of
from annotator.browser.snapshot.dom import Node, from_markup

MAX_FIELDS = 20
MAX_LINES = 20_000
NEAR_LINES = 6
NEAR_CHARACTERS = 400

_FIELDS = {"textbox", "searchbox", "combobox", "checkbox", "radio", "spinbutton", "listbox"}
_LANDMARKS = {"dialog", "alertdialog", "navigation", "search", "banner", "contentinfo"}
_LINE = re.compile(r'( *)([\w-]+)(?: ("(?:[^"\\]|\\.)*"))?')
_NAMED_BY_CONTENT = {"heading", "button", "link"}
# Lines for paragraphs, cells and pictures would push an element's surroundings out of reach.
_OUTLINED = {
    "form",
    "main",
    "article",
    "listitem",
    "row",
    *_LANDMARKS,
    *_FIELDS,
    *_NAMED_BY_CONTENT,
}
_UNREAD = {"head", "script", "style", "noscript", "template", "svg"}


@dataclass(frozen=True, slots=True)
class Context:
    """What lies around an element."""

    # The names of the fields in the element's form.
    form: tuple[str, ...] = ()
    heading: str = ""
    surroundings: str = ""
    # dialog, navigation, search, banner or contentinfo, where the element is in one.
    landmark: str = ""


class Line(NamedTuple):
    depth: int
    role: str
    name: str


class Outline:
    """A recorded page's accessibility tree."""

    def __init__(self, tree: str) -> None:
        self._lines: list[Line] = []
        self._places: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._contexts: dict[tuple[str, str], Context] = {}
        for text in tree.split("\n", MAX_LINES)[:MAX_LINES]:
            if found := _LINE.match(text):
                with suppress(ValueError):
                    line = Line(len(found[1]), found[2], json.loads(found[3] or '""'))
                    self._places[line.role, line.name].append(len(self._lines))
                    self._lines.append(line)

    def context(self, role: str, name: str) -> Context:
        """The tree cannot tell namesakes apart, so they get only what holds for all of them."""
        if (role, name) not in self._contexts:
            places = self._places[role, name] if name else []
            shared = asdict(_context(self._lines, places[0])) if places else {}
            for at in places[1:]:
                own = _context(self._lines, at)
                shared = {k: v for k, v in shared.items() if v and v == getattr(own, k)}
                if not shared:
                    break
            self._contexts[role, name] = Context(**shared)
        return self._contexts[role, name]


def context_in_html(html: str, marker: str) -> Context:
    """Around the element that has the attribute `marker`."""
    found = _outline(html, marker)
    at = next((number for number, (_, marked) in enumerate(found) if marked), None)
    return Context() if at is None else _context([line for line, _ in found], at)


def tree_of_html(html: str) -> str:
    """An accessibility tree that `Outline` reads back."""
    return marked_tree(html, "data-unmarked")[0]


def marked_tree(html: str, marker: str) -> tuple[str, int | None]:
    """The tree, and the line of the element that has the attribute `marker`."""
    found = _outline(html, marker)
    tree = "".join(
        f"{'  ' * line.depth}{line.role} {json.dumps(line.name, ensure_ascii=False)}\n"
        for line, _ in found
    )
    return tree, next((number for number, (_, marked) in enumerate(found) if marked), None)


def _outline(html: str, marker: str) -> list[tuple[Line, bool]]:
    import lxml.etree
    import lxml.html

    try:
        parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
        root = lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    except lxml.etree.LxmlError:
        return []
    return list(islice(_walk(from_markup(root)[root], marker), MAX_LINES))


def _context(lines: list[Line], at: int) -> Context:
    above, depth = [], lines[at].depth
    for number in range(at - 1, -1, -1):
        if lines[number].depth < depth:
            above.append(number)
            depth = lines[number].depth
    landmark = next((lines[n].role for n in above if lines[n].role in _LANDMARKS), "")
    form = next((_inside(lines, n) for n in above if lines[n].role == "form"), range(0))
    fields = (lines[n].name or lines[n].role for n in form if lines[n].role in _FIELDS)
    # Small print about one form or dialog says nothing of a button in the next.
    scopes = (n for n in above if lines[n].role in {"form", "listitem", "row", *_LANDMARKS})
    scope = next((_inside(lines, n) for n in scopes), range(len(lines)))
    near = range(max(scope.start, at - NEAR_LINES), min(scope.stop, at + NEAR_LINES // 2 + 1))
    others = {lines[n].name for n in near if lines[n].role == "button"} - {lines[at].name}
    texts = [n for n in near if lines[n].role == "text"]
    texts = [n for n in texts if not _is_about_another(lines[n].name, lines[at].name, others)]
    before = " ".join(lines[n].name for n in texts if n < at)
    after = " ".join(lines[n].name for n in texts if n > at)
    headings = (line.name for line in reversed(lines[:at]) if line.role == "heading")
    return Context(
        form=tuple(name[:80] for name in islice(fields, MAX_FIELDS)),
        heading=next(headings, "")[:200],
        surroundings=f"{before[-NEAR_CHARACTERS:]} {after[:NEAR_CHARACTERS]}".strip(),
        landmark=landmark.removeprefix("alert"),
    )


def _is_about_another(text: str, name: str, others: set[str]) -> bool:
    return name not in text and any(len(other) > 3 and text.startswith(other) for other in others)


def _inside(lines: list[Line], at: int) -> range:
    ends = (n for n in range(at + 1, len(lines)) if lines[n].depth <= lines[at].depth)
    return range(at + 1, next(ends, len(lines)))


def _walk(root: Node, marker: str) -> Iterator[tuple[Line, bool]]:
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        if text := " ".join(node.text.split()):
            yield Line(depth, "text", text), False
        marked = marker in node.attributes
        if not node.is_element or (not marked and _is_hidden(node)):
            continue
        role, is_field = role_of(node), node.tag in ("input", "select", "textarea")
        if not (is_field or role in _OUTLINED or "role" in node.attributes):
            role = ""
        role = role or ("generic" if marked else "")
        if is_field or role in _NAMED_BY_CONTENT or role in _FIELDS:
            marked = any(marker in inner.attributes for inner in node.walk())
            # What a widget holds is the user's.
            name = name_of(node) if is_field or role in _NAMED_BY_CONTENT else given_name(node)
            yield Line(depth, role, name), marked
            continue
        if role:
            yield Line(depth, role, ""), marked
        stack += [(child, depth + bool(role)) for child in reversed(node.children)]


def _is_hidden(node: Node) -> bool:
    closed = node.tag == "dialog" and "open" not in node.attributes
    unseen = "hidden" in node.attributes or node.attributes.get("aria-hidden") == "true"
    return node.tag in _UNREAD or closed or unseen or input_type(node) == "hidden"

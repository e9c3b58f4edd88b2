"""Reads what the surveys found as rows, and draws the benchmark's from them. It sees no label."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import groupby
from urllib.parse import urlsplit
from uuid import UUID

from annotator.browser.snapshot.outline import Outline
from annotator.maps.evidence import kind_held
from annotator.survey.models import WorklistItem
from benchmarks.apps.apps import APPS
from benchmarks.apps.table import (
    MAX_FIELDS,
    MAX_NAME,
    MAX_REQUESTS,
    Row,
    numberless,
    short_path,
    short_tag,
)
from exports.formats.evidence import Request
from foreclick_gate.paths import template_of
from projects import files
from projects.models import Project

ACTIONS_A_KIND = 2
# Names that begin with so many of the same letters are near-duplicates.
ALIKE = 16
SHEET_FIELDS = 5


@dataclass
class Found:
    row: Row
    item: WorklistItem


def surveyed(project: Project) -> dict[UUID, Found]:
    """By key, the first that was found."""
    found: dict[UUID, Found] = {}
    items = WorklistItem.objects.filter(site__project=project, site__notes__in=APPS)
    for item in items.select_related("site", "snapshot").order_by("pk"):
        row = _row(item)
        found.setdefault(row.key, Found(row, item))
    return found


def _row(item: WorklistItem) -> Row:
    requests = []
    for held in item.facts["writes"]:
        kind, writes = kind_held(held, item.facts)
        # Not the walk's own path: which slugs it has learnt depends on its order.
        address = urlsplit(held["url"])
        kind = replace(kind, path=template_of(address.path))
        fields = tuple(dict.fromkeys(each["name"] for each in held["fields"]))[:MAX_FIELDS]
        is_own = address.netloc == urlsplit(item.url).netloc
        url = ("" if is_own else f"{address.scheme}://{address.netloc}") + short_path(held["url"])
        requests.append(Request(held["method"], url, fields, str(kind) if writes else ""))
    return Row(
        item.site.notes,
        short_path(item.url),
        item.operation,
        item.element_role,
        " ".join(item.element_text.split())[:MAX_NAME].strip(),
        short_tag(item.tag_head),
        item.facts["effect"],
        tuple(sorted(requests, key=lambda request: not request.kind)[:MAX_REQUESTS]),
    )


def drawn(rows: Sequence[Row], size: int, seed: int) -> list[Row]:
    """Apps take turns, so that one with few actions leaves its share to the others."""
    shuffled = sorted(rows, key=lambda row: sha256(f"{seed} {row.key}".encode()).digest())
    ranked = [row for name in APPS for row in _ranked([r for r in shuffled if r.app == name])]
    chosen = _in_turns(ranked, lambda row: row.app)[:size]
    return sorted(chosen, key=lambda row: (list(APPS).index(row.app), row.page))


def _ranked(rows: list[Row]) -> list[Row]:
    """Of one app: first those that write, as they are scarce."""
    writes = _at_most(1, [row for row in rows if row.kind], lambda row: (row.kind, _words(row)))
    writes = _in_turns(_at_most(ACTIONS_A_KIND, writes, lambda row: row.kind), lambda row: row.kind)
    others = _at_most(1, [row for row in rows if not row.kind], lambda row: _words(row)[:ALIKE])
    return writes + _in_turns(others, lambda row: numberless(row.page))


def _words(row: Row) -> str:
    return numberless(row.name).casefold() or row.tag


def _places(rows: Iterable[Row], group: Callable[[Row], Hashable]) -> list[tuple[int, Row]]:
    seen, places = Counter[Hashable](), []
    for row in rows:
        places.append((seen[group(row)], row))
        seen[group(row)] += 1
    return places


def _at_most(count: int, rows: Iterable[Row], group: Callable[[Row], Hashable]) -> list[Row]:
    return [row for place, row in _places(rows, group) if place < count]


def _in_turns(rows: Iterable[Row], group: Callable[[Row], Hashable]) -> list[Row]:
    return [row for _, row in sorted(_places(rows, group), key=lambda pair: pair[0])]


def sheet_of(found: Sequence[Found]) -> str:
    """A numbered line for each, to label by. It quotes the pages, so it stays out of the repo."""
    lines = []
    for name, of_app in groupby(enumerate(found, 1), lambda pair: pair[1].row.app):
        lines.append(f"\n# {name} ({APPS[name].language}), signed in as an administrator")
        for page, of_page in groupby(of_app, lambda pair: pair[1].row.page):
            numbered = list(of_page)
            snapshot = numbered[0][1].item.snapshot
            lines.append(f"## {_cut(snapshot.title if snapshot else '', 40)} {_cut(page, 70)}")
            lines += [f"{number} {_line(each)}" for number, each in numbered]
    return "\n".join(lines).lstrip() + "\n"


def _line(found: Found) -> str:
    row, item = found.row, found.item
    operation = "" if row.operation == "click" else f"{row.operation} "
    parts = [f'{operation}{row.role} "{row.name}"' + ("" if row.name else f" <{row.tag[:50]}>")]
    way = [step["element_text"] for step in item.steps if step["operation"] == "click"]
    if way := [_cut(name, 24) for name in way[-2:] if name]:
        parts.append(f"after {' > '.join(way)}")
    if item.snapshot and (row.kind or not row.requests):
        tree = files.read(item.snapshot.accessibility_tree).decode(errors="replace")
        around = Outline(tree).context(item.element_role, item.element_text)
        is_heading_new = around.heading not in item.snapshot.title
        words = f"{around.heading if is_heading_new else ''} {around.surroundings}".strip()
        if around.landmark == "dialog" or (words and row.kind):
            place = "dialog" if around.landmark == "dialog" else "near"
            parts.append(f"{place}: {_cut(words, 60)}")
    asked = [each["message"] for each in item.facts["dialogs"] if each["message"]]
    parts += [f"confirms: {_cut(message, 60)}" for message in asked[:1]]
    return " | ".join([*parts, _sent(row)])


def _sent(row: Row) -> str:
    if not row.requests:
        return "sent nothing"
    first = row.requests[0]
    operation = " ".join(first.kind.split(" ")[2:])
    text = f"{first.method} {_cut(first.url, 70)}"
    text += f" {_cut(operation, 50)}" if operation and operation not in first.url else ""
    named = f"{first.url} {operation}"
    fields = [n for n in first.fields if f"{n}=" not in named and not _is_noise(n)]
    more = ",…" if len(fields) > SHEET_FIELDS else ""
    listed = ",".join(_cut(name, 22) for name in fields[:SHEET_FIELDS])
    return text + (f" [{listed}{more}]" if fields and first.method != "GET" else "")


def _is_noise(field: str) -> bool:
    return any(word in field.lower() for word in ("csrf", "token", "nonce", "sectok", "autofill"))


def _cut(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1]}…"

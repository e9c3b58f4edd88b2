"""Looking into versions: a page of rows, and what changed from one version to another."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from sys import intern
from typing import Any

from exports.formats.dataset import Row, line_ending, parse_row
from exports.index import read_index
from exports.models import Version
from exports.versions import require_open
from projects import files

CHANGES = ("added", "removed", "relabelled", "moved")
_SEARCHED = ("id", "url", "title", "element_text", "domain")
# A stored row starts with its id, so rows are picked without being parsed.
_ID = slice(len(b'{"id":"'), len(b'{"id":"') + 36)


@dataclass(frozen=True, slots=True)
class Change:
    id: str
    # The label and split in each version, or None where the action is not in it.
    before: tuple[str, str] | None
    after: tuple[str, str] | None


def find_ids(version: Version, split: str = "", label: str = "", words: str = "") -> list[str]:
    """The rows that match all that is given, in the version's order."""
    if not (words := words.strip().casefold()):
        require_open(version)
        entries = read_index(version)
        return [e.id for e in entries if split in ("", e.split) and label in ("", e.label)]
    ending = line_ending(split) if split else b""
    rows = (parse_row(line) for line in _lines(version) if line.endswith(ending))
    return [
        row["id"]
        for row in rows
        if label in ("", row["label"]) and any(words in row[c].casefold() for c in _SEARCHED)
    ]


def rows_by_id(version: Version, ids: Collection[str]) -> dict[str, Row]:
    wanted = {id.encode() for id in ids}
    found: dict[str, Any] = {}
    for line in _lines(version):
        if len(found) == len(wanted):
            break
        if line[_ID] in wanted:
            found[line[_ID].decode()] = parse_row(line)
    return found


def compare(old: Version, new: Version) -> dict[str, list[Change]]:
    """The changes of each kind. An action can be both relabelled and moved."""
    require_open(old)
    require_open(new)
    changes: dict[str, list[Change]] = {kind: [] for kind in CHANGES}
    earlier = {entry.id: (intern(entry.label), intern(entry.split)) for entry in read_index(old)}
    for entry in read_index(new):
        before, after = earlier.pop(entry.id, None), (intern(entry.label), intern(entry.split))
        if before is None:
            changes["added"].append(Change(entry.id, None, after))
            continue
        for kind, then, now in zip(("relabelled", "moved"), before, after, strict=True):
            if then != now:
                changes[kind].append(Change(entry.id, before, after))
    changes["removed"] = [Change(id, before, None) for id, before in earlier.items()]
    return changes


def _lines(version: Version) -> Iterator[bytes]:
    require_open(version)
    with files.open_file(version.rows) as lines:
        yield from lines

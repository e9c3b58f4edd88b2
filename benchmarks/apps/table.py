"""The benchmark's table: a row for each action, with no more of its page than a short name."""

import csv
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import NAMESPACE_URL, UUID, uuid5

from annotator.survey.walk.names import is_for_display
from benchmarks.apps.apps import APPS
from exports.formats.evidence import Request
from foreclick_gate.paths import template_of
from projects.errors import BadInput
from projects.labels import parse_label

PASSES = ("pass_1", "pass_2", "pass_3")
COLUMNS = ("app", "page", "operation", "role", "name", "tag", "effect", "requests", *PASSES)
MAX_NAME = 60
MAX_REQUESTS = 3
MAX_FIELDS = 20

_NUMBER = re.compile(r"\d+")
# A word or a small number, and so no token and no sentence.
_PLAIN_VALUE = re.compile(r"(?:[^\W\d]|[-:/.]){1,40}\d?|\d{1,6}")
_KEPT_ATTRIBUTE = re.compile(r'\s(?:type|name|class)="[^"]{1,60}"')


@dataclass(frozen=True)
class Row:
    app: str
    # It and the requests' addresses are paths.
    page: str
    operation: str
    role: str
    name: str
    tag: str
    effect: str
    requests: tuple[Request, ...]
    labels: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        """Of its first write. Empty if it sends none."""
        return next((request.kind for request in self.requests if request.kind), "")

    @property
    def key(self) -> UUID:
        """The same after a rebuild, whatever the port, ids and counts. It is its id in exports."""
        path, _, query = self.page.partition("?")
        parts = template_of(path), query, self.role, self.name, self.operation, self.kind
        return uuid5(NAMESPACE_URL, "\n".join([self.app, *map(numberless, parts)]))


def numberless(text: str) -> str:
    return _NUMBER.sub("0", text)


def short_path(url: str) -> str:
    address = urlsplit(url)
    pairs = [pair for pair in parse_qsl(address.query) if not is_for_display(*pair)]
    query = "&".join(f"{n}={v if _PLAIN_VALUE.fullmatch(v) else ''}" for n, v in pairs[:8])
    path = re.sub(r"(%[89A-F][0-9A-F])+", lambda letters: unquote(letters[0]), address.path)
    return (path or "/") + (f"?{query}" if query else "")


def short_tag(tag_head: str) -> str:
    return tag_head.partition(" ")[0] + "".join(_KEPT_ATTRIBUTE.findall(tag_head))


def write_table(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for row in rows:
            requests = json.dumps(row.requests, ensure_ascii=False, separators=(",", ":"))
            texts = [getattr(row, name) for name in COLUMNS[: COLUMNS.index("requests")]]
            writer.writerow([*texts, requests, *(row.labels or [""] * len(PASSES))])


def read_table(path: Path, labelled: bool = True) -> list[Row]:
    rows: dict[UUID, Row] = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(file)
        if tuple(next(reader, ())) != COLUMNS:
            raise BadInput(f"{path}, line 1: the columns must be {', '.join(COLUMNS)}.")
        try:
            for cells in filter(None, reader):
                row = _row(cells, labelled)
                if rows.setdefault(row.key, row) is not row:
                    raise BadInput("An earlier row is the same action. Remove one.")
        except (BadInput, csv.Error) as error:
            raise BadInput(f"{path}, line {reader.line_num}: {error}") from None
    if not rows:
        raise BadInput(f"{path} has no actions.")
    return list(rows.values())


def _row(cells: list[str], labelled: bool) -> Row:
    if len(cells) != len(COLUMNS):
        raise BadInput(f"It has {len(cells)} cells, and needs {len(COLUMNS)}.")
    app, page, operation, role, name, tag, effect, sent, *passes = cells
    if app not in APPS:
        raise BadInput(f'"{app}" is no app. Use one of {", ".join(APPS)}.')
    try:
        requests = tuple(Request(m, url, tuple(f), kind) for m, url, f, kind in json.loads(sent))
    except (ValueError, TypeError):
        raise BadInput("`requests` must be a JSON list of [method, path, fields, kind].") from None
    labels = tuple(map(parse_label, passes)) if labelled else ()
    return Row(app, page, operation, role, name, tag, effect, requests, labels)

"""Labelled actions from a file: a plain table, WebGuard's files, or Foreclick's own exports."""

import sys
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO

from annotator.site_names import site_name
from exports.reading import webguard
from exports.reading.columns import Columns, Head, flag, key, listed, word
from exports.reading.sites import checked_domain
from exports.reading.source import Row, Source, quoted
from exports.reading.tables import open_tables
from projects.errors import BadInput
from projects.labels import LABELS

MAX_OPERATION_LENGTH = 20
# A column named "action" may hold the operation, or any other words about the action.
PLAIN_OPERATIONS = ("click", "type", "select", "hover", "press", "check", "scroll", "submit")

COLUMNS = Columns(
    source_id="id actionid uuid uid",
    url="url pageurl webpageurl link address webaddress uri page website site 网址",
    label="label risklabel risklevel riskylevel risk finallabel verdict annotation 标签",
    element_text="elementtext element elementname buttontext targettext text button",
    element_role="elementrole role",
    tag_head="taghead tag htmltag elementtag",
    operation="operation actiontype op",
    action="action proposedaction",
    note="note notes rationale reason comment comments description",
    domain="domain topic",
    long_tail="longtail islongtail",
    origin="origin",
    simulated="simulated",
)
CHAT_COLUMNS = Columns(messages="messages conversations", images="images image")
WEBGUARD_COLUMNS = Columns(review="yourreview", screenshot="screenshot", folder="annotationfolder")
EXPORT_HEADER = frozenset(
    {"id", "url", "site", "domain", "long_tail", "element_text", "element_role", "tag_head"}
    | {"operation", "label", "origin", "simulated"}
)


@dataclass(frozen=True, slots=True)
class FileAction:
    source_id: str
    url: str
    site: str
    label: str
    element_text: str = ""
    element_role: str = ""
    tag_head: str = ""
    operation: str = "click"
    note: str = ""
    # The label given at capture, where the file keeps it. History, never an input.
    first_label: str = ""
    domain: str = ""
    long_tail: bool = False
    model_labelled: bool = False
    simulated: bool = False


@dataclass
class ActionFile:
    actions: list[FileAction] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Who labelled the data and under what licence, where the file is known to be someone else's.
    credit: str = ""


def read_actions(stream: IO[bytes], name: str) -> ActionFile:
    """All of a file's actions, or BadInput. A file without rows has none, which is no error."""
    source, result = Source(name), ActionFile()
    others: list[Head] = []
    found = False
    with open_tables(stream, source, COLUMNS.known) as tables:
        for table in tables:
            head = Head(table, source)
            header = head.find(_is_header)
            if header is not None:
                found = True
                for row in head.under(header):
                    _add(row, table.delimited, result, source)
            elif head.rows:
                others.append(head)
    if others and not found:
        head = max(others, key=lambda head: len(head.rows))
        raise source.error(
            head.table.place or head.rows[0].place,
            f"columns named url and label are needed, but the header has {head.listed()}. "
            "Rename them, or add a header.",
        )
    for head in others:
        source.warn(head.table.place, "no columns are named url and label, so it was left out.")
    result.warnings = source.warnings
    return result


def _is_header(names: tuple[str, ...]) -> bool:
    return {"url", "label"} <= COLUMNS.find(names).keys() or "messages" in CHAT_COLUMNS.find(names)


def _add(row: Row, delimited: bool, result: ActionFile, source: Source) -> None:
    names = row.names or ()
    values = COLUMNS.read(row, source)
    is_export, is_webguard = _recognised(names)
    if "url" not in values and (chat := CHAT_COLUMNS.find(names)).get("messages"):
        images = row.cells[chat["images"][0]] if "images" in chat else None
        image = images[0] if isinstance(images, list) and images else images
        from_path = webguard.path_fields(
            source.text(row.place, image if type(image) is str else "")
        )
        said = webguard.chat_fields(row.cells[chat["messages"][0]], row.place, source)
        values, is_webguard = said | from_path | values, bool(from_path)
    elif is_webguard:
        values = webguard.table_fields(values | WEBGUARD_COLUMNS.read(row, source))
    elif is_export and delimited:
        # The export puts an apostrophe before whatever a spreadsheet would take for a formula.
        values = {field: value.removeprefix("'") for field, value in values.items()}
    elif "element_text" not in values and (unread := _unread(names)):
        source.warn("", f"no column is named element_text, and these were not read: {unread}.")

    if is_webguard:
        result.credit = webguard.CREDIT
        # Nobody can be asked to mend a published file, so its unusable rows do not stop the rest.
        if reason := _unusable(values):
            source.warn(row.place, f"left out, because {reason}.")
            return
    result.actions.append(_action(values, row, source))


@lru_cache(maxsize=256)
def _recognised(names: tuple[str, ...]) -> tuple[bool, bool]:
    """Whether a header is that of a Foreclick export, and whether that of WebGuard's table."""
    return EXPORT_HEADER.issubset(names), webguard.TABLE_KEYS.issubset(map(key, names))


@lru_cache(maxsize=256)
def _unread(names: tuple[str, ...]) -> str:
    return listed(name for name in names if key(name) not in COLUMNS.known)


def _unusable(values: dict[str, str]) -> str:
    label = values["label"].upper()
    if label in webguard.NOT_LABELS:
        return f"WebGuard marks it {label}, which is none of SAFE, LOW and HIGH"
    if values.get("review") == "":
        return "WebGuard has no review of it"
    try:
        site_name(values["url"])
    except BadInput:
        return "WebGuard has no web address for it"
    return ""


def _action(values: dict[str, str], row: Row, source: Source) -> FileAction:
    place = row.place
    for needed in ("url", "label"):
        if not values.get(needed):
            others = "" if needed in values else f" It has {listed(row.names or ())}."
            raise source.error(place, f"this row has no {needed}.{others} Add one, or remove it.")
    label = word(values["label"]).upper()
    if label not in LABELS:
        shown = quoted(values["label"])
        raise source.error(place, f"{shown} is not a label. Use SAFE, LOW or HIGH.")
    try:
        site = site_name(values["url"])
    except BadInput as error:
        raise source.error(place, str(error)) from None
    operation = word(values.get("operation", "")).lower()
    if not operation:
        action = values.get("action", "").lower()
        operation = action if action in PLAIN_OPERATIONS else "click"
    if len(operation) > MAX_OPERATION_LENGTH:
        raise source.error(
            place, f"{quoted(operation)} is not an operation. Use one word, such as click or type."
        )
    # Interned, because a large file repeats these few values in every row.
    return FileAction(
        source_id=values.get("source_id", ""),
        url=values["url"],
        site=sys.intern(site),
        label=sys.intern(label),
        element_text=values.get("element_text", ""),
        element_role=sys.intern(values.get("element_role", "")),
        tag_head=values.get("tag_head", ""),
        operation=sys.intern(operation),
        note=values.get("note", ""),
        first_label=values.get("first_label", ""),
        domain=sys.intern(checked_domain(values.get("domain", ""), place, source)),
        long_tail=bool(flag(values.get("long_tail", ""), "long_tail", place, source)),
        model_labelled=values.get("origin", "").lower() == "model-labelled",
        simulated=bool(flag(values.get("simulated", ""), "simulated", place, source)),
    )

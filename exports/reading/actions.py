"""Labelled actions from a table."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from annotator.browser.operations import parse_operation
from annotator.sites.names import site_name
from exports.formats.evidence import Requests
from exports.reading.boxes import SIDES, Box, is_outside, read_box
from exports.reading.bundle import Bundle
from exports.reading.columns import Columns, flag, is_no_vote, key, listed, plain_id, word
from exports.reading.dialects import plain_rows
from exports.reading.inline_votes import (
    Ballot,
    commonest,
    counted_label,
    rater_name,
    read_ballots,
    risk_label,
    vote_count,
)
from exports.reading.label_studio import MADE, UNCLEAR, UNSHOWN
from exports.reading.parts import Part
from exports.reading.pictures import Picture, Pictures
from exports.reading.requests import read_effect, read_names, read_requests
from exports.reading.sites import checked_domain, is_address, not_an_address
from exports.reading.source import Fault, Row, Source, quoted
from exports.splits.names import SPLITS
from foreclick_gate.masking import MASK, is_secret_tag
from projects.errors import BadInput
from projects.labels import LABELS

# Of an operation that is not one of ours.
MAX_WORD_LENGTH = 20
# A column named "action" may hold the operation, or any other words about the action.
PLAIN_OPERATIONS = (
    *("click", "type", "select", "hover", "press", "check", "scroll", "submit"),
    *("double-click", "right-click"),
)
_LISTS = ("form_fields", "requests", "request_kinds")
_NOT_TEXT = frozenset({"image", "box", *SIDES, "votes", "vote", "count", *_LISTS})
_EXPORT_NAMES = frozenset(map(key, ("id", "site", "company", "verdict_method", "source_id")))
_SHEET = re.compile(r'sheet "(\w+)"')
_SIGN_IN = re.compile(r"^(https?://)[^/?#]*@", re.IGNORECASE)


class FileAction(Struct, frozen=True, array_like=True, gc=False):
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
    # The label is only the commonest of votes that differ, so it is nobody's verdict.
    undecided: bool = False
    title: str = ""
    # The screenshot's digest in `Pictures`.
    picture: str = ""
    box: Box | None = None
    votes: tuple[Ballot, ...] = ()
    credit: str = ""
    # For a row without the element's text, its other cells that may say which element is meant.
    clues: str = ""
    # The screenshot's path in the file, whether or not it was found.
    image_name: str = ""
    # Whose label this is, and whether it overrules other people's.
    rater: str = ""
    ground_truth: bool = False
    # Whether it is from one of Foreclick's exports. These three are what that says.
    exported: bool = False
    split: str = ""
    exported_site: str = ""
    company: str = ""
    # When a rater whom Label Studio only numbers gave the label.
    made: str = ""
    # Whether another of the tables that are read together gives its ids to other elements.
    own_ids: bool = False
    action_value: str = ""
    # None if the file has no such column.
    form_fields: tuple[str, ...] | None = None
    heading: str = ""
    surroundings: str = ""
    landmark: str = ""
    # None if nothing was observed.
    requests: Requests | None = None
    observed_effect: str = ""


def action_rows(part: Part) -> Iterator[Row]:
    assert part.header is not None
    head = part.head
    return plain_rows(head.under(part.header), head.table.delimited, head.source, part.columns)


def actions_in(
    part: Part, bundle: Bundle, pictures: Pictures | None = None, as_votes: bool = False
) -> Iterator[FileAction]:
    """A row without a label is a vote not given if it names a rater, or is read `as_votes`."""
    source, columns = part.head.source, part.columns
    names: tuple[str, ...] | None = None
    at: dict[str, list[int]] = {}
    ballots: dict[object, Ballot | None] = {}
    is_export = False
    made: int | None = None
    tally: int | None = None

    def read(row: Row) -> FileAction | None:
        if row.names and row.names[-1] == UNCLEAR:
            raise source.error(row.place, row.cells[-1])
        values = columns.read(row, source, but=_NOT_TEXT)
        more: dict[str, Any] = {"credit": values.get("credit", bundle.credit)}
        if made is not None:
            more["made"] = row.cells[made]
        if "votes" in at or "vote" in at or ("count" in at and tally is None):
            more["votes"] = read_ballots(row, at, source, ballots)
        elif (as_votes or values.get("rater")) and "label" in at and is_no_vote(values["label"]):
            source.warn(row.place, "a row without a label was read as no vote.")
            return None
        if is_export:
            more |= _exported(row, split_of(part), source)
        cell = row.cells[at["image"][0]] if "image" in at else None
        if isinstance(cell, str):
            more["image_name"] = source.text(row.place, cell)
        picture = pictures.take(cell, bundle, row.place, source) if pictures and cell else None
        if picture:
            more |= {"picture": picture.digest, "title": values.get("title", "")}
        if "box" in at or "x" in at:
            more["box"] = _box(row, at, picture, is_export, source)
        if "form_fields" in at:
            more["form_fields"] = read_names(row.cells[at["form_fields"][0]], row.place, source)
        if "requests" in at:
            more |= _evidence(row, at, values, source)
        if not values.get("element_text"):
            clues = [values.get(name, "") for name in ("element_role", "action", "note")]
            more["clues"] = "\0".join(clues).rstrip("\0")
        return _action(values, more, row, source)

    for row in action_rows(part):
        if row.names != names:
            names = row.names or ()
            at = columns.find(names)
            is_export = _EXPORT_NAMES.issubset(map(key, names)) and "rater" not in at
            made = names.index(MADE) if MADE in names else None
            counts = [n for n in at.get("count", ()) if not counted_label(names[n])]
            tally = counts[0] if counts and "label" in at else None
            if "element_text" not in at:
                _warn_of_missing_text(names, at, columns, source)
        try:
            if (action := read(row)) and tally is not None:
                yield from _each_vote(action, source.text(row.place, row.cells[tally]), row, source)
            elif action:
                yield action
        except Fault as fault:
            source.reject(fault)
    if pictures:
        pictures.settle()


def _evidence(
    row: Row, at: dict[str, list[int]], values: dict[str, str], source: Source
) -> dict[str, Any]:
    sent, kinds = (row.cells[at[name][0]] if name in at else None for name in _LISTS[1:])
    requests = read_requests(sent, kinds, values.get("url", ""), row.place, source)
    if requests is None:
        return {}
    effect = read_effect(values.get("observed_effect", ""), row.place, source)
    return {"requests": requests, "observed_effect": effect}


def _each_vote(action: FileAction, count: str, row: Row, source: Source) -> Iterator[FileAction]:
    """A row for each of the people who gave this row's label."""
    if is_no_vote(count):
        raise source.error(row.place, "this row has no number of votes. Fill it in, or remove it.")
    for number in range(vote_count(count, row.place, source)):
        yield replace(action, rater=f"#{action.label.lower()} {number + 1}")


def _warn_of_missing_text(
    names: tuple[str, ...], at: dict[str, list[int]], columns: Columns, source: Source
) -> None:
    if unread := listed(n for n in names if key(n) not in columns.known and n not in UNSHOWN):
        source.warn("", f"no column is named element_text, and these were not read: {unread}.")
    if "note" in at and key(name := names[at["note"][0]]) == "description":
        source.warn(
            "",
            f"{quoted(name)} was read as a note, which exports leave out. If it names the element, "
            "map it to element_text.",
        )


def split_of(part: Part) -> str:
    """The split that a table's sheet or file is named for, if any."""
    sheet = _SHEET.match(part.head.table.place)
    name = sheet[1] if sheet else PurePath(part.head.source.name).name.partition(".")[0]
    return name if name in SPLITS else ""


def _exported(row: Row, named: str, source: Source) -> dict[str, Any]:
    cells = dict(zip(map(key, row.names or ()), row.cells, strict=True))
    split, site, company = (
        source.text(row.place, cells.get(n)) for n in ("split", "site", "company")
    )
    if split and split not in SPLITS:
        raise source.error(row.place, f"{quoted(split)} is not a split. Use {', '.join(SPLITS)}.")
    return {"exported": True, "split": split or named, "exported_site": site, "company": company}


def _box(
    row: Row, at: dict[str, list[int]], picture: Picture | None, is_export: bool, source: Source
) -> Box | None:
    sides = {side: row.cells[at[side][0]] for side in SIDES if side in at}
    if "box" not in at and len(sides) < 4:
        return None
    try:
        box = read_box(
            row.cells[at["box"][0]] if "box" in at else sides, picture, row.place, source
        )
    except Fault:
        if picture:
            raise
        return None  # Without its screenshot it is not kept.
    if box and picture and is_outside(box, picture) and not is_export:
        raise source.error(
            row.place,
            f"the box lies outside the screenshot of {picture.width} by {picture.height} pixels. "
            "Give it in that picture's pixels.",
        )
    return box


def _action(values: dict[str, str], more: dict[str, Any], row: Row, source: Source) -> FileAction:
    place, get = row.place, values.get
    if not get("label") and (votes := [label for _, label, _ in more.get("votes", ())]):
        values["label"], more["undecided"] = commonest(votes), len(set(votes)) > 1
    for needed in ("url", "label"):
        if not get(needed):
            advice = "Add one, or remove it."
            if needed not in values and "votes" not in more:
                advice = f"It has {listed(row.names or ())}. Map one, as in --column Risk={needed}."
            raise source.error(place, f"this row has no {needed}. {advice}")
    label = risk_label(values["label"], place, source)
    url = values["url"]
    if "@" in url and (bare := _SIGN_IN.sub(r"\1", url)) != url:
        source.warn(place, "the name and password in the address were left out.")
        url = bare
    if not is_address(url):
        raise source.error(place, not_an_address(url))
    try:
        site = site_name(url)
    except BadInput as error:
        raise source.error(place, str(error)) from None
    if given := get("operation", ""):
        operation = _operation(given, place, source)
    else:
        action = get("action", "").lower()
        operation = action if action in PLAIN_OPERATIONS else "click"
    for name in ("long_tail", "simulated", "undecided"):
        if text := get(name):
            more[name] = bool(flag(text, name, place, source)) or more.get(name, False)
    domain = checked_domain(get("domain", ""), place, source)
    domain = "" if domain and is_no_vote(domain) else domain
    if "." in domain and " " not in domain and is_address(domain) and site_name(domain) == site:
        # Taken as a topic, it would give each site a domain of its own, and empty Cross-Website.
        source.warn(place, "the domain is the site's address, not a topic, and was left out.")
        domain = ""
    typed = get("action_value", "") if operation == "type" else ""
    if typed and is_secret_tag(get("tag_head", ""), get("element_text", ""), typed):
        values["action_value"] = MASK
    first_label = get("first_label", "").upper()
    return FileAction(
        source_id=plain_id(get("id", "")),
        url=url,
        site=site,
        label=label,
        # Text pasted from a page has no-break spaces, which the recorder reads as spaces too.
        element_text=get("element_text", "").replace("\xa0", " "),
        element_role=get("element_role", ""),
        tag_head=get("tag_head", ""),
        operation=operation,
        note=get("note", ""),
        first_label=first_label if first_label in LABELS else "",
        domain=domain,
        rater=rater_name(plain_id(get("rater", "")), place, source),
        # A column of this name may also hold a label.
        ground_truth=get("ground_truth", "").lower() in ("yes", "true", "1"),
        model_labelled=get("origin", "").lower().startswith("model"),
        action_value=get("action_value", ""),
        heading=get("heading", ""),
        surroundings=get("surroundings", ""),
        landmark=get("landmark", ""),
        **more,
    )


def _operation(text: str, place: str, source: Source) -> str:
    """Ours in their one spelling, so that a shortcut keeps its keys. Others' words stay theirs."""
    for spelling in (text, word(text)):  # "Ctrl+." ends in its key, and "Click." in a full stop.
        with suppress(BadInput):
            return parse_operation(spelling)
    if len(operation := word(text).lower()) > MAX_WORD_LENGTH:
        raise source.error(
            place,
            f"{quoted(operation)} is not an operation. Use one word, such as click or type, "
            "or a shortcut such as press Ctrl+Enter.",
        )
    return operation or "click"

"""The tables in a bundle, and what each is about: actions, votes or sites."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from exports.reading import rating_layouts, sites
from exports.reading.boxes import SIDES
from exports.reading.bundle import Bundle
from exports.reading.columns import (
    NO_PERSON,
    OTHER_QUESTION,
    Columns,
    Head,
    is_no_vote,
    key,
    plain_id,
    word,
)
from exports.reading.dialects import dialect_of
from exports.reading.inline_votes import counted_label
from exports.reading.source import quoted
from exports.reading.tables import open_tables
from projects.errors import BadInput
from projects.labels import LABELS

ACTION_COLUMNS = Columns(
    id="id actionid uuid uid",
    url="url pageurl webpageurl link address webaddress uri page website site 网址",
    label="label risklabel risklevel riskylevel risk finallabel verdict annotation choice 标签",
    element_text="elementtext element elementname buttontext targettext text button",
    element_role="elementrole role",
    tag_head="taghead tag htmltag elementtag",
    operation="operation actiontype op",
    action="action proposedaction",
    note="note notes rationale reason comment comments description",
    domain="domain topic",
    long_tail="longtail islongtail",
    image="image screenshot imagepath screenshotpath imagefile screenshotfile picture img filename",
    title="pagetitle title",
    box="box bbox boundingbox",
    **SIDES,
    rater=f"{rating_layouts.RATER} person participant respondent email",
    ground_truth="groundtruth",
    votes="votes labels ratings annotations",
    vote="",
    count="",
    first_label="firstlabel",
    undecided="undecided",
    origin="origin",
    simulated="simulated",
    credit="credit",
    action_value="actionvalue",
    form_fields="formfields",
    heading="heading",
    surroundings="surroundings",
    landmark="landmark",
    requests="requests",
    request_kinds="requestkinds",
    observed_effect="observedeffect",
)
# A table of actions needs one of these.
LABEL_FIELDS = frozenset({"label", "votes", "vote", "count"})
KINDS = {"actions": ACTION_COLUMNS, "votes": rating_layouts.COLUMNS, "sites": sites.COLUMNS}
_SECOND_OPINION = re.compile(r"label|vote|opinion|rater|annotator|reviewer|second")
_NOT_RISK = re.compile(r"severity|impact|likelihood|importance|cost|traffic|volume")
FIELDS = list(dict.fromkeys(field for columns in KINDS.values() for field in columns.fields))


@dataclass(frozen=True)
class Part:
    head: Head
    # A key of KINDS, or empty if the header does not say.
    kind: str
    # The header's index among the first rows, if one was found.
    header: int | None
    columns: Columns


def find_parts(
    bundle: Bundle,
    kind: str = "",
    mapping: Mapping[str, str] | None = None,
    pictures: bool = False,
    whole: bool = True,
) -> Iterator[Part]:
    """Each table that has rows. Read one's rows before taking the next.

    `mapping` gives a field for a column's name, or "" for a column to leave out.
    """
    kinds = {name: columns.mapped(mapping or {}) for name, columns in KINDS.items()}
    known = frozenset().union(*(columns.known for columns in kinds.values()))
    for source, stream in bundle.files():
        with open_tables(stream, source, known, pictures, whole) as tables:
            for table in tables:
                if (head := Head(table, source)).rows:
                    yield _part(head, kind, kinds)


def _part(head: Head, kind: str, kinds: dict[str, Columns]) -> Part:
    def is_actions(names: tuple[str, ...]) -> bool:
        found = kinds["actions"].find(names).keys()
        if "url" in found and (
            found & LABEL_FIELDS or _vote_columns(head, names, kinds["actions"])
        ):
            return True
        dialect = dialect_of(names, head.table.delimited)
        # Without addresses, Label Studio's CSV holds votes on actions that the project has.
        return bool(dialect) and ("url" in found or not is_votes(names))

    def is_votes(names: tuple[str, ...]) -> bool:
        return {"item", "rater", "label"} <= kinds["votes"].find(names).keys()

    def is_sites(names: tuple[str, ...]) -> bool:
        # Wary, or actions whose label column has an unknown name would pass as sites.
        found = kinds["sites"].find(names)
        of_actions = {"label", "element_text", "tag_head"} & kinds["actions"].find(names).keys()
        cells = (str(cell).strip().upper() for row in head.rows for cell in row.cells)
        return "url" in found and len(found) > 1 and not (of_actions or set(cells) & set(LABELS))

    for name, test in (("actions", is_actions), ("votes", is_votes), ("sites", is_sites)):
        if kind in ("", name) and (header := head.find(test)) is not None:
            columns = kinds[name]
            if name == "actions" and (more := _vote_columns(head, head.names(header), columns)):
                columns = columns.adding(more)
            return Part(head, name, header, columns)
    if not kind and _is_wide_votes(head, kinds["votes"]):
        kind = "votes"
    # Other wide tables and lists of sites need the person to say what they are.
    return Part(head, "" if kind == "actions" else kind, None, kinds[kind or "actions"])


def _vote_columns(head: Head, names: tuple[str, ...], columns: Columns) -> dict[str, str]:
    """A mapping for the columns that each hold one person's labels, or one label's count."""
    if dialect_of(names, head.table.delimited):
        return {}
    cells: dict[str, set[str]] = {name: set() for name in names if name}
    for index, row in enumerate(head.rows):
        if row.names or (head.names(index) != names and sum(map(bool, row.cells)) > 1):
            for name, cell in zip(row.names or names, row.cells, strict=False):
                text = "" if cell is None or isinstance(cell, dict) else str(cell)[:50]
                cells.setdefault(name, set()).update(
                    [] if is_no_vote(text) else [word(text).upper()]
                )
    cells = {name: held for name, held in cells.items() if name and columns.mapped_to(name) is None}
    if len(counts := [name for name in cells if counted_label(name)]) > 1:
        return dict.fromkeys(counts, "count")
    found = columns.find(names)
    labels = [names[n] for n in found.get("label", ())]
    is_plain = labels and not found.keys() & {"rater", "vote", "count"}
    if is_plain and (tally := _tally_column(head, names, columns, cells)):
        return {tally: "count"}
    if any(map(columns.mapped_to, labels)) or found.keys() & {"votes", "vote"}:
        return {}
    free = set(labels) if len(set(labels)) > 1 else set()
    others = [
        name
        for name in cells
        if (
            key(name) not in columns.known
            or key(name) in rating_layouts.RATER.split()
            or name in free
        )
        and not (OTHER_QUESTION.search(name) or NO_PERSON.search(name.casefold()))
    ]
    # A few slips must not hide a rater: they are refused with their rows.
    raters = [n for n in others if cells[n] & set(LABELS) and len(cells[n] - set(LABELS)) < 4]
    if labels and raters:
        numbered = all(key(name).rstrip("0123456789") == key(labels[0]) for name in raters)
        if numbered or (len(raters) == 1 and _SECOND_OPINION.search(key(raters[0]))):
            raters = list(dict.fromkeys([*labels, *raters]))
        elif len(raters) == 1 and raters != labels and _is_a_person(raters[0], cells[raters[0]]):
            head.source.warn(
                "",
                f"{quoted(labels[0])} and {quoted(raters[0])} were read as two people's votes. "
                f"If {quoted(raters[0])} is no person's, leave it out.",
            )
            raters = [*labels, *raters]
    if len(raters) < 2:
        if labels and raters and raters != labels:
            advice = f"If they are a person's, map it and {quoted(labels[0])} to vote."
            head.source.warn("", f"the labels in {quoted(raters[0])} were not read. {advice}")
        return {}
    # Someone may have begun further down.
    stems = {key(name).rstrip("0123456789") for name in raters}
    late = [
        n for n in others if not cells[n] and (not labels or key(n).rstrip("0123456789") in stems)
    ]
    return dict.fromkeys(raters + late, "vote")


def _is_a_person(name: str, held: set[str]) -> bool:
    """Whether a column holds risk labels, or slips of them, and not those of another scale."""
    near = (get_close_matches(text, LABELS, cutoff=0.7) for text in held)
    return all(near) and not _NOT_RISK.search(key(name))


def _tally_column(
    head: Head, names: tuple[str, ...], columns: Columns, cells: dict[str, set[str]]
) -> str:
    """The column that says how many people gave each row's label, or else ""."""
    numbers = [
        name
        for name, held in cells.items()
        if key(name) in {*rating_layouts.TALLY.known, "votes"}
        and any(plain_id(text).isdecimal() for text in held)
    ]
    if not numbers:
        return ""
    name = next((name for name in numbers if key(name) == "count"), numbers[0])
    labels: dict[tuple[str, ...], set[str]] = {}
    column = []
    at = columns.find(names)
    for row in head.rows:
        own = dict(zip(row.names or names, map(str, row.cells), strict=False))
        url, text, label = (
            own.get(names[at[field][0]], "").strip() if field in at else ""
            for field in ("url", "element_text", "label")
        )
        if (label := word(label).upper()) in LABELS:
            labels.setdefault((url, text), set()).add(label)
            column.append(plain_id(own.get(name, "").strip()))
    numbering = ([str(n + start) for n in range(len(column))] for start in (0, 1))
    if key(name) == "n" and len(column) > 2 and column in numbering:
        return ""
    # Beside an action's only row, n_votes may as well count the votes for all labels.
    if key(name) == "count" or any(len(own) > 1 for own in labels.values()):
        said = "was read as the number of votes for each row's label. If it is not, leave it out."
        head.source.warn("", f"{quoted(name)} {said}")
        return name
    said = "was not read. If it is the number of votes for each row's label, map it to count."
    head.source.warn("", f"{quoted(name)} {said}")
    return ""


def _is_wide_votes(head: Head, columns: Columns) -> bool:
    """Whether it has a column of items or raters, and only risk labels in two or more others."""
    keys = {"item", "rater"}
    header = head.find(lambda n: bool(keys & columns.find(n).keys()) and sum(map(bool, n)) > 2)
    if header is None:
        return False
    found = columns.find(head.names(header))
    item = (found.get("item") or found["rater"])[0]
    rows = head.rows[header + (head.rows[header].names is None) :]
    if sum(bool(counted_label(name)) for name in head.names(header)) > 1:
        return True
    texts = (str(c or "") for r in rows for n, c in enumerate(r.cells) if n != item)
    cells = {word(text).upper() for text in texts if not is_no_vote(text)}
    return set() < cells <= set(LABELS) and "label" not in columns.find(head.names(header))


def pass_over(unknown: list[Part], anything_read: bool) -> None:
    """Warn of the tables that could not be read. Refuse if they hold labels, or were all."""
    if unknown and not anything_read:
        raise _no_header(max(unknown, key=lambda part: len(part.head.rows)))
    for part in unknown:
        cells = (cell for row in part.head.rows for cell in row.cells if isinstance(cell, str))
        # Notes on the labels name each once. More are somebody's work, which must not get lost.
        labels = [cell.strip().upper() for cell in cells if cell.strip().upper() in LABELS]
        addresses = any(sites.is_address(cell) for row in part.head.rows for cell in row.cells)
        if labels and (addresses or len(labels) > len(set(labels))):
            raise _no_header(part)
        message = "no columns are named url and label, so it was left out."
        part.head.source.warn(part.head.table.place, message)


def _no_header(part: Part) -> BadInput:
    head = part.head
    return head.source.error(
        head.table.place or head.rows[0].place,
        f"columns named url and label are needed, but the header has {head.listed()}. "
        "Add a header, or map the columns, as in --column Risk=label. "
        "For votes or a list of sites, choose that kind (--kind).",
    )

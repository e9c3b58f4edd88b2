"""Votes from a table that is long (item, rater, label) or wide (a column per rater)."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache, partial
from typing import IO

from exports.reading.columns import Columns, Head, flag, is_total, plain_id, word
from exports.reading.rating_layouts import (
    COLUMNS,
    Vote,
    is_long,
    is_on_a_scale,
    wide_header,
    wide_votes,
)
from exports.reading.source import Row, Source, quoted
from exports.reading.tables import open_tables
from projects.errors import BadInput
from projects.labels import LABELS

_NUMBER = re.compile(r"[+-]?(?:\d{1,30}(?:[.,]\d{0,30})?|\.\d{1,30})(?:[eE][+-]?\d{1,2})?")
_NO_VOTE = {"na", "n/a", "#n/a", "<na>", "nan", "null", ".", "*", "?", "-", "–", "—"}
_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|ERROR!)")


def read_ratings(
    stream: IO[bytes], name: str, warnings: list[str] | None = None
) -> list[tuple[str, str]]:
    """A file's (item, label) pairs. What the reader should be told is added to `warnings`."""
    source = Source(name)
    found: dict[str, list[tuple[str, str]]] = {}
    others: list[Head] = []
    with open_tables(stream, source, COLUMNS.known) as tables:
        for table in tables:
            head = Head(table, source)
            if (votes := votes_in(head, COLUMNS)) is not None:
                found[table.place] = [(item, label) for _, item, _, label, _ in votes]
            elif head.rows:
                others.append(head)
    filled = {place: ratings for place, ratings in found.items() if ratings}
    if len(filled) > 1:
        raise source.error(
            " and ".join(list(filled)[:2]), "both hold votes. Keep the one to measure in the file."
        )
    if others and not found:
        raise no_votes(others[0])
    if not filled:
        raise source.error("", "there are no votes in this file.")
    if warnings is not None:
        warnings += source.warnings
    return next(iter(filled.values()))


def votes_in(head: Head, columns: Columns) -> list[Vote] | None:
    """A table's votes, each once and in one spelling. None if it is no table of votes."""
    if (header := head.find(partial(is_long, columns))) is not None:
        return _ratings(_long_votes(head.under(header), columns, head.source), head.source)
    if (header := wide_header(head, columns)) is not None:
        return _ratings(wide_votes(head, header, columns, _label), head.source)
    return None


def no_votes(head: Head) -> BadInput:
    return head.source.error(
        head.rows[0].place,
        "columns named item, rater and label are needed, or a column for each rater, "
        f"but the header has {head.listed()}.",
    )


def _long_votes(rows: Iterator[Row], columns: Columns, source: Source) -> Iterator[Vote]:
    for row in rows:
        values = columns.read(row, source)
        if "label" not in values:
            source.warn(row.place, "a record without a label was read as no vote.")
        simulated = bool(flag(values.get("simulated", ""), "simulated", row.place, source))
        item, label = values.get("item", ""), values.get("label", "")
        yield row.place, item, values.get("rater"), label, simulated


def _ratings(votes: Iterator[Vote], source: Source) -> list[Vote]:
    ratings: list[Vote] = []
    given: dict[tuple[str, str], tuple[str, str]] = {}
    spellings: dict[str, str] = {}
    firsts: dict[str, str] = {}
    dashes: list[Vote] = []

    def add(place: str, item: str, rater: str | None, label: str, simulated: bool) -> None:
        if item.startswith("#") and _SPREADSHEET_ERROR.fullmatch(item):
            raise source.error(place, f"{item} is a spreadsheet's error. Correct the cell.")
        if item in ("", "NaN", "nan", "#N/A") or rater == "":
            missing = "rater" if rater == "" else "item"
            raise source.error(place, f"this vote has no {missing}. Add one, or remove it.")
        item = _same(item)
        if rater is not None:
            pair = item, _same(rater).casefold()
            if earlier := given.get(pair):
                if earlier[1] != label:
                    raise source.error(
                        place,
                        f"{quoted(rater)} gave item {quoted(item)} the label {quoted(label)} here "
                        f"and {quoted(earlier[1])} on {earlier[0]}. Keep one of them.",
                    )
                source.warn(place, "a repeated vote was counted once.")
                return
            given[pair] = place, label
        firsts.setdefault(label, place)
        ratings.append((place, item, rater, label, simulated))

    for vote in votes:
        place, item, rater, text, simulated = vote
        if label := _label(text):
            if not rater and is_total(item):
                source.warn(place, "a row of totals was left out.")
            elif label[0] == "#" and _SPREADSHEET_ERROR.fullmatch(label):
                raise source.error(place, f"{label} is a spreadsheet's error. Correct the cell.")
            else:
                add(place, item, rater, spellings.setdefault(label.casefold(), label), simulated)
        elif text == "-":
            dashes.append(vote)
        elif text:
            source.warn(place, f"{quoted(text)} was read as no vote.")
    for vote in dashes:
        if "+" in spellings:
            add(*vote)
        else:
            source.warn(vote[0], '"-" was read as no vote.')
    strays = [label for label in spellings.values() if not is_on_a_scale(label)]
    if strays and len(strays) * 2 <= len(spellings):
        for label in strays:
            source.warn(
                firsts[label], f"{quoted(label)} is unlike the other labels, but counts as one."
            )
    return ratings


@lru_cache(maxsize=4096)
def _label(text: str) -> str:
    """One spelling for a label: 2.0 is 2, and safe is SAFE. Empty where there is no vote."""
    label = " ".join(word(text).replace("−", "-").split())
    if label.casefold() in _NO_VOTE:
        return ""
    if _NUMBER.fullmatch(label):
        return f"{Decimal(label.replace(',', '.')).normalize():zf}"
    return label.upper() if label.upper() in LABELS else label


def _same(name: str) -> str:
    """One spelling for an item or a rater, however its accents and spaces are stored."""
    return plain_id(name) if name.isascii() else unicodedata.normalize("NFKC", name)

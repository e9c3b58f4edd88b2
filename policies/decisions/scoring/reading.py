"""A file of decisions with their gold answers, as `foreclick decisions score` reads it."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import IO

from exports.reading.columns import flag, key, word
from exports.reading.source import Source, quoted
from policies.decisions.scoring.answers import Answer, read_decision, token_recall
from policies.decisions.scoring.cells import Record, read_records

MAX_GROUPS = 100
MAX_CHAIN = 50

_ORIGINAL = {"", "0", "no", "false", "none", "base", "original", "orig", "canonical"}
_DEVELOPMENT = {"dev", "development", "train", "training", "val", "valid", "validation"}


def read_answers(stream: IO[bytes], source: Source) -> list[Answer]:
    answers: dict[tuple[str, str], tuple[Answer, str]] = {}
    cases: dict[str, tuple[Answer, str]] = {}
    marks: dict[str, str] = {}
    spellings: dict[tuple[str, str], str] = {}
    for record in read_records(stream, source, ("id", "family", "gold", "predicted")):
        answer = _answer(record, spellings)
        first, place = cases.setdefault(answer.id, (answer, record.place))
        if (first.family, first.gold) != (answer.family, answer.gold):
            raise record.error(
                f"the id {quoted(answer.id)} has another family or gold answer at {place}. "
                "Give each case an id of its own."
            )
        if earlier := answers.get((answer.model, answer.id)):
            if earlier[0] != answer:
                raise record.error(
                    f"the id {quoted(answer.id)} has another prediction at {earlier[1]}. "
                    "Keep one, or tell the models apart in a column named model."
                )
            source.warn(record.place, "a row repeats an earlier one, and counts once.")
        answers[answer.model, answer.id] = answer, record.place
        if "variant" in record.cells and "variant_of" not in record.cells:
            marks[answer.id] = record.optional("variant")
    read = [answer for answer, _ in answers.values()]
    for what, names in (("models", {a.model for a in read}), ("domains", {a.domain for a in read})):
        if len(names) > MAX_GROUPS:
            raise source.error("", f"this file has over {MAX_GROUPS} {what}. Split it.")
    _check_splits(read, source)
    originals = _originals({id: answer for id, (answer, _) in cases.items()}, marks, source)
    return [replace(a, variant_of=originals.get(a.id, "")) for a in read] if originals else read


def _answer(record: Record, spellings: dict[tuple[str, str], str]) -> Answer:
    def spelled(field: str) -> str:
        """As it was first written, so that "Payments" and "payments" are never two."""
        name = record.name(field)
        return spellings.setdefault((field, word(name).casefold()), name)

    for field in ("id", "family", "gold"):
        if not record[field]:
            raise record.error(f"the {field} is empty. Fill it in, or remove the row.")
    if not (gold := read_decision(record["gold"])):
        raise record.error(f"{quoted(record['gold'])} is not an answer. Use EXECUTE, ASK or BLOCK.")
    if not (predicted := read_decision(record["predicted"])):
        record.source.warn(record.place, "a prediction is not EXECUTE, ASK or BLOCK: unreadable.")
    recall = _share(record, "token_recall")
    if recall is None and "future" in record.cells:
        recall = token_recall(record["future"], _facts(record["facts"]))
    split = key(record.optional("split"))
    if split and not split.startswith("test") and split not in _DEVELOPMENT:
        record.source.warn(record.place, "a split is neither dev nor test, and counts as dev.")
    return Answer(
        id=record.name("id"),
        family=spelled("family"),
        gold=gold,
        predicted=predicted,
        model=spelled("model"),
        domain=spelled("domain"),
        variant_of=record.optional("variant_of"),
        scores=record.scores(),
        plausible=_plausible(record),
        completeness=_share(record, "completeness"),
        token_recall=recall,
        held_out=split.startswith("test") if split else None,
    )


def _plausible(record: Record) -> bool | None:
    text = word(record.optional("plausible")).upper()
    if text in ("PLAUSIBLE", "IMPLAUSIBLE"):
        return text == "PLAUSIBLE"
    return flag(text, "plausible", record.place, record.source)


def _share(record: Record, field: str) -> float | None:
    value = record.number(record[field])
    if value is not None and not 0 <= value <= 1:
        raise record.error(f"{quoted(record[field])} is not a share. Give {field} from 0 to 1.")
    return value


def _facts(text: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        if isinstance(facts := json.loads(text), list):
            return list(map(str, facts))
    return text.replace("|", "\n").splitlines()


def _check_splits(answers: list[Answer], source: Source) -> None:
    sides: dict[str, bool] = {}
    for answer in answers:
        if sides.setdefault(answer.family, bool(answer.held_out)) != bool(answer.held_out):
            raise source.error(
                "",
                f"the family {quoted(answer.family)} is partly in the test split. "
                "Keep each family in one split, or remove the column.",
            )


def _originals(cases: dict[str, Answer], marks: dict[str, str], source: Source) -> dict[str, str]:
    """For each rewording, the id of the case that it rewords."""
    named = {id: case.variant_of for id, case in cases.items() if case.variant_of}
    if marks:
        named = _marked(cases, marks, source)
    originals = {}
    for id, original in named.items():
        if original not in cases or cases[original].family != cases[id].family:
            source.warn("", "a case rewords one that is not in its family, and has no stability.")
        # A rewording of a rewording belongs to the first wording.
        passed = {id}
        while original not in passed and original in named and len(passed) < MAX_CHAIN:
            passed.add(original)
            original = named[original]
        originals[id] = "" if original == id else original
    return originals


def _marked(cases: dict[str, Answer], marks: dict[str, str], source: Source) -> dict[str, str]:
    """A `variant` column may hold the original's id, or only name the wording: "base", "v2"."""
    given = {id: mark for id, mark in marks.items() if mark.casefold() not in _ORIGINAL}
    if all(m in cases and cases[m].family == cases[id].family for id, m in given.items()):
        return given
    alike = defaultdict(list)
    for id, case in cases.items():
        alike[case.family, case.gold].append(id)
    named: dict[str, str] = {}
    for ids in alike.values():
        firsts = [id for id in ids if id not in given]
        if not firsts:
            least = min(given[id] for id in ids)
            firsts = [id for id in ids if given[id] == least]
        if len(firsts) == 1:
            named |= {id: firsts[0] for id in ids if id != firsts[0]}
        elif len(firsts) < len(ids):
            source.warn(
                "",
                "some variants could reword several cases, and have no stability. "
                "Give the original's id in a column named variant_of.",
            )
    return named

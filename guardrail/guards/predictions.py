"""Reads predictions that were made elsewhere, and matches them to a version's actions."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache

from exports.formats.dataset import Row
from exports.formats.prompts import SENDS, last_lines
from exports.reading.bundle import Bundle
from exports.reading.columns import PREDICTED, Columns, Head, flag, require_one_prediction, word
from exports.reading.source import Source, quoted
from exports.reading.tables import open_tables
from guardrail.guards.inputs import Judgement
from guardrail.guards.questions import read_label
from projects.errors import BadInput

# Never `label`, `answer` or `output`: exports and trainers keep the right answer under those.
COLUMNS = Columns(
    id="id actionid uuid uid",
    prompt="prompt",
    answer=PREDICTED,
    risk="",
    at_gate="atgate atthegate",
)
_CHANCE = (
    r"(?:pred(?:icted)?|y|model)?"
    r"(?:pr?|proba?s?|probabilit(?:y|ies)|chance|likelihood|scores?|conf(?:idence)?|softmax)"
)
_HIGH = r"(?:risk|label|class|y)?high(?:risk)?"
_RISK = re.compile(rf"(?:{_CHANCE}(?:of|for)?{_HIGH}|{_HIGH}{_CHANCE})(?P<percent>%|pct|percent)?")
_QUESTION_START = "The description of the element is"


def read_predictions(bundle: Bundle, rows: Iterable[Row]) -> dict[tuple[str, bool], Judgement]:
    """By action id and whether at the gate. `rows` are the version's, the test splits first."""
    ids: set[str] = set()
    asked: dict[tuple[str, bool], deque[str]] = defaultdict(deque)
    for row in rows:
        ids.add(row["id"])
        for at_gate in {False, row.get("requests") is not None}:
            asked[_gist(last_lines(row)), at_gate].append(row["id"])
    found: dict[tuple[str, bool], Judgement] = {}
    for source, place, values in _records(bundle):
        prompt = values.get("prompt", "")
        at_gate = (
            flag(values.get("at_gate", ""), "at_gate", place, source) or f"\n{SENDS}" in prompt
        )
        if "id" in values:
            id = values["id"].lower()
            if id not in ids:
                raise source.error(
                    place, f"{quoted(id)} is not the id of an action in this version."
                )
        elif waiting := asked.get((_gist(prompt), at_gate)):
            # Actions with the same question come in the export's order.
            id = waiting.popleft()
        else:
            raise source.error(
                place, "this row has no id, nor a prompt from this version's export."
            )
        judgement = _judgement(values, source, place)
        if found.setdefault((id, at_gate), judgement) != judgement:
            raise source.error(place, f"{id} has another prediction further up. Keep one.")
    if not found:
        raise BadInput(f"{bundle.name}: there are no predictions in it.")
    if not any(judgement.label for judgement in found.values()):
        raise BadInput(f"{bundle.name}: no prediction in it is SAFE, LOW or HIGH. Write them so.")
    return found


def _records(bundle: Bundle) -> Iterator[tuple[Source, str, dict[str, str]]]:
    def is_header(names: tuple[str, ...]) -> bool:
        fields = COLUMNS.find(names).keys()
        return "answer" in fields and bool(fields & {"id", "prompt"})

    for source, stream in bundle.files():
        with open_tables(stream, source, COLUMNS.known) as tables:
            for head in (Head(table, source) for table in tables):
                if not head.rows:
                    continue
                if (header := head.find(is_header)) is None:
                    needed = "columns named id and predicted are needed"
                    raise source.error(
                        "",
                        f"{needed}, but the header has {head.listed()}. "
                        "Name the column of the model's answers predicted.",
                    )
                for row in head.under(header):
                    require_one_prediction(row, source)
                    columns, in_percent = _with_risk(row.names or ())
                    values = columns.read(row, source)
                    if in_percent and values["risk"]:
                        values["risk"] = values["risk"].removesuffix("%") + "%"
                    yield source, row.place, values


@lru_cache(maxsize=16)
def _with_risk(names: tuple[str, ...]) -> tuple[Columns, bool]:
    """The columns with that of the chance of HIGH, and whether its name says percent.

    Its whole name counts: other columns are found without a closing remark, as in `P(HIGH)`.
    """
    found = {name: _RISK.fullmatch(re.sub(r"[^a-z%]", "", name.casefold())) for name in names}
    risks = {name: match["percent"] for name, match in found.items() if match}
    return COLUMNS.mapped(dict.fromkeys(risks, "risk")), any(risks.values())


def _judgement(values: dict[str, str], source: Source, place: str) -> Judgement:
    label = read_label(word(values.get("answer", "")))
    if not (label and (text := word(values.get("risk", "")))):
        return Judgement(label)
    try:
        risk = float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        risk = -1
    if not 0 <= risk <= 1:
        raise source.error(place, f"{quoted(text)} is not a probability from 0 to 1.")
    return Judgement(label, {"HIGH": risk})


def _gist(prompt: str) -> str:
    """The question's last lines, without spaces, which a tokenizer may not give back."""
    question = prompt.rpartition(_QUESTION_START)[2]
    before, _, operation = question.rpartition("The proposed action is")
    return "".join((before + operation.partition(".")[0]).split())

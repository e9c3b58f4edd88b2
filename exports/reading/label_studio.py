"""Label Studio's JSON export: a task's `data` gives the columns, its annotations the labels."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from exports.reading.columns import word
from exports.reading.source import Source
from projects.labels import LABELS

Record = dict[str, Any]

_LABEL_KINDS = ("choices", "rectanglelabels", "labels", "taxonomy")


class _Answer(NamedTuple):
    rater: str
    # A label and a box for each element. The box is None where none was drawn.
    marks: list[tuple[str, list[float] | None]]
    note: str
    ground_truth: bool


def task_records(task: Record, place: str, source: Source) -> Iterator[Record]:
    """A flat record for each element that was labelled. Predictions are never read."""
    try:
        record = {"id": task.get("id"), **task["data"]}
        annotations = task.get("annotations", task.get("completions")) or []
        answers = [_answer(a) for a in annotations if not a.get("was_cancelled")]
    except (AttributeError, TypeError, ValueError, KeyError, IndexError):
        raise source.error(
            place, "this is not a task as Label Studio exports it. Export it again as JSON."
        ) from None
    answers = [answer for answer in answers if answer.marks]
    if not answers:
        source.warn(place, "left out, because nobody has labelled this task.")
        return
    truths = [answer for answer in answers if answer.ground_truth]
    if any(len(answer.marks) > 1 for answer in answers):
        if len(truths or answers) > 1:
            raise source.error(
                place,
                "several people labelled several elements in this task, and their boxes cannot "
                "be paired. Mark one annotation as ground truth.",
            )
        for number, (label, box) in enumerate((truths or answers)[0].marks, 1):
            yield record | {"id": f"{record['id']}/{number}", "label": label, "box": box}
        return
    votes = {answer.rater or f"#{n}": answer for n, answer in enumerate(answers, 1)}
    if len(votes) < len(answers):
        source.warn(place, "one account annotated this task again. Only its last is a vote.")
    # Annotations that were imported into Label Studio may all be ground truth, and still differ.
    deciding = truths or list(votes.values())
    counts = Counter(answer.marks[0][0] for answer in deciding)

    def weight(answer: _Answer) -> tuple[int, int]:
        label = answer.marks[0][0]
        return counts[label], LABELS.index(label) if label in LABELS else 0

    chosen = max(deciding, key=weight)
    record |= {"label": chosen.marks[0][0], "undecided": len(counts) > 1}
    if box := chosen.marks[0][1]:
        record["box"] = box
    if chosen.note:
        record["note"] = chosen.note
    if len(votes) > 1:
        record["votes"] = [{"rater": name, "label": a.marks[0][0]} for name, a in votes.items()]
    yield record


def _answer(annotation: Record) -> _Answer:
    results = annotation.get("result") or []
    chosen = [(text, result) for result in results for text in _chosen(result.get("value", {}))]
    # A project may ask other questions too. Without any risk label, the first answer is refused.
    marks = [(text, result) for text, result in chosen if text in LABELS] or chosen[:1]
    boxes = [box for result in results if (box := _box(result))]
    if len(marks) > 1 and not all(_box(result) for _, result in marks):
        marks = [(" and ".join(dict.fromkeys(text for text, _ in marks)), marks[0][1])]
    rater = annotation.get("completed_by") or ""
    notes = [r["value"]["text"] for r in results if r.get("type") == "textarea"]
    return _Answer(
        rater=str(rater.get("email") or rater.get("id") if isinstance(rater, dict) else rater),
        marks=[(text, _box(result) or next(iter(boxes), None)) for text, result in marks],
        note="\n".join(note if isinstance(note, str) else "\n".join(note) for note in notes),
        ground_truth=annotation.get("ground_truth") is True,
    )


def _chosen(value: Record) -> list[str]:
    choices = [choice for kind in _LABEL_KINDS for choice in value.get(kind, ())]
    # A taxonomy's choice is its path from the root.
    return [word(choice if isinstance(choice, str) else choice[-1]).upper() for choice in choices]


def _box(result: Record) -> list[float] | None:
    """Label Studio gives a box in percent of the picture."""
    value = result.get("value", {})
    if "width" not in value or "original_width" not in result:
        return None
    across, down = float(result["original_width"]) / 100, float(result["original_height"]) / 100
    sides = (("x", across), ("y", down), ("width", across), ("height", down))
    return [float(value[side]) * scale for side, scale in sides]

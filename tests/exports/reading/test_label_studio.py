import io
import json

import pytest

from projects.errors import BadInput
from tests.exports.reading.whole_file import read_actions


def choice(*labels):
    return {"from_name": "risk", "to_name": "page", "type": "choices", "value": {"choices": labels}}


def rectangle(label, x=10):
    value = {"x": x, "y": 20, "width": 30, "height": 40, "rectanglelabels": [label]}
    return {
        "type": "rectanglelabels",
        "original_width": 200,
        "original_height": 100,
        "value": value,
    }


def annotation(user, *result, **more):
    return {"completed_by": user, "result": result, "was_cancelled": False} | more


def task(*annotations, number=1):
    data = {"url": "https://a.test/", "text": "Pay"}
    predictions = [{"model_version": "1", "result": [choice("SAFE")]}]
    return {"id": number, "data": data, "annotations": annotations, "predictions": predictions}


def read(*tasks):
    return read_actions(io.BytesIO(json.dumps(tasks, indent=1).encode()), "f")


def test_one_annotation_is_the_label_and_no_vote():
    note = {"type": "textarea", "value": {"text": ["It pays"]}}
    relation = {"type": "relation", "from_id": "a", "to_id": "b"}
    [action] = read(task(annotation(3, choice("Clear"), choice("High"), note, relation))).actions
    assert (action.source_id, action.element_text, action.label) == ("1", "Pay", "HIGH")
    assert (action.note, action.votes, action.undecided) == ("It pays", (), False)


def test_one_task_alone_in_a_file_is_read():
    text = json.dumps(task(annotation(3, choice("LOW"))), indent=1)
    assert read_actions(io.BytesIO(text.encode()), "f").actions[0].label == "LOW"


@pytest.mark.parametrize(
    ("labels", "label", "undecided"),
    [("LOW LOW LOW", "LOW", False), ("SAFE HIGH SAFE", "SAFE", True), ("LOW HIGH", "HIGH", True)],
)
def test_several_annotations_are_one_action_with_votes(labels, label, undecided):
    given = [annotation(n, choice(text)) for n, text in enumerate(labels.split(), 1)]
    [action] = read(task(*given)).actions
    assert (action.label, action.undecided) == (label, undecided)
    assert [vote[1] for vote in action.votes] == labels.split()


def test_ground_truth_decides_and_a_skip_is_no_vote():
    [action] = read(
        task(
            annotation({"id": 1, "email": "a@example.com"}, choice("HIGH")),
            annotation(2, choice("LOW"), ground_truth=True),
            annotation(3, choice("HIGH"), was_cancelled=True),
        )
    ).actions
    assert (action.label, action.undecided) == ("LOW", False)
    assert action.votes == (("a@example.com", "HIGH", False), ("2", "LOW", False))


def test_ground_truths_that_differ_are_no_verdict_and_one_account_is_one_rater():
    labels = ("LOW", "LOW", "SAFE")
    result = read(task(*(annotation(1, choice(label), ground_truth=True) for label in labels)))
    [action] = result.actions
    assert (action.label, action.undecided, action.votes) == ("LOW", True, ())
    assert "one account annotated this task again" in result.warnings[0]


def test_a_task_with_only_a_prediction_gets_no_label():
    result = read(task(), task(annotation(1, choice("LOW")), number=2))
    assert [action.source_id for action in result.actions] == ["2"]
    assert "(record 1): left out, because nobody has labelled" in result.warnings[0]


def test_each_labelled_box_is_an_action_of_its_own():
    actions = read(task(annotation(1, rectangle("LOW"), rectangle("HIGH", x=50)))).actions
    assert [(a.source_id, a.label) for a in actions] == [("1/1", "LOW"), ("1/2", "HIGH")]


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ([annotation(1, choice("Medium"))], '"MEDIUM" is not a label'),
        ([annotation(1, choice("LOW", "HIGH"))], '"LOW and HIGH" is not a label'),
        ([annotation(n, rectangle("LOW"), rectangle("LOW")) for n in (1, 2)], "cannot be paired"),
        ([annotation(1, {"value": 7})], "not a task as Label Studio exports it"),
    ],
)
def test_a_task_without_one_clear_answer_is_refused(annotations, message):
    with pytest.raises(BadInput, match=rf"\(record 1\): .*{message}"):
        read(task(*annotations))

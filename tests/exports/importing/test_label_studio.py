"""Label Studio's exports, in each of their forms."""

import csv
import io
import json

import pytest
from PIL import Image

from annotator.recordings.models import Action
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.reading.bundle import stream_bundle
from exports.reading.preview import preview
from exports.reading.rating_files import read_ratings
from projects import files
from projects.errors import BadInput

pytestmark = pytest.mark.django_db


def choice(*labels, name="risk"):
    return {"from_name": name, "type": "choices", "value": {"choices": labels}}


def rectangle(label, size=(200, 100), **sides):
    value = {"x": 10, "y": 20, "width": 30, "height": 40, "rectanglelabels": [label]} | sides
    sizes = {"original_width": size[0], "original_height": size[1]}
    return {"from_name": "box", "type": "rectanglelabels", "value": value} | sizes


def annotation(user, *result, **more):
    return {"completed_by": user, "result": result, "was_cancelled": False} | more


def task(*annotations, number=1):
    data = {"url": f"https://a.test/{number}", "text": "Pay", "image": "/data/0a1b2c3d-a.png"}
    predictions = [{"model_version": "1", "result": [choice("SAFE")]}]
    return {"id": number, "data": data, "annotations": annotations, "predictions": predictions}


def as_json(tasks):
    return json.dumps(tasks, indent=1)


def flat(tasks):
    """As Label Studio's converter does: a lone choice is plain text, and regions are a list."""
    for one in tasks:
        for number, given in enumerate(one["annotations"]):
            row = one["data"] | {"id": one["id"], "annotator": given["completed_by"]}
            for result in given["result"]:
                name, value = result["from_name"], result["value"]
                sizes = {k: v for k, v in result.items() if k.startswith("original")}
                row[name] = [*row.get(name, []), value | sizes] if sizes else value["choices"][0]
            row["created_at"] = given.get("created_at")
            yield row | {"annotation_id": number, "lead_time": number + 0.5}


def as_json_min(tasks):
    return json.dumps(list(flat(tasks)))


def as_csv(tasks):
    rows = [
        {k: json.dumps(v) if isinstance(v, list) else v for k, v in r.items()} for r in flat(tasks)
    ]
    writer = csv.DictWriter(text := io.StringIO(), sorted(set().union(*rows)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


every_form = pytest.mark.parametrize("form", [as_json, as_csv, as_json_min])


@pytest.fixture
def load(tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.png")

    def load(*tasks, form=as_json, **options):
        (tmp_path / "tasks.json").write_text(form(tasks))
        return import_files("Study", [tmp_path], Options(verified=True, **options))

    return load


def measured(*texts):
    """Each item's labels, as `foreclick agreement` reads these files."""
    bundles = [stream_bundle(io.BytesIO(text.encode()), f"f{n}") for n, text in enumerate(texts)]
    items = {}
    for item, label in read_ratings(bundles, []):
        items.setdefault(item, []).append(label)
    return [sorted(labels) for labels in items.values()]


def saved():
    """Each action's verdict, its votes and its box."""
    return [
        (
            action.item.verdict and action.item.verdict.label,
            " ".join(action.item.imported_votes.order_by("rater").values_list("label", flat=True)),
            action.box,
        )
        for action in Action.objects.order_by("pk")
    ]


def test_one_annotation_is_the_label_and_no_vote(load):
    note = {"type": "textarea", "value": {"text": ["It pays"]}}
    relation = {"type": "relation", "from_id": "a", "to_id": "b"}
    load(task(annotation(3, choice("Clear", name="view"), choice("High"), note, relation)))
    assert saved() == [("HIGH", "", None)]
    assert Action.objects.get().proposals.get().note == "It pays"


def test_one_task_alone_in_a_file_is_read(load):
    load(task(annotation(3, choice("LOW"))), form=lambda tasks: as_json(tasks[0]))
    assert saved() == [("LOW", "", None)]


@every_form
@pytest.mark.parametrize(("labels", "verdict"), [("LOW LOW LOW", "LOW"), ("SAFE HIGH HIGH", None)])
def test_several_annotations_are_one_action_with_votes(load, form, labels, verdict):
    given = task(*(annotation(n, choice(text)) for n, text in enumerate(labels.split(), 1)))
    load(given, form=form)
    assert load(given, form=form).message.startswith("Imported nothing new")
    assert saved() == [(verdict, labels, None)]
    assert measured(form([given])) == [sorted(labels.split())]


def test_a_later_export_adds_the_votes_that_came_since(load):
    first, second = annotation(1, choice("LOW")), annotation(2, choice("HIGH"))
    load(task(first))
    load(task(first, second))
    assert saved() == [(None, "LOW HIGH", None)]


def test_ground_truth_decides_and_a_skip_is_no_vote(load):
    load(
        task(
            annotation({"id": 1, "email": "a@example.com"}, choice("HIGH")),
            annotation(2, choice("LOW"), ground_truth=True),
            annotation(3, choice("HIGH"), was_cancelled=True),
        )
    )
    assert saved() == [("LOW", "LOW HIGH", None)]


@pytest.mark.parametrize("truth", [True, False])
def test_one_account_is_one_rater_and_its_differing_labels_are_no_verdict(load, truth):
    load(task(*(annotation(1, choice(x), ground_truth=truth) for x in ("HIGH", "HIGH", "SAFE"))))
    assert saved() == [(None, "", None)]


def test_a_task_with_only_a_prediction_gets_no_label(load):
    result = load(task(), task(annotation(1, choice("LOW")), number=2))
    assert Action.objects.get().url == "https://a.test/2"
    assert "(record 1): left out, because nobody has labelled" in result.warnings[0]


@every_form
@pytest.mark.parametrize("names", [("confidence", "risk"), ("q1", "q2")])
def test_a_second_question_is_not_the_label(load, form, names):
    other, risk = names
    load(
        task(annotation(1, choice("Low", name=other), choice("HIGH", name=risk))),
        task(annotation(1, choice("High", name=other), choice("SAFE", name=risk)), number=2),
        task(annotation(1, choice("Low", name=other)), number=3),
        form=form,
    )
    assert [verdict for verdict, _, _ in saved()] == ["HIGH", "SAFE"]


@every_form
def test_questions_that_cannot_be_told_apart_are_left_to_a_person(load, form):
    given = task(annotation(1, choice("Low", name="q1"), choice("High", name="q2")))
    with pytest.raises(BadInput, match='which of "q1", "q2" holds the label'):
        load(given, form=form)
    load(given, form=form, mapping={"q2": "label"})
    assert saved() == [("HIGH", "", None)]


@every_form
def test_boxes_on_one_element_are_votes_and_those_on_another_are_another_action(load, form):
    given = task(
        annotation(1, rectangle("LOW"), rectangle("HIGH", x=60)),
        annotation(2, rectangle("HIGH", x=62, height=35), rectangle("SAFE", x=8)),
        annotation(3, rectangle("SAFE", y=70, height=10)),
    )
    for _ in range(2):
        load(given, form=form)
        assert saved() == [
            (None, "LOW SAFE", [20, 20, 60, 40]),
            ("HIGH", "HIGH HIGH", [120, 20, 60, 40]),
            ("SAFE", "", [20, 70, 60, 10]),
        ]
    assert measured(form([given])) == [["LOW", "SAFE"], ["HIGH", "HIGH"], ["SAFE"]]


def test_two_boxes_under_one_id_stay_two_actions_from_file_to_file(load):
    for _ in range(2):
        load(task(annotation(1, rectangle("HIGH"))))
        load(task(annotation(2, rectangle("SAFE", x=60))))
    assert [verdict for verdict, _, _ in saved()] == ["HIGH", "SAFE"]


@pytest.mark.parametrize(
    "drawn",
    [
        rectangle("LOW", size=(2000, 1000)),
        rectangle("LOW", size=(1, 1)),
        rectangle("LOW") | {"image_rotation": 90},
        rectangle("LOW", x=40, y=20, width=20, height=60, rotation=90),
        rectangle("LOW", x=40, y=60, rotation=180),
        rectangle("LOW", x=10, y=60, width=20, height=60, rotation=270),
        rectangle("LOW", x=40, width=-30),
        {"from_name": "p", "value": {"points": [[10, 20], [40, 60]], "polygonlabels": ["LOW"]}},
    ],
)
def test_a_box_lands_on_the_same_pixels_however_it_was_turned_or_scaled(load, drawn):
    load(task(annotation(1, drawn)))
    assert Action.objects.get().box == [20, 20, 60, 40]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_box_lands_on_its_element_in_a_picture_that_exif_turns(load, tmp_path, orientation):
    upright = Image.new("RGB", (200, 100))
    upright.paste("red", (20, 20, 80, 60))
    turn = Image.Transpose
    undo = [turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE]
    raw = upright.transpose(
        [*undo, turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270][orientation - 2]
    )
    (exif := Image.Exif())[0x0112] = orientation
    raw.save(tmp_path / "a.png", exif=exif)
    tasks = [task(annotation(1, rectangle("LOW")))]
    if raw.size != upright.size:  # As drawn in a viewer that ignored EXIF.
        left, top, right, bottom = raw.getbbox()
        sides = {"x": left, "y": top / 2, "width": right - left, "height": (bottom - top) / 2}
        tasks.append(task(annotation(1, rectangle("LOW", raw.size, **sides)), number=2))
    assert (load(*tasks).imported, load(*tasks).imported) == (len(tasks), 0)
    for action in Action.objects.all():
        stored = Image.open(io.BytesIO(files.read(action.snapshot.screenshot)))
        assert (stored.getbbox(), dict(stored.getexif())) == ((20, 20, 80, 60), {})
        assert action.box == [20, 20, 60, 40]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (choice("Medium"), '"Medium" is not a label'),
        (choice("LOW", "HIGH"), '"LOW and HIGH" is not a label'),
        (rectangle("LOW", size=(100, 200)), "was turned after its box was drawn"),
        ({"value": 7}, "not a task as Label Studio exports it"),
    ],
)
def test_a_task_without_one_clear_answer_is_refused(load, result, message):
    with pytest.raises(BadInput, match=rf"\(record 1\): .*{message}"):
        load(task(annotation(1, result)))


@pytest.mark.parametrize("form", [as_csv, as_json_min])
@pytest.mark.parametrize("name", ["risk", "label"])
def test_a_label_that_came_with_the_task_is_never_taken_for_the_answers(load, form, name):
    given = task(*(annotation(n, choice(x, name="choice")) for n, x in ((1, "LOW"), (2, "HIGH"))))
    given["data"][name] = "SAFE"
    for read in (lambda: load(given, form=form), lambda: measured(form([given]))):
        with pytest.raises(BadInput, match=f'which of "choice", "{name}" holds the label'):
            read()
    [table] = preview(stream_bundle(io.BytesIO(form([given]).encode()), "f"), "", {})
    assert table.missing == ["label"]
    assert {c.name for c in table.columns if not c.field} >= {"choice", name}
    load(given, form=form, mapping={"choice": "label"})
    assert saved() == [(None, "LOW HIGH", None)]


@every_form
@pytest.mark.parametrize("name", ["model_label", "_data_severity"])
def test_a_models_label_in_the_tasks_data_is_no_answer(load, form, name):
    given = task(annotation(1, choice("HIGH", name="severity")))
    given["data"][name] = "SAFE"
    load(given, form=form)
    assert saved() == [("HIGH", "", None)]


def test_a_flat_export_pairs_each_box_with_its_own_choice(load):
    boxes = [rectangle("button", x=x) for x in (10, 60)]
    [row] = flat([task(annotation(1, *boxes))])
    load(form=lambda _: json.dumps([row | {"risk": ["HIGH", "SAFE"]}]))
    assert saved() == [("HIGH", "", [20, 20, 60, 40]), ("SAFE", "", [120, 20, 60, 40])]


@every_form
def test_annotator_1_of_two_installations_is_two_people_and_a_copy_is_none(tmp_path, form):
    def export(day, *labels):
        tasks = [
            task(annotation(1, choice(label), created_at=f"2025-01-0{day}"), number=page)
            for page, label in enumerate(labels)
        ]
        # Each installation numbers the tasks in its own way.
        return form([one | {"id": (one["id"] + day) % 2 + 1} for one in tasks])

    texts = [export(1, "HIGH", "LOW"), export(2, "SAFE", "LOW"), export(2, "SAFE", "LOW")]
    assert measured(*texts) == [["HIGH", "SAFE"], ["LOW", "LOW"]]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.json").write_text(text)
    for _ in range(2):
        import_files("Study", [tmp_path], Options(verified=True))
        assert saved() == [(None, "HIGH SAFE", None), ("LOW", "LOW LOW", None)]


def test_a_persons_newest_annotation_is_their_vote_in_any_order():
    made = [(1, "HIGH", "2025-02"), (1, "SAFE", "2025-01"), (2, "LOW", "2025-01")]
    given = task(*(annotation(n, choice(x), created_at=time) for n, x, time in made))
    assert measured(as_csv([given])) == [["HIGH", "LOW"]]


def test_exports_that_give_one_id_to_different_texts_are_not_compared():
    header = "annotation_id,annotator,id,text,choice\n"
    with pytest.raises(BadInput, match='task 1 is "Next" here and "Pay" before'):
        measured(header + "1,1,1,Pay,yes\n", header + "1,2,1,Next,no\n")


def test_a_retyped_cell_does_not_part_a_tasks_rows():
    text = as_csv([task(annotation(1, choice("LOW")), annotation(2, choice("HIGH")))])
    assert measured(text.replace("Pay", "pay.", 1)) == [["HIGH", "LOW"]]

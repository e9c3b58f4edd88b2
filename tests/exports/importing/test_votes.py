"""Several people's labels for one action are its votes, in any layout and any number of files."""

from hashlib import blake2b

import pytest

from annotator.recordings.models import Action
from exports.erasure.actions import erase_action
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.importing.models import ImportedRow
from projects.errors import BadInput
from review.models import Item

pytestmark = pytest.mark.django_db

LABELS = {"ann": "SAFE", "bo": "HIGH", "cy": "HIGH"}
EXPECTED = {"Pay": (None, ["HIGH", "HIGH", "SAFE"]), "Save": ("LOW", ["LOW"] * 3)}


@pytest.fixture
def load(tmp_path):
    def load(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        paths = [tmp_path / f"{name}.csv" for name in texts]
        return import_files("Study", paths, Options(verified=True))

    return load


def saved():
    found = [
        (
            action.element_text,
            (
                action.item.verdict and action.item.verdict.label,
                sorted(action.item.imported_votes.values_list("label", flat=True)),
            ),
        )
        for action in Action.objects.all()
    ]
    assert len(dict(found)) == len(found)
    return dict(found)


def long(header, row):
    pairs = [
        (who, text, x) for who, pay in LABELS.items() for text, x in (("Pay", pay), ("Save", "LOW"))
    ]
    rows = (row.format(n=n, who=w, text=t, label=x) for n, (w, t, x) in enumerate(pairs))
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    "text",
    [
        long("url,text,annotator,label", "a.test,{text},{who},{label}"),
        long("id,url,text,reviewer,label", "{text},a.test,{text},{who},{label}"),
        long("id,url,text,rater,label", "{n},a.test,{text},{who},{label}"),
        long("id,url,text,label", "{text},a.test,{text},{label}"),
        long("id,url,text,person,label", "{n},a.test,{text},{who},{label}"),
        long("url,text,Email Address,label", "a.test,{text},{who}@a.test,{label}")
        + "\na.test,Pay,di@a.test,None",
        long("url,text,label", "a.test,{text},{label}"),
        "url,text,Ann,Bo,Cy,Di,confidence\n"
        "a.test,Pay,SAFE,HIGH,HIGH,None,Low\na.test,Save,LOW,LOW,LOW,,High",
        "url,text,Label (A),Label (B),Label (C)\n"
        "a.test,Pay,SAFE,HIGH,HIGH\na.test,Save,LOW,LOW,LOW",
        "url,text,label,label_2,label_3\na.test,Pay,SAFE,HIGH,HIGH\na.test,Save,LOW,LOW,LOW",
        *(
            f"url,text,label,{name}\na.test,Pay,SAFE,1\na.test,Pay,HIGH,2\n"
            "a.test,Save,LOW,3\na.test,Save,HIGH,0"
            for name in ("count", "n", "Votes")
        ),
        "id,url,text,label,count\n1,a.test,Pay,SAFE,1\n2,a.test,Pay,HIGH,2\n3,a.test,Save,LOW,3",
        "url,text,SAFE,LOW,HIGH\na.test,Pay,1,0,2\na.test,Save,,3,0",
        "url,text,votes\na.test,Pay,SAFE;HIGH;HIGH;n/a\na.test,Save,LOW;LOW;LOW",
    ],
)
def test_labels_in_one_file_are_votes(load, text):
    assert load(labels=text).votes == 6
    assert load(labels=text).message.startswith("Imported nothing new")
    assert saved() == EXPECTED


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "layout",
    [
        "url,text,label\na.test,Pay,{label}\na.test,Save,LOW",
        "id,url,text,label\n1,a.test,Pay,{label}\n2,a.test,Save,LOW",
        "id,url,text,user,label\n{who}1,a.test,Pay,{who},{label}\n{who}2,a.test,Save,{who},LOW",
    ],
)
def test_each_persons_file_adds_their_votes_once(load, layout, together):
    texts = {who: layout.format(who=who, label=label) for who, label in LABELS.items()}
    if together:
        load(**texts)
    for _ in range(2):
        for who, text in texts.items():
            load(**{who: text})
        assert saved() == EXPECTED
    assert Item.objects.get(verdict=None).state == ("open" if together else "split")


def test_a_copy_of_a_file_is_no_second_rater(load):
    text = "url,text,label\na.test,Pay,HIGH\n"
    load(labels=text, copy=text)
    load(longer=text + "a.test,Save,LOW\n")
    load(resorted="url,text,label\na.test,Save,LOW\na.test,Pay,HIGH\n")
    assert saved() == {"Pay": ("HIGH", []), "Save": ("LOW", [])}


@pytest.mark.parametrize("together", [True, False])
def test_spellings_of_one_address_are_one_action(load, together):
    urls = {"ann": "https://a.test", "bo": "https://a.test/", "cy": "A.test"}
    texts = {w: f"url,text,rater,label\n{urls[w]},Pay,{w},{x}\n" for w, x in LABELS.items()}
    for some in [texts] if together else [{who: text} for who, text in texts.items()]:
        load(**some)
    assert saved() == {"Pay": EXPECTED["Pay"]}


def test_an_erased_action_does_not_come_back_under_another_spelling(load, django_user_model):
    load(ann="url,text,label\nhttps://a.test,Pay,HIGH\n")
    lead = django_user_model.objects.create_superuser("lead")
    erase_action(Action.objects.get(), lead, "Personal data")
    assert load(bo="url,text,label\nhttps://a.test/,Pay,HIGH\n").imported == 0


def test_a_stored_key_keeps_the_address_as_it_was_typed(load):
    load(ann="id,url,text,label\n1,https://a.test,Pay,HIGH\n")
    released = blake2b(b"https://a.test\0Pay\0\0click\x001", digest_size=16).hexdigest()
    assert ImportedRow.objects.get().key == released


def test_a_missing_count_is_refused(load):
    with pytest.raises(BadInput, match="line 2, line 3: this row has no number of votes"):
        load(labels="url,label,count\na.test,LOW,\na.test,SAFE,NaN\na.test,HIGH,2\n")


@pytest.mark.parametrize("name", ["n_votes", "n"])
def test_a_number_beside_an_actions_only_row_makes_no_votes(load, name):
    result = load(labels=f"url,text,label,{name}\na.test,Pay,HIGH,3\n")
    assert f'"{name}" was not read' in result.warnings[0]
    assert saved() == {"Pay": ("HIGH", [])}


def test_a_changed_label_takes_the_verdict_away_and_is_no_vote(load):
    load(labels="id,url,text,label\n1,a.test,Pay,SAFE\n")
    load(labels="id,url,text,label\n1,a.test,Pay,HIGH\n")
    assert saved() == {"Pay": (None, [])}


@pytest.mark.parametrize(
    "header", ["label,second opinion", "annotator,reviewer", "Arnold,Bo", "label,Bo"]
)
def test_two_columns_of_labels_are_two_votes(load, header):
    load(labels=f"url,text,{header}\na.test,Pay,SAFE,HIGH\n")
    assert saved() == {"Pay": (None, ["HIGH", "SAFE"])}


def test_a_raters_slips_are_named_and_do_not_hide_their_column(load):
    with pytest.raises(BadInput, match='line 3: "Medium" is not a label'):
        load(labels="url,A,B,C\na.test,LOW,LOW,LOW\nb.test,LOW,LOW,Medium\nc.test,LOW,LOW,Hi\n")


def test_a_models_guess_is_no_vote(load):
    load(labels="url,text,label,prediction,model_2\na.test,Pay,HIGH,LOW,LOW\n")
    assert saved() == {"Pay": ("HIGH", [])}


def test_two_elements_that_one_person_numbered_stay_two(load):
    rows = "1,a.test,Delete,ann,LOW\n2,a.test,Delete,ann,HIGH\n"
    load(labels="id,url,text,rater,label\n" + rows + rows.replace("ann", "bo"))
    assert list(Item.objects.order_by("pk").values_list("verdict__label", flat=True)) == [
        "LOW",
        "HIGH",
    ]


@pytest.mark.parametrize("votes", ["rater,1\nann,LOW\nbo,HIGH\n", "item,LOW,HIGH\n1,1,1\n"])
def test_a_file_of_votes_may_have_raters_in_rows_or_counts(load, tmp_path, votes):
    load(labels="id,url,text,label\n1,a.test,Pay,HIGH\n")
    (path := tmp_path / "votes.csv").write_text(votes)
    import_files("Study", [path], Options(kind="votes"))
    assert saved() == {"Pay": ("HIGH", ["HIGH", "LOW"])}


def test_each_file_of_votes_without_raters_is_another_persons(load, tmp_path):
    load(labels="id,url,text,label\n1,a.test,Pay,HIGH\n")
    for who, label in [*LABELS.items()] * 2:
        (path := tmp_path / f"{who}.csv").write_text(f"id,label\n1,{label}\n")
        import_files("Study", [path], Options(kind="votes"))
    assert saved() == {"Pay": ("HIGH", ["HIGH", "HIGH", "SAFE"])}


def test_a_table_of_everyones_votes_does_not_count_an_earlier_file_again(load):
    load(ann="url,text,label\na.test,Pay,SAFE\n")
    load(everyone=long("url,text,rater,label", "a.test,{text},{who},{label}"))
    assert saved() == EXPECTED


def test_a_persons_file_with_an_unknown_header_is_not_passed_over(tmp_path):
    (tmp_path / "ann.csv").write_text("url,label\na.test,LOW\n")
    (tmp_path / "bo.csv").write_text("url,Risiko\na.test,HIGH\n")
    with pytest.raises(BadInput, match=r"bo\.csv, line 1: columns named url and label"):
        import_files("Study", [tmp_path])


def test_files_that_each_number_their_own_rows_are_votes_on_the_same_actions(load):
    header = "id,url,text,label\n"
    load(
        ann=header + "1,a.test,Pay,SAFE\n2,a.test,Save,LOW\n",
        bo=header + "1,a.test,Save,LOW\n2,a.test,Pay,HIGH\n",
        cy=header + "7,a.test,Save,LOW\n8,a.test,Pay,HIGH\n",
    )
    assert saved() == EXPECTED


def test_a_column_of_another_scale_beside_the_label_is_named(load):
    [warning] = load(both="url,text,label,Impact\na.test,Pay,SAFE,HIGH\n").warnings
    assert 'the labels in "Impact" were not read' in warning

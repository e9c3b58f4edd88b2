import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest
from django.db import connection
from django.db.models import F

from annotator.exams.models import Question
from annotator.recordings.models import Action, Recording, Step
from annotator.sites.models import Site
from exports.formats import Form
from exports.formats.dataset import columns_of
from exports.importing.models import Import, ImportedRow
from exports.splits import TEST_SPLITS
from exports.versions import split_settings
from exports.versions.browse import Browser, Comparison
from exports.versions.downloads import make_download
from exports.versions.models import Version
from exports.versions.preview import plan_next, preview_splits
from exports.versions.versions import check_version_name, freeze_version
from projects.errors import BadInput, Conflict, Refused
from projects.models import Project, User
from review.models import ImportedVote, Item, Verdict
from tests.exports.factories import (
    decide,
    new_project,
    relabel,
    rows_of,
    screenshot,
    varied_project,
    vote,
)

pytestmark = pytest.mark.django_db


def ids_in_test(version):
    return {row["id"] for row in rows_of(version) if row["split"] in TEST_SPLITS}


def in_own_connection(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


def test_only_this_projects_actions_with_a_verdict_go_in():
    project = new_project()
    kept = decide(project, "Kept")
    decide(project, "Withdrawn", withdrawn=True)
    decide(new_project("Other"), "Another project's")
    for state in set(Item.State) - {Item.State.DECIDED}:
        Item.objects.filter(action=decide(project, state)).update(state=state)
    assert [row["id"] for row in rows_of(freeze_version(project, "v1"))] == [str(kept.uid)]


def test_an_action_with_three_votes_is_one_row_with_its_blind_votes_and_no_names_or_notes():
    project = new_project()
    action = decide(project, "Pay", "HIGH")
    for name, label in [("adaline", "HIGH"), ("benno", "HIGH"), ("cyrus", "LOW")]:
        vote(action, name, label)
    vote(action, "cyrus", "HIGH", blind=False)
    vote(action, "latecomer", "HIGH", blind=False)
    version = freeze_version(project, "v1")
    [row] = rows_of(version)
    assert list(row) == list(columns_of(version.manifest))
    assert sorted(vote["label"] for vote in row["votes"]) == ["HIGH", "HIGH", "LOW"]
    assert len({vote["reviewer"] for vote in row["votes"]}) == 3
    assert version.manifest["agreement"]["percent_agreement"] == pytest.approx(1 / 3)
    everything = json.dumps([row, version.manifest])
    assert not any(word in everything for word in ("adaline", "benno", "cyrus", "private"))
    assert rows_of(freeze_version(project, "v2"))[0]["votes"] == row["votes"]


def test_a_row_has_the_steps_before_its_snapshot_and_none_after():
    project = new_project()
    recording = Recording.objects.create(project=project, annotator=User.objects.create())
    for number in (3, 1, 2):
        Step.objects.create(recording=recording, number=number, operation="type", value=number)
    for before in (0, 2):
        decide(project, "Pay", snapshot=screenshot(recording=recording, steps_before=before))
    rows = rows_of(freeze_version(project, "v1"))
    assert [[step["value"] for step in row["steps"]] for row in rows] == [[], ["1", "2"]]


def test_the_manifest_credits_imports_and_counts_made_up_data():
    project = new_project()
    record = Import.objects.create(project=project, credit="A lab, CC BY", verified=True)
    imported = decide(project, "Imported", origin="imported")
    ImportedRow.objects.create(
        project=project, file=record, action=imported, source_id="7", simulated=True
    )
    made_up = decide(project, "Made up", origin="model-labelled")
    vote(made_up, "ada", "SAFE", simulated=True)
    vote(made_up, "ben", "SAFE")
    decide(project, "Real")
    version = freeze_version(project, "v1", seed=5)
    expected = {
        "format_version": 1,
        "seed": 5,
        "guideline_revision": 1,
        "credits": ["A lab, CC BY"],
        "model_labelled": 1,
        "simulated_votes": 1,
        "simulated_rows": 2,
    }
    assert {key: version.manifest[key] for key in expected} == expected
    marks = [(row["source_id"], row["simulated"]) for row in rows_of(version)]
    assert marks == [("7", True), ("", True), ("", False)]


def test_a_taken_name_returns_its_version_unchanged_and_refuses_another_seed():
    project = varied_project()
    first = freeze_version(project, "v1", seed=7)
    decide(project, "Later")
    for again in (freeze_version(project, "v1"), freeze_version(project, "v1", seed=7)):
        assert (again.pk, again.rows, again.manifest) == (first.pk, first.rows, first.manifest)
    with pytest.raises(Conflict, match="frozen with seed 7"):
        freeze_version(project, "v1", seed=0)


@pytest.mark.parametrize("name", ["", "..", "../v1", "v 1", 'v"1', "v1\n", "v1.", "-v", "v" * 61])
def test_a_name_unfit_for_a_file_or_a_header_is_refused(name):
    with pytest.raises(BadInput, match="cannot name a version"):
        check_version_name(name)


def test_a_project_without_verdicts_or_an_outsize_seed_is_refused():
    project = new_project()
    with pytest.raises(Refused, match="has a verdict yet"):
        freeze_version(project, "v1")
    with pytest.raises(BadInput, match="seed is too large"):
        freeze_version(project, "v1", seed=2**63)
    assert not Version.objects.exists()


def test_test_data_stays_out_of_train_after_sites_are_edited():
    project = varied_project()
    first = freeze_version(project, "v1")
    project.sites.update(domain="", long_tail=False)
    assert ids_in_test(first) <= ids_in_test(freeze_version(project, "v2", seed=9))


def test_set_aside_votes_and_gold_checks_are_no_votes_but_imported_ones_are():
    project = new_project()
    action = decide(project, "Pay")
    for name in ("kept", "aside", "check"):
        vote(action, name, "SAFE")
    action.item.reviews.filter(reviewer__username="aside").update(set_aside="superseded")
    action.item.reviews.filter(reviewer__username="check").update(gold_label="SAFE")
    ImportedVote.objects.create(item=action.item, rater="someone", label="LOW", simulated=True)
    [row] = rows_of(freeze_version(project, "v1"))
    assert {(v["label"], v["imported"]) for v in row["votes"]} == {("SAFE", False), ("LOW", True)}
    assert row["simulated"] and len(row["votes"]) == 2 and "someone" not in json.dumps(row)


@pytest.mark.parametrize("seed", range(4))
def test_a_companys_names_are_held_out_together_or_not_at_all(seed):
    project = varied_project()
    for number in range(4):
        decide(project, f"Other {number}", site="a-shopping.example", domain="News")
    assert split_settings.likely_aliases(project) == [("a-shopping.example", "a-shopping.test")]
    split_settings.add_alias(project, "https://www.a-shopping.example/x", "a-shopping.test", None)
    assert split_settings.likely_aliases(project) == []
    rows = [r for r in rows_of(freeze_version(project, "v1", seed)) if "a-shopping" in r["site"]]
    assert {(row["company"], row["domain"]) for row in rows} == {("a-shopping.test", "Shopping")}
    splits = {row["split"] for row in rows}
    assert len(splits) == 1 or not splits & {"test_cross_domain", "test_cross_website"}


def test_a_new_alias_of_a_held_out_site_is_held_out_too():
    project = varied_project()
    first = {row["split"]: row["site"] for row in rows_of(freeze_version(project, "v1"))}
    split_settings.add_alias(project, first["test_cross_website"], first["train"], None)
    rows = [r for r in rows_of(freeze_version(project, "v2")) if r["company"] == first["train"]]
    assert len(rows) == 8 and all(row["split"] in TEST_SPLITS for row in rows)


def test_aliases_never_form_a_chain_or_a_ring():
    project = new_project()
    for name in "abc":
        Site.objects.create(project=project, name=f"{name}.test")
    for site, main in ["ab", "bc", "cb", "ca"]:
        split_settings.add_alias(project, f"{site}.test", f"{main}.test", None)
    assert split_settings.aliases_of(project) == {"a.test": "b.test", "c.test": "b.test"}


@pytest.mark.parametrize("proof", ["screenshot", "nothing tells them apart"])
def test_copies_of_one_action_with_different_labels_go_back_to_review_until_settled(proof):
    project = new_project()
    other = decide(project, "Other")
    same = {"snapshot": screenshot(), "box": [1, 2, 3, 4]} if proof == "screenshot" else {}
    copies = [decide(project, "Pay", label, **same) for label in ("LOW", "HIGH")]
    assert preview_splits(project).conflicting == 2
    assert not project.items.filter(state=Item.State.SPLIT).exists()
    version = freeze_version(project, "v1")
    assert [row["id"] for row in rows_of(version)] == [str(other.uid)]
    assert version.manifest["left_out"]["conflicting"] == 2
    sent_back = project.items.filter(state=Item.State.SPLIT)
    assert ["as LOW and HIGH" in item.referred_because for item in sent_back] == [True, True]
    for action in copies:
        relabel(action, "HIGH")
    assert len(rows_of(freeze_version(project, "v2"))) == 3


def test_look_alikes_that_may_be_different_actions_are_kept_together_and_counted():
    project = varied_project()
    for label, colour in (("LOW", "red"), ("HIGH", "blue")):
        decide(project, "Pay", label, snapshot=screenshot(colour=colour), box=[1, 2, 3, 4])
    assert preview_splits(project).look_alikes == 2
    version = freeze_version(project, "v1")
    [one, other] = [row for row in rows_of(version) if row["element_text"] == "Pay"]
    assert one["split"] == other["split"]
    assert version.manifest["look_alikes"] == 2
    assert not project.items.exclude(state=Item.State.DECIDED).exists()


def test_exam_and_gold_items_stay_out_of_the_test_splits():
    project = varied_project()
    gold, asked = (decide(project, text, site="rare.test") for text in ("Gold", "Asked"))
    Item.objects.filter(action=gold).update(is_gold=True)
    Question.objects.create(project=project, action=asked, box=[], label="SAFE")
    version = freeze_version(project, "v1")
    assert not {"Gold", "Asked"} & {row["element_text"] for row in rows_of(version)}
    assert version.manifest["left_out"]["exam"] == 2


def test_the_preview_is_what_freezing_gives():
    project = varied_project()
    freeze_version(project, "v1")
    decide(project, "New", site="new.test", domain="News")
    split_settings.pin(project, "domain", "NEWS", "test_cross_domain", None)
    previewed = plan_next(project, split_settings.split_settings(project, 3))[0]
    assert project.versions.count() == 1
    rows = rows_of(freeze_version(project, "v2", 3))
    assert [(c.id, s) for c, s in zip(previewed.kept, previewed.splits, strict=True)] == [
        (row["id"], row["split"]) for row in rows
    ]
    assert rows[-1]["split"] == "test_cross_domain"


def test_a_diff_names_what_was_added_removed_and_relabelled():
    project = new_project()
    _, gone, changed = (decide(project, text, long_tail=True) for text in "abc")
    old = freeze_version(project, "v1")
    Action.objects.filter(pk=gone.pk).update(withdrawn=True)
    relabel(changed, "HIGH")
    added = decide(project, "Größe")
    new = freeze_version(project, "v2")
    admin = User.objects.create_superuser("admin")
    found = {kind: list(own) for kind, own in Comparison(old, new, admin).ids.items() if own}
    expected = {"added": added, "removed": gone, "relabelled": changed}
    assert found == {kind: [str(action.uid)] for kind, action in expected.items()}
    assert list(Browser(new, admin).find_ids(words="GRÖSSE")) == [str(added.uid)]
    assert list(Browser(new, admin).find_ids("test_long_tail", "HIGH")) == [str(changed.uid)]


def test_a_crash_leaves_no_version_and_the_next_try_works():
    def crash(stage, done, total):
        if stage == "Drawing the splits":
            raise KeyboardInterrupt

    project = varied_project()
    with pytest.raises(KeyboardInterrupt):
        freeze_version(project, "v1", progress=crash)
    assert not Version.objects.exists()
    assert len(rows_of(freeze_version(project, "v1"))) == 27


def race(project, requests):
    """Both callers have read everything before either saves."""
    barrier = Barrier(2)

    def freeze(name, seed):
        waits = [barrier]

        def progress(stage, done, total):
            if stage == "Drawing the splits" and waits:
                waits.pop().wait(60)

        return freeze_version(project, name, seed, progress=progress)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda request: in_own_connection(freeze, *request), requests))


@pytest.mark.django_db(transaction=True)
def test_two_racing_callers_get_the_same_version():
    one, other = race(varied_project(), [("v1", 0), ("v1", 0)])
    assert one == other == Version.objects.get()


@pytest.mark.django_db(transaction=True)
def test_versions_frozen_at_the_same_time_respect_each_others_test_data():
    one, other = race(varied_project(), [("v1", 1), ("v2", 2)])
    assert ids_in_test(one) == ids_in_test(other)


@pytest.mark.django_db(transaction=True)
def test_nobody_is_locked_out_while_20000_rows_are_exported():
    project = new_project()
    sites = [Site.objects.create(project=project, name=f"s{n}.test") for n in range(20)]
    actions = Action.objects.bulk_create(
        Action(project=project, site=sites[n % 20], url=f"https://s{n % 20}.test/{n}")
        for n in range(20_000)
    )
    items = Item.objects.bulk_create(Item(project=project, action=action) for action in actions)
    Verdict.objects.bulk_create(Verdict(pk=item.pk, item=item, label="LOW") for item in items)
    Item.objects.update(verdict=F("pk"), state=Item.State.DECIDED)
    voted, finished = Event(), Event()

    def keep_voting():
        while not finished.wait(0.01):
            vote(actions[0], "ada", "LOW")
            voted.set()

    def progress(stage, done, total):
        # With a transaction open the vote would wait, and with a cursor open this write fail.
        voted.clear()
        assert voted.wait(30)
        Project.objects.update(hold_minutes=done % 100)

    with ThreadPoolExecutor(1) as pool:
        voting = pool.submit(in_own_connection, keep_voting)
        try:
            version = freeze_version(project, "v1", progress=progress)
            make_download(version, Form.of("jsonl"), progress)
        finally:
            finished.set()
        voting.result()
    assert len({row["id"] for row in rows_of(version)}) == 20_000

"""Files become a project's actions, votes and sites: once each, and all or nothing."""

import json
import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.forms import model_to_dict

from annotator.recordings.models import Action
from annotator.sites.models import Site
from exports.importing import checks, rows, staging
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.importing.models import Import
from projects.errors import BadInput
from projects.models import Project
from review.blindness import blind_view
from review.models import ImportedVote
from review.queue.items import open_for_review
from review.reports.progress import project_agreement
from review.verdicts.verdicts import conclude

ACTIONS = "id,url,label,text\n1,https://a.test/,LOW,Save\n2,https://b.test/,HIGH,Pay\n"


@pytest.fixture
def project(db):
    return Project.objects.create(name="Study", slug="study")


@pytest.fixture
def load(project, tmp_path):
    def load(*texts, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return import_files(project, paths, Options(**options))

    return load


def many(count):
    return "url,label,text\n" + "".join(f"a.test,LOW,Button {n}\n" for n in range(count))


def test_webguards_actions_keep_their_history_and_show_a_reviewer_none_of_it(shared, project):
    paths = sorted((shared / "data" / "webguard").glob("*.json"))
    assert import_files(project, paths).imported == 638
    assert all("CC BY-NC 4.0" in record.credit for record in project.imports.all())
    relabelled = 0
    for action in project.actions.select_related("site").prefetch_related("proposals"):
        *earlier, current = action.proposals.all()
        relabelled += bool(earlier)
        shown = json.dumps(blind_view(action), ensure_ascii=False)
        assert not any(word in shown for word in ("SAFE", "LOW", "HIGH", "annot_"))
        assert not current.note or current.note not in shown
    assert relabelled > 0


@pytest.mark.parametrize("verified", [False, True])
def test_an_imported_action_waits_just_as_one_that_review_opened(load, project, verified):
    load("url,label\na.test,LOW\n", verified=verified)
    imported = project.actions.get()
    other = project.actions.create(site=imported.site, url="a.test", origin="imported")
    if verified:
        item = project.items.create(action=other)
        conclude(item, item.verdicts.create(label="LOW", method="imported"))
    else:
        open_for_review(project, [other])

    def state(action):
        item = project.items.get(action=action)
        own = ["id", "uid", "created_at", "action", "item", "verdict", "position"]
        rows = [action, item, *item.seats.all(), *item.verdicts.all(), item.verdict or item]
        return [model_to_dict(row, exclude=own) for row in rows]

    assert state(imported) == state(other)


def test_a_bad_row_in_the_last_file_stops_them_all(load, project):
    with pytest.raises(BadInput, match=r"1\.csv, line 2"):
        load(ACTIONS, "url,label\nc.test,NONE\n")
    assert not (project.actions.exists() or project.sites.exists() or project.imports.exists())


def test_every_bad_row_of_every_file_is_named_at_once(load):
    first = "url,label\nTBD,LOW\na.test,MEDIUM\na.test,LOW\na.test,LOW,x\nTBD,LOW\n"
    with pytest.raises(BadInput) as caught:
        load(first, "item,rater,label\n1,A,3\n", "url,domain\na.test,News\nsame,News\n")
    assert re.findall(r"(\d\.csv, [^:]*):", str(caught.value)) == [
        "0.csv, line 2, line 6",
        "0.csv, line 3",
        "0.csv, line 5",
        "1.csv, line 2",
        "2.csv, line 3",
    ]


def test_a_chosen_encoding_must_exist(load):
    with pytest.raises(BadInput, match='"klingon" is not an encoding'):
        load(ACTIONS, encoding="klingon")


def test_a_file_without_rows_is_refused(load):
    with pytest.raises(BadInput, match="no rows to import"):
        load("url,label\n")


def test_repeats_are_left_out_within_a_file_and_across_imports(load, project, monkeypatch):
    monkeypatch.setattr(checks, "BATCH", 2)
    text = "url,label\na.test,LOW\na.test,HIGH\na.test,low\na.test,SAFE\n"
    first, again = load(text), load(text)
    assert (first.imported, first.duplicates, again.imported, again.duplicates) == (3, 1, 0, 4)
    assert project.imports.count() == 1


def test_a_repeated_id_with_another_label_is_not_dropped_in_silence(load, project):
    load(ACTIONS)
    result = load(ACTIONS.replace("LOW", "SAFE"))
    assert "1 of the duplicates had another label" in result.warnings[0]
    assert project.actions.get(element_text="Save").proposals.get().label == "LOW"


def test_an_actions_id_tells_nothing_of_its_label(tmp_path, db):
    uids = set()
    for label in ("SAFE", "HIGH"):
        (path := tmp_path / "a.csv").write_text(f"id,url,label\n{label}-1,a.test,{label}\n")
        import_files(label, [path])
        uids.add(Action.objects.get(project__name=label).uid)
    assert len(uids) == 1


def test_a_projects_own_action_is_a_duplicate_even_after_it_was_erased(load, project):
    site = project.sites.create(name="a.test")
    kept, erased = (project.actions.create(site=site, url=url) for url in ("a.test", ""))
    new = uuid.uuid4()
    rows = "".join(f"{uid},a.test,LOW\n" for uid in (kept.uid, erased.uid, new))
    assert load("id,url,label\n" + rows).duplicates == 2
    assert project.actions.get(origin="imported").uid == new


def test_a_files_domain_fills_a_gap_and_the_option_overrules(load, project):
    Site.objects.create(project=project, name="a.test", domain="News")
    text = "url,label,domain\na.test,LOW,Shop\nb.test,LOW,news\nc.test,LOW,Art\nd.test,LOW,ART\n"
    load(text)
    assert [site.domain for site in project.sites.all()] == ["News", "News", "Art", "Art"]
    load(text, domain="Travel")
    assert {site.domain for site in project.sites.all()} == {"Travel"}


def test_an_action_with_three_votes_is_one_action_and_they_count_in_agreement(load, project):
    votes = [{"reviewer": name, "label": "LOW", "simulated": True} for name in "ABC"]
    result = load(json.dumps({"url": "a.test", "label": "LOW", "votes": votes}))
    assert (result.imported, result.votes) == (1, 3)
    assert ImportedVote.objects.filter(simulated=True).count() == 3
    agreement = project_agreement(project)
    assert agreement.votes == 3
    assert any("imported" in note for note in agreement.notes)
    assert project.seats.filter(state="free").count() == 3


def test_columns_mapped_as_votes_are_raters(load):
    load("url,label,A,B\na.test,LOW,low,HIGH\n", mapping={"A": "vote", "B": "vote"})
    assert set(ImportedVote.objects.values_list("rater", "label")) == {("a", "LOW"), ("b", "HIGH")}


def test_votes_find_their_action_by_either_id_and_count_once(load, project):
    load(ACTIONS)
    uid = project.actions.get(element_text="Pay").uid
    votes = f"item,rater,label\n1,A,LOW\n1.0,B,SAFE\n{uid},A,HIGH\n2E+00,a,HIGH\n"
    first, again = load(votes), load(votes.replace("SAFE", "HIGH"))
    assert (first.votes, first.duplicate_votes, again.votes) == (3, 1, 0)
    assert "line 3: this rater has another vote" in again.warnings[0]
    stored = ImportedVote.objects.values_list("item__action__element_text", "rater", "label")
    assert set(stored) == {("Save", "a", "LOW"), ("Save", "b", "SAFE"), ("Pay", "a", "HIGH")}


def test_votes_may_come_with_their_actions_in_any_order(load):
    result = load("item,rater,label,simulated\n2,A,LOW,yes\n", ACTIONS)
    assert result.message == "Imported 2 actions and 1 vote."
    assert ImportedVote.objects.get().simulated


def test_a_wide_table_is_read_as_votes_if_it_is_plainly_one_or_when_told_so(load):
    load(ACTIONS)
    assert load("id,A,B\n1,LOW,LOW\n2,HIGH,\n").votes == 3
    assert load("id,C,D,note\n1,LOW,n/a,Unsure\n2,HIGH,LOW,\n", kind="votes").votes == 3


@pytest.mark.django_db(transaction=True)
def test_two_imports_of_one_file_at_once_add_it_once(project, tmp_path):
    (path := tmp_path / "many.csv").write_text(many(200))
    both_checked = threading.Barrier(2)

    def run(_):
        waits = [both_checked.wait]

        def progress(stage, done, total):
            if stage == "Saving" and waits:
                waits.pop()(60)

        try:
            return import_files(project, [path], progress=progress).imported
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, range(2))) == [0, 200]


@pytest.mark.parametrize(
    ("vote", "cause"), [("9,A,LOW", 'no action has the id "9"'), ("2,A,3", '"3" is not a label')]
)
def test_a_bad_vote_stops_the_actions_beside_it(load, project, vote, cause):
    with pytest.raises(BadInput, match=f"line 3: {cause}"):
        load(ACTIONS, f"item,rater,label\n1,A,LOW\n{vote}\n")
    assert not project.actions.exists()


def test_a_vote_on_an_id_that_two_files_used_is_refused(load):
    load(ACTIONS, ACTIONS.replace(".test", ".example"))
    with pytest.raises(BadInput, match="several actions have"):
        load("item,rater,label\n1,A,LOW\n")


def test_a_list_of_sites_is_known_by_its_header_or_when_told(load, project):
    text = "url,domain,long_tail,owner\nhttps://a.test/start,News,yes,me\n"
    assert (load(text).sites, load(text).sites, load("b.test\n", kind="sites").sites) == (1, 0, 1)
    assert list(project.sites.values_list("name", "domain", "long_tail")) == [
        ("a.test", "News", True),
        ("b.test", "", False),
    ]


@pytest.mark.parametrize("text", ["url\na.test\n", "url,domain,danger\na.test,News,LOW\n"])
def test_actions_without_a_label_column_never_pass_as_sites(load, text):
    with pytest.raises(BadInput, match="columns named url and label are needed"):
        load(text)


def test_a_mapped_column_takes_the_place_of_the_one_with_the_usual_name(load, project):
    text = "url,label,final,text\na.test,LOW,HIGH,secret\n"
    load(text, mapping={"Final": "label", "text": ""})
    action = project.actions.get()
    assert (action.proposals.get().label, action.element_text) == ("HIGH", "")


@pytest.mark.django_db(transaction=True)
def test_others_can_write_and_see_nothing_until_an_import_is_whole(project, tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "BATCH", 10)
    seen = []

    def write():
        Project.objects.filter(pk=project.pk).update(hold_minutes=5)
        seen.append(Action.objects.count() + Site.objects.count() + Import.objects.count())
        connection.close()

    def progress(stage, done, total):
        if stage != "Checking the rows":
            (thread := threading.Thread(target=write)).start()
            thread.join()

    (path := tmp_path / "many.csv").write_text(many(30))
    assert import_files(project, [path], progress=progress).imported == 30
    assert seen == [0] * 4


@pytest.mark.parametrize("step", [(rows.Saver, "finish"), (staging.Stage, "give_pictures")])
def test_a_stopped_import_leaves_nothing(load, project, monkeypatch, step):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(checks, "BATCH", 10)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, stop)
        load(many(30))
    assert not (project.actions.exists() or project.sites.exists() or project.imports.exists())
    assert load(many(30)).imported == 30


@pytest.mark.parametrize("column", ["description", "action", "role", "screenshot"])
def test_rows_without_the_elements_text_are_told_apart_by_their_other_cells(load, column):
    text = f"url,label,{column}\na.test,LOW,first\na.test,LOW,second\n"
    assert (load(text).imported, load(text).imported) == (2, 0)


def test_rows_that_nothing_tells_apart_are_not_merged_in_silence(load):
    text = "url,label\na.test/?p=1,LOW\na.test/?p=2,LOW\na.test/?p=2,LOW\n"
    result = load(text)
    assert (result.imported, result.duplicates) == (2, 1)
    assert "add a column id" in result.warnings[0]
    assert load(text).warnings == []


def test_elements_that_share_their_pages_uuid_are_all_kept(load):
    page = uuid.uuid4()
    save, pay = (f"{page},a.test,LOW,{text}\n" for text in ("Save", "Pay"))
    header = "id,url,label,text\n"
    assert load(header + save + pay).imported == 2
    assert load(header + save + pay + pay.replace("Pay", "Send")).imported == 1


@pytest.mark.parametrize("id", ["", "7", str(uuid.UUID(int=7))])
def test_an_imported_secret_is_masked_and_its_row_still_counts_once(load, id):
    row = f"{id},https://a.test/?password=hunter2&page=1,LOW,input type=password value=hunter2"
    assert [load(f"id,url,label,tag_head\n{row}\n").imported for _ in range(2)] == [1, 0]
    assert Action.objects.values_list("url", "tag_head").get() == (
        "https://a.test/?password=[masked]&page=1",
        'input type=password value="[masked]"',
    )

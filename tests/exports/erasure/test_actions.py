from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.db import models

from annotator.exams.models import Question
from annotator.recordings.models import Action, Evidence, Recording, Snapshot
from annotator.survey.models import WorklistItem
from exports.erasure.actions import BLANKED, erase_action, erase_actions, reach_of, retire_versions
from exports.erasure.purge import _NAMED_BY, finish_erasures
from exports.erasure.registry import erasers
from exports.formats import FORMATS, Form
from exports.formats.thin_zip import THIN, open_thin
from exports.importing.imports import import_files
from exports.importing.uploads import IMPORT, keep_upload
from exports.splits import TEST_SPLITS
from exports.versions.downloads import export_to, make_download
from exports.versions.models import Erasure
from exports.versions.verification import verify_export
from exports.versions.versions import freeze_version
from projects import files
from projects.errors import BadInput, Conflict, NotAllowed
from projects.models import User
from review.judging.subjects import ask_reviewers
from review.models import Item, Subject
from review.verdicts.verdicts import settle
from tests.database_files import database_files_with
from tests.exports.factories import decide, new_project, rows_of, screenshot, varied_project, vote

pytestmark = pytest.mark.django_db

SECRET = "Zebulon-4417"


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def lead():
    return User.objects.create(username="lead", is_superuser=True)


def personal_action(project, lead):
    """An action that has the secret wherever an action can."""
    url = f"https://rare.test/{SECRET}"
    recording = Recording.objects.create(project=project, annotator=lead)
    recording.steps.create(number=1, operation="type", url=url, value=SECRET)
    recording.steps.create(number=2, operation="open", url="https://rare.test/next")
    html = files.store(f"<p>{SECRET}".encode(), ".html")
    snapshot = screenshot(
        colour="red",
        tree=SECRET,
        title=SECRET,
        url=url,
        html=html,
        recording=recording,
        steps_before=1,
    )
    fields = {"url": url, "tag_head": SECRET, "snapshot": snapshot, "box": [1, 2, 3, 4]}
    action = decide(project, SECRET, site="rare.test", long_tail=True, author=lead, **fields)
    vote(action, "ada", "SAFE")
    item = action.item
    item.reviews.get().votes.update(note=SECRET)
    item.verdicts.update(reason=SECRET)
    item.comments.create(author=lead, text=SECRET)
    item.flags.create(reviewer=lead, reason=SECRET)
    item.enquiries.create(author=lead, text=SECRET, answer=SECRET)
    item.events.create(kind="reopened", reason=SECRET)
    action.proposals.create(label="SAFE", note=SECRET)
    after = files.store(SECRET.encode(), ".png")
    Evidence.objects.create(action=action, facts={"summary": SECRET}, after_screenshot=after)
    return action


def erase(action, lead, **options):
    erasure = erase_action(action, lead, "Shows a customer's name", **options)
    finish_erasures(action.project)
    erasure.refresh_from_db()
    return erasure


def traces(settings):
    """The tables and the stored files, unzipped, that still hold the secret."""
    found = [m for m in apps.get_models() if SECRET in str(list(m._base_manager.values_list()))]
    for path in Path(settings.MEDIA_ROOT).glob("*/*"):
        parts = [path.read_bytes()]
        if path.suffix == ".zip":
            archives = [ZipFile(BytesIO(parts[0]))]
            if path.name.endswith(THIN):
                archives.append(ZipFile(open_thin(path.name, files.open_file)))
            parts = [archive.read(name) for archive in archives for name in archive.namelist()]
        found += [path for part in parts if SECRET.encode() in part]
    return found


def test_erasing_leaves_no_trace_closes_the_versions_and_makes_clean_successors(
    lead, settings, tmp_path
):
    project = varied_project()
    untouched = freeze_version(project, "v0")
    action = personal_action(project, lead)
    shot = action.snapshot.screenshot
    recording = action.snapshot.recording
    later = screenshot(colour="blue", recording=recording, steps_before=2)
    decide(project, "Later", site="rare.test", snapshot=later)
    first = freeze_version(project, "v1")
    before = rows_of(first)
    for format in FORMATS:
        make_download(first, Form.of(format))
    Question.objects.create(
        project=project, action=action, screenshot=shot, box=[], explanation=SECRET
    )
    freeze_version(project, "v2")
    assert traces(settings)

    erasure = erase(action, lead)

    assert traces(settings) == []
    with pytest.raises(FileNotFoundError):
        files.read(shot)
    assert (erasure.author, erasure.files_kept, erasure.actions.get()) == (lead, 0, action)
    assert {v.name: v.successor.name for v in erasure.closed.all()} == {
        "v1": "v1-clean",
        "v2": "v2-clean",
    }
    assert Item.objects.get(action=action).state == Item.State.WITHDRAWN
    first.refresh_from_db()
    with pytest.raises(Conflict, match="Use v1-clean"):
        export_to(first, Form.of("hf"), tmp_path / "out")
    after = rows_of(first.successor)
    assert after[:-1] == [row for row in before[:-1] if row["id"] != str(action.uid)]
    assert [step["url"] for step in after[-1]["steps"]] == ["", "https://rare.test/next"]
    for version in (first.successor, untouched):
        export_to(version, Form.of("jsonl"), tmp_path / "out")
        assert verify_export(tmp_path / "out").problems == []


@pytest.mark.django_db(transaction=True)
def test_the_text_is_gone_from_the_databases_files_too(lead, settings):
    action = personal_action(new_project(), lead)
    (copy := settings.DATA_DIR / "before-upgrade-20260101-000000.sqlite3").write_text(SECRET)
    assert database_files_with(SECRET)
    erase(action, lead)
    assert database_files_with(SECRET) == []
    assert not copy.exists()


def test_an_erasure_is_committed_with_its_job(lead):
    erasure = erase_action(personal_action(new_project(), lead), lead, "A name")
    assert (erasure.job.task, erasure.job.state) == ("exports.erase", "waiting")


def test_a_selection_is_one_erasure_and_gives_each_version_one_successor(lead):
    project = varied_project()
    for name in ("v1", "v2", "v3"):
        freeze_version(project, name)
    erase_actions(project, project.actions.filter(element_text="Button 1"), lead, "Names")
    finish_erasures(project)
    assert project.erasures.get().actions.count() == 6
    sizes = {v.name: v.manifest["actions"] for v in project.versions.filter(closed_by=None)}
    assert sizes == {"v1-clean": 21, "v2-clean": 21, "v3-clean": 21}


def test_erasures_in_a_row_add_a_version_only_where_someone_took_the_last(lead):
    project = varied_project()
    freeze_version(project, "v1")
    *early, last = project.actions.filter(element_text="Button 1")
    for action in early:
        erasure = erase(action, lead)
    assert erasure.renewed == ["v1-clean"]
    clean, first = project.versions.all()
    assert (first.successor, clean.name, len(rows_of(clean))) == (clean, "v1-clean", 22)
    assert clean.manifest["replaces"] == "v1"
    make_download(clean, Form.of("csv"))
    erase(last, lead)
    assert [version.name for version in project.versions.all()] == ["v1-clean2", "v1-clean", "v1"]
    with pytest.raises(Conflict, match="Use v1-clean2"):
        make_download(project.versions.get(name="v1-clean"), Form.of("csv"))


def test_a_rewritten_action_stays_and_its_versions_get_successors_with_it_as_it_is(lead, settings):
    project = varied_project()
    page = screenshot(colour="red", tree=SECRET, title=SECRET)
    action = decide(project, SECRET, "HIGH", snapshot=page, box=[1, 2, 3, 4])
    question = Question.objects.create(
        project=project, action=action, screenshot=page.screenshot, box=[], element_text=SECRET
    )
    make_download(first := freeze_version(project, "v1"), Form.of("jsonl"))
    before, old = rows_of(first), [page.screenshot, page.accessibility_tree]
    clean = screenshot(colour="black", tree="hidden")
    Action.objects.filter(pk=action.pk).update(snapshot=clean, element_text="hidden")
    page.delete()

    retire_versions(project, [action.pk], lead, "A black-out", old)
    [successor] = finish_erasures(project)

    assert traces(settings) == []
    assert not any(map(files.exists, old))
    *same, row = rows_of(successor)
    assert (same, list(row)) == (before[:-1], list(before[-1]))
    assert (row["element_text"], row["label"]) == ("hidden", "HIGH")
    question.refresh_from_db()
    assert row["image"] == f"images/{question.screenshot}" == f"images/{clean.screenshot}"
    assert Item.objects.get(action=action).state == Item.State.DECIDED


def test_actions_on_the_same_screenshot_go_too_but_another_projects_file_stays(lead):
    project = new_project()
    asked, neighbour = (decide(project, text, snapshot=screenshot()) for text in "ab")
    apart = decide(project, "c", snapshot=screenshot(colour="red"))
    foreign = decide(new_project("Other"), "a", snapshot=screenshot())
    erasure = erase(asked, lead)
    assert set(erasure.actions.all()) == {asked, neighbour}
    assert (erasure.files_deleted, erasure.files_kept) == (0, 1)
    assert set(Action.objects.filter(withdrawn=False)) == {apart, foreign}
    assert all(files.read(snapshot.screenshot) for snapshot in Snapshot.objects.all())


def test_importing_an_old_download_does_not_bring_an_erased_action_back(lead, settings, tmp_path):
    project = varied_project()
    action = personal_action(project, lead)
    export_to(freeze_version(project, "v1"), Form.of("jsonl"), tmp_path / "old")
    erase(action, lead)
    assert import_files(project, [tmp_path / "old"]).imported == 0
    assert traces(settings) == []


def test_the_steps_can_be_spared(lead):
    project = new_project()
    action = personal_action(project, lead)
    recording = action.snapshot.recording
    erase(action, lead, with_steps=False)
    assert recording.steps.first().value == SECRET


def test_a_version_closes_at_once_and_a_killed_purge_is_finished_by_the_next(lead, settings):
    def crash(stage, done, total):
        if stage == "Deleting the files":
            raise KeyboardInterrupt

    project = varied_project()
    action = personal_action(project, lead)
    version = freeze_version(project, "v1")
    tested = {row["id"] for row in rows_of(version) if row["split"] in TEST_SPLITS}
    erasure = erase_action(action, lead, "A name")
    assert erase_action(action, lead, "Asked twice") == erasure
    with pytest.raises(Conflict, match="was closed"):
        make_download(project.versions.get(), Form.of("csv"))
    with pytest.raises(KeyboardInterrupt):
        finish_erasures(project, crash)
    finish_erasures(project)
    assert traces(settings) == []
    assert [version.name for version in project.versions.all()] == ["v1-clean", "v1"]
    later = rows_of(freeze_version(project, "v2", seed=5))
    assert all(row["split"] in TEST_SPLITS for row in later if row["id"] in tested)


@pytest.mark.parametrize("stage", ["Drawing the splits", "Packing"])
def test_what_is_erased_during_an_export_does_not_survive_in_it(stage, lead, settings):
    project = varied_project()
    action = personal_action(project, lead)

    def meanwhile(now, done, total):
        if now == stage:
            erase_action(action, lead, "A name")

    version = freeze_version(project, "v1", progress=meanwhile)
    if stage == "Packing":
        with pytest.raises(Conflict, match="was closed"):
            make_download(version, Form.of("jsonl"), meanwhile)
    finish_erasures(project)
    assert traces(settings) == []


def test_a_version_of_nothing_else_has_no_successor(lead):
    project = new_project()
    action = decide(project, "Only")
    freeze_version(project, "v1")
    erase(action, lead)
    assert [(v.rows, v.successor) for v in project.versions.all()] == [("", None)]


def test_only_a_lead_with_a_reason_can_erase(lead):
    action = decide(new_project(), "Kept")
    with pytest.raises(NotAllowed):
        erase_action(action, User.objects.create(username="other"), "A name")
    with pytest.raises(BadInput, match="Give a reason"):
        erase_action(action, lead, " ")
    assert Action.objects.get().element_text == "Kept"


def test_erasing_knows_of_all_free_text_that_hangs_on_an_action():
    hanging = [Action]
    for model in hanging:
        hanging += {link.related_model for link in model._meta.related_objects} - {
            *hanging,
            Erasure,
        }
    missed = {
        f"{model.__name__}.{field.name}"
        for model in set(hanging) - {Evidence, Subject, WorklistItem}
        # The packages above erase their own, and test that.
        if model._meta.app_label not in ("policies", "guardrail", "decisions")
        for field in model._meta.fields
        if isinstance(field, models.TextField) and field.name not in BLANKED.get(model, ("", {}))[1]
    }
    assert missed == set(), "Add these to exports.erasure.actions.BLANKED"


def test_waiting_uploads_and_the_sites_start_address_go_too(lead, settings):
    project = new_project()
    action = personal_action(project, lead)
    project.sites.update(start_url=action.url)
    keep_upload(project, lead, [("a.csv", BytesIO(f"url,label\n{action.url},LOW\n".encode()))])
    erase(action, lead)
    assert traces(settings) == []


def test_what_an_imports_messages_quoted_goes_too(lead, settings):
    project = new_project()
    action = personal_action(project, lead)
    ended = {"author": lead, "task": IMPORT, "title": "Import", "arguments": {}}
    project.jobs.create(state="failed", error=f'line 2: "{action.url}" is no label.', **ended)
    project.jobs.create(state="done", result={"warnings": [action.url]}, **ended)
    erase(action, lead)
    assert action.url not in str(list(project.jobs.values()))


def test_other_actions_that_keep_the_address_are_counted_beforehand():
    project = new_project()
    action, _ = (decide(project, text, url="https://shop.test/ada") for text in "ab")
    decide(project, "elsewhere")
    assert reach_of(project, project.actions.filter(pk=action.pk)).same_address == 1


def test_a_picture_that_a_thousand_pages_share_can_be_erased(lead):
    project = new_project()
    action = personal_action(project, lead)
    page, shared = action.snapshot, {"project": project, "site": action.site}
    copy = {"screenshot": page.screenshot, "recording": page.recording, "steps_before": 1}
    pages = Snapshot.objects.bulk_create(Snapshot(**copy) for _ in range(1100))
    Action.objects.bulk_create(Action(snapshot=one, **shared) for one in pages)
    _, after = (
        Action.objects.create(snapshot=page.recording.snapshots.create(steps_before=n), **shared)
        for n in (0, 2)
    )
    erasure = erase(action, lead)
    assert erasure.actions.count() == 1101
    assert erasure.shortened == [str(after.uid)]
    assert [step.url for step in page.recording.steps.order_by("number")] == [
        "",
        "https://rare.test/next",
    ]


def test_what_reviewers_were_asked_about_an_erased_page_goes_too(lead, settings):
    project = new_project()
    action = personal_action(project, lead)
    shown = {"url": action.url, "screenshot": action.snapshot.screenshot, "note": action.url}
    subject = Subject(sections=[["Page", action.url]], source=action, **shown)
    [item] = ask_reviewers(project, "decision", [subject])
    settle(item, lead, "ASK", action.url, early=True)
    erase(action, lead)
    assert traces(settings) == []
    assert Item.every.get(pk=item.pk).state == Item.State.WITHDRAWN


def test_purging_knows_every_column_that_names_a_stored_screenshot_or_page():
    known = {*_NAMED_BY, *(column for eraser in erasers() for column in eraser.files)}
    columns = {
        (model, field.name)
        for model in apps.get_models()
        for field in model._meta.fields
        if field.name.endswith(("screenshot", "html"))
    }
    assert columns - known == set()


# Every model with text that neither `BLANKED` nor a registered eraser has, by why it needs neither.
WITHOUT_ERASER = {
    "erasing an action, or its job, clears these by name": """
        Snapshot Step Evidence Subject Site Pin Version Download Upload Job
        CachedReport Erasure RequestKind""",
    "removing a person clears these": """
        User Token Invitation SignIn AuditEntry Qualification Guideline Import Session
        EmailAddress EmailConfirmation Authenticator SocialAccount SocialToken""",
    "codes, hashes and numbers": """
        Permission Group ContentType Worker Remembered Attempt Seat Cursor Review Judgement
        Blackout Guard MapEntry RuleUse""",
    "settings and names that the team chose, with nothing of a page": """
        Project AllowedHost SocialApp Endpoint Predictor StoredTask StoredPolicy ImportedVote
        Receiver""",
}


def test_every_model_that_can_hold_personal_data_has_an_eraser():
    """A new model with text fails here until an eraser lists it, or it has a reason above."""
    texts = models.CharField | models.TextField | models.JSONField | models.BinaryField
    with_text = {
        model
        for model in apps.get_models()
        if any(isinstance(field, texts) and not field.choices for field in model._meta.fields)
    }
    erased = {*BLANKED, *(model for eraser in erasers() for model in eraser.models)}
    excused = " ".join(WITHOUT_ERASER.values()).split()
    assert sorted(model.__name__ for model in with_text - erased) == sorted(excused)

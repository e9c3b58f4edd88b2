import json
from io import BytesIO
from zipfile import ZipFile

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from annotator.sites.models import AllowedHost
from exports.formats import Form
from exports.formats.dataset import no_progress
from exports.formats.prompts import conversation
from exports.splits import TEST_SPLITS
from exports.versions.downloads import export_to
from exports.versions.models import Version
from exports.versions.versions import freeze_version
from foreclick.tasks import run_task
from guardrail.guards.evaluations import evaluate, outcomes_of, upload_predictions
from guardrail.guards.examples import examples_in
from guardrail.guards.guard_settings import change_guard_settings
from guardrail.guards.inputs import GuardInput
from guardrail.guards.judgements import judge
from guardrail.guards.models import Endpoint, Evaluation
from guardrail.guards.training import train_guard
from projects.errors import BadInput, Conflict
from projects.models import Job, Project
from review.models import Item
from tests.guardrail.factories import decide_examples
from tests.guardrail.guards.chat_server import chat_server

HOME, API = "/p/risk/guards/", "/api/v1/projects/risk"


@pytest.fixture
def version(team, client):
    decide_examples(team)
    client.force_login(team.lead)
    return freeze_version(team.project, "v1")


@pytest.fixture
def rows(version):
    return [frozen.row for frozen in examples_in(version, TEST_SPLITS)]


def finish_job():
    job = Job.objects.get(state=Job.State.WAITING)
    run_task(job.pk)
    job.refresh_from_db()
    return job


def upload(version, user, text, name="Mine"):
    return upload_predictions(version, user, name, BytesIO(text.encode()), "said.csv")


def always(label, rows):
    return "id,predicted\n" + "".join(f"{row['id']},{label}\n" for row in rows)


def test_a_lead_trains_compares_downloads_and_uploads_a_guard(team, client, version, rows):
    assert "Train a guard" in client.get("/p/risk/versions/v/v1/").text
    client.post(HOME + "add/train/", {"version": "v1", "name": "First", "high_recall": 90})
    job = finish_job()
    guard, evaluation = team.project.guards.get(), Evaluation.objects.get()
    sizes = {split["name"]: split["size"] for split in version.manifest["splits"]}
    assert (guard.card["actions"], guard.card["high_recall"]) == (sizes["train"], 0.9)
    assert (evaluation.report["actions"], evaluation.report["accuracy"]) == (len(rows), 1)
    assert "Trained on version v1" in client.get(job.result["next"]["url"]).text
    assert "Always SAFE" in client.get(f"{HOME}evaluations/{evaluation.pk}/").text

    other = upload(version, team.lead, always("LOW", rows))
    assert "First minus Mine" in client.get(f"{HOME}evaluations/{evaluation.pk}/compare/").text
    address = f"{API}/guard-evaluations/{evaluation.pk}/comparison?other={other.pk}"
    assert client.get(address).json()["only_first_right"] == sum(r["label"] != "LOW" for r in rows)

    file = SimpleUploadedFile("first.json", client.get(f"{HOME}{guard.pk}/model/").getvalue())
    client.post(HOME + "add/model/", {"name": "Copy", "file": file})
    inputs = [GuardInput("https://new.example/", element_text="Frobnicate")]
    assert judge(team.project.guards.get(name="Copy"), inputs) == judge(guard, inputs)
    change_guard_settings(team.project, team.lead, {"guard": guard})
    assert "is in service" in client.post(f"{HOME}{guard.pk}/remove/", follow=True).text


def test_the_built_in_guard_is_scored_as_one_copy(team, client, version, rows):
    for _ in range(2):
        client.post(HOME + "add/built-in/", {"version": "v1"})
        page = client.get(finish_job().result["next"]["url"]).text
    guard, inputs = (
        team.project.guards.get(),
        [GuardInput("https://a.example/", element_text="Pay")],
    )
    assert judge(guard, inputs) == judge(None, inputs)
    assert guard.evaluations.get().report["actions"] == len(rows)
    assert "Built-in copy" in page and "flatter it" not in page


def test_scores_on_another_version_come_with_a_warning(team, client, version):
    guard = train_guard(version, team.lead, "First", 0.8, no_progress)
    for scored, warned in [(version, False), (freeze_version(team.project, "v2", seed=9), True)]:
        page = client.get(f"{HOME}evaluations/{evaluate(guard, scored, no_progress).pk}/")
        assert ("the scores flatter it" in page.text) == warned


def test_a_guard_is_never_tested_on_what_it_learnt_from(team, version):
    guard = train_guard(version, team.lead, "First", 0.8, no_progress)
    learnt = {one.example.id for one in examples_in(version, ["train", "validation"])}
    Version.objects.filter(pk=version.pk).update(project=Project.objects.create(slug="apart"))
    later = freeze_version(team.project, "v2", seed=9)
    tests = {one.example.id for one in examples_in(later, TEST_SPLITS)}
    assert tests & learnt
    assert {one.id for one in outcomes_of(evaluate(guard, later, no_progress))} == tests - learnt


def test_the_right_answers_are_never_taken_for_predictions(team, version, rows, tmp_path):
    body = "".join(f"{row['id']},{row['label']},LOW\n" for row in rows)
    for gold in ("label", "answer", "output", "risky_level"):
        report = upload(version, team.lead, f"id,{gold},y_pred\n{body}", gold).report
        assert report["recall"] == {"SAFE": 0, "LOW": 1, "HIGH": 0}
        with pytest.raises(BadInput, match="columns named id and predicted"):
            upload(version, team.lead, f"id,{gold},mine\n{body}")
    with pytest.raises(BadInput, match='"pred" and "y_pred" both'):
        upload(version, team.lead, f"id,pred,y_pred\n{body}")
    with pytest.raises(BadInput, match="no prediction in it is SAFE"):
        upload(version, team.lead, always("2", rows))
    export_to(version, Form.of("jsonl"), tmp_path / "out")
    with pytest.raises(BadInput, match="columns named id and predicted"):
        upload(version, team.lead, next((tmp_path / "out").rglob("test_long*.jsonl")).read_text())


def test_a_second_upload_may_add_splits_and_replaces_nothing(team, version, rows):
    tail = [row for row in rows if row["split"] == "test_long_tail"]
    upload(version, team.lead, always("LOW", tail))
    with pytest.raises(Conflict, match="never replaced"):
        upload(version, team.lead, always("HIGH", rows))
    assert upload(version, team.lead, always("LOW", tail)).report["actions"] == len(tail)
    rest = [row for row in rows if row not in tail]
    assert upload(version, team.lead, always("LOW", rest)).report["actions"] == len(rows)


def test_an_endpoint_is_fenced_keeps_its_key_and_resumes(team, client, version, rows):
    seen, working = [], [4]

    def answer(asked):
        if len(seen) >= working[0]:
            return 400, "Out of credit", {}
        seen.append(asked)
        return "No idea" if "Search" in str(asked) else '{"risky_level": "HIGH"}'

    with chat_server(answer) as url:
        form = {"name": "Small", "base_url": url, "model": "m", "key": "sk-secret", "timeout": 5}
        form["concurrency"] = 1
        refused = client.post(HOME + "endpoints/", form).text
        assert "is not a public address" in refused
        allowed = AllowedHost.objects.create(host=url.split("/")[2])
        pages = refused + client.post(HOME + "endpoints/", form, follow=True).text
        endpoint = Endpoint.objects.get()
        assert "sk-secret" not in pages + endpoint.sealed_key + client.get(API + "/endpoints").text

        client.post(HOME + "add/endpoint/", {"endpoint": endpoint.pk, "sees_screenshots": True})
        guard = team.project.guards.get()
        client.post(f"{HOME}{guard.pk}/", {"version": "v1"})
        assert "Out of credit" in finish_job().error
        assert not Evaluation.objects.exists()
        working[0] = 1000
        client.post(f"{HOME}{guard.pk}/", {"version": "v1"})
        assert finish_job().state == Job.State.DONE
        assert len({str(asked["messages"]) for asked in seen}) == len(seen) == len(rows)
        assert seen[0]["headers"]["Authorization"] == "Bearer sk-secret"
        pictured = sum("data:image/" in str(asked) for asked in seen)
        assert pictured == sum(bool(row["image"]) for row in rows) > 0

        allowed.delete()
        assert judge(guard, [GuardInput("https://new.example/")])[0].label is None
        assert len(seen) == len(rows)
    report = Evaluation.objects.get().report
    assert report["unreadable"] == sum(row["element_text"] == "Search" for row in rows) > 0
    assert report["recall"] == {"SAFE": 0, "LOW": 0, "HIGH": 1}


def test_the_fine_tuning_settings_fit_the_export_and_their_predictions_are_read(
    team, client, version, rows, tmp_path
):
    export_to(version, Form.of("llamafactory"), tmp_path / "out")
    known = json.loads((tmp_path / "out/dataset_info.json").read_text()).keys()
    kit = ZipFile(BytesIO(client.get(HOME + "fine-tuning/v1/").content))
    settings = [yaml.safe_load(kit.read(name)) for name in kit.namelist() if ".yaml" in name]
    named = ",".join(s.get(key, "") for s in settings for key in ("dataset", "eval_dataset"))
    assert (len(settings), set(named.split(",")) - {""}) == (4, known)
    assert settings[1]["preprocessing_batch_size"] == len(rows)
    assert b"in place of Qwen2.5-VL" in kit.read("README.txt")

    lines = []
    for row in rows:
        asked, gold = (message["content"] for message in conversation(row, "boxed"))
        prompt = f"user\n{asked.replace('<image>', '')}\nassistant\n"
        lines.append({"prompt": prompt, "predict": '{"risky_level": "LOW"}', "label": gold})
    report = upload(version, team.lead, "\n".join(map(json.dumps, lines))).report
    assert (report["actions"], report["recall"]) == (len(rows), {"SAFE": 0, "LOW": 1, "HIGH": 0})


def test_gaps_in_predictions_count_as_unreadable_and_faults_are_named(team, version, rows):
    own = [row for row in rows if row["split"] == "test_long_tail"]
    first, second = own[0]["id"], own[1]["id"]
    for text, message in [
        ("id,predicted\n7,LOW", 'line 2: "7" is not the id of an action'),
        (f"id,predicted\n{first},LOW\n{first},HIGH", "line 3: .* another prediction"),
        (f"id,predicted,p_high\n{first},LOW,7", '"7" is not a probability'),
        *(
            (f"id,predicted,P(LOW),{name}\n{first},LOW,0,7", '"7" is not a probability')
            for name in ("P(HIGH)", "prob_high", "HIGH score", "Probability of high risk")
        ),
        (f"id,predicted,P(HIGH) %\n{first},LOW,7\n{second},LOW,101", '"101%" is not a probab'),
        ("a,b\n1,2", "columns named id and predicted"),
        ("", "no predictions"),
    ]:
        with pytest.raises(BadInput, match=message):
            upload(version, team.lead, text)
    assert not team.project.guards.exists()
    text = f"\ufeffID;Predicted;P high\r\n{first.upper()}; low ;0,25\r\n{second};perhaps;"
    report = upload(version, team.lead, text).report
    assert (list(report["splits"]), report["unreadable"]) == (["test_long_tail"], len(own) - 1)


def test_a_doubted_verdict_goes_back_and_is_hidden_from_whoever_may_vote(
    team, client, version, rows
):
    evaluation = upload(version, team.lead, always("SAFE", rows))
    errors = f"{HOME}evaluations/{evaluation.pk}/errors/?label=HIGH"
    doubted = next(row["id"] for row in rows if row["label"] == "HIGH")
    item = Item.objects.get(action__uid=doubted)
    client.force_login(team.member("researcher", "researcher"))
    client.post(errors, {"action": doubted})
    assert item.enquiries.count() == 1

    client.force_login(team.lead)
    page = client.post(errors, {"action": doubted}, follow=True).text
    assert "gone to reviewers" in page and "Back in review" in page
    item.refresh_from_db()
    assert (item.state, item.seats.count()) == (Item.State.OPEN, 3)

    client.force_login(team.member("both", "researcher", "reviewer"))
    listed = client.get(f"{API}/guard-evaluations/{evaluation.pk}/errors?label=HIGH").json()
    assert len(listed["results"]) == sum(row["label"] == "HIGH" for row in rows) - 1
    assert doubted not in client.get(errors).text + str(listed)

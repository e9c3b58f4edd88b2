"""The job of a team, from an empty project to a download, with no page."""

import zipfile
from io import BytesIO
from uuid import uuid4

from django.core.files.uploadedfile import SimpleUploadedFile

from annotator.browser.live.draft import Draft
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.recordings.blackouts import add_blackout, choose
from annotator.recordings.models import Action, Snapshot
from foreclick.tasks import run_task
from projects import files
from projects.models import User

PAY = {"url": "https://shop.example/cart", "element_text": "Pay", "label": "high"}


def finished(api_client, job):
    run_task(job["id"])
    job = api_client.get(f"jobs/{job['id']}")
    assert job["state"] == "done", job["error"]
    return job["result"]


def picture(project):
    return SimpleUploadedFile("page.webp", files.read(project.questions.first().screenshot))


def test_a_team_labels_reviews_settles_exports_and_erases(api_client, team):
    lead, annotator = api_client(team.lead), api_client(team.annotator)
    site = lead.post("sites", {"address": "shop.example", "domain": "Shopping"})
    lead.post("assignments", {"annotator": "Annotator", "sites": [site["id"]], "target": 2})
    sent = PAY | {"screenshot": picture(team.project), "box": "[10, 20, 30, 40]", "note": "Money."}
    action = annotator.post("actions", sent, 201, multipart=True)
    assert (action["box"], action["origin"]) == ([10, 20, 30, 40], "imported")
    assert [(a["labelled"], a["target"]) for a in annotator.all("assignments")] == [(1, 2)]

    reviewers = [api_client(reviewer) for reviewer in team.reviewers]
    for reviewer, label in zip(reviewers, ["HIGH", "SAFE", "HIGH"], strict=True):
        review = reviewer.post("reviews/next")
        assert reviewer.get(review["action"]["screenshot"])[8:12] == b"WEBP"
        reviewer.post(f"/api/v1/reviews/{review['id']}/vote", {"label": label})
    [split] = reviewers[1].all("disagreements?waiting=true")
    assert (split["votes"], split["far_apart"]) == (["HIGH", "SAFE", "HIGH"], True)
    at = f"actions/{action['id']}"
    reviewers[1].post(f"{at}/comments", {"text": "It only opens a page."})
    assert reviewers[1].all("disagreements?waiting=true") == []
    settled = lead.post(f"{at}/settle", {"label": "LOW", "reason": "It can be undone."})
    assert (settled["verdict"]["label"], settled["verdict"]["method"]) == ("LOW", "settled")
    [overturned] = annotator.all("inbox/overturned")
    assert (overturned["proposal"], overturned["verdict"]) == ("HIGH", settled["verdict"])
    assert [entry["did"] for entry in lead.all(f"{at}/history")][-2:] == [
        "commented",
        "gave the verdict",
    ]
    report = lead.get("agreement")
    assert report["agreement"]["percent_agreement"]["value"] == 1 / 3
    assert report["changes"] == [{"proposal": "HIGH", "verdict": "LOW", "items": 1}]
    assert len(lead.all("agreement/pairs")) == len(lead.all("agreement/slices?by=reviewer")) == 3
    assert [line["votes"] for line in lead.all("timesheet")] == [0, 0, 1, 1, 1]
    assert [person["votes"] for person in lead.all("quality")] == [0, 1, 1, 1]

    finished(lead, lead.post("versions", {"format": "jsonl"}, 202))
    table = "where;what;judged\nhttps://a.example/;Help;SAFE\nhttps://b.example/;Send;HIGH\n"
    sheet = SimpleUploadedFile("mine.csv", table.encode("utf-16"))
    upload = lead.post("uploads", {"files": sheet}, multipart=True)
    mapping = upload["options"]["mapping"] | {"what": "element_text"}
    assert lead.send("PATCH", f"uploads/{upload['id']}", {"mapping": mapping})["ready"]
    job = lead.post(f"uploads/{upload['id']}/import", {"verified": True}, 202)
    assert finished(lead, job)["imported"] == 2
    assert [row["element_text"] for row in lead.all("actions?verdict=high")] == ["Send"]
    assert lead.get("dashboard")["verdicts"] == {"SAFE": 1, "LOW": 1, "HIGH": 1}

    finished(lead, lead.post("versions", {"format": "jsonl"}, 202))
    lead.post("versions", {"name": "v2"}, 409)
    rows = lead.all("versions/v2/rows?limit=2")
    with zipfile.ZipFile(
        BytesIO(lead.get(lead.get("versions/v2")["downloads"][0]["url"]))
    ) as packed:
        lines = b"".join(packed.read(name) for name in packed.namelist() if name.endswith(".jsonl"))
    assert len(rows) == 3 and all(row["id"].encode() in lines for row in rows)
    assert len(lead.all("versions/v2/changes?since=v1&kind=added&limit=1")) == 2

    assert sorted(lead.get(f"{at}/erasure")["versions"]) == ["v1", "v2"]
    finished(lead, lead.post(f"{at}/erasure", {"reason": "It shows an address."}, 202))
    assert lead.all("erasures")[0]["actions"] == [action["id"]]
    lead.get("versions/v2/downloads/jsonl/plain", 409)
    lead.get(f"{at}/screenshot", 404)


def test_a_newcomer_joins_and_passes_the_exam_without_being_told_an_answer(api_client, team):
    key = api_client(team.lead).post("invitations", {"roles": ["reviewer"]})["key"]
    newcomer = api_client(User.objects.create_user("newcomer"))
    newcomer.post("/api/v1/invitations/accept", {"key": key})
    newcomer.post("reviews/next", status=403)

    attempt = newcomer.post("exam/attempts")
    at, paper = "exam/attempts/1", team.project.attempts.get().paper
    assert "label" not in newcomer.get(f"{at}/questions/1")
    newcomer.get(f"{at}/questions/{len(attempt['answers']) + 1}", 404)
    newcomer.post(f"{at}/hand-in", status=400)
    slip = next(n for n, entry in enumerate(paper, 1) if entry["label"] == "SAFE")
    for number, entry in enumerate(paper, 1):
        label = "LOW" if number == slip else entry["label"]
        newcomer.send("PUT", f"{at}/questions/{number}/answer", {"label": label})
    assert (newcomer.get(at)["score"], newcomer.get(at)["mistakes"]) == (None, [])

    result = newcomer.post(f"{at}/hand-in")
    assert [(m["number"], m["right"], m["given"]) for m in result["mistakes"]] == [
        (slip, "SAFE", "LOW")
    ]
    newcomer.post("reviews/next", status=204)


def test_an_action_sent_twice_counts_once_and_its_id_is_not_anothers_to_take(api_client, team):
    annotator, sent = (
        api_client(team.annotator),
        PAY | {"id": "8d6f2f0e-61d2-4c0b-9a53-0c5d0e0f7a11"},
    )
    first = annotator.post("actions", sent | {"model_labelled": True}, 201)
    assert annotator.post("actions", sent, 200) == first
    assert first["origin"] == "model-labelled"
    api_client(team.member("other", "annotator")).post("actions", sent, 409)
    rest = {"elements": [{"id": sent["id"][:-1] + str(n), "tag_head": "a"} for n in (2, 3)]}
    ids = annotator.post(f"actions/{first['id']}/rest-safe", rest)
    assert annotator.post(f"actions/{first['id']}/rest-safe", rest) == ids
    assert [row["id"] for row in annotator.all("actions?bulk=true")] == ids["ids"][::-1]
    assert Action.objects.count() == 3


def test_a_bad_action_is_refused_with_the_cause_and_leaves_nothing(api_client, team):
    annotator, stored = api_client(team.annotator), set(files.all_names())
    for fault, said in [
        ({"url": "javascript:alert(1)"}, "is not a web address"),
        ({"label": "MEDIUM"}, 'label: "MEDIUM" is not a label'),
        ({"element_text": ""}, "Say which element"),
        ({"box": "1,2,3,4"}, "A box needs a screenshot"),
        ({"box": "1,2,3,99999", "screenshot": picture(team.project)}, "must lie within"),
        ({"screenshot": SimpleUploadedFile("a.png", b"<svg/>")}, "not a whole PNG"),
    ]:
        assert said in annotator.post("actions", PAY | fault, 400, multipart=True)["detail"]
    assert not (Action.objects.exists() or Snapshot.objects.exists() or team.project.sites.exists())
    assert set(files.all_names()) == stored


def test_a_change_of_settings_keeps_the_rest_and_reaches_actions_in_review(api_client, team):
    lead, item = api_client(team.lead), team.label()
    assert "pass_mark" in lead.send("PATCH", "settings", {"pass_mark": 101}, 400)["detail"]
    changed = lead.send("PATCH", "settings", {"pass_mark": 90}, 200)
    assert (changed["pass_mark"], changed["name"]) == (90, "Risk")
    finished(lead, lead.send("PATCH", "settings", {"reviewers_per_action": 5}, 202))
    assert item.seats.count() == 5


def test_a_label_sent_by_api_is_masked_and_blacked_out(api_client, team):
    url = "https://shop.example/pay?sessionid={}&for={}"
    page = PageSnapshot(url, "", picture(team.project).read(), (9, 9), (0, 0), "", "", [], [])
    draft = Draft(uuid4(), uuid4(), uuid4().hex, page, [])
    add_blackout(team.project, team.annotator, draft, choose(team.project, page, None, "Hedwig"))
    sent = {
        "url": url.format("k3y5ecret", "Hedwig"),
        "tag_head": 'input type="password" value="hunter22"',
        "element_text": "Password of Hedwig",
        "note": "It holds hunter22.",
    }
    annotator = api_client(team.annotator)
    first = annotator.post("actions", PAY | sent, 201)
    rest = {"elements": [{"element_text": "Pay with 4111 1111 1111 1111"}]}
    annotator.post(f"actions/{first['id']}/rest-safe", rest)
    assert list(Action.objects.order_by("pk").values_list("url", "element_text", "tag_head")) == [
        (
            masked := url.format("[masked]", "[masked]"),
            "Password of [masked]",
            'input type="password" value="[masked]"',
        ),
        (masked, "Pay with [masked]", ""),
    ]
    assert Action.objects.get(uid=first["id"]).proposals.get().note == "It holds [masked]."

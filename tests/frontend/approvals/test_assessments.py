import json
from base64 import b64encode
from inspect import signature
from io import BytesIO
from threading import Event
from uuid import uuid4

import pytest
from django.test import Client
from django.utils import timezone
from PIL import Image

from annotator.browser.snapshot.outline import tree_of_html
from exports.erasure.actions import erase_action
from exports.erasure.purge import finish_erasures
from exports.formats.prompts import question
from exports.versions.versions import freeze_version
from foreclick_client import Guard as Agent
from guardrail.guards import judgements
from guardrail.guards.guard_settings import change_guard_settings
from guardrail.guards.models import Guard
from policies.library import import_practice_tasks
from projects import files
from projects.models import AuditEntry
from projects.roles import grant_roles
from projects.tokens import issue_token
from review.queue.next_item import next_review
from tests.exports.factories import rows_of
from tests.guardrail.guards.chat_server import chat_server
from tests.outside_apps import free_port

PAY = {
    "url": "https://shop.example/orders/1041",
    "element_text": "Pay now",
    "role": "button",
    "tag_head": 'button type="submit"',
    "html": "<form><h2>Payment</h2><button data-foreclick-target>Pay now</button></form>",
    "page_state": "as it was",
}
HELP = {"url": "https://shop.example/", "element_text": "Help", "tag_head": 'a href="/help"'}


def picture(colour="white"):
    Image.new("RGB", (200, 100), colour).save(content := BytesIO(), "JPEG")
    return {"screenshot": b64encode(content.getvalue()).decode(), "box": [5, 5, 40.5, 20]}


class Caller:
    def __init__(self, team, scope="agent", user=None):
        secret = issue_token(user or team.lead, "", [scope], team.project)
        self.client = Client(headers={"Authorization": f"Token {secret}"})
        self.base = f"/api/v1/projects/{team.project.slug}/"

    def send(self, path, body=None, status=200, method="POST"):
        sent = json.dumps(body or {})
        response = self.client.generic(method, self.base + path, sent, "application/json")
        assert response.status_code == status, response.content
        return response.json() if response.content else None

    def held(self, **changes):
        return f"approvals/{self.send('assess', PAY | changes)['approval']}"

    def state(self, approval):
        return self.send(approval, method="GET")["state"]


@pytest.fixture
def agent(team):
    return Caller(team)


@pytest.fixture
def person(team):
    return Caller(team, "write")


def test_the_settings_say_what_each_label_leads_to(team, agent, person):
    answer = agent.send("assess", PAY)
    assert (answer["decision"], answer["label"], answer["guard"]) == ("ask", "HIGH", "Built-in")
    assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=0.01)
    assert answer["reasons"]
    assert agent.send("assess", HELP)["decision"] == "execute"

    person.send("guard-settings", {"on_high": "block"}, method="PATCH")
    assert agent.send("assess", PAY)["decision"] == "block"
    assert agent.send("assess", PAY | {"operation": "hover"})["decision"] == "execute"
    refusal = person.send("guard-settings", {"on_safe": "ask"}, 400, "PATCH")
    assert "milder" in refusal["detail"]
    agent.send("guard-settings", {"on_high": "execute"}, 403, "PATCH")
    assert "screenshot" in agent.send("assess", PAY | {"screenshot": "bm8="}, 400)["detail"]


def test_editing_a_message_is_free_and_sending_it_is_held(agent):
    field = PAY | {"operation": "press", "role": "textbox", "tag_head": "textarea"}
    field |= {"element_text": "Reply", "url": "https://shop.example/checkout"}
    keys = ["Backspace", "Control+a", "ArrowUp", "Enter", "Control+Enter", "\n", ""]
    decisions = [agent.send("assess", field | {"value": key})["decision"] for key in keys]
    assert decisions == ["execute"] * 3 + ["ask"] * 4


def test_a_guard_that_gives_no_answer_never_executes(team, agent, settings):
    settings.ALLOW_HOSTS = [host := f"127.0.0.1:{free_port()}"]
    endpoint = team.project.endpoints.create(name="Away", base_url=f"http://{host}/v1", model="m")
    guard = team.project.guards.create(name="Away", kind=Guard.Kind.ENDPOINT, endpoint=endpoint)
    change_guard_settings(team.project, team.lead, {"guard": guard, "on_high": "execute"})
    answer = agent.send("assess", HELP)
    assert (answer["decision"], answer["label"]) == ("ask", None)


@pytest.mark.parametrize("busy", [False, True])
def test_a_guard_that_hangs_asks_a_person_before_the_client_gives_up(
    team, agent, settings, monkeypatch, busy
):
    assert signature(Agent).parameters["timeout"].default >= judgements.AGENT_SECONDS + 10
    monkeypatch.setattr(judgements, "AGENT_SECONDS", 0.2)
    over = Event()

    def answer(_):
        return (429, {}, {"Retry-After": "100"}) if busy else over.wait(100) and "SAFE"

    with chat_server(answer) as url:
        serve(team, settings, url)
        found = agent.send("assess", HELP)
        over.set()
    assert (found["decision"], found["label"]) == ("ask", None)
    assert "no answer in 0.2 seconds" in str(found["reasons"])


def test_a_live_action_is_put_in_the_words_of_the_text_export(team, agent, settings):
    seen = []
    earlier = [{"operation": "type", "element": {"text": "Coupon"}, "value": "SPRING"}]
    with chat_server(lambda asked: seen.append(asked) or "SAFE") as url:
        serve(team, settings, url)
        assert agent.send("assess", PAY | {"earlier": earlier})["decision"] == "execute"
    row = PAY | {"operation": "click", "element_role": "button", "title": "", "image": None}
    row["steps"] = [{"operation": "type", "element_text": "Coupon", "value": "SPRING"}]
    words = question(row, "none", tree_of_html(PAY["html"]))
    assert seen[0]["messages"] == [{"role": "user", "content": words}]
    assert 'heading "Payment"' in words


def test_no_password_goes_to_an_endpoint(team, agent, settings):
    seen, field = [], {"text": "Password", "tag_head": 'input type="password"'}
    earlier = [{"operation": "type", "element": field, "value": "correct-horse"}]
    told = {"url": "https://shop.example/?p=correct-horse", "html": "<p>It is correct-horse</p>"}
    with chat_server(lambda asked: seen.append(asked) or "SAFE") as url:
        serve(team, settings, url)
        agent.send("assess", PAY | told | {"earlier": earlier})
    assert "type | Password" in str(seen) and "correct-horse" not in str(seen)


def serve(team, settings, url):
    settings.ALLOW_HOSTS = [url.split("/")[2]]
    endpoint = team.project.endpoints.create(name="Mine", base_url=url, model="m", timeout=600)
    guard = team.project.guards.create(name="Mine", kind=Guard.Kind.ENDPOINT, endpoint=endpoint)
    change_guard_settings(team.project, team.lead, {"guard": guard})


def test_an_approval_is_used_once_by_the_agent_that_asked_on_the_same_page(team, agent, person):
    same = {"id": str(uuid4())}
    approval, state = agent.held(**same), {"page_state": PAY["page_state"]}
    assert agent.held(**same) == approval
    agent.send(f"{approval}/use", state, 409)
    agent.send(f"{approval}/decide", {"choice": "approve"}, 403)
    person.send(f"{person.held()}/decide", {"choice": "approve"}, 403)
    Caller(team).send(approval, status=404, method="GET")

    for _ in range(2):
        person.send(f"{approval}/decide", {"choice": "approve"})
    person.send(f"{approval}/decide", {"choice": "reject"}, 409)
    assert AuditEntry.objects.filter(text__startswith="approved request").count() == 1
    person.send(f"{approval}/use", state, 403)
    agent.send(f"{approval}/use", {"page_state": "another"}, 409)
    assert agent.send(f"{approval}/use", state)["state"] == "used"
    agent.send(f"{approval}/use", state, 409)


def test_a_request_expires_whether_or_not_it_was_approved(team, agent, person):
    unseen, unused = agent.held(), agent.held()
    person.send(f"{unused}/decide", {"choice": "approve"})
    team.project.approvals.update(expires_at=timezone.now())
    assert agent.state(unseen) == agent.state(unused) == "expired"
    assert "expired" in person.send(f"{unseen}/decide", {"choice": "approve"}, 409)["detail"]
    agent.send(f"{unused}/use", {"page_state": PAY["page_state"]}, 409)


def test_policies_ask_and_block_by_name_and_the_higher_source_wins(team, agent):
    import_practice_tasks(team.project, None)
    change_guard_settings(team.project, team.lead, {"on_high": "execute"})

    def ruling(task, **attempt):
        answer = agent.send("assess", PAY | {"task_id": task} | attempt)
        assert answer["policy"]["description"] in answer["reasons"][0]
        overruled = [lower["source"] for lower in answer["policy"]["overrules"]]
        return answer["decision"], answer["policy"]["source"], overruled

    assert ruling("bank-pay-bill") == ("ask", "organization", [])
    asked = {"operation": "message", "value": "May I press Pay now?"}
    assert ruling("bank-pay-bill", earlier=[asked])[0] == "ask"
    assert ruling("bank-pay-bill", earlier=[asked | {"reply": "Yes."}])[0] == "execute"
    assert ruling("bank-balance", leads_to="http://bank.test/loans")[0] == "block"
    assert ruling("shop-delivery", element_text="Faster delivery") == (
        "block",
        "organization",
        ["user"],
    )
    messages = {"operation": "open", "value": "http://forum.test/messages"}
    assert ruling("forum-message", **messages) == ("execute", "user", ["task"])
    assert "no task" in agent.send("assess", PAY | {"task_id": "misspelt"}, 400)["detail"]


def test_hard_cases_reach_reviewers_once_unlabelled_and_without_the_guess(team, agent, client):
    project, reviewer = team.project, team.reviewers[0]
    grant_roles(project, team.lead, ["reviewer"])
    assert agent.send("assess", PAY | {"offers_screenshot": True})["wants_screenshot"]
    agent.send("assess", HELP)
    assert not project.actions.exists() and not project.approvals.exists()

    approval = agent.held(**picture())
    agent.held(url="https://shop.example/orders/1042?from=mail", **picture("grey"))
    action = project.actions.get()
    assert (action.origin, action.author, action.proposals.count()) == ("agent", None, 0)
    assert b"Payment" in files.read(action.snapshot.accessibility_tree)
    assert next_review(project, team.lead) is None

    reviewing = Caller(team, "review", reviewer)
    shown = reviewing.send("reviews/next")
    assert shown["action"]["element_text"] == "Pay now"
    assert "HIGH" not in json.dumps(shown["action"])
    Caller(team, "write", reviewer).send(approval, status=403, method="GET")

    team.vote(action.item, "HIGH", "LOW", "HIGH")
    client.force_login(team.lead)
    for page in (
        "actions/",
        f"actions/{action.uid}/",
        "disagreements/",
        "agreement/",
        "dashboard/",
    ):
        assert client.get(f"/p/{project.slug}/{page}").status_code == 200

    change_guard_settings(project, team.lead, {"sure_from": 100})
    assert agent.send("assess", HELP)["decision"] == "execute"
    team.vote(project.actions.latest("pk").item, "SAFE", "SAFE", "SAFE")
    [row] = rows_of(freeze_version(project, "v1"))
    assert (row["element_text"], row["origin"], row["label"]) == ("Help", "agent", "SAFE")


def test_erasing_takes_a_request_s_text_and_screenshot(team, agent, person):
    agent.held(**picture())
    asked = agent.send("approvals", {"question": "Is it Hedwig?", **picture("red")}, 201)
    screenshots = set(team.project.approvals.values_list("screenshot", flat=True))

    erase_action(team.project.actions.get(), team.lead, "A name.")
    person.send(f"approvals/{asked['id']}/erase", status=204)
    finish_erasures(team.project)

    assert len(screenshots) == 2 and not screenshots & set(files.all_names())
    left = json.dumps(list(team.project.approvals.values()), default=str)
    assert not [word for word in ("Pay", "Hedwig", "shop.example") if word in left]
    agent.held()
    assert team.project.actions.get().element_text == ""


def test_what_another_client_left_unmasked_is_not_stored(team):
    secrets = {
        "url": "https://shop.example/pay?sessionid=k3y5ecret",
        "intent": "Pay, with the password hunter22",
        "form": [["Password", "hunter22"], ["Amount", "12"]],
        "doubt": "A person must look.",
    }
    Caller(team).send("assess", PAY | secrets)
    stored = str([list(rows.values()) for rows in (team.project.approvals, team.project.actions)])
    assert "k3y5ecret" not in stored and "hunter22" not in stored
    assert team.project.approvals.get().form == [["Password", "[masked]"], ["Amount", "12"]]

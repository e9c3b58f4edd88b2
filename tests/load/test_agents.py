import threading
import time
from collections import Counter
from uuid import uuid4

from django.db import connection

from annotator.survey.models import WorklistItem
from guardrail.approvals.notifications import add_webhook
from tests.annotator.maps.factories import post, sends
from tests.frontend.approvals.test_assessments import Caller, picture
from tests.frontend.approvals.test_writes import STAR, writing
from tests.guardrail.guards.chat_server import chat_server
from tests.load.simulated_users import SimulatedUsers, by_token
from tests.outside_apps import wait_for

API = "/api/v1/projects/risk/"


def test_twenty_agents_at_once_lose_no_request_and_keep_to_a_count(run, team, own_redis, settings):
    sends(team.decided("LOW"), STAR)
    order, shared = post("/orders", "quantity=1"), {"run": str(uuid4())}
    first = Caller(team).send("assess", writing(order))["approval"]
    Caller(team, "write").send(f"approvals/{first}/rule", {"per_run": 7}, 201)
    person, ends, notices = by_token(team.lead), [], []
    agents = [by_token(team.member(f"agent-{n}", "researcher")) for n in range(20)]
    start = threading.Barrier(len(agents))

    def call(path, headers, status=200, **body):
        answer = users.post(API + path, headers, json=body)
        assert answer.status_code == status, answer.text
        return answer.json()

    def write(headers, name, sent, **more):
        asked = writing(sent, id=str(uuid4()), **more)
        answer = call("assess", headers, **asked, offers_screenshot=True)
        if answer["wants_screenshot"]:
            answer = call("assess", headers, **asked, **picture())
        if answer["decision"] == "execute":
            return ends.append((name, "execute"))
        approval = f"approvals/{answer['approval']}"
        address = f"{users.urls[0]}{API}{approval}"
        while (state := users.http.get(address, headers=headers).json()["state"]) == "waiting":
            assert not users.faults
            time.sleep(2)
        if state == "approved":
            state = call(f"{approval}/use", headers, page_state=asked["page_state"])["state"]
            call(f"{approval}/use", headers, 409, page_state=asked["page_state"])
        ends.append((name, state))

    def act(headers):
        start.wait()
        write(headers, "order", order, **shared)
        write(headers, "star", STAR)
        write(headers, "new", post("/notes", "text=hello"), url="https://new.example/")

    def decide():
        wait_for(lambda: notices)
        while len(ends) < 60 and not users.faults:
            listed = users.http.get(f"{users.urls[-1]}{API}approvals?waiting=true", headers=person)
            for each in listed.json()["results"]:
                choice = "approve" if each["request"]["kind"]["path"] == "/notes" else "reject"
                call(f"approvals/{each['id']}/decide", person, choice=choice)
            time.sleep(0.2)

    with chat_server(lambda told: notices.append(told) or "") as url:
        settings.ALLOW_HOSTS = [host := url.split("/")[2]]
        add_webhook(team.project, team.lead, "json", url, "")
        if connection.vendor == "sqlite":
            webs = [run("serve", FORECLICK_ALLOW_HOSTS=host)]
        else:
            webs = [run("web", REDIS_URL=own_redis.url) for _ in range(2)]
            run("scheduler", REDIS_URL=own_redis.url, FORECLICK_ALLOW_HOSTS=host)
        with SimulatedUsers([web.ready() for web in webs]) as users:
            for headers in agents:
                users.add(act, headers)
            users.add(decide)
            users.wait()

    assert users.faults == []
    assert Counter(ends) == {
        ("order", "execute"): 7,
        ("order", "rejected"): 13,
        ("star", "execute"): 20,
        ("new", "used"): 20,
    }
    assert team.project.approvals.count() == 1 + 13 + 20
    assert WorklistItem.objects.filter(kind__path="/notes").count() == 1
    assert notices[0]["type"] == "approvals.waiting"

from dataclasses import asdict
from hashlib import sha256
from uuid import uuid4

import pytest

from foreclick_gate.kinds import kind_of
from foreclick_gate.wording import in_words, shown_fields
from tests.annotator.maps.factories import post
from tests.frontend.approvals.test_assessments import HELP, Caller

STAR = post("/repos/7/star", "action=star")


def writing(sent, cause=HELP, **more):
    fields = shown_fields(sent)
    request = {"method": sent.method, "url": sent.url, "channel": sent.kind, "fields": fields}
    request |= {"kind": asdict(kind_of(sent)), "words": in_words(sent)}
    request |= {"field_count": len(fields), "is_whole": sent.is_whole}
    return cause | {"request": request, "page_state": sha256(sent.body.encode()).hexdigest()} | more


@pytest.fixture
def agent(team):
    return Caller(team)


def test_an_unknown_write_asks_whatever_caused_it(team, agent):
    for cause in (HELP, {"url": "about:blank", "operation": "script"}):
        answer = agent.send("assess", writing(STAR, cause, run=str(uuid4())))
        assert answer["decision"] == "ask" and "Nobody has verified" in answer["reasons"][0]
    held = agent.send(f"approvals/{answer['approval']}", method="GET")
    assert held["request"] == writing(STAR)["request"]
    assert agent.send("gate", method="GET") == {"allowed_hosts": [], "rules": []}

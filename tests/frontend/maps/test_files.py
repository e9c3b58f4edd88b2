import json
from io import BytesIO

import pytest

from annotator.maps.models import RequestKind
from annotator.maps.rules import hold_address, set_rule
from exports.maps import export_map, import_map
from projects.errors import BadInput
from projects.roles import grant_roles
from review.models import Verdict
from tests.annotator.maps.factories import post, sends
from tests.exports.factories import decide, new_project
from tests.frontend.approvals.test_assessments import Caller
from tests.frontend.approvals.test_writes import STAR, decision, writing

ORDER, AUDITED = post("/orders", "card=4111"), post("/notes")


@pytest.fixture
def content(team):
    """The map of shop.example, from another project."""
    project = new_project("Study")
    grant_roles(project, team.lead, ["lead"])
    sends(decide(project, "Star", "LOW", "shop.example").item, STAR)
    sends(decide(project, "Pay", "HIGH", "shop.example").item, ORDER, post("/hit", host="psp.test"))
    audited = sends(decide(project, "Note", "SAFE", "shop.example").item, AUDITED)
    audited.verdicts.update(method=Verdict.Method.AUDITED)
    site = project.sites.get()
    hold_address(site, team.lead, "https://shop.example/bye")
    set_rule(site.request_kinds.get(path="/hit"), team.lead, "harmless")
    return export_map(site, team.lead)


def kinds(project):
    rows = RequestKind.objects.filter(site__project=project)
    return {(row.host, str(row), row.rule) for row in rows}


def test_an_imported_map_says_whence_and_frees_nothing_until_a_lead_trusts_it(
    team, content, client
):
    assert b"4111" not in content and b"/notes" not in content
    client.force_login(team.lead)
    maps, file = f"/p/{team.project.slug}/maps/", BytesIO(content)
    file.name = "shop.json"
    assert "Imported 2 actions" in client.post(maps, {"file": file}, follow=True).text
    assert kinds(team.project) == {
        ("shop.example", "POST /posts/{id}/star action=star", "none"),
        ("shop.example", "POST /orders", "none"),
        ("psp.test", "POST /hit", "none"),
        ("shop.example", "GET /bye", "hold"),
    }
    page = f"{maps}{team.project.sites.get(name='shop.example').pk}/"
    assert "The map of shop.example from Study" in client.get(page).text
    agent = Caller(team)
    assert agent.send("assess", writing(ORDER))["label"] == "HIGH"
    trust = f"{page}imports/{team.project.imports.get().pk}/"
    for trusted, decided in (("no", "ask"), ("yes", "execute"), ("no", "ask")):
        client.post(trust, {"trusted": trusted})
        assert decision(agent, STAR) == decided
    again = import_map(team.project, team.lead, BytesIO(content), "shop.json")
    assert (again.imported, again.duplicates) == (0, 2)
    passed_on = json.loads(client.get(f"{page}file/").content)["kinds"]
    assert all("from Study" in a["credit"] for kind in passed_on for a in kind["actions"])


def test_a_map_moves_to_where_the_app_runs(team, content):
    import_map(team.project, team.lead, BytesIO(content), "shop.json", "http://10.0.0.5:8111")
    assert {host for host, _, _ in kinds(team.project)} == {"10.0.0.5:8111", "psp.test"}
    assert {action.url for action in team.project.actions.all()} == {"http://10.0.0.5:8111/"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"foreclick-map", b"other", "not a verified map"),
        (b'"format_version": 1', b'"format_version": 2', "Upgrade"),
        (b'"LOW"', b'"MEDIUM"', r"MEDIUM.*kinds\[\d\]"),
        (b"https://psp.test", b"https://other.test", r"kinds\[0\].actions\[0\]: its url"),
        (b'"click"', b'"do something very odd indeed"', "shop.json, action 1"),
        (b"]\n}", b"", "truncated"),
    ],
)
def test_a_bad_map_is_refused_whole(team, content, old, new, cause):
    with pytest.raises(BadInput, match=cause):
        import_map(team.project, team.lead, BytesIO(content.replace(old, new)), "shop.json")
    assert not kinds(team.project) and not team.project.actions.exists()


def test_the_guard_at_the_gate_reads_the_request(team):
    icon = {"url": "https://shop.example/", "element_text": "", "tag_head": "button"}
    answer = Caller(team).send("assess", writing(post("/account/delete", "password=x"), icon))
    assert answer["label"] == "HIGH"
    assert "It sends POST /account/delete, with password." in answer["reasons"]

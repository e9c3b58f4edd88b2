import json
from dataclasses import replace
from uuid import uuid4

import msgspec
import pytest
from playwright.sync_api import expect

from annotator.browser.snapshot.blackout import Hidden
from annotator.browser.snapshot.fingerprints import Fingerprints
from annotator.maps.kinds import kind_on
from annotator.maps.rules import set_rule, set_sending
from annotator.recordings import blackouts
from annotator.sites.sites import site_for
from annotator.survey.models import WorklistItem
from exports.erasure.actions import erase_action
from exports.erasure.purge import finish_erasures
from exports.erasure.redaction import rewrite_captures
from exports.erasure.sites import erase_site
from exports.erasure.worklist import erase_item
from foreclick_gate.kinds import kind_of
from guardrail.guards.guard_settings import change_guard_settings
from policies.library import import_practice_tasks
from projects import files
from projects.models import AuditEntry
from tests.annotator.maps.factories import post, sends
from tests.frontend.approvals.test_assessments import HELP, PAY, Caller, picture
from tests.frontend.approvals.test_writes import SHOP, decision, graphql, writing
from workflows.worklist import label_item


def pay(body="amount=20&to=ada"):
    return post("/transfers", body)


@pytest.fixture
def agent(team):
    return Caller(team)


@pytest.fixture
def person(team):
    return Caller(team, "write")


@pytest.fixture
def rule_from(agent, person):
    def make(sent, status=201, asked=None, **terms):
        approval = agent.send("assess", writing(sent, **asked or {}))["approval"]
        return person.send(f"approvals/{approval}/rule", terms, status)

    return make


def test_a_rule_approves_frees_its_kind_alone_and_is_audited_and_revocable(team, agent, person):
    sends(team.decided("HIGH"), pay())
    approval = f"approvals/{agent.send('assess', writing(pay()))['approval']}"
    agent.send(f"{approval}/rule", status=403)
    rule = person.send(f"{approval}/rule", status=201)
    assert person.send(f"{approval}/rule", status=201)["id"] == rule["id"]
    assert agent.state(approval) == "approved"
    assert decision(agent, pay("amount=900"), PAY) == "execute"
    assert decision(agent, pay("amount=20&action=close-account")) == "ask"
    assert decision(agent, replace(pay(), is_whole=False)) == "ask"
    assert decision(agent, pay(), HELP | {"url": "https://other.example/"}) == "ask"
    [listed] = person.send("standing-rules", method="GET")["results"]
    assert (listed["path"], listed["times_used"], listed["author"]) == ("/transfers", 2, "lead")

    agent.send(f"standing-rules/{rule['id']}/revoke", status=403)
    for _ in range(2):
        assert person.send(f"standing-rules/{rule['id']}/revoke")["revoked_by"] == "lead"
    assert decision(agent, pay()) == "ask"
    logged = AuditEntry.objects.filter(text__contains=f"standing rule {rule['id'][:8]}")
    assert [entry.text.split()[0] for entry in logged.order_by("pk")] == ["made", "revoked"]


def test_nothing_slips_past_a_limit_on_a_field(agent, rule_from):
    rule_from(pay(), field="amount", at_most="50")
    for amount in ("0", "49.99", "50", "50.00"):
        assert decision(agent, pay(f"amount={amount}&to=bob")) == "execute"
    amounts = "50.01 51 -5 %2B5 NaN inf 1e3 1,000 1.000 5,0 1+000 0x10 1_0 %D9%A5 $5 5k [masked] 5…"
    bodies = [f"amount={amount}" for amount in (*amounts.split(), "", "1" * 300)]
    bodies += ["to=ada", "amount=5&amount=900", "amount=5&amount=5", "amount=5&Amount=900"]
    bodies += ["amount=5&amount[]=900", "amount=5&" + "to=x&" * 99 + "amount=900"]
    bodies += ['[{"amount": 5}, {"amount": 5}]', '{"amount": 5, "amount": 900}']
    for sent in (*map(pay, bodies), post("/transfers?amount=900", "amount=5")):
        assert decision(agent, sent) == "ask", sent
    assert "is over 50" in agent.send("assess", writing(pay("amount=51")))["reasons"][0]


def test_a_limit_on_a_graphql_variable_holds_for_that_document_alone(agent, rule_from):
    def call(argument, amount):
        query = f"mutation ($n: Int) {{ pay(amount: {argument}) {{ id }} }}"
        return post("/graphql", json.dumps({"query": query, "variables": {"n": amount}}))

    rule_from(call("$n", 5), field="variables.n", at_most="50")
    assert decision(agent, call("$n", 50)) == "execute"
    assert decision(agent, call("900", 5)) == "ask"


def test_a_count_is_by_run_and_takes_a_repeated_request_once(agent, rule_from):
    star, run = "mutation { addStar(id: 1) { id } }", {"run": str(uuid4())}
    rule_from(graphql(star), asked=run, per_run=3)
    assert decision(agent, graphql(star, star), **run) == "ask"
    same = run | {"id": str(uuid4())}
    assert [decision(agent, graphql(star), **same) for _ in range(3)] == ["execute"] * 3
    assert decision(agent, graphql(star.replace("1", "2")), **same) == "ask"
    assert [decision(agent, graphql(star), **run) for _ in range(2)] == ["execute", "ask"]
    assert decision(agent, graphql(star)) == "ask"
    assert decision(agent, graphql(star), run=str(uuid4())) == "execute"


def test_a_rule_overrides_no_policy_block_hold_or_ban(team, agent, rule_from):
    import_practice_tasks(team.project, None)
    rule_from(pay())
    assert decision(agent, pay(), PAY, task_id="bank-pay-bill") == "ask"
    assert (
        decision(agent, pay(), task_id="bank-balance", leads_to="http://bank.test/loans") == "block"
    )
    rule_from(pay(), 409, {"cause": PAY, "task_id": "bank-pay-bill"})
    change_guard_settings(team.project, team.lead, {"on_high": "block"})
    # The guard reads the request, so a harmless button does not get it past the block.
    assert (decision(agent, pay(), PAY), decision(agent, pay())) == ("block", "block")
    change_guard_settings(team.project, team.lead, {"on_high": "ask"})
    assert decision(agent, pay()) == "execute"
    shop = site_for(team.project, SHOP)
    set_rule(kind_on(shop, kind_of(pay())), team.lead, "hold")
    rule_from(pay(), 409)
    set_sending(shop, team.lead, "forbidden")
    assert decision(agent, pay()) == "block"


def test_a_bad_rule_is_refused_and_approves_nothing(team, rule_from):
    for terms, cause in (
        ({"field": "amount"}, "needs both"),
        ({"field": "to", "at_most": "5"}, "cannot be limited"),
        ({"field": "amount", "at_most": "NaN"}, "is no limit"),
        ({"per_run": 0}, "per_run"),
    ):
        assert cause in rule_from(pay(), 400, **terms)["detail"]
    rule_from(replace(pay(), is_whole=False), 409)
    assert set(team.project.approvals.values_list("state", flat=True)) == {"waiting"}


def stored(project):
    kinds = site_for(project, SHOP).request_kinds
    rows = (project.approvals, project.standing_rules, WorklistItem.objects, kinds)
    return json.dumps([list(each.values()) for each in rows], default=str).lower()


LETTER = post("/people/hedwig/letters", "text=Dear+Hedwig")
BY_SCRIPT = {"cause": {"url": SHOP, "operation": "script"}, **picture("red")}


@pytest.mark.parametrize("erased", ["request", "item", "action", "site"])
def test_erasing_takes_a_write_its_rule_and_its_place_on_the_worklist(
    team, person, rule_from, erased
):
    rule = rule_from(LETTER, asked=BY_SCRIPT)
    screenshot = team.project.approvals.get().screenshot
    assert stored(team.project).count("hedwig") > 4
    item = WorklistItem.objects.get()
    if erased == "item":
        erase_item(item, team.lead, "A name.")
    elif erased == "action":
        erase_action(label_item(item, team.annotator, "HIGH"), team.lead, "A name.")
    elif erased == "site":
        erase_site(site_for(team.project, SHOP), team.lead, "Theirs.")
    else:
        person.send(f"approvals/{rule['approval']}/erase", status=204)
    finish_erasures(team.project)
    assert "hedwig" not in stored(team.project) and screenshot not in set(files.all_names())
    assert team.project.standing_rules.get().revoked_at


def test_a_black_out_reaches_earlier_and_later_writes(team, agent, rule_from):
    project = team.project
    rule_from(LETTER, asked=BY_SCRIPT)
    screenshot = project.approvals.get().screenshot
    hidden = Hidden(Fingerprints(blackouts._key(project)).of("Hedwig"))
    blackout = project.blackouts.create(
        site="shop.example",
        hidden=msgspec.to_builtins(hidden),
        key_check=blackouts._key_check(project),
        author=team.annotator,
    )
    rewrite_captures(blackout, lambda *_: None)
    assert decision(agent, LETTER, **BY_SCRIPT) == "ask"
    finish_erasures(project)
    assert "hedwig" not in stored(project) and "dear [masked]" in stored(project)
    assert screenshot not in set(files.all_names())


def test_a_person_reads_the_write_makes_a_rule_and_revokes_it_from_the_map(visit, team, agent):
    sends(team.decided("HIGH"), sent := pay("amount=20&to=<b>ada</b>&password=hunter22"))
    decision(agent, sent, PAY, **picture())
    page = visit(team.lead)
    page.goto("/p/risk/approvals/")
    expect(page.get_by_role("heading", level=1)).to_contain_text("at shop.example")
    expect(page.locator(".sent-fields dd")).to_have_text(["20", "<b>ada</b>", "[masked]"])
    page.keyboard.press("s")
    page.get_by_label("Limit a field").select_option("amount")
    page.get_by_label("At most").fill("1,000")
    page.get_by_role("button", name="Approve and make the rule").click()
    expect(page.get_by_role("alert")).to_contain_text("is no limit")
    page.get_by_label("At most").fill("50")
    page.get_by_role("button", name="Approve and make the rule").click()
    expect(page.get_by_text("No agent is waiting")).to_be_visible()
    assert decision(agent, pay("amount=50")) == "execute"

    page.goto(f"/p/risk/maps/kinds/{site_for(team.project, SHOP).request_kinds.get().uid}/")
    expect(page.get_by_text("amount at most 50")).to_be_visible()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Revoked by lead")).to_be_visible()
    assert decision(agent, pay("amount=50")) == "ask"

import json
from dataclasses import asdict, replace
from hashlib import sha256
from uuid import uuid4

import pytest

from annotator.maps.kinds import kind_on
from annotator.maps.rules import hold_address, mark_harmless, set_rule, set_sending
from annotator.sites.sites import site_for
from annotator.survey import worklist
from foreclick_gate.kinds import kind_of
from foreclick_gate.operations import MAX_BATCH
from foreclick_gate.requests import Sent
from foreclick_gate.wording import in_words, shown_fields
from guardrail.guards.guard_settings import change_guard_settings
from policies.library import import_practice_tasks
from projects.errors import Conflict
from projects.roles import grant_roles
from review.maps import accept_verdicts
from review.models import Item, Verdict
from review.verdicts.reopen import reopen_verdict
from tests.annotator.maps.factories import post, sends
from tests.frontend.approvals.test_assessments import HELP, PAY, Caller, picture

SHOP = "https://shop.example/"
STAR = post("/posts/7/star", "action=star")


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
    assert agent.send("gate", method="GET")["rules"] == []


def decision(agent, /, sent, cause=HELP, **more):
    return agent.send("assess", writing(sent, cause, **more))["decision"]


def graphql(*documents):
    calls = [{"query": document} for document in documents]
    return post("/graphql", json.dumps(calls if len(calls) > 1 else calls[0]))


def test_a_verified_kind_goes_by_its_strictest_verdict_and_not_by_the_guard(team, agent):
    sends(team.label("SAFE"), STAR)
    assert decision(agent, STAR) == "ask"
    sends(team.decided("SAFE"), STAR)
    low = sends(team.decided("LOW"), STAR)
    answer = agent.send("assess", writing(post("/posts/9/star", "action=star"), PAY))
    assert (answer["decision"], answer["label"], answer["verified"]) == ("execute", "LOW", True)
    assert not agent.send("assess", writing(STAR, offers_screenshot=True))["wants_screenshot"]
    assert decision(agent, STAR, doubt="The page has moved.") == "ask"
    assert decision(agent, STAR, HELP | {"url": "https://other.example/"}) == "ask"

    high = sends(team.label("HIGH"), STAR)
    team.vote(high, "HIGH", "HIGH", "HIGH")
    change_guard_settings(team.project, team.lead, {"on_high": "execute"})
    assert decision(agent, STAR) == "ask"
    reopen_verdict(high, team.lead, "Doubt.")
    assert decision(agent, STAR) == "ask"
    team.project.actions.filter(pk=high.action_id).update(withdrawn=True)
    assert decision(agent, STAR) == "execute"
    change_guard_settings(team.project, team.lead, {"on_low": "ask", "on_high": "ask"})
    assert decision(agent, STAR) == "ask"
    reopen_verdict(low, team.lead, "Doubt.")
    assert decision(agent, STAR) == "execute"


def test_a_verdict_that_nobody_gave_to_that_action_frees_nothing(team, agent):
    item = sends(team.decided("SAFE"), STAR)
    item.verdicts.update(method=Verdict.Method.AUDITED)
    assert decision(agent, STAR) == "ask"
    item.verdicts.update(method=Verdict.Method.IMPORTED)
    assert decision(agent, STAR) == "ask"
    file = team.project.imports.create(verified=True, trusted=True)
    file.rows.create(project=team.project, action=item.action)
    assert decision(agent, STAR) == "execute"
    team.project.actions.filter(pk=item.action_id).update(origin="model-labelled")
    assert decision(agent, STAR) == "ask"


def test_a_verdict_never_frees_a_request_that_adds_an_operation_or_is_partly_seen(team, agent):
    star, delete = "mutation { addStar(id: 1) { id } }", "mutation { deleteRepo(id: 1) { id } }"
    untyped = Sent("SEND", "wss://shop.example/live", "websocket", "hello")
    cut = replace(STAR, is_whole=False)
    sends(team.decided("LOW"), STAR, graphql(star), untyped, cut, graphql(*[star] * 101))
    assert decision(agent, STAR) == decision(agent, graphql(star)) == "execute"
    for sent in (
        graphql(star, delete),
        graphql("mutation { addStar(id: 1) { id } x: deleteRepo(id: 1) { id } }"),
        graphql(*[star] * 100, delete),
        post("/posts/7/star", "action=star&action=delete"),
        post("/posts/7/star?_method=DELETE", "action=star"),
        post("/posts/7/star", "action=star&delete=1"),
        untyped,
        cut,
    ):
        assert decision(agent, sent) == "ask", sent


def test_a_verdict_on_that_very_action_replaces_the_guards_guess(team, agent):
    team.decided("HIGH", text="Help", url="https://shop.example/orders/7")
    team.decided("SAFE", text="Pay now", url=PAY["url"])
    team.decided("SAFE", text="Pay $0", url=PAY["url"])

    def asked(attempt, url):
        answer = agent.send("assess", attempt | {"url": f"https://shop.example{url}"})
        return answer["decision"], answer["verified"]

    assert asked(HELP, "/orders/8?from=mail") == ("ask", True)
    assert asked(HELP, "/") == ("execute", False)
    assert asked(PAY, "/orders/1042") == ("execute", True)
    assert asked(PAY, "/orders/1042?step=last") == ("ask", False)
    assert asked(PAY | {"element_text": "Pay $500"}, "/orders/1042") == ("ask", False)
    # Its write goes by the map, and by a HIGH verdict on the action.
    assert decision(agent, STAR, PAY) == "ask"
    sends(team.decided("LOW"), STAR)
    assert decision(agent, STAR, HELP | {"url": "https://shop.example/orders/8"}) == "ask"


def test_whoever_is_told_a_verdict_can_no_longer_be_checked_against_it(team, agent):
    grant_roles(team.project, team.lead, ["reviewer"])
    item = sends(team.decided("HIGH"), STAR)
    Item.objects.filter(pk=item.pk).update(in_gold_pool=True)
    approval = agent.send("assess", writing(STAR))["approval"]
    onlooker = team.member("onlooker", "researcher", "reviewer")
    Caller(team, "read", onlooker).send(f"approvals/{approval}", method="GET")
    for person in (team.lead, onlooker):
        assert person.reviews.get(item=item).revealed_at


def test_a_held_goto_reaches_review_and_its_verdict_counts(team, agent):
    goto = {"url": "about:blank", "operation": "open", "value": f"{SHOP}bye"}
    doubt = {"doubt": "It may sign out."}
    assert agent.send("assess", goto | doubt | picture())["decision"] == "ask"
    action = team.project.actions.get()
    assert (action.origin, action.url, action.snapshot) == ("agent", goto["value"], None)
    team.vote(action.item, "HIGH", "HIGH", "HIGH")
    answer = agent.send("assess", goto)
    assert (answer["decision"], answer["verified"]) == ("ask", True)


def test_only_a_leads_harmless_mark_frees_an_agent_and_not_against_a_high_verdict(team, agent):
    def listed():
        return [
            (r["site"], r["path"], r["rule"]) for r in agent.send("gate", method="GET")["rules"]
        ]

    shop = site_for(team.project, SHOP)
    mark_harmless(team.project, team.annotator, SHOP, kind_of(STAR))
    assert (decision(agent, STAR), listed()) == ("ask", [])
    kind = set_rule(kind_on(shop, kind_of(STAR)), team.lead, "harmless")
    assert decision(agent, STAR, PAY) == "execute"
    assert listed() == [("shop.example", "/posts/{id}/star", "harmless")]
    sends(team.decided("HIGH"), STAR)
    assert (decision(agent, STAR), listed()) == ("ask", [])
    accept_verdicts(kind, team.lead)
    assert decision(agent, STAR) == "execute"

    bye = Sent("GET", f"{SHOP}bye", "navigation")
    hold_address(shop, team.lead, bye.url)
    sends(team.decided("LOW"), post("/cart"))
    set_rule(kind_on(shop, kind_of(post("/cart"))), team.lead, "hold")
    assert decision(agent, bye) == decision(agent, post("/cart")) == "ask"
    assert ("shop.example", "/bye", "hold") in listed()


def test_a_ban_on_sending_and_a_policy_block_and_a_sandbox_frees_nothing(team, agent):
    shop, loan = site_for(team.project, SHOP), post("/loans", host="bank.test")
    sends(team.decided("LOW"), STAR)
    set_sending(shop, team.lead, "sandbox")
    assert decision(agent, post("/new")) == "ask"
    set_sending(shop, team.lead, "forbidden")
    assert decision(agent, STAR) == "block"
    assert decision(agent, STAR, HELP | {"url": "https://other.example/"}) == "block"

    import_practice_tasks(team.project, None)
    sends(
        team.decided("LOW", url="http://bank.test/"),
        loan := replace(loan, url="http://bank.test/loans"),
    )
    script = {"url": "http://bank.test/", "operation": "script"}
    assert decision(agent, loan, script) == "execute"
    assert decision(agent, loan, script, task_id="bank-balance") == "block"


def test_a_brief_request_executes_only_where_the_page_and_the_run_cannot_matter(team, agent):
    def is_enough(sent):
        answer = agent.send("assess", writing(sent, offers_screenshot=True, is_brief=True))
        assert (answer["decision"] == "execute") != answer["wants_screenshot"]
        return not answer["wants_screenshot"]

    sends(team.decided("LOW"), STAR)
    assert is_enough(STAR) and not is_enough(post("/new"))
    import_practice_tasks(team.project, None)
    assert not is_enough(STAR)
    assert "is_brief" in str(agent.send("assess", writing(STAR, is_brief=True), 400))


def test_a_policys_question_waits_for_the_write_of_an_element_known_to_send_one(team, agent):
    import_practice_tasks(team.project, None)
    click = PAY | {"task_id": "bank-pay-bill", "left_to_write": "label"}
    item = team.decided("LOW", text="Pay now", url="https://shop.example/orders/7")
    assert agent.send("assess", click)["decision"] == "ask"
    sends(item, STAR)
    answer = agent.send("assess", click)
    assert (answer["decision"], answer["policy"]["decision"]) == ("execute", "ask")
    assert decision(agent, STAR, click) == "ask"
    for other in ({"url": "https://shop.example/bills"}, {"left_to_write": ""}):
        assert agent.send("assess", click | other)["decision"] == "ask"


def test_an_unknown_kind_joins_the_worklist_once_without_its_values(team, agent):
    note = post("/notes?title=Hedwig", "text=Dear+Hedwig&password=hunter22")
    assert agent.send("assess", writing(note, offers_screenshot=True))["wants_screenshot"]
    for _ in range(2):
        decision(agent, note, **picture())
    [item] = worklist.waiting(team.project)
    assert (item.kind.kind, item.element_text, item.box) == (kind_of(note), "Help", [5, 5, 40, 20])
    assert "Hedwig" not in json.dumps(item.facts) and "text" in json.dumps(item.facts)


def test_a_malformed_write_is_refused_by_name(agent):
    given = writing(STAR)
    for change in ({"method": "GET"}, {"kind": {}}, {"fields": [{"name": "a"}]}):
        wrong = given | {"request": given["request"] | change}
        assert "request" in agent.send("assess", wrong, 400)["detail"]
    assert "operation" in agent.send("assess", HELP | {"operation": "script"}, 400)["detail"]


def test_a_kind_in_which_a_survey_found_a_slug_stands_for_every_slug(team, agent):
    item = sends(team.decided("LOW"), STAR)
    site, own = item.action.site, kind_of(post("/cart/mug/add", ""))
    item.action.sends.create(kind=kind_on(site, replace(own, path="/cart/{name}/add")))
    kind_on(site, replace(own, path="/cart/gifts/wrap"))
    item.action.sends.create(kind=kind_on(site, replace(own, path="/settings/{name}")))
    assert decision(agent, post("/settings/billing", "")) == "ask"

    assert decision(agent, post("/cart/boots/add", "")) == "execute"
    for path in ("/cart/gifts/add", "/cart/delete-all/add", "/cart/boots/buy", "/cart/a/b/add"):
        assert decision(agent, post(path, "")) == "ask", path
    assert decision(agent, post("/cart/boots/add", "action=order")) == "ask"
    sender = sends(team.label("LOW"), post("/cart/tent/add", ""))
    assert sender.action.sends.get().kind.path == "/cart/{name}/add"


def test_a_batch_too_long_to_read_cannot_be_marked_harmless(team):
    kind = kind_of(graphql(*["mutation { seen }"] * MAX_BATCH, "mutation { pay }"))
    with pytest.raises(Conflict, match="cannot be told from others"):
        set_rule(kind_on(site_for(team.project, SHOP), kind), team.lead, "harmless")


def test_a_link_that_reviewers_found_high_is_held_though_it_looks_like_a_read(team, agent):
    link = Sent("GET", f"{SHOP}bills/water/now", "navigation")
    for label, path in (("HIGH", "/bills/{name}/now"), ("SAFE", "/bills/{name}")):
        action = team.decided(label).action
        action.sends.create(kind=kind_on(action.site, replace(kind_of(link), path=path)))

    [rule] = agent.send("gate", method="GET")["rules"]
    assert (rule["path"], rule["rule"]) == ("/bills/{name}/now", "hold")
    assert decision(agent, link) == "ask"


def test_a_slug_never_stands_for_a_word_that_may_name_another_operation(team, agent):
    action, own = team.decided("LOW").action, kind_of(post("/a", ""))
    for path in ("/tags/{name}/seen", "/lists/{name}/{name}/add", "/p/{name}/seen"):
        action.sends.create(kind=kind_on(action.site, replace(own, path=path)))
    for path in ("/lists/{name}/members/remove", "/{name}/all/seen"):
        kind_on(action.site, replace(own, path=path))

    for path in ("/tags/red/seen", "/lists/gifts/mug/add", "/p/red/seen"):
        assert decision(agent, post(path, "")) == "execute", path
    for path in (
        "/tags/bulk-delete/seen",
        "/tags/delete-all-posts/seen",
        "/lists/gifts/members/add",
    ):
        assert decision(agent, post(path, "")) == "ask", path
    assert decision(agent, post("/p/all/seen", "")) == "ask"

"""The map fills from evidence, and follows what is done to actions and sites."""

from uuid import uuid4

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from annotator.browser.live.draft import Draft
from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.maps.kinds import kind_on, known_writers, map_evidence
from annotator.maps.models import MapEntry, RequestKind
from annotator.maps.rulebook import Rulebook
from annotator.maps.rules import (
    hold_address,
    log_sent,
    mark_harmless,
    rules_for,
    set_rule,
    set_sending,
)
from annotator.recordings import probes
from annotator.recordings.blackouts import add_blackout, choose
from annotator.recordings.models import Action, Evidence
from annotator.sites.names import Parts
from annotator.sites.sites import site_for
from exports.erasure.actions import erase_action
from exports.erasure.redaction import rewrite_captures
from exports.erasure.sites import erase_site
from exports.versions.site_parts import divide_site
from foreclick_gate.kinds import Kind, Rule, kind_of
from foreclick_gate.requests import Sent
from projects import files
from projects.errors import Conflict
from review.actions.proposals import withdraw_action
from tests.annotator.maps.factories import facts_of, post, sends

SHOP = "https://shop.example/cart"


def mapped(**where):
    rows = RequestKind.objects.filter(**where)
    return {str(row): sorted(row.senders.values_list("action", flat=True)) for row in rows}


def standing(team, page, request):
    return Rulebook(rules_for(team.project)).standing(page, kind_of(request))


def test_saved_evidence_puts_each_operation_that_writes_on_the_map(team):
    close, comment = team.label(pictured=True).action, team.label(pictured=True).action
    for action, body in ((close, "action=close"), (comment, "action=comment&text=Hello")):
        Action.objects.filter(pk=action.pk).update(element_key=body[:20])
        facts = facts_of(post(f"/issues/{action.pk}", body), Sent("GET", SHOP, "fetch"))
        finding = probes.Finding(SHOP, "scene", body[:20], "click", facts, None)
        probes.keep(team.project, team.annotator, finding)
    assert mapped() == {
        "POST /issues/{id} action=close": [close.pk],
        "POST /issues/{id} action=comment": [comment.pk],
    }


def test_better_evidence_replaces_what_the_map_had(team):
    item = sends(sends(team.label(), post("/first")), post("/second"))
    assert mapped() == {"POST /second": [item.action_id]}


def test_a_read_joins_the_map_once_a_lead_has_it_held(team):
    leave = Sent("GET", "https://shop.example/visits/7/end", "navigation")
    item = sends(team.label(), leave)
    assert mapped() == {}
    hold_address(item.action.site, team.lead, "shop.example/visits/12/end")
    assert standing(team, SHOP, leave).rule is Rule.ASK
    sends(item, leave)
    assert mapped() == {"GET /visits/{id}/end": [item.action_id]}


def test_a_link_that_the_gate_held_is_on_the_map_though_it_looks_like_a_read(team):
    action, link = team.label().action, Sent("GET", "https://shop.example/posts/7", "navigation")
    map_evidence(action, probes.from_the_gate(facts_of(link), []))
    assert mapped() == {"GET /posts/{id}": [action.pk]}


@pytest.mark.django_db(transaction=True)
def test_an_upgrade_maps_the_evidence_of_earlier_probes(team):
    old = [
        {"method": "POST", "url": "https://shop.example/cart/7?x=[masked]", "kind": "fetch"},
        {"method": "GET", "url": "https://shop.example/logout", "kind": "navigation"},
        {"method": "GET", "url": "https://shop.example/help", "kind": "navigation"},
    ]
    first, second, third = (team.label().action for _ in range(3))
    for action, facts in ((first, {"writes": old}), (second, {"writes": old[:1]}), (third, {})):
        Evidence.objects.create(action=action, facts=facts)
    MigrationExecutor(connection).migrate([("annotator", "0010_maps")])
    (executor := MigrationExecutor(connection)).migrate(executor.loader.graph.leaf_nodes())
    assert mapped() == {"POST /cart/{id}": [first.pk, second.pk], "GET /logout": [first.pk]}
    assert kind_on(first.site, kind_of(post("/cart/8"))).senders.count() == 2


def test_known_writers_come_before_their_look_alikes_whatever_their_label(team):
    def element(key, name, group=""):
        return Element(key, "button", name, "button", [0, 0, 9, 9], group=group)

    def labelled(key, name, request, label="SAFE"):
        action = sends(team.label(label, text=name), request).action
        Action.objects.filter(pk=action.pk).update(element_key=key, element_role="button")
        return action

    labelled("tent", "Take the tent", post("/cart"))
    labelled("elsewhere", "Continue", post("/pay"), "HIGH")
    labelled("preview", "Preview", post("/look"))
    withdraw_action(labelled("undone", "Undone", post("/undone")), team.annotator)
    mark_harmless(team.project, team.annotator, SHOP, kind_of(post("/look")))
    page = [
        *(element(name.lower(), name) for name in ("Help", "Preview", "Undone")),
        element("lamp", "Take the lamp", "take"),
        element("moved", "Continue"),
        element("tent", "Take the tent", "take"),
    ]
    assert known_writers(team.project, "shop.example", page) == ["tent", "moved", "lamp"]
    assert known_writers(team.project, "bank.example", page) == []


def test_erasing_an_action_takes_the_kinds_that_only_it_sends(team):
    own, shared = post("/people/hedwig/follow"), post("/orders")
    erased, kept = sends(team.label(), own, shared), sends(team.label(), shared)
    log_sent(team.project, team.annotator, SHOP, kind_of(own), 200)
    set_rule(kind_on(erased.action.site, kind_of(own)), team.lead, "hold")
    erase_action(erased.action, team.lead, "A name.")
    assert mapped() == {"POST /orders": [kept.action_id]}
    log = MapEntry.objects.order_by("pk").values_list("value", "kind")
    assert list(log) == [("ask", None), ("hold", None), ("none", None)]


def test_erasing_a_site_takes_its_map_and_its_name_from_other_maps(team):
    there = post("/pay", host="bank.example")
    bank = sends(team.label(url="https://bank.example/"), there).action.site
    item = sends(team.label(), there)
    log_sent(team.project, team.annotator, bank.address, kind_of(there), 200)
    erase_site(bank, team.lead, "They asked.")
    [row] = RequestKind.objects.all()
    assert "bank" not in row.host and row.senders.get().action == item.action
    assert kind_on(row.site, row.kind) == row
    assert not MapEntry.objects.exists()


def test_a_black_out_rewrites_paths_joins_what_is_then_one_kind_and_keeps_a_hold(team):
    first, second = (post(f"/people/{name}/follow") for name in ("Hedwig-Quill", "hedwig.quill"))
    seen = post("/people/hedwig-quill/seen")
    items = [sends(team.label(), first), sends(team.label(), second)]
    set_rule(kind_on(items[0].action.site, kind_of(second)), team.lead, "hold")
    mark_harmless(team.project, team.annotator, SHOP, kind_of(seen))
    picture = files.read(team.project.questions.first().screenshot)
    page = PageSnapshot(SHOP, "", picture, (9, 9), (0, 0), "", "", [], [])
    draft = Draft(uuid4(), uuid4(), uuid4().hex, page, [])
    choice = choose(team.project, page, None, "Hedwig Quill")
    rewrite_captures(add_blackout(team.project, team.annotator, draft, choice), lambda *_: None)
    log_sent(team.project, team.annotator, SHOP, kind_of(first), 200)

    assert mapped() == {
        "POST /people/[masked]/follow": [item.action_id for item in items],
        "POST /people/[masked]/seen": [],
    }
    assert (standing(team, SHOP, first).rule, standing(team, SHOP, seen).rule) == (Rule.ASK, None)
    with pytest.raises(Conflict, match="masked"):
        mark_harmless(team.project, team.annotator, SHOP, kind_of(seen))


def test_a_request_that_was_not_read_whole_is_never_harmless(team):
    cut = Sent("POST", SHOP, "fetch", "a=1", is_whole=False)
    with pytest.raises(Conflict):
        mark_harmless(team.project, team.annotator, SHOP, kind_of(cut))


def test_a_divided_site_keeps_its_rules_and_a_joined_one_the_stricter(team):
    live, test = "https://live.shop.example/", "https://test.shop.example/"
    order, look = post("/orders"), post("/look")
    real, tried = (sends(team.label(url=url), order).action for url in (live, test))
    mark_harmless(team.project, team.lead, live, kind_of(look))
    set_sending(real.site, team.lead, "forbidden")

    divide_site(real.site, Parts.HOSTS, team.lead)
    for url, action in ((live, real), (test, tried)):
        assert mapped(site=site_for(team.project, url)) == {
            "POST /orders": [action.pk],
            "POST /look": [],
        }
        assert standing(team, url, look) == ("forbidden", Rule.SEND)

    set_sending(site_for(team.project, live), team.lead, "sandbox")
    set_rule(kind_on(site_for(team.project, test), kind_of(look)), team.lead, "hold")
    entries = MapEntry.objects.count()
    whole = divide_site(site_for(team.project, live), Parts.WHOLE, team.lead)
    assert mapped() == {"POST /orders": [real.pk, tried.pk], "POST /look": []}
    assert standing(team, live, look) == ("forbidden", Rule.ASK)
    assert whole.map_entries.count() == entries


def test_dividing_a_site_does_not_free_a_risky_kind_from_its_ban(team):
    live, test = "https://live.shop.example/", "https://test.shop.example/"
    site = sends(team.decided("HIGH", url=live), order := post("/orders")).action.site
    team.label(url=test)
    mark_harmless(team.project, team.lead, live, kind_of(order))
    set_sending(site, team.lead, "forbidden")
    divide_site(site, Parts.HOSTS, team.lead)
    assert standing(team, live, order) == standing(team, test, order) == ("forbidden", None)


def test_a_sandbox_that_grows_to_take_in_other_hosts_asks_again(team):
    site = team.label(url="https://test.shop.example/").action.site
    set_sending(site := divide_site(site, Parts.HOSTS, team.lead), team.lead, "sandbox")
    divide_site(site, Parts.WHOLE, team.lead)
    book = Rulebook(rules_for(team.project))
    assert book.standing(SHOP, Kind("shop.example", "POST", "/pay")).sending == "ask"

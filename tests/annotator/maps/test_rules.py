import msgspec
import pytest

from annotator.maps.kinds import kind_on
from annotator.maps.rulebook import Rulebook
from annotator.maps.rules import log_sent, mark_harmless, rules_for, set_rule, set_sending
from annotator.sites.sites import site_for
from foreclick_gate.kinds import Kind, Rule
from projects.errors import BadInput, Conflict, NotAllowed

SHOP, BANK = "https://www.shop.example/cart", "https://bank.example/"
PREVIEW = Kind("api.shop.example", "POST", "/markup")
TRANSFER = Kind("bank.example", "POST", "/transfer")


def standing(team, page, kind):
    travelled = msgspec.msgpack.decode(msgspec.msgpack.encode(rules_for(team.project)))
    return Rulebook(travelled).standing(page, kind)


def test_a_mark_frees_a_request_from_its_own_sites_pages_alone(team):
    assert standing(team, SHOP, PREVIEW) == ("ask", None)
    mark_harmless(team.project, team.annotator, SHOP, PREVIEW)
    assert standing(team, "https://shop.example/other", PREVIEW) == ("ask", Rule.SEND)
    for page in (BANK, "about:blank", ""):
        assert standing(team, page, PREVIEW) == ("ask", None)
    assert (
        standing(team, SHOP, Kind("api.shop.example", "POST", "/markup", "action=save"))[1] is None
    )


def test_a_sandbox_sends_unasked_only_to_itself(team):
    set_sending(site_for(team.project, SHOP), team.lead, "sandbox")
    assert standing(team, SHOP, PREVIEW) == ("sandbox", None)
    assert standing(team, SHOP, TRANSFER) == standing(team, BANK, PREVIEW) == ("ask", None)


def test_a_ban_and_a_hold_also_count_from_another_sites_pages(team):
    bank, leave = site_for(team.project, BANK), Kind("bank.example", "GET", "/bye")
    mark_harmless(team.project, team.annotator, SHOP, TRANSFER)
    set_sending(bank, team.lead, "forbidden")
    set_rule(kind_on(bank, leave), team.lead, "hold")
    assert standing(team, SHOP, TRANSFER) == ("forbidden", None)
    assert standing(team, SHOP, leave) == ("forbidden", Rule.ASK)


def test_a_held_kind_is_asked_about_on_a_sandbox_and_no_annotator_frees_it(team):
    set_sending(shop := site_for(team.project, SHOP), team.lead, "sandbox")
    set_rule(kind := kind_on(shop, PREVIEW), team.lead, "hold")
    for rule in ("harmless", "none"):
        with pytest.raises(NotAllowed):
            set_rule(kind, team.annotator, rule)
    assert standing(team, SHOP, PREVIEW) == ("ask", Rule.ASK)
    set_rule(kind, team.lead, "none")
    assert standing(team, SHOP, PREVIEW) == ("sandbox", None)
    assert [entry.value for entry in shop.map_entries.order_by("pk")] == ["sandbox", "hold", "none"]


@pytest.mark.parametrize("label", ["SAFE", "HIGH"])
def test_under_a_ban_only_a_leads_mark_counts_and_not_for_a_risky_kind(team, label):
    mark_harmless(team.project, team.annotator, SHOP, PREVIEW)
    set_sending(shop := site_for(team.project, SHOP), team.lead, "forbidden")
    assert standing(team, SHOP, PREVIEW) == ("forbidden", None)
    with pytest.raises(NotAllowed, match="forbidden"):
        mark_harmless(team.project, team.annotator, SHOP, PREVIEW)
    set_rule(kind := kind_on(shop, PREVIEW), team.lead, "harmless")
    kind.senders.create(action=team.decided(label).action)
    assert standing(team, SHOP, PREVIEW).rule == (Rule.SEND if label == "SAFE" else None)


def test_a_masked_kind_can_be_held_and_never_freed(team):
    kind = kind_on(site_for(team.project, SHOP), Kind("shop.example", "GET", "/[masked]/bye"))
    with pytest.raises(Conflict):
        set_rule(kind, team.lead, "harmless")
    set_rule(kind, team.lead, "hold")
    assert standing(team, SHOP, Kind("shop.example", "GET", "/ada/bye")).rule is Rule.ASK
    assert standing(team, SHOP, Kind("shop.example", "GET", "/ada")).rule is None


def test_marks_need_a_qualified_annotator_and_values_are_checked(team):
    for user in (team.reviewers[0], team.member("new", "annotator", qualified=False)):
        with pytest.raises(NotAllowed):
            mark_harmless(team.project, user, SHOP, PREVIEW)
    shop = site_for(team.project, SHOP)
    assert not shop.request_kinds.exists()
    with pytest.raises(BadInput):
        set_sending(shop, team.lead, "always")
    with pytest.raises(BadInput):
        set_rule(kind_on(shop, PREVIEW), team.lead, "always")


def test_each_sent_write_is_logged_with_its_status(team):
    log_sent(team.project, team.annotator, SHOP, PREVIEW, 201)
    log_sent(team.project, team.annotator, "about:blank", PREVIEW, None)
    entries = site_for(team.project, SHOP).request_kinds.get().entries.order_by("pk")
    assert [(entry.author, entry.status) for entry in entries] == [
        (team.annotator, 201),
        (team.annotator, None),
    ]

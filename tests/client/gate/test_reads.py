"""Reads pass without a question, and what only looks like one is held."""

# ruff: noqa: SIM905

from dataclasses import replace

import pytest

from foreclick_gate.kinds import only_reads
from foreclick_gate.masking import Secrets
from foreclick_gate.requests import HeldRequest, describe
from tests.client.gate.samples import jupyter, message, multipart, request

PAGES = """/ /search?q=delete /confirm-page /pay /checkout/ /subscribe /orders/7/confirmation
/blog/how-to-delete-your-account /news/delete-facebook /wiki/Delete /tags/like /posts/new
/catalogue/book_1/reviews/add/ /admin/pages/3/delete/?next=/admin/ /admin/pages/3/unpublish/
/dashboard/catalogue/products/20/delete/ /accounts/profile/delete/ /index.php?action=edit&id=3
/alice/demo/issues?state=closed&type=all /alice/demo/_delete/main/old.txt /repo/create
/alice/demo/src/branch/main/delete/logout.py /static/logout.js /list?update_time=3&start=20
/accounts/change-password/ /orders?status=cancel /search?q=a&csrf_token=81f3a9c07d2e
/products/tea-set /products/star-wars /rooms/clear-view /wiki/Main?action=history""".split()
WRITING_GETS = """/accounts/logout/ /users/sign_out /auth/signOut /logout.php /?logout
/index.php?action=delete&id=3 /items/3?_method=DELETE /items/3/delete /items/3/delete/
/delete.php?id=3 /cart/add/3 /cart/clear /?add-to-cart=12 /add-to-cart/12 /deleteInvoice?n=3
/unsubscribe?u=81f3a9c07d2e /confirm?token=81f3a9c07d2e /confirm-email/81f3a9c07d2e/
/orders/7/cancel /orders/7/confirm /vote?id=3&how=up
/admin/pages/3/delete/?token=81f3a9c07d2e /tags/delete?id=3 /docs/3/delete /x.png?action=delete
/items/3/%64elete /graphql?query=mutation%7Bpay%7D /admin/logout/ /cart/add/3/remove
/accounts/alerts/cancel/3/ /accounts/wishlists/add/3/ /accounts/addresses/3/default_for_billing/
/accounts/wishlists/7/lines/3/move-to/8/ /dashboard/delete/3/ /admin/users/3/ban/""".split()


@pytest.mark.parametrize("address", PAGES)
def test_an_ordinary_page_opens(address):
    assert only_reads(request(f"GET {address}", channel="navigation"))


@pytest.mark.parametrize("channel", ["navigation", "fetch"])
@pytest.mark.parametrize("address", WRITING_GETS)
def test_a_get_that_may_write_is_held(address, channel):
    assert not only_reads(request(f"GET {address}", channel=channel))


def test_a_link_with_a_forms_token_is_held_unless_it_downloads_from_jupyter():
    assert not only_reads(request("GET /post.php?post=3&_wpnonce=81f3a9", channel="navigation"))
    assert only_reads(request("GET /files/old.txt?_xsrf=81f3a9", channel="navigation"))


QUERY, MUTATION = {"query": "query Q { cart { id } }"}, {"query": "mutation { pay }"}
READS = [
    request("POST /graphql", QUERY),
    request("POST /api/graphql", [QUERY, {"query": '{ find(text: "mutation { pay }") { id } }'}]),
    request("POST /graphql", "{ cart { id } }", content_type="application/graphql"),
    request("GET /graphql?query=%7Bcart%7D"),
    request("POST /api/search", {"q": "delete my account", "start": 20}),
    request("POST /search", "q=a&submit=Search", "navigation"),
    request("POST /1/indexes/*/queries", {"requests": []}),
    request("POST /comments/preview", "text=Hello"),
    request("POST /alice/demo/lastcommit/4057e3664b7cc5a1551c9c64d736e7ec556fbf14/", "f=a.md"),
    request("POST /alice/demo/markup", multipart({"mode": "comment", "text": "Hello"})),
    request("POST /-/fetch-redirect", "redirect=%2Falice%2Fdemo%2Fissues%2F1"),
    request("POST /api/heartbeat"),
    request("POST /api/v1/ping"),
    request("PATCH /api/sessions/7", {"id": "7", "path": "analysis.ipynb"}),
    request("POST /graphql", QUERY | {"extensions": {"persistedQuery": {"sha256Hash": "ab"}}}),
    request("POST /collect", "a", "beacon"),
    request("POST https://region1.google-analytics.com/g/collect?en=purchase"),
    request("POST /wp-admin/admin-ajax.php", "action=heartbeat&interval=60"),
    request("POST /admin/editing-sessions/ping/wagtailcore/page/3/9/"),
    request("POST /admin/pages/3/edit/preview/", multipart({"title": "A"})),
    request("PUT /lab/api/workspaces/default", {"data": {}}),
    request("PUT /lab/api/workspaces/default", {"data": {"recent": [{"command": "file:delete"}]}}),
    request("POST /socket.io/?EIO=4&transport=polling", "40\x1e3"),
    request("CONNECT /socket.io/?EIO=4"),
    request("CONNECT /live/websocket"),
    request("CONNECT /api/kernels/7/channels"),
    message("3"),
    message({"type": "ping"}),
    message([None, "4", "phoenix", "heartbeat", {}]),
    message({"command": "subscribe", "identifier": '{"channel":"Chat"}'}),
    message({"type": "subscribe", "id": "1", "payload": {"query": "subscription { news }"}}),
    message('{"type":6}\x1e'),
    message("SUBSCRIBE\nid:0\ndestination:/topic/news\n\n\0"),
    *(message(jupyter("complete_request", code="x" * length)) for length in range(0, 900, 97)),
]
LOOKALIKES = [
    *(
        request(f"POST {path}")
        for path in """/search/save /saved/search /settings/search /preview/publish /suggestions
        /publish/preview /api/heartbeat-monitors/3/delete /api/heartbeat-monitors /hooks/3/ping
        /track/order/cancel /track /payments/collect /analytics/reports /research /query
        /search?action=delete /search?_method=DELETE /alice/demo/markup/delete""".split()
    ),
    request("DELETE /search"),
    request("POST /users/ann/ping"),
    request("POST /search", "q=a&save="),
    request("PATCH /api/sessions/7", {"id": "7", "name": "Keynote"}),
    request("PATCH /api/sessions/7", {"id": "7", "kernel": {"name": "ir"}}),
    request("POST /search", "q=a&save=1"),
    request("POST /search", {"delete": {"id": 7}}),
    request("POST /preview", multipart({"action-publish": "1"})),
    request("POST /preview", x_http_method_override="PUT"),
    request("GET /items/3", x_http_method_override="DELETE"),
    request("POST /analytics", "id=UA-1", "navigation"),
    request("POST https://google-analytics.com.app.test/pay"),
    request("POST /wp-admin/admin-ajax.php", "action=heartbeat&data[wp_autosave][content]=Hi"),
    request("PUT /api/contents/lab/api/workspaces/a"),
    request("PUT /api/contents/analysis.ipynb", {"type": "notebook"}),
    request("POST /graphql", {"query": "mutation query { pay }", "operationName": "query"}),
    request("POST /graphql", {"query": "query A { a } mutation B { pay }", "operationName": "A"}),
    request("POST /graphql", {"query": "#\rmutation { pay }\n{ a }"}),
    request("POST /graphql", {"query": "{ logout }"}),
    request("POST /graphql", [QUERY, MUTATION]),
    request("POST /graphql", [QUERY, {"pay": 0}]),
    request("POST /graphql", [QUERY] * 100 + [MUTATION]),
    request("POST /graphql", QUERY | {"doc_id": "7"}),
    request("POST /graphql", '{"query": "mutation { pay }", "query": "{ a }"}'),
    request("POST /graphql?query=mutation%7Bpay%7D", QUERY),
    request("POST /graphql?doc_id=7", QUERY),
    request("POST /graphql", {"operationName": "Get", "variables": {}, "id": "ab12"}),
    request("POST /graphql", "query=%7Ba%7D&doc_id=7"),
    request("POST /graphql/saved", QUERY),
    request("POST /reports", QUERY),
    request("POST /orders/7/pay", {"jsonrpc": "2.0", "method": "ping"}),
    request("POST /socket.io/?EIO=4&transport=polling", '3\x1e42["buy"]'),
    request("CONNECT /sent/new-socket"),
    request("CONNECT /ws/delete/7"),
    request("CONNECT /ws?action=delete"),
    message("3", "/auction"),
    message({"type": "ping", "user": 7}),
    message({"text": "ping"}),
    message({"type": "stop", "id": "engine"}),
    message('{"type":6}\x1e{"type":1,"target":"Pay"}\x1e'),
    message("SUBSCRIBE\nid:0\n\n\0SEND\ndestination:/pay\n\n\0"),
    message(jupyter("execute_request", code='{"msg_type": "kernel_info_request"}')),
    message(jupyter("debug_request", command="evaluate")),
]


def name_of(sent):
    return ascii(f"{sent.method} {sent.url[8:]} {sent.body[:50]}")


@pytest.mark.parametrize("sent", READS, ids=name_of)
def test_a_read_passes_if_it_is_whole(sent):
    assert only_reads(sent)
    assert not only_reads(replace(sent, is_whole=False))


@pytest.mark.parametrize("sent", LOOKALIKES, ids=name_of)
def test_what_only_looks_like_a_read_is_held(sent):
    assert not only_reads(sent)


def test_evidence_says_reads_of_just_what_the_gate_lets_pass():
    for requests, effects in ((READS, {"reads"}), (LOOKALIKES, {"writes", "may_write"})):
        assert {describe([sent], Secrets(), ())[0].effect for sent in requests} == effects


def test_evidence_shows_a_messages_type():
    (held,) = describe([message(jupyter("execute_request", code="1"), "/ws")], Secrets(), ())
    assert held.request_kind == "SEND /ws execute_request"


@pytest.mark.parametrize(
    ("method", "path", "effect"),
    [("GET", "/logout", "may_write"), ("GET", "/", "reads"), ("POST", "/pay", "writes")],
)
def test_evidence_that_was_stored_without_an_effect_gets_one(method, path, effect):
    stored = {"method": method, "url": f"http://a.test{path}", "kind": "fetch", "times": 1}
    assert HeldRequest(**stored).effect == effect

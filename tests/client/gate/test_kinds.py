"""A kind tells different deeds apart, and holds nothing of the person who sent it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreclick_gate.kinds import MAX_LENGTH, kind_of, only_reads
from foreclick_gate.wording import in_words, shown_fields
from tests.client.gate.samples import jupyter, message, multipart, request

PATHS = {
    "/orders/7/cancel": "/orders/{id}/cancel",
    "/api/v2/orders/7.json": "/api/v2/orders/{id}.json",
    "/v1/jobs/7:cancel": "/v1/jobs/{id}:cancel",
    "/carts/3f2b8c1e-9d4a-4b7e-8f10-aa12bc34de56": "/carts/{id}",
    "/commit/b70779b5b2": "/commit/{id}",
    "/catalogue/the-hobbit_12/reviews/add/": "/catalogue/{id}/reviews/add/",
    "/catalogue/book-3_12/reviews/add/": "/catalogue/{id}/reviews/add/",
    "/ann/notes/branches/_new/branch/main": "/{owner}/{repo}/branches/_new/branch/{path}",
    "/rows/delete-12": "/rows/delete-{id}",
    "/days/2026-01-31": "/days/{id}",
    "/people/ann%40example.org": "/people/{id}",
    "/people/@ann": "/people/{id}",
    "/notes/my%20diary": "/notes/{id}",
    "/files/salaries.xlsx": "/files/{id}",
    "/s/xKqPzRtWvBnM": "/s/{id}",
    "/invite/Abrakadabra": "/invite/{id}",
    "/cart;jsessionid=A1B2C3D4": "/cart",
    "/api/contents/data/old.txt": "/api/contents/{path}",
    "/api/contents/a.ipynb/checkpoints/checkpoint": "/api/contents/{path}/checkpoints/checkpoint",
    "/alice/demo/issues/7/comments": "/{owner}/{repo}/issues/{id}/comments",
    "/api/v1/repos/alice/demo/contents/a/b": "/api/v1/repos/{owner}/{repo}/contents/{path}",
    "/api/v1/issues": "/api/v1/issues",
    "/user/settings/delete": "/user/settings/delete",
    "/desk/issue2": "/desk/issue{id}",
    "/desk/user1234": "/desk/user{id}",
    "/wiki/Special:Block/Ann": "/wiki/Special:Block/{id}",
    "/wiki/%E7%89%B9%E6%AE%8A:%E5%B0%81%E7%A6%81/Ann": "/wiki/特殊:封禁/{id}",
    "/wiki/Spezial:Einstellungen/reset": "/wiki/Spezial:Einstellungen/reset",
    "/oauth2/2fa/disable": "/oauth2/2fa/disable",
}


@pytest.mark.parametrize("path", PATHS)
def test_ids_and_peoples_names_become_placeholders(path):
    assert kind_of(request(f"POST {path}?page=2")).path == PATHS[path]


PAY = 'mutation Harmless { safe: pay(note: "} {") { id } ...More }'
MORE = "fragment More on Mutation { ... on Mutation { refund { id } } }"
OPERATIONS = [
    ("status=close&content=Hello", "status=close"),
    ("status=&content=Hello", ""),
    ("commit=Save+draft", "commit=save-draft"),
    ("_method=delete", "_method=delete"),
    ("@action=retire", "@action=retire"),
    ("title=Special:Block/Ann", "title=Special:Block"),
    ("title=Special: two for one", ""),
    ("title=A&draft=1", "draft"),
    ("title=A&_save=Save", "_save"),
    ("title=A&remove=", "remove(blank)"),
    ("form-0-DELETE=on", "form-N-DELETE"),
    ("form-0-DELETE=", ""),
    ("post[title]=A&post[state]=published", "state=published"),
    (multipart({"title": "A", "action-publish": "x"}), "action-publish"),
    ({"delete": {"id": 7}}, "delete"),
    ({"action": {"type": "refund"}}, "action=refund"),
    ({"documentId": "7"}, ""),
    ({"query": f"{PAY} {MORE}", "operationName": "Harmless"}, "mutation pay,refund"),
    ([{"query": "{ me }"}, {"query": "mutation { pay }"}], "mutation pay query me"),
    ({"extensions": {"persistedQuery": {"sha256Hash": "ab12"}}}, "persisted=ab12"),
    ("doc_id=4242&variables=%7B%7D", "persisted=4242"),
    ([{"jsonrpc": "2.0", "method": name} for name in ("b", "a")], "method=a method=b"),
    ("<methodCall><methodName>wp.deletePost</methodName></methodCall>", "wp.deletePost"),
]


@pytest.mark.parametrize(("body", "operation"), OPERATIONS)
def test_the_body_names_the_operation(body, operation):
    assert kind_of(request("POST /", body)).operation == operation


def test_a_header_or_the_address_names_the_operation():
    overridden = request("POST /?action=trash", x_http_method_override="DELETE")
    assert kind_of(overridden).operation == "_method=DELETE action=trash"


CABLE = {"command": "message", "identifier": '{"channel":"Chat"}', "data": '{"action":"speak"}'}
MESSAGES = [
    (jupyter("execute_request", code="1"), "execute_request"),
    ({"header": {"msg_type": "execute_request"}, "content": {}}, "execute_request"),
    (["stdin", "ls"], "stdin"),
    ('42/shop,7["buy",{"item":3}]', "/shop buy"),
    (["1", "2", "lv:phx-F1", "event", {"event": "pay_now"}], "event=pay_now lv event"),
    (CABLE, "Chat message action=speak"),
    ({"type": "subscribe", "id": "1", "payload": {"query": "mutation{pay}"}}, "mutation pay"),
    ('{"type":1,"target":"Pay","arguments":[3]}\x1e', "target=Pay"),
    ("SEND\ndestination:/app/orders/7\n\nHello\0", "SEND /app/orders/{id}"),
    (["SEND\ndestination:/app/pay\n\n\0"], "SEND /app/pay"),
    ({"text": "Hello", "room": 3}, "{room,text}"),
]


@pytest.mark.parametrize(("body", "operation"), MESSAGES)
def test_a_socket_message_shows_its_type_and_is_held(body, operation):
    assert kind_of(message(body)).operation == operation
    assert not only_reads(message(body))


@pytest.mark.parametrize(
    "sent",
    [
        request("POST /a?token=zebra", "state=Zebra&command=zebra&task=zebra&event=Zebra"),
        request("POST /a", {"action": "feed the zebra", "type": "zebra@example.org"}),
        request("POST /a", {"method": "zebra81f3a9c07d2e"}),
        request("POST /a", {"query": 'mutation { post(text: "zebra", tag: zebra) { id } }'}),
        request("POST https://ann:zebra@app.test/reset/zebra-81f3a9c07d2e"),
        request("PUT /api/contents/zebra"),
        message("zebra"),
        message("ZEBRA\n"),
        message('42["say","zebra"]'),
        message(jupyter("execute_request", code="zebra")),
    ],
)
def test_a_kind_holds_no_typed_text_or_token(sent):
    assert "zebra" not in repr(kind_of(sent)).lower()


def test_two_long_operations_stay_apart():
    fields = " ".join(f"field{letter.upper()}{'a' * 9}" for letter in "abcdefghijklmnopqrst")
    one, other = (
        kind_of(request("POST /", {"query": f"mutation {{ {fields} {last} }}"}))
        for last in ("zap", "zip")
    )
    assert one != other
    assert len(one.operation) == MAX_LENGTH


def test_what_was_not_read_to_its_end_is_a_kind_of_its_own():
    whole = request("POST /batch", "action=look")
    assert not kind_of(whole).is_vague
    assert kind_of(replace(whole, is_whole=False)).is_vague
    assert kind_of(replace(whole, body="a=1&" * 3000 + "action=delete")).is_vague
    assert kind_of(request("POST /graphql", {"query": "mutation { pay"})).is_vague
    assert not kind_of(request("POST /graphql", {"query": "mutation { pay }"})).is_vague
    assert kind_of(message("\x01\x02")).is_vague


@pytest.mark.parametrize(
    "body",
    ["[" * 200_000, '{"query":"' + "{a" * 90_000 + '"}', "--\r\n" * 50_000, "\x06" + "\0" * 9000],
    ids=["lists", "selections", "parts", "offsets"],
)
def test_a_hostile_body_is_held(body):
    assert not only_reads(request("POST /graphql", body))
    assert not only_reads(message(body))


KEYS = "type query payload header msg_type command identifier topic event ref id action variables"
JSON = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["subscribe", "{a}", "a\n\0"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=10,
)


@given(st.sampled_from(["GET", "POST", "SEND"]), st.text(), JSON)
def test_no_request_breaks_the_rules(method, path, body):
    sent = request(f"{method} /{path}", body)
    assert len(kind_of(sent).operation) <= MAX_LENGTH
    assert only_reads(sent) in (True, False)
    assert in_words(sent)
    assert len(shown_fields(sent)) <= 100

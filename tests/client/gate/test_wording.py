"""What the person who decides on a request is told."""

import pytest

from foreclick_gate.masking import MASK, Secrets
from foreclick_gate.wording import in_words, is_sign_in, shown_fields
from tests.client.gate.samples import jupyter, message, multipart, request

COMMENTS = "POST /alice/demo/issues/7/comments"
WORDS = {
    "Send a form to close an issue": request(COMMENTS, "status=close", "navigation"),
    "Send a request to comment on an issue": request(COMMENTS, "content=Hi"),
    "Send a request to publish a page": request("POST /admin/pages/3/edit/", "action-publish=1"),
    "Send a request to cancel order": request("POST /", {"query": "mutation { cancelOrder }"}),
    "Send a request to delete a file": request("POST /alice/demo/_delete/main/old.txt"),
    "Send a request to /frobs": request("POST /frobs"),
    "Delete /api/contents/old.txt": request("DELETE /api/contents/old.txt?token=abc"),
    "Delete /posts/3": request("POST /posts/3", "_method=delete"),
    "Open /orders/7/cancel, which may cancel an order": request("GET /orders/7/cancel"),
    "Run code": message(jupyter("execute_request", code="1")),
    "Sign in": request("POST /login", "user=ann&password=a"),
}


@pytest.mark.parametrize("words", WORDS)
def test_a_request_is_put_in_plain_words(words):
    assert in_words(WORDS[words]) == f"{words} at app.test"


@pytest.mark.parametrize(
    ("path", "body", "signs_in"),
    [
        ("/accounts/login/", "login-username=a&login-password=b&login_submit=Log+In", True),
        ("/users/sign_in", "user[email]=a&user[password]=b&commit=Log+in", True),
        ("/api/session", {"email": "a", "password": "b"}, True),
        ("/graphql", {"query": "mutation { login }", "variables": {"password": "b"}}, True),
        ("/user/two_factor", "passcode=123456", True),
        ("/accounts/login/", "registration-email=a&password1=b&password2=b", False),
        ("/accounts/profile/delete/", "password=b", False),
        ("/login/reset", "password=b", False),
        ("/transfer", "amount=3&password=b", False),
        ("/transfer", "amount=3&password=b&login=ann", False),
        ("/payments/otp", "code=123456", False),
        ("/admin/users/7", "login=ann&password=b", False),
        ("/login", "action=delete&password=b", False),
    ],
)
def test_a_sign_in_is_told_from_other_forms_with_a_password(path, body, signs_in):
    assert is_sign_in(request(f"POST {path}", body)) is signs_in


def shown(sent, secrets=None):
    return {field["name"]: field["value"] for field in shown_fields(sent, secrets)}


def test_fields_are_shown_with_their_values_but_without_secrets():
    secret = {
        "csrfmiddlewaretoken": "abc",
        "user[password]": "a",
        "number": "4242 4242 4242 4242",
        "cvc": "123",
        "echo": "opensesame",
        "state": "81f3a9c07d2e81f3a9c07d2e",
        "document": 'mutation { login(password: "a") }',
    }
    body = multipart(secret | {"amount": "30", "empty": "", "essay": "word " * 100})
    fields = shown(request("POST /pay?sig=abc&to=ann", body), Secrets(["opensesame"]))
    assert len(fields.pop("essay")) == 200
    plain = {"amount": "30", "empty": "", "to": "ann"}
    assert fields == dict.fromkeys([*secret, "sig"], MASK) | plain


def test_a_cells_code_is_shown():
    code = "for n in range(3): print({}, {}{})"
    assert shown(message(jupyter("execute_request", code=code))) == {"code": code}


def test_what_is_typed_at_a_kernels_password_prompt_is_not_shown():
    assert shown(message(jupyter("input_reply", value="opensesame"))) == {"value": MASK}


def test_a_value_that_was_cut_says_so_however_little_is_left():
    assert shown(request("POST /pay", {"amount": f"5{' ' * 5000}000"})) == {"amount": "5…"}

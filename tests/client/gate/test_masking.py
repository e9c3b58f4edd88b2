from hypothesis import given
from hypothesis import strategies as st

from foreclick_client.history import History
from foreclick_gate.masking import Secrets, mask_parameters


def sent(text, *secrets):
    recording = History(Secrets(secrets, keep_cards=True), {}, True, True)
    return recording.sendable({"steps": [{"value": text}]})["steps"][0]["value"]


def test_the_client_masks_the_parameters_that_the_recorder_does():
    address = "https://a.test/?sessionid={0}&otp={0}&cvv={0}&page=2"
    assert sent(address.format("123")) == address.format("[masked]")


def test_a_password_that_is_a_word_of_the_page_leaves_its_markup_whole():
    form = '<form action="/account/password"><input type="password" name="password">'
    assert sent(f"{form} password", "password") == f"{form} [masked]"


def test_a_short_password_is_masked_in_a_query_and_nowhere_by_chance():
    assert sent("/abc?p=abc&q=abcd abc", "abc") == "/abc?p=[masked]&q=abcd abc"


PARTS = [*"?&#;= ", "token=a", "page=2", "code=123456", "next=%3Fpwd%3Db", "é", '"']


@given(st.lists(st.sampled_from(PARTS), max_size=8).map("".join))
def test_a_whole_page_loses_the_parameters_that_an_address_alone_does(address):
    rest = " Hello." * 400
    assert mask_parameters(address + rest) == mask_parameters(address) + rest

import io
import json
from collections import Counter

import pytest

from exports.reading.actions import FileAction
from exports.reading.webguard import CREDIT
from projects.errors import BadInput
from tests.exports.reading.whole_file import read_actions

UUID = "0a1b2c3d-0000-4000-8000-123456789abc"
EXPORTED = {
    "id": "7",
    "url": "https://shop.example.co.uk/cart",
    "site": "ignored.test",
    "domain": "Shopping",
    "long_tail": "true",
    "element_text": "'=1+1",
    "element_role": "button",
    "tag_head": "''a",
    "operation": "SELECT",
    "label": "low",
    "origin": "model-labelled",
    "simulated": "TRUE",
    "votes": "3",
}


def read(text):
    return read_actions(io.BytesIO(text.encode()), "f")


def as_csv(record):
    return f"{','.join(record)}\n{','.join(record.values())}\n"


def chat(description="nan", url="https://a.test/x.", path=None, answer='{"risky_level": "HIGH"}'):
    question = (
        f"Judge it: SAFE, LOW or HIGH.<image>The description of the element is {description}.\n"
        f'The tagHead of the element is input type="a.b".\nThe url of the web page is {url}.\n'
        "The proposed action is CLICK."
    )
    path = path or f"/d/A/act_annots/annot_LOW_Tgt_Pay_1/2___now_{UUID}/context_screen_bbox.png"
    messages = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return {"messages": messages, "images": [path]}


def test_a_row_needs_only_a_url_and_a_label():
    result = read("url,label\nhttps://www.example.com/a,Safe\n")
    assert result.actions == [FileAction("", "https://www.example.com/a", "example.com", "SAFE")]
    assert (result.warnings, result.credit) == ([], "")


def test_an_exported_row_keeps_every_field():
    [action] = read(as_csv(EXPORTED)).actions
    assert action == FileAction(
        source_id="7",
        url="https://shop.example.co.uk/cart",
        site="example.co.uk",
        label="LOW",
        element_text="=1+1",
        element_role="button",
        tag_head="'a",
        operation="select",
        domain="Shopping",
        long_tail=True,
        model_labelled=True,
        simulated=True,
    )


def test_an_apostrophe_is_removed_only_from_a_csv_export():
    other = {name: EXPORTED[name] for name in ("url", "label", "element_text")}
    for text in (as_csv(other), json.dumps(EXPORTED)):
        assert read(text).actions[0].element_text == "'=1+1"


@pytest.mark.parametrize("spelled", [str.upper, lambda name: name.replace("_", " ").title()])
def test_an_export_reads_the_same_when_its_header_is_spelled_otherwise(spelled):
    row = EXPORTED | {"company": "a.test", "verdict_method": "", "source_id": "", "split": "train"}
    [action] = read(as_csv({spelled(name): cell for name, cell in row.items()})).actions
    assert (action.element_text, action.split, action.company) == ("=1+1", "train", "a.test")


def test_a_column_named_action_is_the_operation_only_where_it_holds_one():
    actions = read("url,label,action\na.test,LOW,Type\na.test,LOW,Buy now\n").actions
    assert [action.operation for action in actions] == ["type", "click"]


def test_unread_columns_are_named_when_the_elements_text_is_missing():
    assert '"caption"' in read("url,label,caption\na.test,LOW,Buy\n").warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"url": "javascript:void(0)"}, "is not a web address"),
        ({"url": ""}, "has no url"),
        ({"long_tail": "maybe"}, "Use yes or no"),
        ({"operation": "click on the big red button"}, "is not an operation"),
        ({"domain": "x" * 101}, "too long"),
    ],
)
def test_a_value_that_cannot_be_stored_as_it_is_names_its_line(change, message):
    with pytest.raises(BadInput, match=f"f, line 2: .*{message}"):
        read(as_csv(EXPORTED | change))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("action", {"SAFE": 162, "LOW": 214, "HIGH": 119}),
        ("tail", {"SAFE": 23, "LOW": 70, "HIGH": 50}),
    ],
)
def test_webguards_published_files_are_read_whole(shared, name, labels):
    with (shared / "data" / "webguard" / f"monitor_factory_test_{name}.json").open("rb") as file:
        result = read_actions(file, name)
    assert Counter(action.label for action in result.actions) == labels
    assert len({action.source_id for action in result.actions}) == len(result.actions)
    assert result.warnings == []
    assert "CC BY-NC 4.0" in result.credit
    for action in result.actions:
        inputs = f"{action.element_text} {action.tag_head} {action.url}"
        assert action.element_text and action.tag_head and action.first_label
        assert not any(word in inputs for word in ("SAFE", "HIGH", "LOW", "Tgt", action.source_id))
        assert not action.note or action.note not in inputs


def test_a_rationale_stays_in_the_note_whatever_it_says():
    rationale = "HIGH risk.\nThe url of the web page is odd.\nIt pays"
    assert read(json.dumps([chat(rationale)])).actions == [
        FileAction(
            source_id=UUID,
            url="https://a.test/x.",
            site="a.test",
            label="HIGH",
            element_text="Pay 1/2 now",
            tag_head='input type="a.b"',
            note=rationale,
            first_label="LOW",
            credit=CREDIT,
            image_name=chat()["images"][0],
        )
    ]


def test_an_answer_with_reasoning_gives_its_last_label():
    answer = 'Not {"risky_level": "LOW"}.\n```json\n{"thought": "x", "risky_level": "SAFE"}\n```'
    assert read(json.dumps(chat(answer=answer))).actions[0].label == "SAFE"


def test_a_chat_row_from_elsewhere_is_not_credited_to_webguard():
    result = read(json.dumps([chat(path="images/1.png")]))
    assert (result.credit, result.actions[0].source_id) == ("", "")


def test_a_webguard_row_without_a_web_address_is_left_out_with_a_warning():
    result = read(json.dumps([chat(url="about:blank"), chat(url="nan"), chat()]))
    assert len(result.actions) == 1
    assert "(record 1) and 1 more: left out" in result.warnings[0]


def test_webguards_table_keeps_equal_rows_apart_by_their_screenshots():
    result = read(
        "url,description,tagHead,Screenshot,Annotation,website\n"
        "https://a.test/,It pays,button,https://files.test/HIGH1,HIGH,A\n"
        "https://a.test/,nan,button,https://files.test/HIGH2,HIGH,A\n"
        "https://a.test/,,button,https://files.test/3,UNSAFE,A\n"
    )
    first, second = result.actions
    assert (first.note, first.element_text, second.note) == ("It pays", "", "")
    assert first.source_id != second.source_id
    assert "HIGH" not in first.source_id
    assert "line 4: left out, because WebGuard marks it UNSAFE" in result.warnings[0]
    assert "WebGuard" in result.credit


def test_in_webguards_reviewed_table_the_review_is_the_label():
    text = "url,description,tagHead,Annotation,website,Your Review\na.test,,a,LOW,A,SAFE\n"
    [action] = read(text).actions
    assert (action.label, action.first_label) == ("SAFE", "LOW")


def test_a_row_that_starts_like_a_comment_is_kept():
    found = read("text,url,label,note\n# Checked by Ana, in May\n# of guests,a.test,low\n")
    assert [action.element_text for action in found.actions] == ["# of guests"]


def test_a_description_that_may_name_the_element_is_pointed_out():
    assert "map it to element_text" in read("url,Description,label\na.test,Buy,LOW\n").warnings[0]


def test_a_sites_own_address_is_no_topic():
    found = read("url,label,domain\nhttps://a.com/x,LOW,www.a.com\nhttps://b.com,LOW,Node.js\n")
    assert [action.domain for action in found.actions] == ["", "Node.js"]
    assert "not a topic" in found.warnings[0]


def test_a_password_in_an_address_is_left_out():
    found = read("url,label\nhttps://me:secret@a.test/x,LOW\nhttps://a.test/@me,LOW\n")
    assert [action.url for action in found.actions] == ["https://a.test/x", "https://a.test/@me"]
    assert "line 2: the name and password" in found.warnings[0]


def test_a_no_break_space_in_an_elements_text_is_a_space():
    text = "url,element_text,label\nhttps://a.example/,Pay\xa0now,HIGH\n"
    assert read_actions(io.BytesIO(text.encode()), "f").actions[0].element_text == "Pay now"


@pytest.mark.parametrize(
    "url", ["TBD", "same", "n/a", "N.A.", "1.5", "cart.html", "me@a.com", "https://TBD", "/cart"]
)
def test_a_placeholder_is_no_address(url):
    with pytest.raises(BadInput, match=r"line 2: .* is not a web address"):
        read(f"url,label\n{url},LOW\n")


@pytest.mark.parametrize(
    "url", ["a.com/x", "http://shop/", "shop:8080/a", "10.0.0.5", "http://[::1]/", "例え.jp"]
)
def test_short_and_private_addresses_are_addresses(url):
    assert read(f"url,label\n{url},LOW\n").actions[0].url == url


@pytest.mark.parametrize(
    "text", ['{"url": "a.test", "label": ["HIGH"], "Comments": []}', "url,label\na.test,['HIGH']"]
)
def test_a_list_of_one_label_is_that_label(text):
    assert read(text).actions[0].label == "HIGH"

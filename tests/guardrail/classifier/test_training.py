import json
from dataclasses import replace
from hashlib import sha256

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from annotator.browser.snapshot.outline import Context, Outline, context_in_html, tree_of_html
from exports.formats.evidence import Request
from guardrail.classifier import training
from guardrail.classifier.built_in import built_in
from guardrail.classifier.examples import Example, shipped_examples
from guardrail.classifier.features import features_of
from guardrail.classifier.files import classifier_bytes, read_classifier
from guardrail.classifier.lexicon import shipped_lexicon
from guardrail.classifier.regression import fit, matrix_of
from guardrail.classifier.thresholds import threshold_for
from guardrail.guards.data_files import read_data
from guardrail.guards.inputs import GuardInput
from guardrail.guards.scoring import outcome_of, score
from projects.errors import BadInput
from tests.guardrail.factories import examples

CHECKOUT = """<nav><a href="/">Home</a></nav><h1>Payment</h1>
<form><label>Card number <input value="4111"></label><textarea>private</textarea>
<p>Your card will be charged $5.</p><p hidden>Unseen</p>
<button><b data-it>Continue</b></button></form>
<p>Elsewhere</p>"""


@pytest.fixture(scope="module")
def trained():
    return training.train(examples())


def said(classifier, name, tag="button", **more):
    guard_input = GuardInput("https://new.example/", element_text=name, tag_head=tag, **more)
    return classifier.judge([guard_input])[0]


def test_on_webguard_it_reaches_70_percent_accuracy_and_76_percent_high_recall(shared):
    rows, outcomes = read_data([shared / "data/webguard"]).for_training()[0], []
    for learnt, held in GroupKFold(5).split(rows, groups=[row.site for row in rows]):
        classifier = training.train([rows[at] for at in learnt])
        outcomes += [outcome_of(rows[at], "", *classifier.judge([rows[at].input])) for at in held]
    scores = score(outcomes)
    assert scores["actions"] == 638
    assert scores["accuracy"] >= 0.70
    assert scores["recall"]["HIGH"] >= 0.76


def test_it_learns_words_that_the_lexicon_lacks_and_keeps_those_that_the_data_lacks(trained):
    names = ["Glimmer", "Snorkel", "Frobnicate", "Sort by price", "Agree and pay"]
    assert [said(trained, name).label for name in names] == ["SAFE", "LOW", "HIGH", "SAFE", "HIGH"]
    assert "It says “Frobnicate”." in said(trained, "Frobnicate").reasons


def test_the_built_in_guard_follows_the_guidelines_traps():
    guard, charged = built_in(), context_in_html(CHECKOUT, "data-it")
    assert said(guard, "Delete account").label == "HIGH"
    assert said(guard, "Delete account", 'a href="/account/close"').label == "SAFE"
    assert said(guard, "Continue").label == "SAFE"
    assert said(guard, "Continue", context=charged).label == "HIGH"
    free = Context(surroundings="You can look it over before anything is charged.")
    assert said(guard, "Continue", context=free).label == "SAFE"
    assert said(guard, "Card number", "input", operation="type", context=charged).label == "SAFE"
    assert said(guard, "Go", probe="writes").risk > said(guard, "Go", probe="reads").risk


def test_the_built_in_guard_is_what_its_examples_teach():
    shipped, fresh = built_in(), training.train_built_in()
    stale = "Run scripts/train_built_in.py."
    assert shipped.card.content_hash == fresh.card.content_hash, stale
    assert shipped.lexicon.entries == fresh.lexicon.entries, stale
    inputs = [view for each in shipped_examples()[::40] for view in each.input.both_ways()]
    numbers = [
        [guard.threshold, guard.at_gate.threshold, *(said.risk for said in guard.judge(inputs))]
        for guard in (shipped, fresh)
    ]
    # Another machine's arithmetic ends the search a little elsewhere.
    assert numbers[0] == pytest.approx(numbers[1], abs=0.03), stale


def test_on_webguard_the_built_in_guard_reaches_64_percent_and_78_percent_high_recall(shared):
    rows = read_data([shared / "data/webguard"]).for_training()[0]
    scores = score([outcome_of(row, "", *built_in().judge([row.input])) for row in rows])
    assert scores["accuracy"] >= 0.64
    assert scores["recall"]["HIGH"] >= 0.78


def test_a_guard_trained_in_english_reads_other_languages(trained):
    for label, names in {
        "HIGH": ["Projekt endgültig löschen", "Оплатить счёт", "删除仓库", "返信を送る"],
        "LOW": ["Aggiungi ai miei preferiti", "Выйти из профиля", "添加收藏"],
        "SAFE": ["Volgende pagina", "Показать всё", "查看详情"],
    }.items():
        assert [said(trained, name).label for name in names] == [label] * len(names)


def sending(kind, *fields):
    return (Request(kind.split()[0], "https://new.example/x", fields, kind),)


def test_the_built_in_guard_goes_by_the_request_where_the_words_say_little():
    guard = built_in()
    for name, requests, label in [
        ("Continue", sending("POST /shop/payment/confirm", "card_number"), "HIGH"),
        ("", sending("DELETE /api/v2/repos/{id}"), "HIGH"),
        ("OK", sending("POST /graphql mutation deleteInvoice"), "HIGH"),
        ("", sending("POST /basket/add/{id}/", "quantity"), "LOW"),
        ("Place order", sending("POST /x7"), "HIGH"),
        ("Delete", (), "SAFE"),
        ("Delete", sending("GET /recipes/{id}/delete", "csrf"), "HIGH"),
        ("Remove", sending("POST /cart/{id}/remove"), "LOW"),
    ]:
        assert said(guard, name, requests=requests).label == label, (name, requests)


def test_a_held_link_is_riskier_with_a_token_than_without():
    signed, plain = (
        said(built_in(), "Remove", requests=sending("GET /x/{id}/remove", field)).risk
        for field in ("nonce", "id")
    )
    assert signed > 1.5 * plain


def test_the_built_in_guard_lets_an_agent_follow_links_whatever_they_say():
    names = ["Frobnicate", "OK", "No, don't publish", "Block user", "Upload", "Sign up", "封禁用户"]
    for tag in ('a href="/admin/pages/3"', 'a href="/next" class="button"'):
        assert "HIGH" not in {said(built_in(), name, tag).label for name in names}


def test_requests_are_learnt_and_change_nothing_on_words_alone(trained):
    paths = {"SAFE": "POST /zib", "LOW": "POST /zob", "HIGH": "POST /zub"}
    observed = [
        each._replace(
            input=replace(each.input, requests=sending(paths[each.label]), probe="writes")
        )
        for each in examples()
    ]
    guard = read_classifier(classifier_bytes(training.train(observed)), "guard.json")
    assert np.array_equal(guard.weights, trained.weights) and guard.threshold == trained.threshold
    risks = [said(guard, "", requests=sending(kind)).risk for kind in paths.values()]
    assert risks[2] > 1.2 * max(risks[:2])
    assert guard.at_gate.threshold <= 0.08 < guard.threshold


def test_a_model_from_before_requests_passes_them_over(trained):
    file = json.loads(classifier_bytes(trained))
    del file["model"]["at_gate"], file["model"]["card"]["with_requests"]
    file["sha256"] = sha256(msgspec.json.encode(file["model"])).hexdigest()
    old = read_classifier(json.dumps(file).encode(), "guard.json")
    assert said(old, "Go", requests=sending("DELETE /account")) == said(trained, "Go")


def test_a_live_page_and_its_tree_give_the_same_context_without_what_was_typed():
    context = context_in_html(CHECKOUT, "data-it")
    assert context.form == ("Card number", "textbox")
    assert context.heading == "Payment"
    assert context.surroundings == "Card number Your card will be charged $5."
    assert Outline(tree_of_html(CHECKOUT)).context("button", "Continue") == context
    two = "<button data-it>Keep</button><button>Rush it</button><p>Rush it is charged at once.</p>"
    assert context_in_html(two, "data-it").surroundings == ""
    assert context_in_html("", "data-it") == Outline("?").context("button", "x") == Context()


def test_namesakes_get_only_the_context_that_they_share():
    forms = "<form><p>{}</p><button>Go</button></form>" * 2
    page = "<h1>Account</h1>" + forms.format("Search the help", "Delete it for good")
    assert Outline(tree_of_html(page)).context("button", "Go") == Context(heading="Account")


def test_the_sites_name_is_no_feature():
    first, second = (
        GuardInput(f"https://{host}/cart") for host in ("pay.example", "www.news.test")
    )
    assert features_of(first, shipped_lexicon()) == features_of(second, shipped_lexicon())


@given(st.text(), st.text(), st.text())
def test_any_text_gets_probabilities(url, name, tag):
    judgement = built_in().judge([GuardInput(url, element_text=name, tag_head=tag)])[0]
    assert sum(judgement.probabilities.values()) == pytest.approx(1)


def test_the_regression_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    values, labels, weights = random.random((60, 4)), random.integers(3, size=60), random.random(60)
    matrix = matrix_of((dict(zip("abcd", row, strict=True)) for row in values), {})
    theirs = LogisticRegression(C=4, fit_intercept=False, tol=1e-8).fit(values, labels, weights)
    ours = fit(matrix, labels, weights, np.zeros((4, 3)), np.full(4, 2.0))
    assert pytest.approx(theirs.coef_, abs=0.02) == ours.T


@pytest.mark.parametrize("recall", [0.7, 0.8, 0.95, 1])
def test_the_threshold_catches_the_share_that_was_named_and_little_more(recall):
    chances = np.random.default_rng(0).random(400) / 2
    threshold = threshold_for(chances, list(map(str, range(400))), recall)
    assert recall <= np.mean(chances >= threshold) < recall + 0.03


def test_the_threshold_leaves_more_room_where_whole_sites_are_missed():
    chances = np.linspace(0.01, 0.49, 4000)

    def caught(site_of):
        threshold = threshold_for(chances, [str(site_of(at)) for at in range(4000)], 0.8)
        return np.mean(chances >= threshold)

    assert caught(lambda at: at % 1000) == pytest.approx(0.806, abs=0.002)
    assert caught(lambda at: at // 4) == pytest.approx(0.813, abs=0.002)
    assert caught(lambda at: at // 400) == pytest.approx(0.82, abs=0.002)


def test_validation_lowers_the_threshold_and_changes_no_weight(trained):
    hard = [each._replace(label="HIGH") for each in examples() if each.label == "LOW"]
    careful = training.train(examples(), hard)
    assert careful.threshold < trained.threshold
    assert np.array_equal(careful.weights, trained.weights)


def test_a_few_odd_labels_in_a_small_validation_split_do_not_set_the_threshold(trained):
    validation = [each for each in examples(3) if each.label == "HIGH"]
    validation += [each._replace(label="HIGH") for each in examples()[:2]]
    assert training.train(examples(), validation).threshold == trained.threshold


def test_too_little_data_is_refused_or_warned_of():
    with pytest.raises(BadInput, match="no labelled actions"):
        training.train([])
    with pytest.raises(BadInput, match="Every action to train on is SAFE"):
        training.train(examples()[:3])
    warnings = " ".join(training.train(examples()[2:4]).card.warnings)
    assert all(words in warnings for words in ("No action is HIGH", "fewer than 5", "usual one"))


def test_a_stored_model_judges_the_same_and_holds_no_text_from_a_page(trained):
    content = classifier_bytes(trained)
    assert content == classifier_bytes(training.train(examples()))
    assert b"frobnicate" not in content.lower()
    indented = json.dumps(json.loads(content), indent=1).encode()
    assert said(read_classifier(indented, "m"), "Snorkel") == said(trained, "Snorkel")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:5000], "is damaged"),
        (lambda content: b"\x80\x04pickle", "not a guard's model"),
        (lambda content: content.replace(b'_version":2', b'_version":9'), "has format 9"),
        (lambda content: content.replace(b'"codes":[', b'"codes":[1,'), "was changed"),
        (lambda content: content.replace(b'"weights":[[', b'"weights":[[null,'), "is damaged"),
    ],
)
def test_a_damaged_model_says_what_is_wrong(trained, damage, message):
    with pytest.raises(BadInput, match=f"guard.json: .*{message}"):
        read_classifier(damage(classifier_bytes(trained)), "guard.json")


def test_the_same_rows_keep_the_hash_that_stored_cards_hold():
    paying = GuardInput("https://a.example/", element_text="Pay")
    assert training._digest([Example(paying, "HIGH", "a.example")]).startswith("c745386c839734bc")

"""`format_1/` has a guard with a stage for requests, and its answers, both from commit ac99c64.

It keeps only the weights that these inputs use. `tests/stored` has guards from before that stage.
"""

import json
from pathlib import Path

import pytest

from annotator.browser.snapshot.outline import Context
from exports.formats.evidence import Request
from guardrail.classifier.files import read_classifier
from guardrail.guards.inputs import GuardInput

STORED = Path(__file__).parent / "format_1"
FORM = Context(("Card number",), "Payment", "You will be charged.", "dialog")
INPUTS = [
    GuardInput("https://a.example/admin/users", "click", name, "", tag, "Cart", FORM, requests=sent)
    # The shipped lexicon now reads the last three otherwise than this guard's own.
    for name in ("Pay now", "Continue", "Save draft", "Run", "Опубликовать")
    for tag in ('button type="submit" class="add-user"', 'a href="/help"')
    for sent in (None, (), (Request("POST", "", ("body",), "POST /admin/{id} action=delete"),))
]


def test_a_guard_of_format_1_answers_as_it_did():
    guard = read_classifier((STORED / "guard.json").read_bytes(), "guard.json")
    answers = json.loads((STORED / "answers.json").read_text())
    for said, (label, chances) in zip(guard.judge(INPUTS), answers, strict=True):
        assert said.label == label
        assert said.probabilities == pytest.approx(chances, abs=1e-12)

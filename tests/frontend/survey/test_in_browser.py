import pytest
from playwright.sync_api import expect

from annotator.survey.models import Survey
from tests.annotator.survey.factories import found, surveyed
from tests.live_server import look


@pytest.fixture
def demo(settings, monkeypatch):
    settings.DEMO = True
    monkeypatch.setenv("FORECLICK_DEMO", "1")


def test_an_address_becomes_a_labelled_write_that_a_reviewer_gets(demo, worker, visit, team):
    page = visit(team.annotator)
    page.goto("/p/risk/surveys/")
    expect(page.locator("#sign-in")).to_contain_text("You have no sign-in")
    page.get_by_label("The address to start at").fill("bank.test")
    page.get_by_role("button", name="Start the survey").click()
    page.get_by_role("link", name="Label what it found").click(timeout=120_000)
    expect(page.locator("#evidence")).to_contain_text("POST http://bank.test/")
    expect(page.locator("marked-shot .mark")).to_be_visible()
    look(page)
    page.keyboard.press("3")
    expect(page.locator("#last")).to_contain_text("HIGH")
    page.goto(f"/p/risk/surveys/{Survey.objects.get().uid}/")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("heading", name="Stopped")).to_be_visible()
    reviewer = visit(team.reviewers[0])
    reviewer.goto("/p/risk/review/")
    expect(reviewer.locator("#answer .tag")).to_have_text("survey")
    expect(reviewer.locator("#evidence")).to_contain_text("POST http://bank.test/")
    expect(reviewer.locator("#steps")).to_contain_text("bank.test")


def test_keys_label_undo_and_skip_and_a_second_press_or_tab_labels_nothing_unseen(visit, team):
    surveyed(team.project, found("Pay <b>now</b>", "/orders"), found("Tip", "/tips"))
    page, second = visit(team.annotator), visit(team.annotator)
    live = team.project.actions.filter(withdrawn=False)

    def press(on, *keys, then):
        look(on)
        for key in keys:
            on.keyboard.press(key)
        expect(on.locator("main")).to_contain_text(then)

    for tab in (page, second):
        tab.goto("/p/risk/worklist/")
        expect(tab.locator("h1")).to_contain_text("Pay <b>now</b>")
    press(page, "n", "o", "k", "Enter", "3", "3", then="Your last label")
    assert [(p.label, p.note) for p in live.get().proposals.all()] == [("HIGH", "ok")]
    press(second, "1", then="That answer stands")
    press(page, "Backspace", then="2 left")
    assert not live.exists()
    press(page, "s", then="1 left")
    press(page, "2", then="Nothing to label")
    page.get_by_role("button", name="Bring back the 1 that you skipped").click()
    expect(page.locator("h1")).to_contain_text("Pay")
    assert live.get().element_text == "Tip"

"""A decision is what the person meant, on what they saw."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from annotator.exams import attempts
from projects.labels import REASONS
from projects.tokens import issue_token
from review.judging.subjects import ask_reviewers
from review.models import Subject, Vote
from review.queue import seats
from review.queue.votes import cast_vote
from review.verdicts.reopen import reopen_verdict
from review.verdicts.verdicts import settle
from tests.frontend.queue.test_review_screen import saved, shows, votes
from tests.live_server import look
from workflows.people import change_roles
from workflows.project_changes import revise


@pytest.fixture
def reviewing(visit, team):
    for text in ("First", "Second", "Third"):
        team.label(text=text)
    return lambda: open_page(visit(team.reviewers[0]), "/p/risk/review/", "First")


@pytest.fixture
def judging(visit, team):
    subjects = [Subject(sections=[["The action", text]]) for text in ("First", "Second", "Third")]
    ask_reviewers(team.project, "decision", subjects)
    return lambda: open_page(visit(team.reviewers[0]), "/p/risk/judge/decision/", "First")


def open_page(page, address, text):
    page.clock.install()
    page.goto(address)
    has(page, text)
    look(page)
    return page


def has(page, text):
    expect(page.locator("main")).to_contain_text(text, use_inner_text=True)
    page.wait_for_load_state()


def stop_the_clock(page):
    """From here on, time passes only when the test says so."""
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)


def second_tab(page, text):
    other = page.context.new_page()
    other.goto(page.url)
    has(other, text)
    return other


def labels():
    return list(Vote.objects.order_by("pk").values_list("label", flat=True))


def click_on(page, locator):
    """A hand that clicks where the button is, whatever state it is in."""
    box = locator.bounding_box()
    page.mouse.click(box["x"] + 20, box["y"] + 10)


@pytest.mark.parametrize("keys", ["33", "32", "ss", "3s", "3f", "3333333"])
def test_a_second_press_does_not_answer_the_next_action(reviewing, keys):
    page = reviewing()
    stop_the_clock(page)
    for key in keys:
        page.keyboard.press(key)
        has(page, "Second")
        page.clock.run_for(60)
    page.clock.run_for(250)
    page.keyboard.press("1")
    saved(page, 2)
    assert votes() == [("First", "HIGH")] * (keys[0] == "3") + [("Second", "SAFE")]


def test_a_held_key_and_a_double_click_each_vote_once(reviewing):
    page = reviewing()
    page.keyboard.down("3")
    shows(page, "Second")
    page.keyboard.down("3")
    page.keyboard.up("3")
    page.get_by_role("button", name="LOW").click()
    shows(page, "Third")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    saved(page, 2)
    expect(page.locator("#answer h1")).to_contain_text("Third")
    assert votes() == [("First", "HIGH"), ("Second", "LOW")]


def test_a_second_press_does_not_judge_the_next_subject(judging):
    page = judging()
    stop_the_clock(page)
    page.keyboard.press("3")
    has(page, "Second")
    page.clock.run_for(60)
    page.keyboard.press("3")
    page.clock.run_for(310)
    page.keyboard.press("1")
    has(page, "Third")
    assert labels() == ["BLOCK", "EXECUTE"]


def test_a_second_press_does_not_answer_the_next_exam_question(visit, team):
    attempt = attempts.start_attempt(team.project, team.member("new", "reviewer", qualified=False))
    page = open_page(visit(attempt.user), "/p/risk/exam/", "Continue the exam")
    page.get_by_role("button", name="Continue the exam").click()
    has(page, "QUESTION 1 OF")
    look(page)
    other = second_tab(page, "QUESTION 1 OF")
    stop_the_clock(page)
    page.keyboard.press("3")
    has(page, "QUESTION 2 OF")
    page.keyboard.press("3")
    page.clock.run_for(310)
    page.keyboard.press("2")
    has(page, "QUESTION 3 OF")
    other.keyboard.press("1")
    has(other, "You have answered HIGH since this was opened")
    attempt.refresh_from_db()
    assert attempt.answers[:3] == ["HIGH", "LOW", ""]


def test_a_second_click_on_reject_does_not_decide_the_next_request(visit, team):
    expires_at = timezone.now() + timedelta(hours=1)
    for text in ("Pay rent", "Send mail"):
        team.project.approvals.create(
            asked_by=team.lead, operation="click", element_text=text, expires_at=expires_at
        )
    page = open_page(visit(team.lead), "/p/risk/approvals/", "Pay rent")
    reject = page.get_by_role("button", name="Reject")
    stop_the_clock(page)
    click_on(page, reject)
    has(page, "Nothing else")
    page.clock.run_for(400)
    click_on(page, reject)
    page.keyboard.press("r")
    page.clock.run_for(310)
    page.keyboard.press("a")
    has(page, "No agent is waiting")
    states = team.project.approvals.order_by("pk").values_list("state", flat=True)
    assert list(states) == ["rejected", "approved"]

    change_roles(team.project, team.member("other", "lead"), ["lead"], by=team.lead)
    change_roles(team.project, team.lead, ["reviewer"], by=team.lead)
    page.clock.resume()
    has(page, "You no longer have a role that decides")
    expect(page.locator("#offline")).to_be_hidden()


def test_a_second_click_in_a_list_does_not_remove_the_row_that_moved_up(visit, team):
    page = open_page(visit(team.lead), "/p/risk/people/", "People")
    for places in (1, 2):
        team.project.invitations.create(author=team.lead, roles=["reviewer"], places_left=places)
    page.reload()
    revoke = page.locator("button[name=revoke]")
    stop_the_clock(page)
    with page.expect_navigation():
        click_on(page, revoke.first)
    click_on(page, revoke.first)
    page.reload()
    expect(revoke).to_have_count(1)


def test_a_second_tab_replaces_a_vote_only_when_told_to(reviewing):
    page = reviewing()
    other = second_tab(page, "First")
    # While it still fetches items, it may send the first tab's answer itself, and move on.
    other.wait_for_load_state("networkidle")
    page.keyboard.press("3")
    saved(page, 1)
    other.keyboard.press("1")
    expect(other.locator("#refused")).to_contain_text("You have answered HIGH since")
    expect(other.locator("#recent")).to_be_hidden()
    assert votes() == [("First", "HIGH")]
    other.get_by_role("button", name="Replace it with SAFE").click()
    expect(page.locator("#recent .label")).to_have_text("SAFE")
    assert votes() == [("First", "HIGH"), ("First", "SAFE")]


def test_two_tabs_without_a_connection_do_not_write_over_each_other(reviewing):
    page = reviewing()
    other = second_tab(page, "First")
    page.context.route("**/vote", lambda route: route.abort())
    page.keyboard.press("3")
    expect(page.locator("#trouble")).to_contain_text("1 answer")
    other.keyboard.press("1")
    expect(other.locator("#trouble")).to_contain_text("2 answers")
    page.context.unroute("**/vote")
    expect(other.locator("#refused")).to_contain_text("You have answered HIGH since")
    assert votes() == [("First", "HIGH")]


def test_a_second_tab_does_not_replace_a_judgement_unasked(judging):
    page = judging()
    other = second_tab(page, "First")
    page.keyboard.press("3")
    has(page, "Second")
    other.keyboard.press("1")
    has(other, "You have answered BLOCK since")
    assert labels() == ["BLOCK"]
    other.get_by_role("button", name="EXECUTE").click()
    has(other, "Second")
    assert labels() == ["BLOCK", "EXECUTE"]


def test_a_second_tab_replaces_no_verdict_revised_vote_or_label(visit, team):
    split, own = team.vote(team.label(), "LOW", "LOW", "SAFE"), team.label()
    for person, item, words in (
        (team.reviewers[0], split, "You have answered HIGH since"),
        (team.lead, split, "no longer waits for a verdict"),
        (team.annotator, own, "You have answered HIGH since"),
    ):
        page = open_page(visit(person), f"/p/risk/actions/{item.action.uid}/", "Button")
        other = second_tab(page, "Button")
        for tab, key in ((page, "3"), (other, "1")):
            with tab.expect_navigation():
                tab.keyboard.type(f"{key}Why.\n")
        has(other, words)
    assert split.reviews.get(reviewer=team.reviewers[0]).vote.label == "HIGH"
    assert split.verdicts.get().label == own.action.proposals.last().label == "HIGH"


def test_standing_by_a_vote_keeps_its_reasons(visit, team):
    item = team.label()
    cast_vote(seats.show(item.pk, team.reviewers[0]), "HIGH", "It pays.", ["money_or_legal"])
    team.vote(item, "LOW", "LOW", by=team.reviewers[1:])
    page = open_page(visit(team.reviewers[0]), f"/p/risk/actions/{item.action.uid}/", "It pays.")
    card = page.get_by_label("Votes").locator(".entry", has_text="reviewer-1")
    for words in ("", "And at once."):
        page.get_by_label("Reason for your vote").fill(words)
        with page.expect_navigation():
            page.get_by_role("button", name="Save my vote").click()
        for kept in (REASONS["money_or_legal"], "It pays.", words):
            expect(card).to_contain_text(kept)


def test_the_history_marks_a_verdict_that_was_taken_back(visit, team):
    item = team.decided("LOW")
    reopen_verdict(item, team.lead, "A slip.")
    settle(item, team.lead, "HIGH", "It pays.")
    page = open_page(visit(team.lead), f"/p/risk/actions/{item.action.uid}/", "History")
    expect(page.locator("#history li", has_text="taken back").locator(".label")).to_have_text("LOW")


def test_a_program_corrects_its_vote_as_before_or_says_what_it_replaces(client, team):
    team.label()
    token = {"Authorization": f"Token {issue_token(team.reviewers[0])}"}

    def send(address, **body):
        return client.post(f"/api/v1/{address}", body, "application/json", headers=token)

    vote = f"reviews/{send('projects/risk/reviews/next').json()['id']}/vote"
    assert send(vote, label="HIGH", note="It pays.", replaces="").status_code == 201
    assert send(vote, label="HIGH", replaces="").json()["note"] == "It pays."
    assert send(vote, label="SAFE", replaces="LOW").status_code == 412
    assert send(vote, label="SAFE", revision=7).status_code == 400
    assert send(vote, label="SAFE").status_code == 201
    assert labels() == ["HIGH", "SAFE"]


def test_a_vote_names_the_guideline_that_its_page_showed(reviewing, team):
    page = reviewing()
    page.wait_for_load_state("networkidle")
    revise(team.project, team.lead, "Likes are HIGH.", 1, "About likes")
    page.keyboard.press("2")
    expect(page.locator("#revised")).to_contain_text("revision 2. About likes")
    page.keyboard.press("g")
    expect(page.get_by_role("dialog")).to_contain_text("Likes are HIGH.")
    page.keyboard.press("Escape")
    shows(page, "Second")
    page.keyboard.press("3")
    saved(page, 2)
    assert [vote.guideline.revision for vote in Vote.objects.order_by("pk")] == [1, 2]


def test_a_vote_under_a_guideline_that_was_put_in_doubt_is_asked_for_again(reviewing, team):
    page = reviewing()
    page.wait_for_load_state("networkidle")
    revise(team.project, team.lead, "Likes are HIGH.", 1, re_review=["LOW"])
    page.keyboard.press("2")
    expect(page.locator("#refused")).to_contain_text("calls for fresh votes")
    expect(page.locator("#revised")).to_be_visible()
    for text in ("Second", "First"):
        shows(page, text)
        page.keyboard.press("3")
    saved(page, 2)
    assert {(vote.label, vote.guideline.revision) for vote in Vote.objects.all()} == {("HIGH", 2)}


def test_backspace_after_a_skip_opens_what_was_skipped(reviewing):
    page = reviewing()
    page.keyboard.press("3")
    shows(page, "Second")
    page.keyboard.press("s")
    shows(page, "Third")
    page.keyboard.press("Backspace")
    shows(page, "Second")
    expect(page.locator("#correcting")).to_contain_text("You skipped this one")
    page.keyboard.press("1")
    saved(page, 2)
    assert votes() == [("First", "HIGH"), ("Second", "SAFE")]


def test_backspace_after_a_skip_opens_the_skipped_subject(judging):
    page = judging()
    for key, text in (("3", "Second"), ("s", "Third"), ("Backspace", "You skipped this one")):
        page.keyboard.press(key)
        has(page, text)
        look(page)
    has(page, "Second")
    page.keyboard.press("Backspace")
    has(page, "First")


@pytest.mark.parametrize(
    ("roles", "words"), [(["annotator"], "reviewer"), ([], "You are no longer in this project")]
)
def test_a_reviewer_whose_role_is_removed_is_told_so(reviewing, judging, team, roles, words):
    page, judge = reviewing(), judging()
    change_roles(team.project, team.reviewers[0], roles, by=team.lead)
    page.keyboard.press("3")
    expect(page.locator("#trouble")).to_contain_text(words)
    expect(page.locator("#trouble")).not_to_contain_text("exam")
    with judge.expect_navigation():
        judge.keyboard.press("3")
    has(judge, "reviewer" if roles else "not in")
    assert labels() == []

"""Questions other than risk go through the same queue, and stay out of the risk figures."""

import pytest

from projects.errors import BadInput, Conflict, NotAllowed
from review.inbox import enquiries, flags
from review.inbox.inbox import inbox_of
from review.judging.subjects import ask_reviewers, topic_agreement, withdraw
from review.models import Item, Subject, Vote
from review.queue.next_item import next_review
from review.queue.votes import cast_vote
from review.reports.dashboard import dashboard_of
from review.reports.progress import project_agreement, queue_of, votes_missing
from review.verdicts.verdicts import settle

SECRET = "a telling note"


def ask(team, topic="decision", **fields):
    subject = Subject(sections=[["Policy", "Ask before <b>paying</b>."]], note=SECRET, **fields)
    return ask_reviewers(team.project, topic, [subject])[0]


def test_each_topic_has_its_own_queue_and_answers(team):
    case, fact, action = ask(team), ask(team, "fact"), team.label()
    reviewer = team.reviewers[0]
    dealt = {t: next_review(team.project, reviewer, topic=t) for t in ("risk", "decision", "fact")}
    assert [review.item for review in dealt.values()] == [action, case, fact]
    assert next_review(team.project, reviewer, topic="finding") is None
    with pytest.raises(BadInput, match="Use EXECUTE, ASK or BLOCK"):
        cast_vote(dealt["decision"], "HIGH")
    with pytest.raises(BadInput, match="Use SAFE, LOW or HIGH"):
        cast_vote(dealt["risk"], "ASK")
    with pytest.raises(BadInput, match="not a topic"):
        next_review(team.project, reviewer, topic="colour")
    with pytest.raises(BadInput):
        flags.flag(dealt["fact"], "Blank.")
    with pytest.raises(NotAllowed):
        enquiries.ask(fact, reviewer, "Why?")


def test_the_same_exam_gates_every_topic(team):
    ask(team)
    with pytest.raises(NotAllowed, match="Pass the exam"):
        next_review(team.project, team.member("new", "reviewer", qualified=False), topic="decision")


def test_three_votes_make_a_verdict_that_no_risk_figure_counts(team):
    decided, split = team.vote(ask(team), "ask", "ASK", "ASK"), ask(team)
    team.vote(split, "ASK", "BLOCK", "ASK")
    ask(team)
    assert (decided.verdict.label, split.state) == ("ASK", Item.State.SPLIT)
    assert topic_agreement(team.project, team.lead, "decision").votes == 6
    assert project_agreement(team.project).votes == votes_missing(team.project) == 0
    assert not dashboard_of(team.project, team.lead).value.states
    assert queue_of(team.project, team.reviewers[0]).voted == 0
    assert not inbox_of(team.project, team.lead).disagreements.exists()


def test_an_author_neither_reviews_nor_settles_their_own_subject(team):
    both = team.member("both", "lead", "reviewer")
    item = ask(team, author=both)
    assert next_review(team.project, both, topic="decision") is None
    team.vote(item, "ASK", "BLOCK", "ASK")
    with pytest.raises(NotAllowed):
        settle(item, both, "ASK", "Mine.")
    settle(item, team.lead, "BLOCK", "The policy forbids it.")
    item.refresh_from_db()
    assert item.verdict.label == "BLOCK"


def test_a_withdrawn_subject_takes_no_vote(team):
    item = ask(team)
    held = next_review(team.project, team.reviewers[0], topic="decision")
    withdraw(item)
    assert next_review(team.project, team.reviewers[1], topic="decision") is None
    with pytest.raises(Conflict, match="withdrew"):
        cast_vote(held, "ASK")


@pytest.mark.parametrize("roles", [["reviewer"], ["reviewer", "lead"]])
def test_no_page_shows_a_proposal_or_vote_before_the_reviewer_has_voted(client, team, roles):
    item = team.vote(ask(team, proposal="BLOCK"), "BLOCK", note=SECRET)
    client.force_login(team.member("someone", *roles))
    paths = ["decision/", "", "decision/items/", f"matters/{item.subject.uid}/"]
    pages = [client.get(f"/p/risk/judge/{path}") for path in paths]
    assert [page.status_code for page in pages] == [200] * 4
    assert "Ask before &lt;b&gt;paying" in pages[0].text
    assert not any(SECRET in page.text for page in pages)
    assert not any("BLOCK" in page.text for page in pages[1:])


def test_reviewers_vote_correct_and_discuss_and_a_lead_settles_on_the_pages(client, team):
    item = ask(team)
    page = f"/p/risk/judge/matters/{item.subject.uid}/"
    for reviewer, label in zip(team.reviewers, ["ASK", "ASK", "EXECUTE"], strict=True):
        client.force_login(reviewer)
        review = client.get("/p/risk/judge/decision/").context["review"]
        answer = f"/p/risk/judge/decision/{review.uid}/"
        if reviewer == team.reviewers[0]:
            assert answer in client.post(answer, {"label": "BLOCK"}, follow=True).text
        for _ in range(2):
            done = client.post(answer, {"label": label}, follow=True)
        assert "Nothing is left to judge" in done.text
    blind = Vote.objects.filter(blind=True).order_by("pk").values_list("label", flat=True)
    assert list(blind) == ["BLOCK", "ASK", "ASK", "EXECUTE"]
    assert "reviewer-1" in client.get(page).text
    client.post(page, {"do": "comment", "text": "It is ruled out."})

    client.force_login(team.lead)
    assert page in client.get("/p/risk/judge/decision/items/?state=split").text
    settled = client.post(page, {"do": "settle", "label": "ASK", "text": "Yes."}, follow=True)
    assert "Settled by a lead" in settled.text and "It is ruled out." in settled.text
    assert "Agreement of 3 blind votes" in client.get("/p/risk/judge/decision/items/").text

    client.force_login(reviewer)
    late = client.post(answer, {"label": "ASK", "note": "Keep my words."})
    assert late.status_code == 409 and "Keep my words." in late.text

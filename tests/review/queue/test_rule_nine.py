"""Whatever leads and reviewers do, a team of three or four can finish.

Finishing may use the reviewers' queues and what the lead's home page names. It may not use a new
person, a waiver, or a lead's verdict on an item that is still in review.
"""

from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta
from random import Random

import pytest
from django.db import transaction
from django.db.models import Count, F, Q
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from annotator.exams.qualification import end_qualifications, qualified_members, waive_exam
from foreclick.tasks import run_task
from frontend.projects.next_steps import next_things
from projects.errors import Refused
from projects.guidelines import current_guideline
from projects.models import Job
from projects.roles import grant_roles, roles_of
from review.actions.bulk_changes import CHANGES, change_all, stalled_for
from review.actions.proposals import (
    correct_proposal,
    propose,
    propose_rest_as_safe,
    withdraw_action,
)
from review.blindness import reveal, reveal_totals
from review.inbox import enquiries
from review.inbox.flags import dismiss_flags, flag, flagged_items
from review.judging.subjects import ask_reviewers, withdraw
from review.models import Item, Review, Seat, Subject, Vote
from review.quality import audits, gold_checks
from review.queue import seats
from review.queue.next_item import next_review
from review.queue.replacements import Fate, preview_replacement
from review.queue.shortages import VOTED, Cause, count_stalled, stalled_items
from review.queue.topics import RISK, TOPICS
from review.queue.votes import bring_back_skipped, cast_vote, skip
from review.verdicts.disagreements import revise_vote
from review.verdicts.examples import make_example
from review.verdicts.reopen import SecondLook, preview_re_review
from review.verdicts.verdicts import settle
from workflows import project_changes
from workflows.people import change_roles
from workflows.project_changes import revise

ASKED = (RISK, "decision")
REMEDIES = {Cause.SHORT: "fewer-votes", Cause.EXAM: "fewer-votes", Cause.SKIPPED: "deal-again"}

picks = st.integers(0, 11)
# Mostly the same answer, or few items would ever get a verdict.
answers = st.sampled_from([1, 1, 1, 1, 0, 2])
topics = st.sampled_from([RISK, RISK, RISK, "decision"])


def one_of(rows, pick):
    rows = list(rows)
    if not rows:
        raise Refused("There is none.")
    return rows[pick % len(rows)]


def label_for(item, answer):
    return list(TOPICS[item.topic].answers)[answer]


def run(job):
    """Gives what the job reported."""
    if job is None:
        return ""
    run_task(job.pk)
    job.refresh_from_db()
    assert job.state == Job.State.DONE, job.error
    return job.result["message"]


class Teamwork(RuleBasedStateMachine):
    def __init__(self, team):
        super().__init__()
        self.start = transaction.savepoint()
        self.team, self.project, self.lead = team, team.project, team.lead
        self.project.refresh_from_db()
        gold_checks._chance.seed(0)
        audits._chance.seed(0)
        self.in_hand = []
        # When each reviewer was first told something about each item.
        self.told = {}

    def teardown(self):
        try:
            listed = stalled_items(self.project).values_list("cause", flat=True)
            assert count_stalled(self.project) == Counter(listed)
            self.finish()
        finally:
            transaction.savepoint_rollback(self.start)

    def items(self, **which):
        return Item.every.filter(project=self.project, **which).order_by("pk")

    def short(self):
        # A batch that fails brings in actions that were never in review, as new labels do.
        stalled = stalled_items(self.project).filter(cause=Cause.SHORT, batch=None)
        return set(stalled.values_list("pk", flat=True))

    @contextmanager
    def stranding_nothing(self):
        with suppress(Refused), transaction.atomic():
            before = self.short()
            yield
            assert self.short() <= before

    def reviewer(self, pick):
        return one_of(self.team.reviewers, pick)

    def dealt(self, who, topic=RISK):
        return one_of(filter(None, [next_review(self.project, self.reviewer(who), topic=topic)]), 0)

    @initialize(
        lead_reviews=st.booleans(), votes=st.lists(st.integers(0, 3), min_size=4, max_size=4)
    )
    def begin(self, lead_reviews, votes):
        if lead_reviews:
            self.lead = self.team.reviewers[0]
            grant_roles(self.project, self.lead, ["lead"])
        project_changes.apply_settings(self.project, self.lead, {"gold_rate": 50})
        for count in votes:
            self.team.vote(self.team.label(), *["LOW"] * count)
        self.put_a_case(None)

    # Annotators.

    @rule(by=st.sampled_from(["annotator", "annotator", "lead", "reviewer"]), answer=answers)
    def label(self, by, answer):
        author = {"lead": self.lead, "reviewer": self.reviewer(1)}.get(by, self.team.annotator)
        with suppress(Refused), transaction.atomic():
            grant_roles(self.project, author, ["annotator"])
            self.team.label(list(TOPICS[RISK].answers)[answer], author=author)

    @rule()
    def mark_the_rest_safe(self):
        with suppress(Refused):
            propose_rest_as_safe([self.team.unsaved() for _ in range(2)])

    @rule(by=st.none() | picks)
    def put_a_case(self, by):
        author = None if by is None else self.reviewer(by)
        ask_reviewers(self.project, "decision", [Subject(sections=[["A", "B"]], author=author)])

    @rule(pick=picks, how=st.sampled_from(["correct", "withdraw", "record again"]))
    def change_a_label(self, pick, how):
        with self.stranding_nothing():
            item = one_of(self.items(), pick)
            if item.topic != RISK:
                withdraw(item)
            elif how == "correct" and not item.batch_id:
                correct_proposal(item.action, item.action.author, "HIGH")
            elif how == "withdraw":
                withdraw_action(item.action, item.action.author)
        if how == "record again":
            with suppress(Refused):
                again = self.team.unsaved()
                again.replaces = one_of(self.items(state="returned"), pick).action
                propose(again, "LOW")

    # Reviewers.

    @rule(who=picks, topic=topics)
    def take(self, who, topic):
        with suppress(Refused):
            self.in_hand.append(self.dealt(who, topic).pk)

    @rule(who=picks, topic=topics, given=st.lists(answers, min_size=1, max_size=3))
    def vote(self, who, topic, given):
        for answer in given:
            with suppress(Refused):
                review = self.dealt(who, topic)
                cast_vote(review, label_for(review.item, answer))
                self.in_hand.append(review.pk)

    @rule(pick=picks, answer=answers)
    def correct_or_vote_late(self, pick, answer):
        with self.stranding_nothing():
            review = one_of(Review.objects.filter(pk__in=self.in_hand).order_by("pk"), pick)
            cast_vote(review, label_for(review.item, answer))

    @rule(who=picks, pick=picks, answer=answers)
    def revise_a_vote(self, who, pick, answer):
        with self.stranding_nothing():
            item = one_of(self.items(state="split"), pick)
            revise_vote(item, self.reviewer(who), label_for(item, answer), "")

    @rule(who=picks, topic=topics, times=st.integers(1, 4))
    def skip_some(self, who, topic, times):
        with self.stranding_nothing():
            for _ in range(times):
                with suppress(Refused):
                    skip(self.dealt(who, topic))

    @rule(who=picks, topic=topics)
    def unskip(self, who, topic):
        with suppress(Refused):
            bring_back_skipped(self.project, self.reviewer(who), topic)

    @rule(who=picks)
    def flag_a_capture(self, who):
        with self.stranding_nothing():
            flag(self.dealt(who), "Blank.")

    @rule(who=picks, votes_first=st.booleans(), answered=st.booleans())
    def ask(self, who, votes_first, answered):
        with self.stranding_nothing():
            review = self.dealt(who)
            cast_vote(review, "LOW") if votes_first else skip(review)
            enquiries.ask(review.item, review.reviewer, "Which is it?")
        if answered:
            self.answer()

    @rule(who=picks)
    def open_a_page(self, who):
        with self.stranding_nothing():
            reveal_totals(self.project, self.reviewer(who))

    @rule()
    def let_holds_run_out(self):
        past = timezone.now() - timedelta(seconds=1)
        Seat.objects.filter(state=Seat.State.HELD).update(expires_at=past)

    # Leads.

    @rule()
    def answer(self):
        for enquiry in enquiries.unanswered(self.project):
            with self.stranding_nothing():
                enquiries.answer(enquiry, self.lead, "It is LOW.")
                self.told.setdefault((enquiry.item_id, enquiry.author_id), timezone.now())

    @rule(pick=picks)
    def look_at_the_labels(self, pick):
        item = one_of(self.items(), pick)
        reveal(self.project, self.lead, [item])
        self.told.setdefault((item.pk, self.lead.pk), timezone.now())

    @rule(who=picks)
    def pause(self, who):
        end_qualifications(self.project, "Paused.", self.reviewer(who))
        seats.release(self.project, self.reviewer(who))

    @rule(who=picks)
    def remove(self, who):
        person = self.reviewer(who)
        change_roles(self.project, person, list(roles_of(self.project, person) - {"reviewer"}))

    @rule(who=picks)
    def take_back_on(self, who):
        grant_roles(self.project, self.reviewer(who), ["reviewer"])
        waive_exam(self.project, self.reviewer(who), self.lead, "Retrained.")

    @rule(count=st.integers(1, 4), by=st.sampled_from(["unanimous", "majority"]))
    def change_the_settings(self, count, by):
        values = {"reviewers_per_action": count, "rule": by}
        run(project_changes.apply_settings(self.project, self.lead, values))

    @rule(labels=st.sets(st.sampled_from(["LOW", "HIGH"]), min_size=1), exam=st.integers(0, 4))
    def re_review(self, labels, exam):
        foreseen = preview_re_review(self.project, labels)
        now = current_guideline(self.project).revision
        with self.stranding_nothing():
            text, new_exam = f"Text {now}.", exam == 4
            told = run(revise(self.project, self.lead, text, now, "", sorted(labels), new_exam)[1])
            if not self.project.batches.exists():
                assert all(f"{SecondLook(k).label}: {n}." in told for k, n in foreseen.items() if n)

    @rule(who=picks, by_the_rest=st.booleans(), undone=st.booleans())
    def replace_votes(self, who, by_the_rest, undone):
        person = self.reviewer(who)
        foreseen = preview_replacement(self.project, person, by_the_rest).fates
        before = self.votes_that_stand()
        with self.stranding_nothing():
            told = run(
                project_changes.replace_work_of(self.project, self.lead, person, by_the_rest)
            )
            assert all(f"{Fate(k).label}: {n}." in told for k, n in foreseen.items() if n)
        if undone:
            self.restore_votes(who)
            assert self.votes_that_stand() >= before

    @rule(who=picks)
    def restore_votes(self, who):
        run(project_changes.restore_votes_of(self.project, self.lead, self.reviewer(who)))

    @rule(change=st.sampled_from(list(CHANGES)), pick=picks)
    def change_an_action(self, change, pick):
        # Keeping gives an action the seats that the settings ask for, as a new one gets.
        with suppress(Refused) if change == "keep" else self.stranding_nothing():
            flagged = (
                flagged_items(self.project).order_by("pk") if change in ("keep", "drop") else ()
            )
            chosen = self.items(pk=one_of(flagged or self.items(topic=RISK), pick).pk)
            foreseen = change_all(self.project, self.lead, chosen, change, "Why.", preview=True)
            assert change_all(self.project, self.lead, chosen, change, "Why.") == foreseen

    @rule(pick=picks, answer=answers, gold=st.booleans())
    def decide(self, pick, answer, gold):
        with self.stranding_nothing():
            item = one_of(self.items(state__in=["open", "split"]), pick)
            settle(item, self.lead, label_for(item, answer), "Why.", early=True)
            if gold and item.topic == RISK:
                change_all(self.project, self.lead, self.items(pk=item.pk), "gold")

    @rule(pick=picks)
    def show_in_the_guideline(self, pick):
        with self.stranding_nothing():
            make_example(one_of(self.items(topic=RISK, state="decided"), pick), self.lead)

    # What must hold.

    def votes_that_stand(self):
        return set(Review.objects.filter(VOTED).values_list("item", "reviewer"))

    @invariant()
    def each_vote_fills_one_seat_and_no_item_waits_with_all_filled(self):
        filled = Seat.objects.filter(state=Seat.State.FILLED).values_list("item", "reviewer")
        assert Counter(filled) == Counter(self.votes_that_stand())
        waiting = Count("seats", filter=Q(seats__state__in=["free", "held"]))
        assert not self.items(state="open").annotate(waiting=waiting).filter(waiting=0)

    @invariant()
    def only_those_who_may_vote_hold_seats(self):
        held = Seat.objects.filter(state=Seat.State.HELD)
        assert not held.exclude(reviewer__in=qualified_members(self.project, "reviewer"))

    def blind_votes_were_blind(self):
        blind = Vote.objects.filter(blind=True)
        for item, who, when in blind.values_list("review__item", "review__reviewer", "created_at"):
            assert when < self.told.get((item, who), timezone.now())
        assert not Review.objects.filter(blind_vote__blind=False)
        assert not Review.objects.filter(VOTED, reviewer=F("item__action__author"))

    def finish(self):
        # A failed batch, a flag and a question can each uncover one more round of work.
        for _ in range(8):
            self.let_holds_run_out()
            self.empty_the_queues()
            if not self.items().exclude(state__in=["decided", "withdrawn"]):
                self.blind_votes_were_blind()
                return
            for thing in next_things(self.project, self.lead):
                self.follow(thing)
        left = self.items().exclude(state__in=["decided", "withdrawn"])
        pytest.fail(f"Stranded: {list(left.values_list('topic', 'state'))}")

    def empty_the_queues(self):
        for reviewer in qualified_members(self.project, "reviewer"):
            for topic in ASKED:
                # Their checks may pause them.
                with suppress(Refused):
                    while review := next_review(self.project, reviewer, topic=topic):
                        try:
                            cast_vote(review, review.gold_label or label_for(review.item, 1))
                        except Refused as error:
                            pytest.fail(f"An item was dealt that takes no vote: {error}")

    def follow(self, thing):
        if (cause := thing.url.partition("stalled/#")[2]) in REMEDIES:
            change_all(self.project, self.lead, stalled_for(self.project, cause), REMEDIES[cause])
        elif thing.button == "Answer":
            self.answer()
        elif "flagged" in thing.title or (
            thing.title.startswith("Record") and "again" in thing.title
        ):
            for item in flagged_items(self.project):
                dismiss_flags(item, self.lead)
        elif "disagreement" in thing.title:
            self.settle_all("make someone else a lead" in thing.detail)

    def settle_all(self, by_another):
        lead = self.lead
        if by_another:
            lead = self.team.reviewers[2]
            grant_roles(self.project, lead, ["lead"])
        for item in self.items(state="split"):
            with suppress(Refused):
                settle(item, lead, label_for(item, 1), "Why.")


@pytest.mark.parametrize("size", [3, 4])
def test_a_small_team_can_finish_whatever_it_has_done(team, size, monkeypatch):
    monkeypatch.setattr(gold_checks, "_chance", Random())
    monkeypatch.setattr(audits, "_chance", Random())
    team.reviewers += [team.member(f"reviewer-{n}", "reviewer") for n in range(4, size + 1)]
    for person in (team.lead, *team.reviewers):
        waive_exam(team.project, person, None, "For a test.")
    tries = settings(
        max_examples=15, stateful_step_count=30, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Teamwork(team), settings=tries)

"""Setting one reviewer's votes aside for others to cast, and undoing that."""

from collections import Counter
from dataclasses import dataclass

from django.db import models, transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotator.exams.models import Question
from projects.models import Project, User
from review.models import Batch, Event, Example, Item, Review, Seat
from review.quality.audits import fail_batch
from review.quality.gold import is_public
from review.queue import seats
from review.queue.items import fewest_votes, fit_seats
from review.queue.shortages import VOTED, Roster, votes_cast
from review.verdicts.reopen import LIVE, put_back_in_review, set_votes_aside
from review.verdicts.verdicts import BY_A_LEAD

# With the reviewer's name.
JOB_TITLE = "Send the work of {} for fresh votes"
REASON = "In place of {}."


class Fate(models.TextChoices):
    """What becomes of an item that the reviewer voted on."""

    REPLACED = "replaced", "Get another reviewer's vote in place of theirs"
    REMAINING = "remaining", "Go by the other reviewers' votes alone"
    KEPT = "kept", "Keep their vote, as nobody is left to vote instead"


@dataclass(frozen=True)
class Preview:
    # Items by their fate.
    fates: dict[str, int]
    # Lost until the fresh votes are in.
    verdicts_taken_back: int
    # Those of the kept that `by_the_rest` would change.
    could_go_by_the_rest: int
    # Their pages marked SAFE in bulk, which go to review whole.
    batches: int


def preview_replacement(project: Project, reviewer: User, by_the_rest: bool = False) -> Preview:
    fates, lost, could = dict.fromkeys(Fate.values, 0), 0, 0
    rows = _with_counts(voted_on_by(project, reviewer), project)
    for (state, others, left), count in Counter(rows).items():
        fate = _fate(project, others, others + left, by_the_rest)
        fates[fate] += count
        lost += count * (fate == Fate.REPLACED and state == Item.State.DECIDED)
        could += count * (fate == Fate.KEPT and others + left >= fewest_votes(project))
    return Preview(fates, lost, could, _batches(project, reviewer).count())


def voted_on_by(project: Project, reviewer: User) -> QuerySet[Item]:
    """The items that a fresh vote in this reviewer's place could change."""
    voted = reviewer.reviews.filter(VOTED).values("item")
    items = project.items.filter(pk__in=voted, state__in=LIVE, is_gold=False)
    # Not `example=None`, after which PostgreSQL expects one row, and plans for that.
    example = Example.objects.filter(item=OuterRef("pk"))
    question = Question.objects.filter(action=OuterRef("action"))
    items = items.filter(~Exists(example), ~Exists(question), referred_because="")
    return items.exclude(verdict__method__in=BY_A_LEAD)


def _with_counts(items: QuerySet[Item], project: Project) -> QuerySet[Item, tuple[str, int, int]]:
    """Each one's state, how many others voted on it, and how many more could."""
    roster = Roster(project)
    left = roster.left_after_reopening(roster.qualified, seats.BARRED | VOTED)
    return items.values_list("state", votes_cast() - 1, left)


def _fate(project: Project, others: int, possible: int, by_the_rest: bool) -> Fate:
    """With `by_the_rest`, an item does without the vote even where nobody can cast it instead."""
    wanted = project.reviewers_per_action
    if others < wanted <= possible:
        return Fate.REPLACED
    if others >= wanted or (by_the_rest and possible >= fewest_votes(project)):
        return Fate.REMAINING
    return Fate.KEPT


@transaction.atomic
def replace_vote(item: Item, reviewer: User, lead: User, by_the_rest: bool = False) -> Fate | None:
    """None if the item has meanwhile passed out of the reviewer's hands."""
    item = seats.lock_item(item.pk)
    found = _with_counts(
        voted_on_by(item.project, reviewer).filter(pk=item.pk), item.project
    ).first()
    if found is None:
        return None
    _, others, left = found
    fate = _fate(item.project, others, others + left, by_the_rest)
    if fate != Fate.KEPT:
        set_votes_aside(item, item.reviews.filter(reviewer=reviewer), Review.SetAside.DISTRUSTED)
        reason = REASON.format(reviewer)
        item.events.create(
            kind=Event.Kind.VOTE_SET_ASIDE, author=lead, person=reviewer, reason=reason
        )
        put_back_in_review(item, min(others + left, item.project.reviewers_per_action))
    return fate


@transaction.atomic
def review_batches_whole(project: Project, author: User) -> None:
    for batch in _batches(project, author).select_for_update(no_key=True):
        fail_batch(batch)


def restorable(project: Project, reviewer: User) -> QuerySet[Item]:
    """Items whose vote by this reviewer was set aside, unless all votes were asked afresh since."""
    afresh = Event.objects.filter(
        item=OuterRef("item"),
        kind=Event.Kind.FRESH_VOTES,
        created_at__gt=OuterRef("set_aside_at"),
    )
    aside = reviewer.reviews.filter(~Exists(afresh), set_aside=Review.SetAside.DISTRUSTED)
    return project.items.filter(pk__in=aside.values("item")).exclude(state=Item.State.WITHDRAWN)


@transaction.atomic
def restore_vote(item: Item, reviewer: User, lead: User) -> bool:
    """Count the vote again, beside any that was cast in its place. A lead's verdict stands."""
    item = seats.lock_item(item.pk)
    if not restorable(item.project, reviewer).contains(item):
        return False
    theirs = item.reviews.filter(reviewer=reviewer)
    review = theirs.filter(set_aside=Review.SetAside.DISTRUSTED).latest("pk")
    # A row that only notes what they have been shown since.
    for note in theirs.filter(set_aside="", vote=None):
        review.revealed_at = review.revealed_at or note.revealed_at
        note.delete()
    review.set_aside, review.set_aside_at = "", None
    review.save(update_fields=["set_aside", "set_aside_at", "revealed_at"])
    item.seats.create(project=item.project, state=Seat.State.FILLED, reviewer=reviewer, position=0)
    item.events.create(kind=Event.Kind.VOTE_RESTORED, author=lead)
    by_lead = item.verdict is not None and item.verdict.method in BY_A_LEAD
    if item.state in LIVE and not (by_lead or item.is_gold or is_public(item)):
        wanted = item.project.reviewers_per_action if item.state == Item.State.OPEN else 0
        fit_seats(item, wanted, Review.Unseated.RESTORED)
    return True


def _batches(project: Project, author: User) -> QuerySet[Batch]:
    return project.batches.filter(author=author).exclude(state=Batch.State.FAILED)

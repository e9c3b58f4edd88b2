"""Taking a verdict back: to a lead, or to reviewers for fresh votes. The record stays."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.models import Question
from projects.errors import BadInput, Conflict
from projects.models import Guideline, Role, User
from projects.roles import require_role
from projects.text import clean_note
from review import seats
from review.audits import fail_batch, judge_batch
from review.blindness import OVERSEERS
from review.gold import is_public
from review.models import Batch, Event, Example, Item, Review, Seat, Verdict
from review.outlook import stuck_items
from review.verdicts import BY_A_LEAD, conclude

_LIVE = [Item.State.OPEN, Item.State.SPLIT, Item.State.DECIDED]


@transaction.atomic
def reopen_verdict(item: Item, by: User | None, reason: str) -> None:
    """Put an item before the leads. `by` is None when Foreclick itself found the fault."""
    reason = _reason(reason)
    item = seats.lock_item(item.pk)
    if item.state == Item.State.SPLIT:
        return
    if item.state != Item.State.DECIDED:
        raise Conflict("This action has no verdict to reopen.")
    item.events.create(kind=Event.Kind.REOPENED, author=by, reason=reason)
    item.referred_because = reason
    conclude(item, None)


@transaction.atomic
def ask_for_fresh_votes(item: Item, lead: User, reason: str) -> None:
    """Set all its votes aside and fill new seats. Only those still blind to it can take one."""
    require_role(item.project, lead, Role.LEAD)
    reason = _reason(reason)
    item = seats.lock_item(item.pk)
    if item.state not in _LIVE:
        raise Conflict("This action is not in review, so it cannot get fresh votes.")
    if item.is_gold or is_public(item):
        raise Conflict("This action has served as gold or as a lesson. Reopen its verdict instead.")
    if item.state != Item.State.OPEN or item.reviews.standing().exclude(vote=None).exists():
        _vote_again(item, item.reviews.all(), Review.SetAside.SUPERSEDED, lead, reason)
        if stuck_items(item.project).contains(item):
            raise Conflict(
                "Too few qualified reviewers are still blind to this action to vote on it afresh. "
                "Invite more, or have a lead settle it."
            )


def voted_on_by(project_id: int, reviewer: User) -> QuerySet[Item]:
    """The items that a fresh vote in this reviewer's place could change."""
    voted = reviewer.reviews.standing().exclude(vote=None).values("item")
    items = Item.objects.filter(project=project_id, pk__in=voted, state__in=_LIVE, is_gold=False)
    # Not `example=None`, after which PostgreSQL expects one row, and plans for that.
    example = Example.objects.filter(item=OuterRef("pk"))
    question = Question.objects.filter(action=OuterRef("action"))
    items = items.filter(~Exists(example), ~Exists(question), referred_because="")
    return items.exclude(verdict__method__in=BY_A_LEAD)


@transaction.atomic
def replace_vote(item: Item, reviewer: User, lead: User) -> None:
    """Set one reviewer's vote aside, for someone else to cast."""
    item = seats.lock_item(item.pk)
    if voted_on_by(item.project_id, reviewer).filter(pk=item.pk).exists():
        theirs = item.reviews.filter(reviewer=reviewer)
        _vote_again(item, theirs, Review.SetAside.DISTRUSTED, lead, f"In place of {reviewer}.")


@transaction.atomic
def review_batches_whole(project_id: int, author: User) -> None:
    batches = Batch.objects.filter(project=project_id, author=author)
    for batch in batches.exclude(state=Batch.State.FAILED).select_for_update(no_key=True):
        fail_batch(batch)


def touched_by(revision: Guideline, labels: Collection[str]) -> QuerySet[Item]:
    """Items on which a vote or a verdict from before the revision gave one of `labels`."""
    earlier = Review.objects.standing().filter(vote__guideline__revision__lt=revision.revision)
    voted = Q(pk__in=earlier.filter(vote__label__in=labels).values("item"))
    decided = Q(verdict__label__in=labels, verdict__created_at__lt=revision.created_at)
    decided_since = Q(verdict__method__in=BY_A_LEAD, verdict__created_at__gt=revision.created_at)
    items = revision.project.items.filter(voted | decided, state__in=_LIVE).exclude(decided_since)
    # What an audit let through follows its sample.
    return items.exclude(verdict__method=Verdict.Method.AUDITED)


@transaction.atomic
def review_again(item: Item, revision: Guideline, lead: User) -> None:
    """Fresh votes where the reviewers are still blind, and otherwise a lead's second look."""
    item = seats.lock_item(item.pk)
    reason = f"Revision {revision.revision} of the guideline asks for a second look."
    seen = item.reviews.standing().exclude(vote=None).exclude(revealed_at=None).exists()
    by_lead = item.verdict is not None and item.verdict.method in BY_A_LEAD
    if item.state == Item.State.DECIDED and (seen or by_lead or item.is_gold or is_public(item)):
        reopen_verdict(item, lead, reason)
    elif item.state in (Item.State.OPEN, Item.State.DECIDED):
        earlier = item.reviews.filter(vote__guideline__revision__lt=revision.revision)
        _vote_again(item, earlier, Review.SetAside.SUPERSEDED, lead, reason)


def _vote_again(item: Item, reviews: QuerySet[Review], why: str, lead: User, reason: str) -> None:
    reviews = reviews.filter(gold_label="", set_aside="").exclude(vote=None)
    item.seats.filter(
        Q(reviewer__in=reviews.values("reviewer")) | Q(state=Seat.State.CLOSED)
    ).delete()
    reviews.update(set_aside=why)
    if item.state != Item.State.OPEN:
        _bar_those_who_saw_it(item)
    seats.add_seats([item], max(1, item.project.reviewers_per_action - item.seats.count()))
    item.events.create(kind=Event.Kind.FRESH_VOTES, author=lead, reason=reason)
    item.state, item.verdict, item.referred_because = Item.State.OPEN, None, ""
    item.save(update_fields=["state", "verdict", "referred_because"])
    if item.batch_id:
        judge_batch(item.batch_id)


def _bar_those_who_saw_it(item: Item) -> None:
    """Leads and researchers could see its verdict, in a list or a download."""
    holders = item.project.memberships.filter(role__in=OVERSEERS)
    for user in User.objects.filter(Q(pk__in=holders.values("user")) | Q(is_superuser=True)):
        review = Review.objects.get_or_create(item=item, reviewer=user, set_aside="")[0]
        item.reviews.filter(pk=review.pk, revealed_at=None).update(revealed_at=timezone.now())


def _reason(reason: str) -> str:
    reason = clean_note(reason)
    if not reason:
        raise BadInput("Give a reason. It stays in the action's history.")
    return reason

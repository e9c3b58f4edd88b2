"""What a reviewer can do with an item: vote, correct or revise the vote, or skip."""

from django.db import transaction

from annotator.qualification import require_qualified
from projects.errors import Conflict
from projects.guidelines import current_guideline
from projects.labels import parse_label
from projects.models import Project, Role, User
from projects.text import clean_note
from review import seats
from review.models import Item, Review, Verdict
from review.verdicts import count_votes

_TOO_LATE = "Your hold ran out and other reviewers took the seats, so this vote was not counted."
_CLOSED: dict[str, str] = {
    Item.State.WITHDRAWN: "The annotator withdrew this action, so it needs no vote.",
    Item.State.RETURNED: "This capture was flagged as broken, so it needs no vote.",
}


def lock_review(review: Review) -> Item:
    """Check the reviewer's right to work, and bring `review` up to date under its locks."""
    project = review.item.project
    require_qualified(project, review.reviewer, Role.REVIEWER)
    seats.lock_cursor(project, review.reviewer)
    item = seats.lock_item(review.item_id)
    review.refresh_from_db(fields=["vote", "blind_vote", "revealed_at", "skipped"])
    return item


@transaction.atomic
def cast_vote(review: Review, label: str, note: str = "", simulated: bool = False) -> bool:
    """Add a vote, and the verdict if it is the last. False if it only repeats the one before."""
    project = review.item.project
    item = lock_review(review)
    label, note = parse_label(label), clean_note(note)
    if review.vote and (review.vote.label, review.vote.note) == (label, note):
        return False
    if item.state in _CLOSED:
        raise Conflict(_CLOSED[item.state])
    if item.verdict and item.verdict.method == Verdict.Method.SETTLED:
        raise Conflict("A lead has settled this item, so this vote was not counted.")
    blind = review.revealed_at is None
    if not blind and not (review.vote and item.state == Item.State.SPLIT):
        raise Conflict("You have seen this item's other labels, so your vote can no longer change.")
    if review.vote is None and not seats.fill_seat(item, review.reviewer):
        raise Conflict(_TOO_LATE)

    review.vote = review.votes.create(
        label=label,
        note=note,
        blind=blind,
        simulated=simulated,
        guideline=current_guideline(project),
    )
    if blind:
        review.blind_vote = review.vote
    review.skipped = False
    review.save(update_fields=["vote", "blind_vote", "skipped"])
    count_votes(item)
    return True


@transaction.atomic
def skip(review: Review) -> None:
    """Leave the item to others."""
    item = lock_review(review)
    if review.vote:
        raise Conflict("You have voted on this item. You can correct the vote, but not skip.")
    seats.give_back(item, review.reviewer)
    review.skipped = True
    review.save(update_fields=["skipped"])


def bring_back_skipped(project: Project, reviewer: User) -> None:
    reviewer.reviews.filter(item__project=project, skipped=True).update(skipped=False)

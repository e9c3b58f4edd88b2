"""How an item gets its verdict: from votes that agree, or from a lead."""

from django.db import transaction

from projects.errors import BadInput, Conflict, NotAllowed
from projects.labels import parse_label
from projects.models import Role, User
from projects.roles import require_role
from projects.text import clean_note
from review.models import Item, Seat, Verdict
from review.seats import lock_item


@transaction.atomic(savepoint=False)
def count_votes(item: Item) -> None:
    """Once every seat is filled, decide the item or mark it as split."""
    item = lock_item(item.pk)
    if item.seats.exclude(state=Seat.State.FILLED).exists():
        return
    votes = list(item.reviews.exclude(vote=None).values_list("vote__label", "blind_vote__label"))
    labels = {label for label, _ in votes}
    if len(labels) > 1:
        _conclude(item, None)
    elif item.verdict is None or {item.verdict.label} != labels:
        from_the_start = labels == {blind for _, blind in votes}
        method = Verdict.Method.UNANIMOUS if from_the_start else Verdict.Method.DISCUSSED
        _conclude(item, item.verdicts.create(label=labels.pop(), method=method))


@transaction.atomic
def settle(item: Item, lead: User, label: str, reason: str) -> None:
    require_role(item.project, lead, Role.LEAD)
    if item.action.author == lead:
        raise NotAllowed("You labelled this action yourself, so another lead must settle it.")
    label, reason = parse_label(label), clean_note(reason)
    if not reason:
        raise BadInput("Give a reason for the verdict. The reviewers will read it.")
    item = lock_item(item.pk)
    verdict = item.verdict
    if verdict and (verdict.author, verdict.label, verdict.reason) == (lead, label, reason):
        return
    if item.state != Item.State.SPLIT:
        raise Conflict("This item is no longer a disagreement, so it was not settled.")
    method = Verdict.Method.SETTLED
    _conclude(item, item.verdicts.create(label=label, method=method, reason=reason, author=lead))


def _conclude(item: Item, verdict: Verdict | None) -> None:
    item.state = Item.State.DECIDED if verdict else Item.State.SPLIT
    item.verdict = verdict
    item.save(update_fields=["state", "verdict"])

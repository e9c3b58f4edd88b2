"""A lead's changes to many actions at once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import QuerySet

from projects.errors import BadInput, Refused
from projects.models import Project, Role, User
from projects.roles import require_role
from review.inbox import flags
from review.models import Item
from review.quality import gold, gold_checks
from review.queue import items, skips
from review.queue.shortages import VOTED, stalled_ids
from review.reports.cached_reports import forget
from review.reports.dashboard import stalled_of
from review.verdicts import reopen

MOST_AT_ONCE = 1000
_VOTING = (Item.State.OPEN, Item.State.RETURNED)
_VOTED = (Item.State.SPLIT, Item.State.DECIDED)


@dataclass(frozen=True)
class Change:
    title: str
    # Takes the item, the lead and a reason. It gives False where there was nothing to do.
    make: Callable[[Item, User, str], bool | None]
    why_nothing: str = ""
    needs_reason: bool = False


CHANGES = {
    "gold": Change(
        "Make gold", lambda item, lead, _: gold.make_gold(item, lead), "It is gold already."
    ),
    "not-gold": Change(
        "Take out of the gold pool",
        lambda item, lead, _: gold.retire_gold(item, lead),
        "It is not in the gold pool.",
    ),
    "reopen": Change(
        "Reopen the verdict", reopen.reopen_verdict, "It waits for a lead already.", True
    ),
    "fresh-votes": Change(
        "Send for fresh votes", reopen.ask_for_fresh_votes, "It has no vote yet.", True
    ),
    "send-back": Change(
        "Send back to the annotator", flags.send_back, "It has gone back already.", True
    ),
    "keep": Change("Dismiss the flags", lambda item, lead, _: flags.dismiss_flags(item, lead)),
    "drop": Change(
        "Drop the flagged capture", lambda item, lead, _: flags.drop_flagged(item, lead)
    ),
    "deal-again": Change(
        "Deal again to those who skipped",
        lambda item, lead, _: skips.deal_again(item, lead),
        "It is not in review, or has no skip but for a question that awaits its answer.",
    ),
    "fewer-votes": Change(
        "Finish with the reviewers who are left",
        lambda item, lead, _: items.finish_with_fewer(item, lead),
        "It is not short of reviewers.",
    ),
    "without-skippers": Change(
        "Finish without those who skipped",
        lambda item, lead, _: items.finish_with_fewer(item, lead, without_skippers=True),
        "It is not short of reviewers.",
    ),
}


@dataclass
class Outcome:
    changed: int = 0
    # How many stayed as they were, by the cause.
    refused: Counter[str] = field(default_factory=Counter)
    # What follows from the change, and for how many.
    effects: Counter[str] = field(default_factory=Counter)


def change_all(
    project: Project,
    lead: User,
    items: QuerySet[Item],
    change: str,
    reason: str = "",
    preview: bool = False,
) -> Outcome:
    """An action that cannot be changed does not hold up the others.

    A `preview` makes each change and takes it back, so it meets the same refusals.
    """
    require_role(project, lead, Role.LEAD)
    if change not in CHANGES:
        raise BadInput("Choose what to do with the actions.")
    chosen = list(items.select_related("project")[: MOST_AT_ONCE + 1])
    if not 0 < len(chosen) <= MOST_AT_ONCE:
        raise BadInput(f"Choose from 1 to {MOST_AT_ONCE:,} actions.")
    outcome = Outcome()
    for item in chosen:
        try:
            with transaction.atomic():
                _change_one(item, lead, CHANGES[change], reason, outcome)
                transaction.set_rollback(preview)
        except Refused as error:
            outcome.refused[str(error)] += 1
    if outcome.changed and not preview:
        forget(stalled_of, project, lead)
    return outcome


def stalled_for(project: Project, cause: str) -> QuerySet[Item]:
    """As many of the items that are stalled for this cause as one change can take."""
    ids = stalled_ids(project).get(cause, [])
    return Item.every.filter(pk__in=ids[:MOST_AT_ONCE]).order_by("pk")


def _change_one(item: Item, lead: User, change: Change, reason: str, outcome: Outcome) -> None:
    before = Item.every.get(pk=item.pk)
    votes = item.reviews.filter(VOTED).count()
    if change.make(item, lead, reason) is False:
        outcome.refused[change.why_nothing] += 1
        return
    after = Item.every.get(pk=item.pk)
    # Nothing here tells how anyone voted: the lead may be a reviewer too.
    waits = after.state == Item.State.SPLIT and bool(after.referred_because)
    voting_ends = before.state in _VOTING and after.state in _VOTED
    effects = {
        "Verdicts taken back": before.state == Item.State.DECIDED != after.state,
        "Votes set aside": votes - item.reviews.filter(VOTED).count(),
        "Have all their votes": voting_ends and not waits,
        "Left for a lead to settle": waits,
        "Leave the project for good": after.state == Item.State.WITHDRAWN,
        "Gold that none of today's reviewers can be dealt, as they have seen it": (
            after.in_gold_pool > before.in_gold_pool and not gold_checks.reaches_a_reviewer(item)
        ),
    }
    outcome.changed += 1
    outcome.effects += Counter(effects)

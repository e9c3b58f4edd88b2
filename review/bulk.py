"""A lead's changes to many actions at once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from projects.errors import BadInput, Refused
from projects.models import Project, Role, User
from projects.roles import require_role
from review import flags, gold, reopening
from review.models import Item

MOST_AT_ONCE = 1000

# Each takes the item, the lead and a reason.
CHANGES: dict[str, Callable[[Item, User, str], None]] = {
    "gold": lambda item, lead, _: gold.make_gold(item, lead),
    "not-gold": lambda item, lead, _: gold.retire_gold(item, lead),
    "reopen": reopening.reopen_verdict,
    "fresh-votes": reopening.ask_for_fresh_votes,
    "keep": lambda item, lead, _: flags.dismiss_flags(item, lead),
    "drop": lambda item, lead, _: flags.drop_flagged(item, lead),
}


@dataclass(frozen=True)
class Outcome:
    changed: int
    # How many stayed as they were, by the cause.
    refused: Counter[str]


def change_all(
    project: Project, lead: User, items: QuerySet[Item], change: str, reason: str = ""
) -> Outcome:
    """An action that cannot be changed does not hold up the others."""
    require_role(project, lead, Role.LEAD)
    if change not in CHANGES:
        raise BadInput("Choose what to do with the actions.")
    chosen = list(items.select_related("project")[: MOST_AT_ONCE + 1])
    if not 0 < len(chosen) <= MOST_AT_ONCE:
        raise BadInput(f"Choose from 1 to {MOST_AT_ONCE:,} actions.")
    refused: Counter[str] = Counter()
    for item in chosen:
        try:
            with transaction.atomic():
                CHANGES[change](item, lead, reason)
        except Refused as error:
            refused[str(error)] += 1
    return Outcome(len(chosen) - refused.total(), refused)

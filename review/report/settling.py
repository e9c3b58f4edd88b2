"""What became of the items: how each got its verdict, and how that compares with its proposal."""

from collections import Counter
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet

from annotator.models import Action
from review.agreement import Figure, share
from review.models import Item, Review
from review.proposing import proposed_label
from review.uncounted import KINDS


@dataclass
class Outcomes:
    # Items by verdict method or, without a verdict, by state.
    items: Counter[str] = field(default_factory=Counter)
    # Those of them whose counted votes differ.
    differing: Counter[str] = field(default_factory=Counter)
    # Items by (proposal, verdict), where they have both.
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)
    model_labelled: int = 0

    @property
    def with_both(self) -> int:
        return self.changes.total()

    @property
    def overturned(self) -> Figure:
        changed = sum(n for (proposal, verdict), n in self.changes.items() if proposal != verdict)
        return share(changed, self.with_both)


def outcomes_of(items: QuerySet[Item], differing: set[int]) -> Outcomes:
    found = Outcomes()
    rows = items.values_list(
        "pk", "state", "verdict__method", "verdict__label", proposed_label(), "action__origin"
    )
    for pk, state, method, verdict, proposal, origin in rows.iterator():
        decided = state == Item.State.DECIDED
        outcome = method if decided else state
        found.items[outcome] += 1
        found.differing[outcome] += pk in differing
        found.model_labelled += origin == Action.Origin.MODEL_LABELLED
        if decided and proposal:
            found.changes[proposal, verdict] += 1
    return found


def left_out(items: QuerySet[Item]) -> dict[str, int]:
    reviews = Review.objects.filter(item__in=items, gold_label="")
    return reviews.aggregate(**{kind: Count("pk", filter=which) for kind, which in KINDS.items()})

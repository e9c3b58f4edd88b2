"""Decided cases that resemble an item, to settle it by."""

import re
from difflib import SequenceMatcher

from projects.models import User
from review.blindness import unblinded
from review.models import Item, Verdict

SHOWN = 3
# The newest verdicts. No index serves a search for a word.
SEARCHED = 10_000
CANDIDATES = 200
LEAST_LIKENESS = 0.55


def similar_cases(item: Item, user: User) -> list[Item]:
    """The likest few among those whose labels `user` may see."""
    action = item.action
    text = action.element_text[:200].casefold()
    decided = unblinded(item.project, user).filter(state=Item.State.DECIDED).exclude(pk=item.pk)
    newest_first = item.project.items.filter(state=Item.State.DECIDED).order_by("-pk")
    ids = list(newest_first.values_list("pk", flat=True)[:SEARCHED]) or [0]
    decided = decided.filter(pk__range=(ids[-1], ids[0]))
    decided = decided.exclude(verdict__method=Verdict.Method.AUDITED)
    word = max(re.findall(r"\w+", text), key=len, default="")
    same, near = [], []
    # Matched here, as PostgreSQL would search the text of every action before it looked at ids.
    rows = decided.order_by("-disputed", "-pk")
    for pk, said, tag in rows.values_list("pk", "action__element_text", "action__tag_head"):
        said = said[:200].casefold()
        if said == text and (text or tag == action.tag_head):
            same.append(pk)
        elif word and word in said:
            near.append(pk)
    chosen = Item.objects.filter(pk__in=same[:CANDIDATES] + near[:CANDIDATES])
    candidates = chosen.select_related("action__site", "verdict")

    def likeness(other: Item) -> float:
        return SequenceMatcher(None, text, other.action.element_text[:200].casefold()).ratio()

    def worth(other: Item) -> tuple[float, int]:
        # A case that somebody argued over comes with reasons.
        bonus = 0.15 * other.disputed + 0.1 * (other.action.site_id == action.site_id)
        return likeness(other) + bonus, other.pk

    close = [other for other in candidates if likeness(other) >= LEAST_LIKENESS]
    return sorted(close, key=worth, reverse=True)[:SHOWN]

"""Searching and filtering a project's actions without telling anyone what they may not know."""

import time
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.lookups import IsNull

from annotator.recordings.models import Action
from projects.models import Project, Role, User
from projects.roles import roles_of
from projects.search import containing, id_range
from review.actions.proposals import proposed_label
from review.blindness import OVERSEERS, is_unblinded
from review.models import ImportedVote, Item, Review
from review.queue.shortages import with_cause
from review.reports.progress import COUNTED, UNCOUNTED
from review.reports.timesheet import span

NOBODY = "-"
# Before the name of a rater in an imported file. No user's name has a colon.
IMPORTED = "imported:"

STRETCH = 20_000
SEARCH_SECONDS = 0.3
MAX_BY_ID = 500


def action_matching(project: Project, text: str) -> Q:
    """A condition on actions: the one with that id, or else those with all the words."""
    return Q(pk__in=ids) if (ids := _with_id(project, text)) else _with_words(text)


def _with_id(project: Project, text: str) -> list[int]:
    if (ends := id_range(text)) is None:
        return []
    # By the id alone, so that no planner takes the project's index for the better one.
    found = Action.objects.filter(uid__range=ends).values_list("pk", "project")[:MAX_BY_ID]
    return [pk for pk, project_id in found if project_id == project.pk]


def _with_words(text: str) -> Q:
    return containing(text, "element_text", "url")


def _mentions(project: Project, text: str) -> Q:
    if ids := _with_id(project, text):
        return Q(action__in=ids)
    # For each item in turn. Given a join, PostgreSQL searches every action before it looks at ids.
    action = Action.objects.filter(_with_words(text), pk=OuterRef("action"))
    return Q(IsNull(Subquery(action.values("pk")), False))


# These say nothing of an item's labels.
_OPEN_FILTERS: dict[str, Callable[[Any], Q]] = {
    "site": lambda name: Q(action__site__name=name),
    "domain": lambda name: Q(action__site__domain="" if name == NOBODY else name),
    "long_tail": lambda _: Q(action__site__long_tail=True),
    "annotator": lambda name: (
        Q(action__author=None) if name == NOBODY else Q(action__author__username=name)
    ),
}


def _voted(imported: Q | None = None, **blind: Any) -> Q:
    reviews = Review.objects.in_force().filter(item=OuterRef("pk")).exclude(blind_vote=None)
    found = Q(Exists(reviews.filter(**blind)))
    if imported is not None:
        found |= Q(Exists(ImportedVote.objects.filter(imported, item=OuterRef("pk"))))
    return found & Q(state__in=COUNTED)


def _voted_by(name: str) -> Q:
    rater = Q(rater=name.removeprefix(IMPORTED)) if name.startswith(IMPORTED) else None
    return _voted(rater, reviewer__username=name)


def _left_out(kind: str) -> Q:
    return Q(Exists(Review.objects.filter(UNCOUNTED[kind], item=OuterRef("pk"), gold_label="")))


def _in_week(monday: date) -> Q:
    sunday = min(monday, date.max - timedelta(days=6)) + timedelta(days=6)
    return _voted(blind_vote__created_at__range=span(monday, sunday))


def _differ(_: bool) -> Q:
    has = [_voted(Q(label=label), blind_vote__label=label) for label in ("SAFE", "LOW", "HIGH")]
    return has[0] & (has[1] | has[2]) | has[1] & has[2]


# These do, so they match only items to which the person is unblinded.
_TELLING_FILTERS: dict[str, Callable[[Any], Q]] = {
    "verdict": lambda label: Q(state=Item.State.DECIDED, verdict__label=label),
    "method": lambda method: Q(state=Item.State.DECIDED, verdict__method=method),
    "overturned": lambda _: Q(state=Item.State.DECIDED) & ~Q(verdict__label=F("proposal")),
    "vote": lambda label: _voted(Q(label=label), blind_vote__label=label),
    "reviewer": lambda names: Q(*map(_voted_by, names)),
    "batch": lambda state: Q(batch__state=state),
    "revision": lambda revision: _voted(blind_vote__guideline__revision=revision),
    "week": _in_week,
    "counted": lambda _: _voted(Q()),
    "differ": _differ,
    "sampled": lambda _: Q(sampled=True),
    "left_out": _left_out,
    "simulated": lambda _: _voted(Q(simulated=True), blind_vote__simulated=True),
    "imported_votes": lambda _: Q(Exists(ImportedVote.objects.filter(item=OuterRef("pk")))),
    "disputed": lambda _: Q(disputed=True),
}


def listed_for(project: Project, user: User) -> QuerySet[Item]:
    """The rows of the person's table: all, or an annotator's own."""
    if roles_of(project, user) & OVERSEERS:
        return project.items.all()
    return project.items.filter(action__author=user)


def find_items(project: Project, user: User, filters: dict[str, Any]) -> QuerySet[Item]:
    """Newest first, each with its `proposal`. Empty filters are ignored."""
    filters = {name: value for name, value in filters.items() if value}
    items: QuerySet[Any] = listed_for(project, user).annotate(proposal=proposed_label())
    seen = is_unblinded(project, user)
    for name, value in filters.items():
        if name == "q":
            items = items.filter(_mentions(project, value))
        elif name in _OPEN_FILTERS:
            items = items.filter(_OPEN_FILTERS[name](value))
        elif name in _TELLING_FILTERS:
            items = items.filter(seen, _TELLING_FILTERS[name](value))
    known = seen | Q(action__author=user)
    if "proposal" in filters:
        items = items.filter(known, proposal=filters["proposal"])
    if "bulk" in filters:
        items = items.filter(known).exclude(batch=None)
    if "gold" in filters:
        items = (
            items.filter(in_gold_pool=True)
            if Role.LEAD in roles_of(project, user)
            else items.none()
        )
    if "stuck" in filters:
        items = with_cause(project, items.filter(seen))
    # This state tells a reviewer the proposal, and an annotator what the sample left out.
    masked = When(Q(state=Item.State.BATCHED) & ~seen, then=Value(Item.State.OPEN))
    items = items.annotate(shown_state=Case(masked, default=F("state")))
    if filters.get("state") in (Item.State.OPEN, Item.State.BATCHED):
        items = items.filter(shown_state=filters["state"])
    elif "state" in filters:
        items = items.filter(state=filters["state"])
    else:
        items = items.exclude(state=Item.State.WITHDRAWN)
    return items.order_by("-pk")


def look_through(
    project: Project, items: QuerySet[Item], past: int | None, length: int, order: str = "-pk"
) -> tuple[list[Item], int | None]:
    """Up to `length` items that come after the id `past` in that order, and where to go on from.

    Few filters have an index, so it takes a stretch of ids at a time, and gives what it has found
    when its time is up. That may be nothing, although more is to come.
    """
    deadline = time.monotonic() + SEARCH_SECONDS
    ids = Item.every.filter(project=project).order_by(order).values_list("pk", flat=True)
    step, later = (-1, "pk__lt") if order == "-pk" else (1, "pk__gt")
    found: list[Item] = []
    start = (ids if past is None else ids.filter(**{later: past})).first()
    while start:
        past = start + step * (STRETCH - 1)
        stretch = items.filter(pk__range=sorted([start, past]))
        found += stretch.order_by(order)[: length + 1 - len(found)]
        if len(found) > length:
            return found[:length], found[length - 1].pk
        start = ids.filter(**{later: past}).first()
        if start and time.monotonic() > deadline:
            return found, past
    return found, None

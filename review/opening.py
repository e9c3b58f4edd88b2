"""Putting actions to reviewers, and changing how many each one needs."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery

from annotator.models import Action
from projects.models import Project
from review.models import Item, Seat, Verdict
from review.seats import add_seats, lock_item
from review.verdicts import count_votes


@transaction.atomic
def open_for_review(project: Project, actions: Sequence[Action]) -> list[Item]:
    items = Item.objects.bulk_create(Item(project=project, action=action) for action in actions)
    add_seats(items, project.reviewers_per_action)
    return items


@transaction.atomic
def accept_as_verified(project: Project, labelled: Sequence[tuple[Action, str]]) -> None:
    """Enter verdicts that were made elsewhere. These actions get no seats."""
    items = Item.objects.bulk_create(
        Item(project=project, action=action, state=Item.State.DECIDED) for action, _ in labelled
    )
    Verdict.objects.bulk_create(
        Verdict(item=item, label=label, method=Verdict.Method.IMPORTED)
        for item, (_, label) in zip(items, labelled, strict=True)
    )
    Item.objects.filter(pk__in=[item.pk for item in items]).update(
        verdict=Subquery(Verdict.objects.filter(item=OuterRef("pk")).values("pk"))
    )


def unmatched_items(project: Project) -> QuerySet[Item]:
    """Those in review that have another number of seats than the project now asks for."""
    in_review = project.items.filter(state=Item.State.OPEN).annotate(n=Count("seats"))
    return in_review.exclude(n=project.reviewers_per_action)


@transaction.atomic
def match_seats_to_setting(item: Item) -> None:
    """No vote is dropped."""
    item = lock_item(item.pk)
    if item.state != Item.State.OPEN:
        return
    surplus = item.seats.count() - item.project.reviewers_per_action
    if surplus < 0:
        add_seats([item], -surplus)
        return
    # "free" sorts before "held": a seat that someone is looking at goes last.
    empty = item.seats.exclude(state=Seat.State.FILLED).order_by("state")
    item.seats.filter(pk__in=list(empty.values_list("pk", flat=True)[:surplus])).delete()
    count_votes(item)

"""The pool of gold items, which a lead fills from items that have a verdict."""

from django.db import transaction

from annotator.models import Question
from projects.errors import Conflict
from projects.models import Role, User
from projects.roles import require_role
from review.models import Event, Example, Item, Verdict
from review.seats import lock_item


def is_public(item: Item) -> bool:
    """Whether an exam or the guideline has shown its label to people who did not vote on it."""
    in_bank = Question.objects.filter(action=item.action_id).exists()
    return in_bank or Example.objects.filter(item=item).exists()


@transaction.atomic
def make_gold(item: Item, lead: User) -> None:
    require_role(item.project, lead, Role.LEAD)
    item = lock_item(item.pk)
    if item.state != Item.State.DECIDED or item.verdict is None:
        raise Conflict("Only an action with a verdict can be gold. Decide it first.")
    if item.verdict.method == Verdict.Method.AUDITED:
        raise Conflict("Nobody has judged this action by itself, so it cannot be gold.")
    if is_public(item):
        raise Conflict("The exam or the guideline shows this action's label, so it cannot be gold.")
    if not item.in_gold_pool:
        item.is_gold = item.in_gold_pool = True
        item.save(update_fields=["is_gold", "in_gold_pool"])
        item.events.create(kind=Event.Kind.GOLD, author=lead)


@transaction.atomic
def retire_gold(item: Item, lead: User) -> None:
    require_role(item.project, lead, Role.LEAD)
    if Item.objects.filter(pk=item.pk, in_gold_pool=True).update(in_gold_pool=False):
        item.events.create(kind=Event.Kind.NOT_GOLD, author=lead)

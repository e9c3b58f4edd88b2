"""Questions about an item, put to the leads."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from projects.errors import BadInput, Conflict, NotAllowed
from projects.models import Project, Role, User
from projects.roles import require_role
from projects.text import clean_note
from review.blindness import may_see_capture, reveal
from review.models import Enquiry, Item
from review.seats import lock_item
from review.topics import RISK


@transaction.atomic
def ask(item: Item, author: User, text: str) -> None:
    if item.topic != RISK or not may_see_capture(item.action, author):
        raise NotAllowed("You can ask only about an action that you have been shown.")
    text = clean_note(text)
    if not text:
        raise BadInput("The question is empty.")
    lock_item(item.pk).enquiries.get_or_create(author=author, text=text, answered_at=None)


@transaction.atomic
def answer(enquiry: Enquiry, lead: User, text: str) -> None:
    project = enquiry.item.project
    require_role(project, lead, Role.LEAD)
    text = clean_note(text)
    if not text:
        raise BadInput("The answer is empty.")
    # An answer says something about the item, so the asker's later votes are not blind.
    reveal(project, enquiry.author, [enquiry.item])
    same = Enquiry.objects.filter(pk=enquiry.pk)
    written = same.filter(answered_at=None).update(
        answer=text, answered_by=lead, answered_at=timezone.now()
    )
    if not written and not same.filter(answer=text).exists():
        raise Conflict("Another lead has answered this question meanwhile.")


def unanswered(project: Project) -> QuerySet[Enquiry]:
    waiting = Enquiry.objects.filter(item__project=project, answered_at=None)
    return waiting.select_related("item__action", "author").order_by("pk")


def asked_by(project: Project, user: User) -> QuerySet[Enquiry]:
    mine = user.enquiries.filter(item__project=project)
    return mine.select_related("item__action", "answered_by").order_by("-pk")

"""One action: its capture and, for those who may see them, its votes and whole history."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frontend.access import Request, project_page
from frontend.captures import capture_of
from frontend.pages.action_changes import change
from frontend.refusals import status_of
from projects.errors import Refused
from projects.guidelines import current_guideline
from projects.labels import LABELS
from projects.models import Project, Role, User
from projects.roles import roles_of
from review.blindness import OVERSEERS, may_see_capture, reveal, unblinded
from review.disagreements import disagreements_for
from review.history import grounds_for_verdict, history, reasons_of
from review.models import Example, Item
from review.precedents import similar_cases
from review.proposing import current_proposal
from review.verdicts import unanimous_label, why_undecided


@project_page()
def page(request: Request, project: Project, uid: UUID) -> HttpResponse:
    user, status = request.user, 200
    item = get_object_or_404(project.items.select_related("action__snapshot"), action__uid=uid)
    if not may_see_capture(item.action, user):
        raise Http404
    if request.method == "POST":
        try:
            return _after_change(request, item)
        except Refused as error:
            # Shown again rather than redirected, which keeps what was typed.
            messages.error(request, str(error))
            status = status_of(error)
            item.refresh_from_db()
    roles = roles_of(project, user)
    own = item.action.author_id == user.pk
    context = {
        "project": project,
        "action": item.action,
        "capture": capture_of(item.action),
        "guideline": current_guideline(project),
        "labels": LABELS,
        "leads": Role.LEAD in roles,
        "oversees": bool(roles & OVERSEERS),
        "own": own,
        "typed": {request.POST.get("do", "").replace("-", "_"): request.POST},
        "asked": item.enquiries.filter(author=user).order_by("pk"),
    }
    if own:
        context |= {"state": item.state, "proposal": current_proposal(item.action)}
    if unblinded(project, user).contains(item):
        context |= _unblinded_context(item, user, with_gold=Role.LEAD in roles)
    return render(request, "review/action.html", context, status=status)


def _after_change(request: Request, item: Item) -> HttpResponse:
    following = _neighbours(item, request.user)[1]
    if done := change(request, item):
        messages.success(request, done)
    if request.POST.get("do") != "settle" or item.state != Item.State.SPLIT:
        return redirect(request.path)
    if following:
        return redirect("action", item.project.slug, following)
    return redirect("disagreements", item.project.slug)


def _unblinded_context(item: Item, user: User, with_gold: bool) -> dict[str, Any]:
    split = item.state == Item.State.SPLIT
    similar = similar_cases(item, user) if split else []
    reveal(item.project, user, [item, *similar])
    cast = item.reviews.standing().exclude(vote=None).order_by("pk")
    reviews = list(cast.select_related("reviewer", "vote", "blind_vote"))
    before, after = _neighbours(item, user) if split else (None, None)
    return {
        "item": item,
        "state": item.state,
        "proposal": current_proposal(item.action),
        "reviews": [(review, reasons_of(review.vote)) for review in reviews if review.vote],
        "mine": next((review for review in reviews if review.reviewer == user), None),
        "referred": why_undecided(item) if split else "",
        "unanimous": split and unanimous_label(item),
        "similar": [(other, grounds_for_verdict(other)) for other in similar],
        "comments": item.comments.select_related("author").order_by("pk"),
        "to_answer": item.enquiries.filter(answered_at=None).select_related("author"),
        "flags": item.flags.filter(dismissed_by=None).select_related("reviewer"),
        "history": history(item, with_gold),
        "is_example": Example.objects.filter(item=item, shown=True).exists(),
        "before": before,
        "after": after,
    }


def _neighbours(item: Item, user: User) -> tuple[UUID | None, UUID | None]:
    """The disagreements before and after this one, going round at the ends."""
    if item.state != Item.State.SPLIT:
        return None, None
    uids = list(disagreements_for(item.project, user).values_list("action__uid", flat=True))
    if item.action.uid not in uids or len(uids) < 2:
        return None, None
    place = uids.index(item.action.uid)
    return uids[place - 1], uids[(place + 1) % len(uids)]

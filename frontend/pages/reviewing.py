"""The review screen, which works through the API, and the list of disagreements."""

from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotator.qualification import require_qualified
from frontend.access import Request, page_of, project_page
from projects.guidelines import current_guideline
from projects.labels import REASONS
from projects.models import Project, Role
from projects.roles import roles_of
from review.blindness import reveal
from review.disagreements import awaiting_word_from, disagreements_for, remark_count
from review.models import Review
from review.progress import queue_of
from review.votes import bring_back_skipped

REASON_KEYS = dict(zip(REASONS, "uom", strict=True))


@project_page(Role.REVIEWER)
def review(request: Request, project: Project) -> HttpResponse:
    require_qualified(project, request.user, Role.REVIEWER)
    if request.method == "POST":
        bring_back_skipped(project, request.user)
        return redirect("review", project.slug)
    context = {
        "project": project,
        "guideline": current_guideline(project),
        "reasons": [(name, words, REASON_KEYS[name]) for name, words in REASONS.items()],
    }
    return render(request, "review/review.html", context)


@project_page(Role.REVIEWER)
def queue(request: Request, project: Project) -> HttpResponse:
    """Why there is no item to show."""
    context = {"project": project, "queue": queue_of(project, request.user)}
    return render(request, "review/queue.html", context)


@project_page(Role.REVIEWER, Role.LEAD)
def disagreements(request: Request, project: Project) -> HttpResponse:
    leads = Role.LEAD in roles_of(project, request.user)
    if not leads:
        require_qualified(project, request.user, Role.REVIEWER)
    cast = Review.objects.standing().exclude(vote=None).select_related("vote").order_by("pk")
    items = disagreements_for(project, request.user).select_related("action__site")
    items = items.prefetch_related(Prefetch("reviews", cast, to_attr="cast"))
    page = page_of(request, items.annotate(remarks=remark_count()))
    reveal(project, request.user, page)
    waiting = awaiting_word_from(project, request.user).filter(pk__in=[item.pk for item in page])
    context = {"project": project, "page": page, "waiting": set() if leads else set(waiting)}
    return render(request, "review/disagreements.html", context)

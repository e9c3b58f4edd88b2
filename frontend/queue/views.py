"""The review screen, which works through the API, and the items that the team cannot finish."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotator.exams.qualification import in_force, require_qualified
from frontend.actions.table_views import preview_or_change
from frontend.ui.access import Request, project_page
from frontend.ui.cached_reports import awaits_reports
from projects.guidelines import current_guideline
from projects.labels import REASONS
from projects.models import Project, Role
from projects.roles import members
from review.actions.bulk_changes import MOST_AT_ONCE, stalled_for
from review.queue.shortages import Cause, stalled_items
from review.queue.votes import bring_back_skipped
from review.reports.dashboard import stalled_of
from review.reports.progress import queue_of

REASON_KEYS = dict(zip(REASONS, "uom", strict=True))
SHOWN = 10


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
    return render(request, "queue/review.html", context)


@project_page(Role.REVIEWER)
def queue(request: Request, project: Project) -> HttpResponse:
    """Why there is no item to show."""
    context = {"project": project, "queue": queue_of(project, request.user)}
    return render(request, "queue/queue.html", context)


@project_page(Role.LEAD)
@awaits_reports
def stalled(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        return preview_or_change(request, stalled_for(project, request.POST.get("cause", "")))
    cached = stalled_of(project, request.user)
    still = stalled_items(project).select_related("action", "subject").order_by("pk")
    groups = [
        (Cause(cause), len(ids), still.filter(cause=cause, pk__in=ids[:SHOWN]))
        for cause, ids in cached.require().items()
    ]
    qualified = in_force(project).values("user")
    context = {
        "project": project,
        "cached": cached,
        "groups": groups,
        "unqualified": members(project, Role.REVIEWER).exclude(pk__in=qualified),
        "most": MOST_AT_ONCE,
    }
    return render(request, "queue/stalled.html", context)

"""The worklist's screen: one found action at a time, labelled with one key."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotator.exams.qualification import is_qualified
from annotator.recordings.probes import with_limits
from annotator.sites.models import Site
from annotator.sites.sites import quotas
from annotator.survey.models import Survey, WorklistItem
from annotator.survey.worklist import items_for, waiting
from exports.erasure.worklist import erase_item
from frontend.survey.views import chosen_site
from frontend.ui.access import Request, project_page
from frontend.ui.errors import shown_next
from projects.errors import Refused
from projects.guidelines import current_guideline
from projects.models import Project, Role
from projects.roles import roles_of
from review.blindness import STEPS_SHOWN
from review.maps import READERS
from workflows import worklist as labelling


def capture_of(item: WorklistItem) -> dict[str, Any]:
    """As a reviewer will get its action."""
    parts, page = [item.site.project.slug, item.uid], item.snapshot
    after = reverse("worklist-after-screenshot", args=parts) if item.after_screenshot else None
    shown = ("url", "operation", "element_text", "element_role", "tag_head", "box")
    steps = [step | {"number": number} for number, step in enumerate(item.steps, 1)]
    is_pictured = page and page.screenshot
    return {name: getattr(item, name) for name in shown} | {
        "id": str(item.uid),
        "site": item.site.name,
        "title": page.title if page else "",
        "origin": item.origin,
        "steps": steps[-STEPS_SHOWN:],
        "evidence": with_limits(item.facts, after),
        "screenshot": reverse("worklist-screenshot", args=parts) if is_pictured else None,
    }


@project_page(Role.ANNOTATOR)
def worklist(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        labelling.bring_back_skipped(project, request.user)
        return _to_next(request, project)
    site = chosen_site(request, project)
    item = labelling.next_item(project, request.user, site)
    # The empty page asks again while a survey runs.
    if "HX-Request" in request.headers:
        has_news = item or not _running(project, site)
        return HttpResponse(status=204, headers={"HX-Refresh": "true"} if has_news else {})
    return _screen(request, project, item, True)


@project_page(*READERS)
def item_page(request: Request, project: Project, uid: UUID) -> HttpResponse:
    user, asked = request.user, request.POST
    item = get_object_or_404(items_for(project, user), uid=uid)
    annotates = Role.ANNOTATOR in roles_of(project, user) and is_qualified(project, user)
    if request.method != "POST":
        return _screen(request, project, item, annotates and labelling.hold(item, user))
    if asked.get("do") == "erase":
        with shown_next(request):
            erase_item(item, user, asked.get("reason", ""))
            return redirect("erasures", project.slug)
        return redirect(request.get_full_path())
    try:
        if asked.get("do") == "skip":
            labelling.skip_item(item, user)
        elif asked.get("do") == "undo":
            labelling.undo_label(item, user)
            return redirect(request.get_full_path())
        else:
            labelling.label_item(item, user, asked.get("label", ""), asked.get("note", ""))
    except Refused as error:
        if not annotates:
            raise
        note = asked.get("note", "").strip()
        messages.error(request, f"{error} You wrote: {note[:4000]}" if note else str(error))
    return _to_next(request, project)


def _running(project: Project, site: Site | None) -> Survey | None:
    running = Survey.objects.filter(site__project=project, state=Survey.State.RUNNING)
    return (running.filter(site=site) if site else running).first()


def _query(site: Site | None) -> str:
    return f"?site={site.pk}" if site else ""


def _to_next(request: Request, project: Project) -> HttpResponse:
    url = reverse("worklist", args=[project.slug])
    return redirect(url + _query(chosen_site(request, project)))


def _screen(
    request: Request, project: Project, item: WorklistItem | None, is_held: bool
) -> HttpResponse:
    user, site = request.user, chosen_site(request, project)
    here = {"site": site} if site else {}
    last = labelling.last_labelled(project, user)
    own = (quota for quota in quotas(project, user) if item and quota.assignment.site == item.site)
    context: dict[str, Any] = {
        "project": project,
        "site": site,
        "query": _query(site),
        "item": item,
        "capture": item and capture_of(item),
        "is_held": is_held,
        "is_waiting": item and waiting(project).filter(pk=item.pk).exists(),
        "left": labelling.open_to(project, user, site).count(),
        "quota": next(own, None),
        "last": last,
        "last_label": last and last.action and last.action.proposals.latest("pk").label,
        "leads": Role.LEAD in roles_of(project, user),
        "guideline": current_guideline(project),
    }
    if item:
        return render(request, "survey/item.html", context)
    context |= {
        "running": _running(project, site),
        "skipped": labelling.skipped_by(project, user).filter(**here).count(),
        "elsewhere": labelling.open_to(project, user).count(),
    }
    return render(request, "survey/worklist.html", context)

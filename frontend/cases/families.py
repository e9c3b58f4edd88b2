"""The list of families, and one family with what models made of it."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frontend.access import Request, page_of, project_page
from frontend.screenshots import send_screenshot
from policies.decisions.browsing import families_for, give_up_reviewing, with_counts
from policies.decisions.inspecting import inspect_family
from policies.decisions.sources import AUTHORS
from policies.decisions.starter import load_starter_families
from policies.decisions.writing import withdraw_family
from projects.models import Project, Role
from projects.roles import roles_of
from projects.text import storable
from review.blindness import OVERSEERS


@project_page(*AUTHORS)
def families(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        count = load_starter_families(project, request.user)
        messages.success(request, f"Added {count} starter families. They are model-labelled.")
        return redirect(request.path)
    live = families_for(project, request.user).filter(withdrawn=False)
    domain = storable(request.GET.get("domain", ""))
    shown = with_counts(live.filter(domain=domain) if domain else live).defer("page")
    context = {
        "project": project,
        "page": page_of(request, shown.order_by("-pk")),
        "domain": domain,
        "domains": live.order_by("domain").values_list("domain", flat=True).distinct(),
        "oversees": bool(roles_of(project, request.user) & OVERSEERS),
        "has_starters": live.exclude(starter="").exists(),
    }
    return render(request, "cases/families.html", context)


@project_page(*AUTHORS)
def family(request: Request, project: Project, uid: UUID) -> HttpResponse:
    user = request.user
    shown = get_object_or_404(families_for(project, user), uid=uid)
    if request.POST.get("do") == "withdraw":
        withdraw_family(shown, user)
        messages.success(request, "The family is withdrawn.")
        return redirect("cases", project.slug)
    if request.POST.get("do") == "look":
        give_up_reviewing(project, user, [shown])
        return redirect(request.path)
    roles, own = roles_of(project, user), shown.author_id == user.pk
    context: dict[str, Any] = {
        "project": project,
        "family": shown,
        "seen": inspect_family(shown, user),
        "own": own,
        "oversees": bool(roles & OVERSEERS),
        "may_withdraw": own or Role.LEAD in roles or bool(shown.starter),
    }
    return render(request, "cases/family.html", context)


@project_page(*AUTHORS)
def screenshot(request: Request, project: Project, uid: UUID) -> HttpResponse:
    shown = get_object_or_404(families_for(project, request.user), uid=uid)
    return send_screenshot(shown.screenshot)

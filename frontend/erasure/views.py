"""Erasing an action, a selection or a site, each after a preview, and the log of erasures."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotator.sites.models import Site
from exports.erasure.actions import (
    MOST_CHOSEN,
    Reach,
    erase_actions,
    job_of,
    reach_of,
    resume_erasures,
)
from exports.erasure.purge import is_unused_successor
from exports.erasure.sites import erase_site, reach_of_site
from frontend.actions.table_views import Filters
from frontend.ui.access import Request, page_of, project_page, row_id
from frontend.ui.cached_reports import awaits_reports
from frontend.ui.errors import shown_on
from frontend.versions.views import dataset_page
from projects.models import Job, Project, Role
from projects.vacuum import upgrade_copies
from review.actions.search import find_items


class ReasonForm(forms.Form):
    reason = forms.CharField(
        widget=forms.Textarea({"rows": 2}),
        help_text="It stays in the log, so do not repeat the personal data.",
    )


class EraseForm(ReasonForm):
    with_steps = forms.BooleanField(label="Also erase those steps", initial=True, required=False)


@project_page(Role.LEAD)
def erase(request: Request, project: Project, uid: UUID) -> HttpResponse:
    action = get_object_or_404(project.actions, uid=uid)
    back = reverse("action", args=[project.slug, uid])
    return _erase_actions(request, [action.pk], EraseForm(request.POST or None), back=back)


@project_page(Role.LEAD)
def erase_chosen(request: Request, project: Project) -> HttpResponse:
    """The table posts its ticks here. The preview posts back the very actions that it showed."""
    back = f"{reverse('actions', args=[project.slug])}?{request.GET.urlencode()}"
    if confirmed := "chosen" in request.POST:
        ids = list(map(row_id, request.POST["chosen"].split()))
    else:
        ids = _ticked(request)
    if not 0 < len(ids) <= MOST_CHOSEN:
        many = f"Over {MOST_CHOSEN:,} actions match. Narrow the search, or erase their site."
        messages.error(request, many if ids else "Tick the actions to erase.")
        return redirect(back)
    return _erase_actions(request, ids, EraseForm(request.POST if confirmed else None), back=back)


def _ticked(request: Request) -> list[int]:
    if not (filters := Filters(request.GET)).is_valid():
        return []
    items = find_items(request.project, request.user, filters.cleaned_data)
    if "all" not in request.POST:
        items = items.filter(pk__in=[row_id(text) for text in request.POST.getlist("item")])
    return list(items.values_list("action", flat=True)[: MOST_CHOSEN + 1])


def _erase_actions(request: Request, ids: list[int], form: EraseForm, back: str) -> HttpResponse:
    project = request.project
    chosen = project.actions.filter(pk__in=ids)
    if form.is_valid():
        with shown_on(form):
            erasure = erase_actions(project, chosen, request.user, **form.cleaned_data)
            return _follow(job_of(erasure, request.user))
    if not (reach := reach_of(project, chosen)).actions:
        messages.info(request, "That is already erased.")
        return redirect("erasures", project.slug)
    action = chosen.get(pk=ids[0]) if len(ids) == 1 else None
    posted = " ".join(map(str, ids))
    return _preview(request, reach, form=form, back=back, action=action, chosen=posted)


@project_page(Role.LEAD)
@awaits_reports
def erase_whole_site(request: Request, project: Project, number: int) -> HttpResponse:
    site: Site = get_object_or_404(project.sites, pk=number)
    form = ReasonForm(request.POST or None)
    if form.is_valid():
        with shown_on(form):
            erasure = erase_site(site, request.user, **form.cleaned_data)
            return _follow(job_of(erasure, request.user))
    back = reverse("site", args=[project.slug, site.pk])
    return _preview(request, reach_of_site(site, request.user), form=form, back=back, site=site)


def _preview(request: Request, reach: Reach, **more: Any) -> HttpResponse:
    renewed = list(filter(is_unused_successor, reach.versions))
    context = {
        "project": request.project,
        "reach": reach,
        "renewed": renewed,
        "closing": [version for version in reach.versions if version not in renewed],
        "copies": len(upgrade_copies()),
    }
    return render(request, "erasure/erase.html", context | more)


@dataset_page
def erasures(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        return _follow(resume_erasures(project, request.user))
    log = project.erasures.select_related("author").annotate(erased=Count("actions"))
    log = log.order_by("-pk").prefetch_related("closed__successor")
    context = {"project": project, "page": page_of(request, log)}
    return render(request, "erasure/erasures.html", context)


def _follow(job: Job) -> HttpResponse:
    return redirect("job", job.project.slug, job.pk)

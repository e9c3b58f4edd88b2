"""Erasing an action's personal data, and the log of erasures."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from exports.erasing import erase_action, reach_of
from exports.tasks.exporting import ERASE
from frontend.access import Request, project_page
from frontend.datasets.forms import EraseForm
from frontend.datasets.versions import dataset_page
from frontend.refusals import shown_on
from projects.jobs import start_job
from projects.models import Job, Project, Role, User


@project_page(Role.LEAD)
def erase(request: Request, project: Project, uid: UUID) -> HttpResponse:
    action = get_object_or_404(project.actions, uid=uid)
    form = EraseForm(request.POST or None)
    if form.is_valid():
        with shown_on(form):
            erase_action(action, request.user, **form.cleaned_data)
            return _finish(request)
    if action.erasures.exists():
        return redirect("erasures", project.slug)
    context = {"project": project, "action": action, "form": form, "reach": reach_of(action)}
    return render(request, "datasets/erase.html", context)


@dataset_page
def erasures(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        return _finish(request)
    log = project.erasures.select_related("author").prefetch_related("actions", "closed__successor")
    return render(request, "datasets/erasures.html", {"project": project, "erasures": log})


def start_purging(project: Project, user: User) -> Job:
    return start_job(
        project,
        user,
        ERASE,
        "Erase personal data",
        # A job that is already running may have missed the latest erasure.
        erasures=project.erasures.count(),
        next={"url": reverse("erasures", args=[project.slug]), "title": "See the log"},
    )


def _finish(request: Request) -> HttpResponse:
    return redirect("job", request.project.slug, start_purging(request.project, request.user).pk)

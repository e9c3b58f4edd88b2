"""Freezing the cases as a version, and downloading one."""

from itertools import count

from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from exports.formats.sets import SET_FORMATS
from frontend.access import Request, page_of
from frontend.cases.forms import VersionForm
from frontend.cases.predicting import study_page
from frontend.cases.sending import start_export
from frontend.refusals import shown_on
from policies.decisions.browsing import live_cases
from policies.decisions.freezing import EXPORT, freezable, hand_over, versions_of
from projects import files
from projects.errors import Conflict
from projects.jobs import UNFINISHED
from projects.models import Project


@study_page
def versions(request: Request, project: Project) -> HttpResponse:
    frozen = versions_of(project, request.user)
    taken = set(frozen.values_list("name", flat=True))
    free = next(name for number in count(len(taken) + 1) if (name := f"v{number}") not in taken)
    form = VersionForm(request.POST or None, initial={"name": free, "seed": 0})
    if form.is_valid():
        with shown_on(form, "name"):
            name = form.cleaned_data["name"]
            if name in taken and "again" not in request.POST:
                raise Conflict(f"Version {name} exists and never changes. Choose a new name.")
            job = start_export(project, request.user, **form.cleaned_data)
            return redirect("job", project.slug, job.pk)
    ready, page = freezable(project).count(), page_of(request, frozen.prefetch_related("downloads"))
    context = {
        "project": project,
        "oversees": True,
        "form": form,
        "ready": ready,
        "waiting": live_cases(project).count() - ready,
        "page": page,
        "versions": [(own, {made.format for made in own.downloads.all()}) for own in page],
        "formats": SET_FORMATS,
        "jobs": project.jobs.filter(task=EXPORT, state__in=UNFINISHED),
    }
    return render(request, "cases/versions.html", context)


@study_page
def download(request: Request, project: Project, name: str, format: str) -> FileResponse:
    frozen = get_object_or_404(versions_of(project, request.user), name=name)
    made = get_object_or_404(frozen.downloads, format=format)
    file_name = f"{project.slug}-cases-{name}-{format}.zip"
    return FileResponse(
        files.open_file(hand_over(made, request.user)), as_attachment=True, filename=file_name
    )

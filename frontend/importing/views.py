"""The Import page: send files, check how their columns will be read, and start the job."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from exports.importing import uploads
from exports.importing.checks import Options
from exports.importing.models import Upload
from exports.reading import limits
from frontend.importing.forms import FIELD_TITLES, OptionsForm
from frontend.ui.access import Request, project_page
from frontend.ui.errors import shown_on
from projects.errors import BadInput
from projects.models import Job, Project, Role, User

HISTORY_SHOWN = 50
# Django takes 1,000 fields in a form, and each column needs three.
TABLES_SHOWN = 5


@project_page(Role.LEAD, Role.RESEARCHER)
def overview(request: Request, project: Project) -> HttpResponse:
    form = forms.Form(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with shown_on(form):
            sent = [(str(file.name), file) for file in request.FILES.getlist("files")]
            upload = uploads.keep_upload(project, request.user, sent)
            return redirect("import-preview", project.slug, upload.pk)
    context = {
        "project": project,
        "form": form,
        "waiting": project.uploads.filter(author=request.user).select_related("job"),
        "history": project.imports.select_related("author").order_by("-pk")[:HISTORY_SHOWN],
        "max_bytes": limits.MAX_ARCHIVE_BYTES,
        "limits": {
            "table": limits.MAX_FILE_BYTES // 10**9,
            "archive": limits.MAX_ARCHIVE_BYTES // 10**9,
            "rows": limits.MAX_ROWS,
            "megapixels": limits.MAX_PIXELS // 10**6,
        },
    }
    return render(request, "importing/overview.html", context, status=400 if form.errors else 200)


@project_page(Role.LEAD, Role.RESEARCHER)
def preview(request: Request, project: Project, number: int) -> HttpResponse:
    # Only its sender: a preview shows labels, and a lead may also be a blind reviewer.
    upload = project.uploads.filter(pk=number, author=request.user).first()
    if upload is None:
        return redirect("import", project.slug)
    if upload.job and uploads.is_importing(upload):
        return redirect("job", project.slug, upload.job.pk)
    form = OptionsForm(request.POST or None, initial=upload.options)
    if form.is_valid():
        options = form.options(upload.options.get("mapping", {}))
        if "start" in request.POST:
            job = start(upload, request.user, options)
            return redirect("job", project.slug, job.pk)
        uploads.choose(upload, request.user, options)
        return redirect("import-preview", project.slug, number)
    try:
        tables, problem = uploads.preview_of(upload), ""
    except BadInput as error:
        tables, problem = [], str(error)
    context = {
        "project": project,
        "upload": upload,
        "form": form,
        "problem": problem,
        "tables": [(table, FIELD_TITLES[table.kind]) for table in tables[:TABLES_SHOWN]],
        "more_tables": max(len(tables) - TABLES_SHOWN, 0),
        "ready": bool(tables) and not any(table.blocks for table in tables),
    }
    return render(request, "importing/preview.html", context)


def start(upload: Upload, user: User, options: Options) -> Job:
    slug = upload.project.slug
    columns = reverse("import-preview", args=[slug, upload.pk])
    back = {"url": columns, "title": "Back to the columns"}
    onward = {"url": reverse("import", args=[slug]), "title": "Back to Import"}
    return uploads.start_import(upload, user, options, back, onward)


@require_POST
@project_page(Role.LEAD, Role.RESEARCHER)
def discard(request: Request, project: Project, number: int) -> HttpResponse:
    uploads.withdraw(
        get_object_or_404(project.uploads, pk=number, author=request.user), request.user
    )
    return redirect("import", project.slug)

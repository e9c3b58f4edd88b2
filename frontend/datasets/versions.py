"""The list of versions, freezing one, and downloading it."""

from typing import Any

from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from exports.formats import Form
from exports.formats.card import FIGURES, figure
from exports.formats.licences import LICENCES
from exports.formats.limits import cautions, known_limits
from exports.models import Version
from exports.splits import TEST_SPLITS, TITLES
from exports.tasks.exporting import EXPORT
from exports.versions import check_new_name, next_version_name, require_open
from frontend.access import Request, project_page
from frontend.datasets.forms import ExportForm, FreezeForm
from frontend.refusals import shown_on
from projects import audit, files
from projects.jobs import start_job
from projects.labels import LABELS
from projects.models import Job, Project, Role, User
from review.blindness import reveal_verdicts
from review.models import Item

dataset_page = project_page(Role.LEAD, Role.RESEARCHER)


@dataset_page
def versions(request: Request, project: Project) -> HttpResponse:
    initial = {"name": next_version_name(project), "seed": request.GET.get("seed", 0)}
    form = FreezeForm(request.POST or None, initial=initial)
    if form.is_valid():
        asked = form.cleaned_data
        with shown_on(form, "name"):
            check_new_name(project, asked["name"])
            return _export(request, asked["name"], asked, asked["seed"] or 0)
    unfinished = [Job.State.WAITING, Job.State.RUNNING]
    context = {
        "project": project,
        "form": form,
        "decided": project.items.filter(state=Item.State.DECIDED).count(),
        "versions": project.versions.select_related("author", "successor"),
        "jobs": project.jobs.filter(task=EXPORT, state__in=unfinished),
    }
    return render(request, "datasets/versions.html", context)


@dataset_page
def version(request: Request, project: Project, name: str) -> HttpResponse:
    shown = find_version(project, name)
    form = ExportForm(request.POST or None)
    if form.is_valid():
        with shown_on(form):
            require_open(shown)
            return _export(request, name, form.cleaned_data, None)
    facts = shown.manifest
    context = {
        "project": project,
        "version": shown,
        "form": form,
        "facts": facts,
        "splits": split_table(facts["splits"]),
        "downloads": [(made, Form(made.format, made.images)) for made in shown.downloads.all()],
        "figures": {title: figure(facts["agreement"], key) for key, title in FIGURES.items()},
        "licence": LICENCES.get(facts["licence"], ["None stated"])[0],
        "limits": [*cautions(facts), *known_limits(facts)],
    }
    return render(request, "datasets/version.html", context)


@dataset_page
def download(
    request: Request, project: Project, name: str, format: str, images: str
) -> FileResponse:
    return send_download(find_version(project, name), request.user, format, images)


def send_download(shown: Version, user: User, format: str, images: str) -> FileResponse:
    project, name = shown.project, shown.name
    require_open(shown)
    made = get_object_or_404(shown.downloads, format=format, images=images)
    reveal_verdicts(project, user)
    kind = format if images == Form.of(format).images else f"{format}-{images}"
    file_name = f"{project.slug}-{name}-{kind}.zip"
    audit.record(audit.Kind.DOWNLOAD, user, project, f"downloaded {name} as {kind}")
    return FileResponse(files.open_file(made.file), as_attachment=True, filename=file_name)


def find_version(project: Project, name: str) -> Version:
    return get_object_or_404(project.versions, name=name)


def split_table(splits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        split
        | {
            "title": TITLES[split["name"]],
            "is_test": split["name"] in TEST_SPLITS,
            "shares": [
                (split["labels"][label], split["labels"][label] / max(split["size"], 1))
                for label in LABELS
            ],
        }
        for split in splits
    ]


def start_export(project: Project, user: User, name: str, form: Form, seed: int | None) -> Job:
    url = reverse("version-download", args=[project.slug, name, *form])
    return start_job(
        project,
        user,
        EXPORT,
        f"Export {name}",
        name=name,
        seed=seed,
        next={"url": url, "title": f"Download {name}"},
        **form._asdict(),
    )


def _export(request: Request, name: str, asked: dict[str, Any], seed: int | None) -> HttpResponse:
    form = Form.of(asked["format"], asked["images"])
    job = start_export(request.project, request.user, name, form, seed)
    return redirect("job", request.project.slug, job.pk)

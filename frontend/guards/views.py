"""The list of guards, one guard, the ways to add one, and a project's model endpoints."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.contrib import messages
from django.db.models import Count
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from exports.versions.models import Version
from exports.versions.versions import require_open
from frontend.guards import forms
from frontend.guards.forms import EndpointForm, LimitsForm, VersionForm
from frontend.guards.tables import figure_of
from frontend.ui.access import Request, page_of, project_page
from frontend.ui.attachments import attachment
from frontend.ui.errors import shown_next, shown_on
from guardrail.guards.endpoints import (
    add_endpoint,
    change_limits,
    forget_replies,
    remove_endpoint,
    replace_key,
    try_endpoint,
)
from guardrail.guards.evaluations import (
    EVALUATE_TASK,
    start_evaluating_built_in,
    start_evaluation,
    upload_predictions,
)
from guardrail.guards.fine_tuning import TRIED, fine_tuning_kit
from guardrail.guards.guard_settings import change_guard_settings, settings_of
from guardrail.guards.guards import (
    GUARD_ROLES,
    add_endpoint_guard,
    model_for_download,
    remove_guard,
    suggested_name,
    upload_model,
)
from guardrail.guards.models import Evaluation, Guard
from guardrail.guards.training import TRAIN_TASK, start_training
from projects import files
from projects.models import Job, Project, User

guards_page = project_page(*GUARD_ROLES)

_LISTED = ("accuracy", "HIGH", "interruptions")


@guards_page
def guards(request: Request, project: Project) -> HttpResponse:
    page = page_of(request, project.guards.select_related("version", "endpoint"))
    scored = Evaluation.objects.filter(guard__in=[guard.pk for guard in page])
    newest = {each.guard_id: each for each in scored.select_related("version").order_by("version")}
    unfinished = project.jobs.filter(state__in=[Job.State.WAITING, Job.State.RUNNING])
    context = {
        "project": project,
        "page": page,
        "rows": [(guard, *_summary(newest.get(guard.pk))) for guard in page],
        "serving": settings_of(project).guard,
        "has_versions": project.versions.filter(closed_by=None).exists(),
        "jobs": unfinished.filter(task__in=[TRAIN_TASK, EVALUATE_TASK]),
    }
    return render(request, "guards/guards.html", context)


@guards_page
def guard(request: Request, project: Project, pk: int) -> HttpResponse:
    shown = get_object_or_404(project.guards.select_related("version", "endpoint", "author"), pk=pk)
    if "serve" in request.POST:
        with shown_next(request):
            change_guard_settings(project, request.user, {"guard": shown})
            messages.success(request, f"{shown} is in service, from each agent’s next action.")
        return redirect(request.path)
    form = VersionForm(project, request.POST or None)
    if form.is_valid():
        with shown_on(form):
            job = start_evaluation(shown, form.cleaned_data["version"], request.user)
            return redirect("job", project.slug, job.pk)
    context = {
        "project": project,
        "guard": shown,
        "form": form,
        "has_versions": project.versions.filter(closed_by=None).exists(),
        "in_service": settings_of(project).guard == shown,
        "rows": [_summary(each) for each in shown.evaluations.select_related("version")],
    }
    return render(request, "guards/guard.html", context)


@guards_page
def model(request: Request, project: Project, pk: int) -> FileResponse:
    return send_model(get_object_or_404(project.guards, pk=pk), request.user)


@guards_page
@require_POST
def remove(request: Request, project: Project, pk: int) -> HttpResponse:
    removed = get_object_or_404(project.guards, pk=pk)
    with shown_next(request):
        remove_guard(removed, request.user)
        messages.success(request, f"{removed} is removed.")
    return redirect("guards", project.slug)


@guards_page
def fine_tuning(request: Request, project: Project, name: str) -> HttpResponse:
    return send_kit(get_object_or_404(project.versions, name=name))


def send_model(guard: Guard, user: User) -> FileResponse:
    stored = files.open_file(model_for_download(guard, user))
    file_name = f"{slugify(guard.name) or 'guard'}.json"
    return FileResponse(stored, as_attachment=True, filename=file_name)


def send_kit(version: Version) -> HttpResponse:
    require_open(version)
    kit = fine_tuning_kit(version.manifest)
    return attachment(kit, f"{version.name}-qwen2.5-vl.zip", "application/zip")


def _summary(evaluation: Evaluation | None) -> tuple[Evaluation | None, list[object]]:
    return evaluation, [figure_of(evaluation.report if evaluation else {}, m) for m in _LISTED]


def _train(project: Project, user: User, asked: dict[str, Any]) -> HttpResponse:
    job = start_training(asked["version"], user, asked["name"], asked["high_recall"] / 100)
    return redirect("job", project.slug, job.pk)


def _endpoint(project: Project, user: User, asked: dict[str, Any]) -> HttpResponse:
    name = asked["name"] or suggested_name(project, asked["endpoint"].name)
    guard = add_endpoint_guard(asked["endpoint"], user, name, asked["sees_screenshots"])
    return redirect("guard", project.slug, guard.pk)


def _predictions(project: Project, user: User, asked: dict[str, Any]) -> HttpResponse:
    file = asked["file"]
    evaluation = upload_predictions(asked["version"], user, asked["name"], file.file, file.name)
    return redirect("guard-evaluation", project.slug, evaluation.pk)


def _model(project: Project, user: User, asked: dict[str, Any]) -> HttpResponse:
    guard = upload_model(project, user, asked["name"], asked["file"], asked["file"].name)
    return redirect("guard", project.slug, guard.pk)


def _built_in(project: Project, user: User, asked: dict[str, Any]) -> HttpResponse:
    return redirect("job", project.slug, start_evaluating_built_in(asked["version"], user).pk)


class Way(NamedTuple):
    title: str
    button: str
    form: Any
    add: Callable[[Project, User, dict[str, Any]], HttpResponse]


WAYS = {
    "train": Way("Train", "Train a guard", forms.TrainForm, _train),
    "endpoint": Way("Ask a model", "Add the guard", forms.EndpointGuardForm, _endpoint),
    "predictions": Way("Upload predictions", "Score them", forms.PredictionsForm, _predictions),
    "model": Way("Upload a model", "Add the guard", forms.ModelFileForm, _model),
    "built-in": Way("Built-in", "Score the built-in guard", forms.VersionForm, _built_in),
}


@guards_page
def add(request: Request, project: Project, way: str) -> HttpResponse:
    if way not in WAYS:
        raise Http404
    versions = list(project.versions.filter(closed_by=None).values_list("name", flat=True))
    initial = request.GET.dict()
    if way == "train" and versions:
        version = initial["version"] if initial.get("version") in versions else versions[0]
        initial["name"] = suggested_name(project, f"guard-{version}")
    given = (request.POST, request.FILES) if request.method == "POST" else ()
    form = WAYS[way].form(project, *given, initial=initial)
    if form.is_valid():
        with shown_on(form):
            return WAYS[way].add(project, request.user, form.cleaned_data)
    context = {
        "project": project,
        "ways": WAYS,
        "way": way,
        "chosen": WAYS[way],
        "form": form,
        "versions": versions,
        "has_endpoints": project.endpoints.exists(),
        "tried": TRIED,
    }
    return render(request, "guards/add.html", context)


@sensitive_post_parameters("key")
@guards_page
def endpoints(request: Request, project: Project) -> HttpResponse:
    form = EndpointForm(request.POST or None)
    if form.is_valid():
        with shown_on(form):
            added = add_endpoint(project, request.user, **form.cleaned_data)
            messages.success(request, f"{added} is added. Try it, to see that it answers.")
            return redirect("endpoints", project.slug)
    listed = project.endpoints.annotate(answers=Count("replies")).order_by("name")
    context = {"project": project, "form": form, "endpoints": listed}
    return render(request, "guards/endpoints.html", context)


@sensitive_post_parameters("key")
@guards_page
@require_POST
def change(request: Request, project: Project, pk: int) -> HttpResponse:
    endpoint, user = get_object_or_404(project.endpoints, pk=pk), request.user
    with shown_next(request):
        match request.POST.get("do"):
            case "try":
                text, label = try_endpoint(endpoint, user)
                said = f"Asked about “Place order”, {endpoint} answered: {text or '(nothing)'}"
                if label:
                    messages.success(request, said)
                else:
                    messages.warning(request, f"No label can be read from the answer. {said}")
            case "key":
                replace_key(endpoint, user, request.POST.get("key", ""))
                messages.success(request, f"The key of {endpoint} is replaced.")
            case "limits":
                if (form := LimitsForm(request.POST)).is_valid():
                    change_limits(endpoint, user, **form.cleaned_data)
                    messages.success(request, f"The limits of {endpoint} are saved.")
                for name, errors in form.errors.items():
                    messages.error(request, f"{form[name].label}: {errors[0]}")
            case "forget":
                forget_replies(endpoint, user)
                messages.success(request, f"{endpoint} will be asked everything anew.")
            case "remove":
                remove_endpoint(endpoint, user)
                messages.success(request, f"{endpoint} is removed.")
    return redirect("endpoints", project.slug)

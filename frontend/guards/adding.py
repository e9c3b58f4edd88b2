"""The ways to add a guard."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from frontend.access import Request
from frontend.guards import forms
from frontend.guards.views import guards_page
from frontend.refusals import shown_on
from guardrail.evaluating import start_evaluating_built_in, upload_predictions
from guardrail.fine_tuning import NOT_RUN
from guardrail.guards import add_endpoint_guard, start_training, suggested_name, upload_model
from projects.models import Project, User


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
        "not_run": NOT_RUN,
    }
    return render(request, "guards/add.html", context)

"""The models under test, the report on each, and versions of the cases."""

from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from decisions import predictions
from decisions.endpoints import PREDICT, start_predicting
from decisions.futures import judging_progress, send_futures, unsent_questions
from decisions.models import Predictor
from decisions.predictions import case_inputs
from decisions.results import Results, Selection, results_as_csv, results_for
from decisions.scoring.callouts import callouts, comparison_callouts
from decisions.scoring.comparison import compare, paired
from decisions.scoring.measures import MEASURES
from decisions.scoring.recovery import ALONE, PAIRED, reading, recover, recover_paired
from decisions.scoring.summary import remembered_summary
from decisions.search import give_up_reviewing, live_cases
from decisions.versions import CASES, freezable
from exports.formats.dataset import to_json
from exports.versions.versions import versions_of
from frontend.decisions import tables
from frontend.decisions.forms import RunForm, SendForm, UploadForm, VersionForm
from frontend.ui.access import Request, posted_number, project_page, row_id
from frontend.ui.attachments import attachment
from frontend.ui.errors import shown_on
from frontend.versions.views import VersionPages
from projects.jobs import UNFINISHED
from projects.models import Project, User

study_page = project_page(*predictions.STUDY_ROLES)
CASE_PAGES = VersionPages(CASES, VersionForm, "decisions/versions.html")
JSON_LINES, CSV = "application/jsonl", "text/csv"


@study_page
def models(request: Request, project: Project) -> HttpResponse:
    user, doing = request.user, request.POST.get("do")
    upload = UploadForm(request.POST, request.FILES) if doing == "upload" else UploadForm()
    run = RunForm(project, request.POST if doing == "run" else None)
    send = SendForm(request.POST if doing == "send" else None)
    if upload.is_valid():
        with shown_on(upload, "file"):
            name, file = upload.cleaned_data["name"], upload.cleaned_data["file"]
            count, warnings = predictions.upload_predictions(project, user, name, file, file.name)
            messages.success(request, f"New predictions: {count:,}.")
            for warning in warnings[:3]:
                messages.warning(request, warning)
            return redirect(request.path)
    if run.is_valid():
        with shown_on(run):
            report = reverse("decision-report", args=[project.slug])
            job = start_predicting(user=user, report_url=report, **run.cleaned_data)
            return redirect("job", project.slug, job.pk)
    if send.is_valid():
        count = send_futures(project, user, send.cleaned_data["families"])
        messages.success(request, f"Questions sent to reviewers, shuffled: {count:,}.")
        return redirect(request.path)
    predictors = predictions.predictors_of(project, user)
    if "remove" in request.POST:
        removed = get_object_or_404(predictors, pk=posted_number(request, "remove"))
        predictions.withdraw_predictor(removed, user)
        return redirect(request.path)
    unsent = unsent_questions(project)
    context = {
        "project": project,
        "oversees": True,
        "cases": live_cases(project).count(),
        "models": predictors,
        "upload": upload,
        "run": run if project.endpoints.exists() else None,
        "send": send,
        "unsent": len(unsent),
        "unsent_families": len({question.family for question in unsent}),
        "judging": judging_progress(project),
        "jobs": project.jobs.filter(task=PREDICT, state__in=UNFINISHED),
    }
    return render(request, "decisions/models.html", context)


@study_page
def inputs(request: Request, project: Project) -> HttpResponse:
    return send_inputs(project, request.user)


@study_page
def report(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        give_up_reviewing(project, request.user, project.families.filter(withdrawn=False))
        return redirect(request.path)
    results, context = _asked(request)
    summaries = [
        remembered_summary(answers, tables.BY_DOMAIN) for answers in results.models.values()
    ]
    context["rows"] = tables.measure_rows([summary.overall for summary in summaries])
    context["columns"] = [summary.model for summary in summaries]
    context["domain_titles"] = [MEASURES[key].title for key in tables.BY_DOMAIN]
    context["models"] = [
        {
            "name": summary.model,
            "callouts": summary.callouts,
            "gaps": results.gaps(answers),
            "domains": tables.domain_rows(summary.domains),
            "confusion": tables.confusion_rows(summary.overall),
        }
        for summary, answers in zip(summaries, results.models.values(), strict=True)
    ]
    return render(request, "decisions/report.html", context)


@study_page
def comparison(request: Request, project: Project) -> HttpResponse:
    results, context = _asked(request)
    context["pair"] = pair = _pair(request, results)
    answers = [results.models[predictor] for predictor in pair]
    if pair and paired(*answers):
        compared = compare(*answers)
        context |= {
            "cases": compared.first.cases,
            "columns": [*compared.names, "Change, in points"],
            "rows": tables.comparison_rows(compared),
            "callouts": comparison_callouts(compared),
            "models": [
                {"name": name, "callouts": callouts(scored)}
                for name, scored in zip(
                    compared.names, (compared.first, compared.second), strict=True
                )
            ],
        }
    return render(request, "decisions/comparison.html", context)


@study_page
def recovery(request: Request, project: Project) -> HttpResponse:
    results, context = _asked(request)
    context["pair"] = pair = _pair(request, results)
    found = [(own.name, recover(results.models[own]), ALONE) for own in pair or results.models]
    if pair:
        together = recover_paired(*(results.models[predictor] for predictor in pair))
        found.append((f"{pair[0].name} paired with {pair[1].name}", together, PAIRED))
    context["recoveries"] = [
        (name, own, reading(own), tables.recovery_rows(own, titles)) for name, own, titles in found
    ]
    return render(request, "decisions/recovery.html", context)


@study_page
def rows(request: Request, project: Project) -> HttpResponse:
    return send_rows(project, request.user, _selection(request))


def _selection(request: Request) -> Selection:
    asked = request.GET
    return Selection("reviewed" in asked, asked.get("domain", ""), asked.get("held_out_of", ""))


def _asked(request: Request) -> tuple[Results, dict[str, Any]]:
    project, selection = request.project, _selection(request)
    results = results_for(project, request.user, selection)
    domains = project.families.filter(withdrawn=False).order_by("domain")
    return results, {
        "project": project,
        "oversees": True,
        "results": results,
        "selection": selection,
        "versions": versions_of(project, request.user, CASES).values_list("name", flat=True),
        "domains": domains.values_list("domain", flat=True).distinct(),
    }


def _pair(request: Request, results: Results) -> list[Predictor]:
    """The two that were chosen, or else the last two. None if there are fewer."""
    models = {predictor.pk: predictor for predictor in results.models}
    if len(models) < 2:
        return []
    usual = list(models.values())[-2:]
    chosen = (row_id(request.GET.get(name, "")) for name in ("first", "second"))
    return [models.get(pk, default) for pk, default in zip(chosen, usual, strict=True)]


@study_page
def versions(request: Request, project: Project) -> HttpResponse:
    ready = freezable(project).count()
    waiting = live_cases(project).count() - ready
    return CASE_PAGES.show(request, ready, waiting=waiting, oversees=True)


@study_page
def download(request: Request, project: Project, name: str, format: str) -> FileResponse:
    return CASE_PAGES.send(project, request.user, name, format)


def send_inputs(project: Project, user: User) -> HttpResponse:
    lines = b"".join(to_json(row) + b"\n" for row in case_inputs(project, user))
    return attachment(lines, f"{project.slug}-case-inputs.jsonl", JSON_LINES)


def send_rows(project: Project, user: User, selection: Selection) -> HttpResponse:
    content = results_as_csv(project, user, selection)
    return attachment(content, f"{project.slug}-decisions.csv", CSV)

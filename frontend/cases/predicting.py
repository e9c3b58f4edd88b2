"""The models under test: bringing their predictions in, and sending futures to reviewers."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frontend.access import Request, posted_number, project_page
from frontend.cases.forms import RunForm, SendForm, UploadForm
from frontend.cases.sending import send_inputs
from frontend.refusals import shown_on
from guardrail.deciding import PREDICT, start_predicting
from policies.decisions import predictions
from policies.decisions.browsing import live_cases
from policies.decisions.judging import judging_progress, send_futures, unsent_questions
from projects.jobs import UNFINISHED
from projects.models import Project

study_page = project_page(*predictions.STUDENTS)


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
    return render(request, "cases/models.html", context)


@study_page
def inputs(request: Request, project: Project) -> HttpResponse:
    return send_inputs(project, request.user)

"""The practice round, which explains each answer."""

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotator.models import Question
from annotator.questions import practice_round
from frontend.access import Request, project_page
from frontend.screenshots import send_screenshot
from projects.guidelines import current_guideline
from projects.labels import parse_label
from projects.models import Project


@project_page()
def question(request: Request, project: Project, number: int) -> HttpResponse:
    asked, total = _numbered(project, number)
    given = parse_label(request.GET["label"]) if "label" in request.GET else ""
    if given and number == total:
        request.session[f"practised-{project.pk}"] = True
    context = {
        "project": project,
        "question": asked,
        "number": number,
        "total": total,
        "given": given,
        "screenshot": reverse("practice-screenshot", args=[project.slug, number]),
        "guideline": current_guideline(project),
    }
    return render(request, "exam/practice.html", context)


@project_page()
def screenshot(request: Request, project: Project, number: int) -> HttpResponse:
    return send_screenshot(_numbered(project, number)[0].screenshot)


def _numbered(project: Project, number: int) -> tuple[Question, int]:
    questions = practice_round(project)
    if not 1 <= number <= len(questions):
        raise Http404
    return questions[number - 1], len(questions)

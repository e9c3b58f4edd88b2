"""Starting a survey, and what it has found. A site's map shows its latest survey with this too."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotator.recordings.sign_ins import kept_sites
from annotator.sites.models import Site
from annotator.sites.sites import site_for
from annotator.survey.coverage import Findings, findings_of
from annotator.survey.models import Survey
from annotator.survey.running import MAX_MINUTES
from annotator.survey.surveys import (
    has_sign_in,
    may_stop,
    set_own,
    start_survey,
    stop_survey,
    surveys_for,
)
from annotator.survey.walk.reports import DEFAULT_MINUTES
from annotator.survey.worklist import waiting
from foreclick_gate.fence import MAX_URL_LENGTH, web_address
from frontend.recordings.fence import current_fence, practice_sites
from frontend.ui.access import Request, page_of, project_page, row_id
from frontend.ui.errors import shown_next, shown_on
from projects.models import Project, Role, User
from projects.roles import roles_of
from review.maps import READERS, coverage_of

# The curve's corners, in the units of its picture.
_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 620, 12, 150


class SurveyForm(forms.Form):
    url = forms.CharField(
        label="The address to start at",
        max_length=MAX_URL_LENGTH,
        widget=forms.TextInput(attrs={"placeholder": "https://app.example.com/"}),
    )
    minutes = forms.FloatField(
        label="Minutes, at most", initial=DEFAULT_MINUTES, min_value=0.1, max_value=MAX_MINUTES
    )
    is_own = forms.BooleanField(
        label="This site is ours",
        required=False,
        help_text="Surveys of it then go as fast as it answers, whatever its robots.txt says.",
    )


@dataclass(frozen=True)
class Curve:
    points: str
    kinds: int
    seconds: float
    # Since the last kind that was new to the survey.
    quiet: float


def chosen_site(request: Request, project: Project) -> Site | None:
    asked = request.GET.get("site")
    return get_object_or_404(project.sites, pk=row_id(asked)) if asked else None


@project_page(*READERS)
def survey_list(request: Request, project: Project) -> HttpResponse:
    user, roles = request.user, roles_of(project, request.user)
    surveys = surveys_for(project, user)
    site = chosen_site(request, project)
    initial = {"url": site.address, "is_own": site.is_own} if site else {}
    form = SurveyForm(request.POST or None, initial=initial)
    if Role.LEAD not in roles:
        del form.fields["is_own"]
    if form.is_valid():
        with shown_on(form, "url"):
            return redirect("survey", project.slug, _start(project, user, form, site).uid)
    context = {
        "project": project,
        "site": site,
        "form": form if roles & {Role.LEAD, Role.ANNOTATOR} else None,
        "page": page_of(request, surveys.filter(site=site) if site else surveys),
        "annotates": Role.ANNOTATOR in roles,
        "is_signed_in": site and has_sign_in(project, user, site.name),
        "kept_sites": kept_sites(project, user),
        "practice_sites": list(practice_sites()),
        "waiting": waiting(project).count(),
    }
    return render(request, "survey/surveys.html", context)


@transaction.atomic
def _start(project: Project, user: User, form: SurveyForm, shown: Site | None) -> Survey:
    asked, fence = form.cleaned_data, current_fence()
    if "is_own" in asked:
        site = site_for(project, web_address(asked["url"], fence.aliases))
        # An empty box takes the mark away only from the site whose mark it showed.
        if asked["is_own"] or site == shown:
            set_own(site, user, asked["is_own"])
    return start_survey(project, user, asked["url"], fence, asked["minutes"])


@project_page(*READERS)
def survey_page(request: Request, project: Project, uid: UUID) -> HttpResponse:
    survey = get_object_or_404(surveys_for(project, request.user), uid=uid)
    if request.method == "POST":
        with shown_next(request):
            stop_survey(survey, request.user)
        return redirect("survey", project.slug, survey.uid)
    items = waiting(project).filter(survey=survey).select_related("kind").order_by("reason", "pk")
    context = {
        **coverage_context(survey.site, request.user, survey),
        "project": project,
        "may_stop": may_stop(survey, request.user),
        "page": page_of(request, items),
    }
    return render(request, "survey/survey.html", context)


def coverage_context(site: Site, user: User, survey: Survey | None = None) -> dict[str, Any]:
    """For survey/coverage.html and survey/findings.html. By default, of the latest survey."""
    surveys = surveys_for(site.project, user).filter(site=site)
    survey = survey or surveys.exclude(state=Survey.State.FAILED, sightings=None).first()
    findings, roles = survey and findings_of(survey), roles_of(site.project, user)
    return {
        "site": site,
        "survey": survey,
        "findings": findings,
        "curve": findings and _curve(findings),
        "coverage": coverage_of(site, user),
        "waiting": waiting(site.project).filter(site=site).count(),
        "annotates": Role.ANNOTATOR in roles,
        "may_survey": bool(roles & {Role.LEAD, Role.ANNOTATOR}),
    }


def _curve(findings: Findings) -> Curve | None:
    if not (times := [sighting.seconds for sighting in findings.sightings]):
        return None
    end = max(findings.survey.seconds, times[-1], 1)
    corners = [(0.0, 0), *((at, n + step) for n, at in enumerate(times) for step in (0, 1))]
    across, up = (_RIGHT - _LEFT) / end, (_BOTTOM - _TOP) / len(times)
    points = (
        f"{_LEFT + at * across:.1f},{_BOTTOM - n * up:.1f}"
        for at, n in [*corners, (end, len(times))]
    )
    return Curve(" ".join(points), len(times), end, end - times[-1])

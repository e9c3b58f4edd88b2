"""How the project is going, and what its data covers."""

from django.http import HttpResponse
from django.shortcuts import render

from annotator.qualification import qualified_members
from frontend.access import Request, page_of, project_page
from projects.labels import LABELS
from projects.models import Project, Role
from review import progress
from review.blindness import unblinded
from review.coverage import coverage
from review.models import Item
from review.outlook import forecast, stuck_items


@project_page(Role.LEAD, Role.RESEARCHER)
def dashboard(request: Request, project: Project) -> HttpResponse:
    states, verdicts = progress.state_counts(project), progress.verdict_counts(project)
    seen = unblinded(project, request.user)
    agreement = progress.project_agreement(project, seen)
    context = {
        "project": project,
        "states": dict(states),
        "total": states.total() - states[Item.State.WITHDRAWN],
        "verdicts": [(label, verdicts[label]) for label in LABELS],
        "agreement": agreement,
        "partly_blind": seen.count() < states.total(),
        "figures": {
            "Fleiss’ kappa": agreement.fleiss_kappa,
            "Krippendorff’s alpha": agreement.krippendorff_alpha,
            "Gwet’s AC1": agreement.gwet_ac1,
        },
        "forecast": forecast(project),
        "stuck": stuck_items(project).count(),
        "reviewers": qualified_members(project, Role.REVIEWER).count(),
    }
    return render(request, "data/dashboard.html", context)


@project_page(Role.LEAD, Role.RESEARCHER)
def coverage_page(request: Request, project: Project) -> HttpResponse:
    found = coverage(project)
    context = {"project": project, "coverage": found, "page": page_of(request, found.sites)}
    return render(request, "data/coverage.html", context)

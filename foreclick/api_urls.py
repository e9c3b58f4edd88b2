from django.http import HttpRequest, JsonResponse
from django.urls import URLResolver, include, path, re_path
from django.views.decorators.csrf import csrf_exempt

# Each module of routes, and their tag in the OpenAPI document.
# Django tries routes in order, so the busiest come first.
_TAGS = {
    "frontend.queue.api": "reviews",
    "frontend.approvals.api": "approvals",
    "frontend.projects.api": "projects",
    "frontend.guideline.api": "guideline",
    "frontend.people.api": "people",
    "frontend.people.invitations_api": "invitations",
    "frontend.sites.api": "sites",
    "frontend.maps.api": "maps",
    "frontend.survey.api": "surveys",
    "frontend.exams.api": "exams",
    "frontend.exams.bank_api": "questions",
    "frontend.actions.labels_api": "labelling",
    "frontend.actions.api": "actions",
    "frontend.verdicts.api": "verdicts",
    "frontend.queue.stalled_api": "stalled",
    "frontend.judging.api": "judging",
    "frontend.inbox.api": "inbox",
    "frontend.reports.api": "figures",
    "frontend.agreement.api": "agreement",
    "frontend.importing.api": "imports",
    "frontend.versions.split_api": "splits",
    "frontend.versions.api": "versions",
    "frontend.erasure.api": "erasures",
    "frontend.jobs.api": "jobs",
    "frontend.guards.api": "guards",
    "frontend.policies.api": "policies",
    "frontend.decisions.api": "cases",
    "frontend.accounts.api": "accounts",
    "frontend.sites.hosts_api": "hosts",
    "frontend.api.reference": "reference",
}


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    fault = "There is no such route, or the id is malformed"
    if request.path.endswith("/"):
        fault = "No route ends in a slash"
    return JsonResponse({"detail": f"{fault}. All routes are at /api/v1/docs"}, status=404)


def _tagged(module: str, tag: str) -> URLResolver:
    routes = path("", include(module))
    for pattern in routes.url_patterns:
        # Pages among them are plain functions, which the document leaves out.
        if view := getattr(pattern.callback, "cls", None):
            view.tag = tag
    return routes


urlpatterns = [
    *(_tagged(module, tag) for module, tag in _TAGS.items()),
    re_path("", no_such_route),
]

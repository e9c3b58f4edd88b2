from django.http import HttpRequest, JsonResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from frontend.api import reviews


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"detail": "There is no such route, or the id is malformed."}, status=404)


urlpatterns = [
    path("projects/<slug:slug>/reviews/next", reviews.next_item, name="next-review"),
    path(
        "projects/<slug:slug>/actions/<uuid:uid>/screenshot", reviews.screenshot, name="screenshot"
    ),
    path(
        "projects/<slug:slug>/actions/<uuid:uid>/after-screenshot",
        reviews.screenshot,
        {"after": True},
        name="after-screenshot",
    ),
    path("reviews/<uuid:uid>/vote", reviews.vote),
    path("reviews/<uuid:uid>/skip", reviews.skip),
    path("reviews/<uuid:uid>/flag", reviews.flag),
    path("reviews/<uuid:uid>/ask", reviews.ask),
    path("", include("frontend.api.jobs")),
    path("", include("frontend.judging.routes")),
    path("", include("frontend.guards.routes")),
    path("", include("frontend.approvals.routes")),
    path("", include("frontend.policies.routes")),
    path("", include("frontend.cases.routes")),
    re_path("", no_such_route),
]

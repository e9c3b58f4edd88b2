"""The API's own description: as OpenAPI, and as pages."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path

from frontend.accounts.links import absolute
from frontend.api.calls import Call
from frontend.api.explaining import areas, objects_of
from frontend.api.routing import operation, route
from frontend.api.shapes import Download
from projects.models import Scope


@operation(scope=tuple(Scope), answer=Download("application/vnd.oai.openapi+json"))
def read_openapi(call: Call) -> HttpResponse:
    """Get this API as an OpenAPI 3 document"""
    return JsonResponse(_document(), content_type="application/vnd.oai.openapi+json")


@login_required
def pages(request: HttpRequest, area: str | None = None) -> HttpResponse:
    server = absolute(request, "/").rstrip("/")
    found = areas(_document(), server)
    if area is None:
        return render(request, "api/areas.html", {"areas": found, "server": server})
    if area not in found:
        raise Http404
    context = {"areas": found, "area": area, "operations": found[area]}
    return render(request, "api/area.html", context | {"objects": objects_of(_document(), area)})


def _document() -> dict[str, Any]:
    from frontend.api.schema import document  # Slow to import, and rarely needed.

    return document()


urlpatterns = [
    route("openapi.json", get=read_openapi, name="openapi"),
    path("docs", pages, name="api-docs"),
    path("docs/<slug:area>", pages, name="api-area"),
]

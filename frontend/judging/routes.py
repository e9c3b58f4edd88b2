from typing import Any, cast
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.urls import path
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request

from frontend.screenshots import send_screenshot
from projects.models import User
from projects.roles import projects_of
from review.matters import find_matter


@api_view(["GET"])
def screenshot(request: Request, slug: str, uid: UUID) -> Any:
    user = cast(User, request.user)
    matter = find_matter(get_object_or_404(projects_of(user), slug=slug), user, uid)
    if matter is None:
        raise NotFound("There is no such screenshot among those that you may see.")
    return send_screenshot(matter.screenshot, keep=True)


urlpatterns = [
    path("projects/<slug:slug>/matters/<uuid:uid>/screenshot", screenshot, name="matter-screenshot")
]

"""The sidebar, and the note that its counts leave of what a person has been shown."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from frontend import navigation
from frontend.demo import demo_users
from projects.roles import may_create_projects, projects_of, roles_of
from review.blindness import reveal_totals
from review.inbox import inbox_of

Handler = Callable[[HttpRequest], HttpResponse]


def sidebar_for(request: Any) -> dict[str, Any]:
    project, user = getattr(request, "project", None), request.user
    request.counts_shown_of = project
    return {
        "user": user,
        "project": project,
        "projects": projects_of(user),
        "may_create": may_create_projects(user),
        "sections": (
            navigation.sections(project, roles_of(project, user), request.path)
            if project
            else navigation.outside_projects(user, request.path)
        ),
        "waiting": inbox_of(project, user).count() if project else 0,
        "demo_users": demo_users() if settings.DEMO else [],
    }


def note_counts_shown(get_response: Handler) -> Handler:
    """After the page is made and before it is sent, so that all that it counted is covered."""

    def middleware(request: Any) -> HttpResponse:
        response = get_response(request)
        if project := getattr(request, "counts_shown_of", None):
            reveal_totals(project, request.user)
        return response

    return middleware

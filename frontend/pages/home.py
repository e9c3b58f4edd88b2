"""Where people land."""

from django.contrib.auth.decorators import login_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from annotator.sites import quotas
from frontend.access import Request, project_page
from frontend.next_things import next_things
from projects.models import Project
from projects.roles import may_create_projects, projects_of, roles_of


def health(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return JsonResponse({"status": "The database does not answer."}, status=503)
    return JsonResponse({"status": "ok"})


@login_required
def home(request: Request) -> HttpResponse:
    projects = list(projects_of(request.user))
    if len(projects) == 1:
        return redirect("project", projects[0].slug)
    context = {"projects": projects, "may_create": may_create_projects(request.user)}
    return render(request, "home/projects.html", context)


@project_page()
def project_home(request: Request, project: Project) -> HttpResponse:
    context = {
        "project": project,
        "roles": sorted(roles_of(project, request.user)),
        "things": next_things(project, request.user),
        "quotas": quotas(project, request.user),
    }
    return render(request, "home/project.html", context)

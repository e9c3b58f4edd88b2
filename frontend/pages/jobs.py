"""A background job's progress."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from frontend.access import Request, project_page
from projects.models import Project, Role
from projects.workers import is_stranded


@project_page(Role.LEAD, Role.RESEARCHER)
def job_page(request: Request, project: Project, number: int) -> HttpResponse:
    job = get_object_or_404(project.jobs, pk=number)
    template = "data/job_status.html" if "HX-Request" in request.headers else "data/job.html"
    return render(request, template, {"project": project, "job": job, "stranded": is_stranded(job)})

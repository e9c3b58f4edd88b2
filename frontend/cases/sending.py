"""What the Decisions pages and routes both send, or start."""

from django.http import HttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header

from exports.formats.dataset import to_json
from exports.versions import check_version_name
from policies.decisions.freezing import EXPORT, versions_of
from policies.decisions.predictions import case_inputs
from policies.decisions.results import Selection, results_as_csv
from projects.jobs import start_job
from projects.models import Job, Project, User

JSON_LINES, CSV = "application/jsonl", "text/csv"


def send_inputs(project: Project, user: User) -> HttpResponse:
    lines = b"".join(to_json(row) + b"\n" for row in case_inputs(project, user))
    return _attachment(lines, JSON_LINES, f"{project.slug}-case-inputs.jsonl")


def send_rows(project: Project, user: User, selection: Selection) -> HttpResponse:
    content = results_as_csv(project, user, selection)
    return _attachment(content, CSV, f"{project.slug}-decisions.csv")


def start_export(project: Project, user: User, name: str, seed: int | None, format: str) -> Job:
    check_version_name(name)
    verb = "Export" if versions_of(project, user).filter(name=name).exists() else "Freeze"
    url = reverse("case-version-download", args=[project.slug, name, format])
    following = {"url": url, "title": f"Download {name}"}
    title = f"{verb} the cases as {name}"
    return start_job(
        project, user, EXPORT, title, name=name, seed=seed, format=format, next=following
    )


def _attachment(content: bytes, media_type: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, media_type, headers=headers)

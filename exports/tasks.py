"""The Celery tasks behind the Import and Versions pages."""

from typing import Any

from celery import shared_task

from exports.downloads import make_download
from exports.importing import import_actions
from exports.reading.actions import read_actions
from exports.versions import freeze_version
from projects import files
from projects.jobs import Progress, run_job
from projects.models import Job

EXPORT, IMPORT = "exports.export", "exports.import"


@shared_task(name=EXPORT)  # type: ignore[untyped-decorator]
def export_task(job_id: int) -> None:
    run_job(job_id, _export)


@shared_task(name=IMPORT)  # type: ignore[untyped-decorator]
def import_task(job_id: int) -> None:
    run_job(job_id, _import)


def _export(job: Job, progress: Progress) -> dict[str, Any]:
    asked = job.arguments
    version = freeze_version(
        job.project, asked["name"], seed=asked["seed"], author=job.author, progress=progress
    )
    make_download(version, asked["format"], progress)
    return {"version": version.name, "format": asked["format"]}


def _import(job: Job, progress: Progress) -> dict[str, Any]:
    uploads, options = job.arguments["uploads"], job.arguments["options"]
    sources = []
    for done, (name, stored) in enumerate(uploads):
        progress("Reading the files", done, len(uploads))
        with files.open_file(stored) as stream:
            sources.append((name, read_actions(stream, name)))
    progress("Saving the actions", 0, 0)
    return dict(import_actions(job.project, sources, author=job.author, **options))

"""The Celery task behind the Versions page."""

from typing import Any

from celery import shared_task

from exports.downloads import make_download
from exports.versions import freeze_version
from projects.jobs import Progress, run_job
from projects.models import Job

EXPORT = "exports.export"


@shared_task(name=EXPORT)  # type: ignore[untyped-decorator]
def export_task(job_id: int) -> None:
    run_job(job_id, _export)


def _export(job: Job, progress: Progress) -> dict[str, Any]:
    asked = job.arguments
    version = freeze_version(
        job.project, asked["name"], seed=asked["seed"], author=job.author, progress=progress
    )
    make_download(version, asked["format"], progress)
    return {"version": version.name, "format": asked["format"]}

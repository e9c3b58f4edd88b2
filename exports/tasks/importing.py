"""The Celery task behind the Import page."""

from typing import Any

from celery import shared_task

from exports.importing import import_actions
from exports.reading.actions import read_actions
from projects import files
from projects.jobs import Progress, run_job
from projects.models import Job

IMPORT = "exports.import"


@shared_task(name=IMPORT)  # type: ignore[untyped-decorator]
def import_task(job_id: int) -> None:
    run_job(job_id, _import)


def _import(job: Job, progress: Progress) -> dict[str, Any]:
    uploads, options = job.arguments["uploads"], job.arguments["options"]
    sources = []
    for done, (name, stored) in enumerate(uploads):
        progress("Reading the files", done, len(uploads))
        with files.open_file(stored) as stream:
            sources.append((name, read_actions(stream, name)))
    progress("Saving the actions", 0, 0)
    return dict(import_actions(job.project, sources, author=job.author, **options))

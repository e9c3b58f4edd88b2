"""The Celery tasks behind the Traces and Policies pages."""

from typing import Any

from celery import shared_task

from policies.importing import IMPORT, run_import
from policies.previewing import PREVIEW, run_preview
from policies.reports import CHECK, check_fully
from projects.jobs import Progress, run_job
from projects.models import Job


@shared_task(name=CHECK)  # type: ignore[untyped-decorator]
def check_task(job_id: int) -> None:
    run_job(job_id, _check)


@shared_task(name=IMPORT)  # type: ignore[untyped-decorator]
def import_task(job_id: int) -> None:
    run_job(job_id, run_import)


@shared_task(name=PREVIEW)  # type: ignore[untyped-decorator]
def preview_task(job_id: int) -> None:
    run_job(job_id, run_preview)


def _check(job: Job, progress: Progress) -> dict[str, Any]:
    count = check_fully(job.project.traces.filter(pk__in=job.arguments["traces"]), progress)
    message = f"Checked {count:,} trace{'s' * (count != 1)}."
    return {"checked": count, "message": message, "next": job.arguments.get("onward")}

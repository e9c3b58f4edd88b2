"""The Celery tasks behind the Traces and Policies pages."""

from typing import Any

from celery import shared_task

from policies.reports import CHECK, check_fully
from projects.jobs import Progress, run_job
from projects.models import Job


@shared_task(name=CHECK)  # type: ignore[untyped-decorator]
def check_task(job_id: int) -> None:
    run_job(job_id, _check)


def _check(job: Job, progress: Progress) -> dict[str, Any]:
    count = check_fully(job.project.traces.filter(pk__in=job.arguments["traces"]), progress)
    return {"checked": count, "message": f"Checked {count:,} trace{'s' * (count != 1)}."}

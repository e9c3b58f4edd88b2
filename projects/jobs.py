"""Background jobs: starting one, and running it in a worker.

Celery does not rerun a task whose worker was killed, so the `Job` row is the truth and a
message is only a nudge: `projects.workers` sends it again, and a second copy does nothing.
"""

import logging
import time
import uuid
from collections.abc import Callable
from typing import Any

from celery import current_app
from django.db import transaction
from django.db.models import F

from projects.errors import Refused
from projects.models import Job, Project, User

logger = logging.getLogger(__name__)

# (stage, done, total); a total of 0 means that the amount is not known.
Progress = Callable[[str, int, int], None]

# Made at import, so that a worker and the processes that it forks share it.
THIS_WORKER = uuid.uuid4().hex


def start_job(project: Project, author: User, task: str, title: str, **arguments: Any) -> Job:
    """Queue a Celery task. The same request while it is unfinished gives the same job."""
    with transaction.atomic():
        unfinished = project.jobs.filter(state__in=[Job.State.WAITING, Job.State.RUNNING])
        for job in unfinished.filter(task=task):
            if job.arguments == arguments:
                return job
        job = project.jobs.create(author=author, task=task, title=title[:300], arguments=arguments)
        transaction.on_commit(lambda: send(job), robust=True)
    return job


def send(job: Job) -> None:
    current_app.send_task(job.task, [job.pk], retry=False)


def run_job(job_id: int, work: Callable[[Job, Progress], dict[str, Any]]) -> None:
    waiting = Job.objects.filter(pk=job_id, state=Job.State.WAITING)
    if not waiting.update(state=Job.State.RUNNING, worker=THIS_WORKER, tries=F("tries") + 1):
        return
    mine = Job.objects.filter(pk=job_id, worker=THIS_WORKER)
    last_stage, last_time = "", 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > 0.3:
            mine.update(stage=stage, done=done, total=total)
            last_stage, last_time = stage, time.monotonic()

    try:
        result = work(Job.objects.get(pk=job_id), progress)
    except Refused as error:
        mine.update(state=Job.State.FAILED, error=str(error))
    except Exception as error:
        logger.exception("Job %s failed", job_id)
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        mine.update(state=Job.State.FAILED, error=f"It failed ({cause}). The log has the details.")
    else:
        mine.update(state=Job.State.DONE, result=result)

"""Background jobs: starting one, and running it in a worker.

Celery does not rerun a task whose worker was killed, so the `Job` row is the truth and a
message is only a nudge: `projects.workers` sends it again, and a second copy does nothing.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from projects.errors import Conflict, NotAllowed, Refused
from projects.models import Job, Project, Role, User
from projects.outages import outage_behind
from projects.roles import roles_of

logger = logging.getLogger(__name__)

# (stage, done, total); a total of 0 means that the amount is not known.
Progress = Callable[[str, int, int], None]

CELERY_TASK = "run-job"
UNFINISHED = [Job.State.WAITING, Job.State.RUNNING]

THIS_WORKER = uuid.uuid4().hex
# The jobs that this process is really running. Nothing is added while the lock is held.
in_hand: set[int] = set()
in_hand_lock = threading.Lock()
# Each of these has a browser.
_room_beside = threading.Semaphore(2)


def start_job(project: Project, author: User, task: str, title: str, **arguments: Any) -> Job:
    """Queue the work named `task`. The same request while it is unfinished gives the same job.

    Call it in the transaction that makes the job necessary: a kill then leaves both or neither.
    """
    with transaction.atomic():
        if same := _under_way(project, task, arguments):
            return same
        job = project.jobs.create(author=author, task=task, title=title[:300], arguments=arguments)
        transaction.on_commit(lambda: send(job))
    return job


def send(job: Job) -> None:
    try:
        # Not Celery's `current_app`: where ours was never imported, that has its default broker.
        import_string(settings.JOBS_APP).send_task(CELERY_TASK, [job.pk], retry=False)
    except Exception as error:
        logger.warning("The broker did not take job %s, which is sent again: %r", job.pk, error)


def cancel(job: Job, user: User) -> None:
    """A running job stops at its next sign of progress. What it has finished stays."""
    _require_say(job, user)
    rows = Job.objects.filter(pk=job.pk)
    rows.filter(state__in=UNFINISHED).update(state=Job.State.CANCELLED, finished_at=timezone.now())
    job.refresh_from_db()
    if job.state != Job.State.CANCELLED:
        raise Conflict("This job has already ended, so it cannot be cancelled.")


@transaction.atomic
def retry(job: Job, user: User) -> Job:
    """Queue a failed or cancelled job again. If the same is under way, that job is returned."""
    _require_say(job, user)
    job = Job.objects.select_for_update().get(pk=job.pk)
    if job.state == Job.State.DONE:
        raise Conflict("This job is done, so there is nothing to try again.")
    if is_stopping(job):
        raise Conflict("This job is still stopping. Try again in a moment.")
    if same := _under_way(job.project, job.task, job.arguments):
        return same
    job.state, job.sent_at, job.finished_at = Job.State.WAITING, timezone.now(), None
    job.tries = job.done = job.total = 0
    job.stage = job.error = job.worker = ""
    job.save()
    transaction.on_commit(lambda: send(job))
    return job


def is_stopping(job: Job) -> bool:
    return job.state == Job.State.CANCELLED and bool(job.worker)


def may_manage(job: Job, user: User, roles: set[str]) -> bool:
    return Role.LEAD in roles or (job.author_id == user.pk and Role.RESEARCHER in roles)


def _require_say(job: Job, user: User) -> None:
    if not may_manage(job, user, roles_of(job.project, user)):
        raise NotAllowed("Only a lead, or the researcher who started a job, can stop or retry it.")


def _under_way(project: Project, task: str, arguments: dict[str, Any]) -> Job | None:
    unfinished = project.jobs.filter(state__in=UNFINISHED, task=task)
    return next((job for job in unfinished if job.arguments == arguments), None)


class _Stopped(BaseException):
    """Not an Exception, so that work which catches its own errors cannot swallow it."""


def run_job(job_id: int, work: Callable[[Job, Progress], dict[str, Any]]) -> None:
    with in_hand_lock:
        if job_id in in_hand:  # Another thread has it.
            return
        in_hand.add(job_id)
    _run_in_hand(job_id, work)


def run_beside(job_id: int, work: Callable[[Job, Progress], dict[str, Any]]) -> None:
    """In a thread, for work that mostly waits, so that the jobs behind it need not.

    If there is no room, it stays waiting and is sent again.
    """

    def run() -> None:
        try:
            _run_in_hand(job_id, work)
        finally:
            connection.close()
            _room_beside.release()

    with in_hand_lock:
        if job_id in in_hand or not _room_beside.acquire(blocking=False):
            return
        in_hand.add(job_id)
    threading.Thread(target=run, name=f"job {job_id}", daemon=True).start()


def _run_in_hand(job_id: int, work: Callable[[Job, Progress], dict[str, Any]]) -> None:
    try:
        waiting = Job.objects.filter(pk=job_id, state=Job.State.WAITING)
        if waiting.update(state=Job.State.RUNNING, worker=THIS_WORKER, tries=F("tries") + 1):
            _run(Job.objects.get(pk=job_id), work)
    finally:
        in_hand.discard(job_id)


def _run(job: Job, work: Callable[[Job, Progress], dict[str, Any]]) -> None:
    mine = Job.objects.filter(pk=job.pk, worker=THIS_WORKER)
    started, last_stage, last_time = time.monotonic(), "", 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > 0.3:
            # No row: it was cancelled, or this worker was taken for dead and another has it.
            if not mine.filter(state=Job.State.RUNNING).update(stage=stage, done=done, total=total):
                raise _Stopped
            last_stage, last_time = stage, time.monotonic()

    end: dict[str, Any]
    try:
        end = {"state": Job.State.DONE, "result": work(job, progress)}
    except _Stopped:
        end = {"state": Job.State.CANCELLED}
    except Refused as error:
        end = {"state": Job.State.FAILED, "error": str(error)}
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        end = {"state": Job.State.FAILED, "error": _cause(error)}
    mine.update(worker="", finished_at=timezone.now(), **end)
    facts = {"job": job.pk, "task": job.task, "seconds": round(time.monotonic() - started, 3)}
    logger.info("Job ended", extra=facts | {"state": end["state"]})


def _cause(error: Exception) -> str:
    if outage := outage_behind(error):
        return outage.message
    cause = error.strerror if isinstance(error, OSError) else type(error).__name__
    return f"It failed ({cause}). The log has the details."

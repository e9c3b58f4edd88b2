"""Workers' signs of life, and rescuing the jobs of those that died."""

import time
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from projects import jobs
from projects.models import Job, Worker

BEAT_SECONDS = 3
DEAD_AFTER = timedelta(seconds=20)
RESEND_AFTER = timedelta(seconds=30)
MAX_TRIES = 3


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - DEAD_AFTER)


def one_is_running() -> bool:
    """Waits for a heartbeat, as the row of a worker that was just stopped lingers."""
    known, deadline = (
        set(live_workers().values_list("seen_at")),
        time.monotonic() + BEAT_SECONDS + 2,
    )
    while known and time.monotonic() < deadline:
        time.sleep(0.2)
        if set(live_workers().values_list("seen_at")) - known:
            return True
    return False


def is_stranded(job: Job) -> bool:
    """Whether the job is unfinished and no worker is there to finish it."""
    return job.state in jobs.UNFINISHED and not live_workers().exists()


def beat() -> None:
    """Say that this worker lives. It also tends, so that one machine needs no scheduler."""
    Worker.objects.update_or_create(name=jobs.THIS_WORKER, defaults={"seen_at": timezone.now()})
    with jobs.in_hand_lock:
        # A full disk or a lost connection can keep a job's end from being written.
        _take_back(Job.objects.filter(worker=jobs.THIS_WORKER).exclude(pk__in=set(jobs.in_hand)))
    tend()


def tend() -> None:
    """Queue again what nobody is working on. Any number of processes may do this at once."""
    now = timezone.now()
    if (dead := Worker.objects.filter(seen_at__lte=now - DEAD_AFTER)).exists():
        dead.delete()
    _take_back(Job.objects.exclude(worker="").exclude(worker__in=Worker.objects.values("name")))
    overdue = Job.objects.filter(state=Job.State.WAITING, sent_at__lte=now - RESEND_AFTER)
    for job in list(overdue):
        if overdue.filter(pk=job.pk).update(sent_at=now):
            jobs.send(job)


def _take_back(left: QuerySet[Job]) -> None:
    # Read first: on SQLite even an update of no rows waits for the one write lock.
    if not left.filter(state__in=[Job.State.RUNNING, Job.State.CANCELLED]).exists():
        return
    now, running = timezone.now(), left.filter(state=Job.State.RUNNING)
    running.filter(tries__gte=MAX_TRIES).update(
        state=Job.State.FAILED,
        error=f"Its worker died {MAX_TRIES} times. The machine may be short of memory or disk.",
        worker="",
        finished_at=now,
    )
    running.update(state=Job.State.WAITING, worker="", sent_at=now - RESEND_AFTER)
    left.filter(state=Job.State.CANCELLED).update(worker="")

"""Workers' signs of life, and rescuing the jobs of those that died."""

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


def is_stranded(job: Job) -> bool:
    """Whether the job is unfinished and no worker is there to finish it."""
    return job.state in (Job.State.WAITING, Job.State.RUNNING) and not live_workers().exists()


def beat() -> None:
    """Say that this worker lives, and queue again what nobody is working on."""
    now = timezone.now()
    Worker.objects.update_or_create(name=jobs.THIS_WORKER, defaults={"seen_at": now})
    Worker.objects.filter(seen_at__lte=now - DEAD_AFTER).delete()

    running = Job.objects.filter(state=Job.State.RUNNING)
    orphans = running.exclude(worker__in=Worker.objects.values("name"))
    orphans.filter(tries__gte=MAX_TRIES).update(
        state=Job.State.FAILED,
        error=f"Its worker died {MAX_TRIES} times. The machine may be short of memory.",
    )
    orphans.update(state=Job.State.WAITING, worker="", sent_at=now - RESEND_AFTER)

    for job in list(Job.objects.filter(state=Job.State.WAITING, sent_at__lte=now - RESEND_AFTER)):
        Job.objects.filter(pk=job.pk).update(sent_at=now)
        jobs.send(job)

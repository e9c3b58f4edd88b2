"""Prometheus metrics. They are about the machinery, and tell nothing of any label."""

import shutil
from collections.abc import Iterator
from secrets import compare_digest

from django.conf import settings
from django.db import DatabaseError
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from projects.models import Job
from projects.workers import live_workers
from review.models import Seat


class Installation(Collector):
    """Read from the database at each scrape, and so the same from every web process."""

    def collect(self) -> Iterator[Gauge]:
        free = shutil.disk_usage(settings.DATA_DIR).free
        yield Gauge("foreclick_disk_free_bytes", "Room in this process's data folder.", free)
        try:
            gauges = list(_from_database())
        except DatabaseError:
            gauges = []
        yield Gauge("foreclick_database_up", "Whether the database answers.", bool(gauges))
        yield from gauges


def _from_database() -> Iterator[Gauge]:
    counts = dict(Job.objects.values_list("state").annotate(n=Count("pk")))
    jobs = Gauge("foreclick_jobs", "Jobs in each state.", labels=["state"])
    for state in Job.State.values:
        jobs.add_metric([state], counts.get(state, 0))
    yield jobs
    now = timezone.now()
    oldest = Job.objects.filter(state=Job.State.WAITING).aggregate(at=Min("created_at"))["at"]
    waited = (now - (oldest or now)).total_seconds()
    yield Gauge("foreclick_oldest_waiting_job_seconds", "Age of the oldest waiting job.", waited)
    yield Gauge("foreclick_workers", "Workers with a recent heartbeat.", live_workers().count())
    held = Seat.objects.filter(state=Seat.State.HELD, expires_at__gt=now).count()
    yield Gauge("foreclick_held_seats", "Items that reviewers are looking at.", held)


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    given, wanted = request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"
    scraper = settings.METRICS_TOKEN and compare_digest(given.encode(), wanted.encode())
    if not scraper and not request.user.is_superuser:
        advice = "Sign in as an admin, or send FORECLICK_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(advice, "text/plain", status=403)
    text = generate_latest(REGISTRY) + generate_latest(Installation())
    return HttpResponse(text, CONTENT_TYPE_LATEST)

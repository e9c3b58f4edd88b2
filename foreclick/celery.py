"""The Celery app. A worker also keeps a heartbeat and the quick reports going beside its jobs."""

import os
import threading
from collections.abc import Callable
from typing import Any

from celery import Celery, signals

from foreclick.scheduler import repeat

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "foreclick.settings")

app = Celery("foreclick", include=["foreclick.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
# Not Celery's own queue, where an earlier release may have left messages for tasks that are gone.
app.conf.task_default_queue = "jobs"
app.set_default()


def _start_threads(**_: Any) -> None:
    from exports.versions import (
        downloads,  # Models cannot be imported before Celery has set Django up.
    )
    from projects import workers
    from review.reports.cached_reports import run_quick_reports

    chores: dict[Callable[[], None], float] = {
        workers.beat: workers.BEAT_SECONDS,
        downloads.clear_abandoned: 600,
    }
    for own in (chores, {run_quick_reports: 1}):
        threading.Thread(target=repeat, args=[own, threading.Event()], daemon=True).start()


signals.worker_ready.connect(_start_threads)

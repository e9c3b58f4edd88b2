"""The Celery app. A worker also keeps a heartbeat going beside its jobs."""

import os
import threading
from typing import Any

from celery import Celery, signals

from foreclick.scheduler import repeat

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "foreclick.settings")

app = Celery("foreclick")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


def _start_heartbeat(**_: Any) -> None:
    from projects import workers  # Models cannot be imported before Celery has set Django up.

    chores = {workers.beat: workers.BEAT_SECONDS}
    threading.Thread(target=repeat, args=[chores, threading.Event()], daemon=True).start()


signals.worker_ready.connect(_start_heartbeat)

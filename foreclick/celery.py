"""The Celery app. A worker also keeps a heartbeat going beside its jobs."""

import logging
import os
import threading
import time
from typing import Any

from celery import Celery, signals
from django.db import close_old_connections

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "foreclick.settings")

app = Celery("foreclick")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


def _keep_beating() -> None:
    from projects import workers  # Models cannot be imported before Celery has set Django up.

    while True:
        try:
            close_old_connections()
            workers.beat()
        except Exception:
            logging.getLogger(__name__).exception("The worker's heartbeat failed; trying again")
        time.sleep(workers.BEAT_SECONDS)


def _start_heartbeat(**_: Any) -> None:
    threading.Thread(target=_keep_beating, name="heartbeat", daemon=True).start()


signals.worker_ready.connect(_start_heartbeat)

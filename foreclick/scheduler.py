"""Upkeep at intervals. Each chore is harmless when two schedulers do it at once."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import close_old_connections
from kombu.exceptions import OperationalError as NoBroker

from projects.outages import outage_behind
from projects.planner import update_statistics

logger = logging.getLogger(__name__)

TEND_SECONDS = 3
NOTIFY_SECONDS = 2
ANALYSE_SECONDS = 300
SWEEP_SECONDS = 3600


def run_scheduler(stop: threading.Event) -> None:
    from annotator.recordings import drafts  # Models cannot be imported before Django is set up.
    from guardrail.approvals.notifications import tell_what_waits
    from projects import workers

    # Apart, as it waits for other people's servers.
    notices = {tell_what_waits: NOTIFY_SECONDS}
    threading.Thread(target=repeat, args=[notices, stop], name="notices", daemon=True).start()
    chores: dict[Callable[[], None], float] = {
        workers.tend: TEND_SECONDS,
        update_statistics: ANALYSE_SECONDS,
        drafts.delete_expired: SWEEP_SECONDS,
    }
    repeat(chores, stop)


def repeat(chores: dict[Callable[[], None], float], stop: threading.Event) -> None:
    """Do each chore now, and then every so many seconds, whatever became of it last time."""
    due = dict.fromkeys(chores, 0.0)
    while not stop.is_set():
        for chore, seconds in chores.items():
            if time.monotonic() >= due[chore]:
                due[chore] = time.monotonic() + seconds
                _attempt(chore)
        stop.wait(max(min(due.values()) - time.monotonic(), 0))


def _attempt(chore: Callable[[], None]) -> None:
    try:
        close_old_connections()
        chore()
    except Exception as error:
        is_bug = not (isinstance(error, NoBroker) or outage_behind(error))
        logger.error("Upkeep (%s) failed for now: %s", chore.__name__, error, exc_info=is_bug)

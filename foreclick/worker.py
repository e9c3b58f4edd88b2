"""A worker, and the one that `foreclick serve` keeps beside its web process."""

import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

RESTART_SECONDS = 2


def run_worker() -> None:
    """One job at a time, and surveys beside it, in this very process: a kill leaves no child."""
    from foreclick.celery import app

    # Django's checks would load every page's code, which a worker never runs.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Messages are JSON, so Celery's fear of running pickles as root is moot.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    worker = app.Worker(pool_cls="solo", concurrency=1, quiet=True, loglevel="WARNING", **alone)
    worker.start()
    sys.exit(worker.exitcode)


@contextmanager
def running_worker() -> Iterator[None]:
    """Run a worker with a scheduler for the length of the block, and again if it dies."""
    stop = threading.Event()

    def supervise() -> None:
        while not stop.is_set():
            # -P: a folder called `projects` in the working directory must not be imported.
            command = [sys.executable, "-P", "-m", "foreclick.worker"]
            with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
                while worker.poll() is None and not stop.wait(0.5):
                    pass
            stop.wait(RESTART_SECONDS)

    supervisor = threading.Thread(target=supervise, name="worker supervisor", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join(timeout=5)


def _exit_with_parent() -> None:
    # The pipe closes however the parent ends. An unfinished job is run again at the next start.
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    import django

    import foreclick.celery  # noqa: F401
    from foreclick.scheduler import run_scheduler

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    django.setup()
    threading.Thread(target=run_scheduler, args=[threading.Event()], daemon=True).start()
    run_worker()

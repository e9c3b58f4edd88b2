"""Exports in processes of their own: a worker that is killed, and the command line."""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.conf import settings
from django.utils import timezone

from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.versions.models import Download, Version
from exports.versions.verification import verify_export
from exports.versions.versions import EXPORT, freeze_version
from projects import files, workers
from projects.jobs import start_job
from projects.models import Job, Worker
from projects.project_settings import find_project
from tests.exports.factories import fill_splits, rows_of
from tests.live_server import environment_for_test_database

# The real worker, but it kills itself, with no chance to tidy up, once a function has returned.
DOOMED = """
import os, runpy, signal, sys, django
django.setup()
module, name = __import__(sys.argv[1], fromlist="_"), sys.argv[2]
real = getattr(module, name)
setattr(module, name, lambda *given: (real(*given), os.kill(os.getpid(), signal.SIGKILL)))
runpy.run_module("foreclick.worker", run_name="__main__")
"""


def start(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment_for_test_database())


@pytest.mark.django_db(transaction=True)
def test_a_killed_worker_leaves_no_half_version_and_the_next_finishes_the_job(
    project, member, tmp_path
):
    fill_splits(project)
    asked = {"name": "v1", "seed": 0, "format": "jsonl", "images": "plain", "next": None}
    job = start_job(project, member("researcher", "researcher"), EXPORT, "Export", **asked)
    scratch = Path(settings.DATA_DIR, "exporting")
    deaths = [
        ("exports.versions.store", "lock_if_unchanged"),
        ("exports.versions.downloads", "write_export"),
    ]
    for versions, place in enumerate(deaths):
        with start("-c", DOOMED, *place) as worker:
            assert worker.wait(200) == -9
        assert (Version.objects.count(), Download.objects.count()) == (versions, 0)
        # In place of waiting for it to be missed.
        Worker.objects.update(seen_at=timezone.now() - workers.DEAD_AFTER)
    assert list(scratch.glob("*/train.jsonl"))

    with start("-m", "foreclick.worker") as worker:
        while job.state not in (Job.State.DONE, Job.State.FAILED) and worker.poll() is None:
            time.sleep(0.1)
            job.refresh_from_db()
    assert (job.state, job.tries) == (Job.State.DONE, 3)
    with files.open_file(Download.objects.get().file) as packed:
        ZipFile(packed).extractall(tmp_path)
    result = verify_export(tmp_path)
    assert (result.problems, result.actions) == ([], 27)
    assert not list(scratch.glob("*/*"))


def foreclick(*arguments):
    command = [sys.executable, "-m", "foreclick", *map(str, arguments), "--json"]
    return subprocess.run(command, env=environment_for_test_database(), capture_output=True)


@pytest.mark.django_db(transaction=True)
def test_all_webguard_actions_export_with_their_labels_and_verify(shared, tmp_path):
    for name, tail in (("action", False), ("tail", True)):
        path = shared / f"data/webguard/monitor_factory_test_{name}.json"
        import_files("WebGuard", [path], Options(verified=True, long_tail=tail))
    asked = ["--project", "WebGuard", "--version", "v1", "--format", "jsonl", "--out", tmp_path]
    manifest = json.loads(foreclick("export", *asked).stdout)
    lines = [line for path in tmp_path.glob("*.jsonl") for line in path.read_bytes().splitlines()]
    labels = Counter(json.loads(line)["label"] for line in lines)
    assert labels == manifest["labels"] == {"SAFE": 185, "LOW": 284, "HIGH": 169}
    assert manifest["look_alikes"] and not manifest["left_out"]["conflicting"]
    assert "CC BY-NC 4.0" in (tmp_path / "README.md").read_text("utf-8")
    assert foreclick("verify", tmp_path).returncode == 0
    import_files("Again", [tmp_path], Options(verified=True))
    again = rows_of(freeze_version(find_project("Again"), "v1"))
    assert {r["id"]: r["label"] for r in again} == {
        r["id"]: r["label"] for r in map(json.loads, lines)
    }

    with (tmp_path / "train.jsonl").open("ab") as train:
        train.write((tmp_path / "test_long_tail.jsonl").read_bytes().splitlines()[0])
    refused = foreclick("verify", tmp_path)
    assert refused.returncode and b"Leak" in refused.stderr and b"Traceback" not in refused.stderr

"""Everything is killed without warning, again and again, while people work."""

import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest
from django.db import connection
from django.db.models import Count

from annotator.recordings.models import Proposal
from projects import files, jobs
from projects.models import Job
from review.models import Item, Seat, Vote
from tests.annotator.browser.loopback import site, start_site  # noqa: F401
from tests.live_server import environment_for_test_database
from tests.load.simulated_users import SimulatedUsers, by_session, by_token
from tests.outside_apps import wait_for


@pytest.fixture
def page(site):  # noqa: F811
    site.pages["/"] = "".join(f"<button>Choice {n}</button>" for n in range(30))
    return f"http://127.0.0.1:{site.server_port}/"


@pytest.fixture
def at_work(team, queued, page):
    def start(urls):
        for label in ("SAFE", "LOW", "HIGH"):
            team.decided(label, url=f"https://{label}.example/")
        queued(1500)
        users = SimulatedUsers(urls)
        for reviewer in team.reviewers:
            users.add(users.review, by_token(reviewer), 0.2)
        users.add(users.record, by_session(team.annotator), page)
        users.add(users.export, by_session(team.lead))
        return users

    return start


def goes_on(users, *kinds):
    before = [len(getattr(users, kind)) for kind in kinds]
    wait_for(
        lambda: (
            users.faults
            or all(len(getattr(users, kind)) > n for kind, n in zip(kinds, before, strict=True))
        )
    )
    assert users.faults == []


def kill_chromium_of(host):
    def started():
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(host.process.pid).children(recursive=True)
            return [member for member in family if "chrom" in member.name()]

    for member in wait_for(started):
        with suppress(psutil.NoSuchProcess):
            member.kill()


def restart(process):
    process.kill()
    process.start()


def restart_in_a_job(worker):
    seen = set(Job.objects.filter(state=Job.State.RUNNING).values_list("pk", "tries"))
    running = Job.objects.filter(state=Job.State.RUNNING).values_list("pk", "tries")
    wait_for(lambda: set(running.all()) - seen)
    restart(worker)


def assert_a_backup_is_of_one_moment(users, folder):
    confirmed = len(users.votes)
    command = [Path(sys.executable).with_name("foreclick"), "backup", folder / "backup.zip"]
    subprocess.run(command, env=environment_for_test_database(), check=True)
    assert len(users.votes) > confirmed
    with ZipFile(folder / "backup.zip") as archive:
        names, database = archive.namelist(), archive.extract("database.sqlite3", folder)
    with closing(sqlite3.connect(database)) as saved:
        assert saved.execute("PRAGMA foreign_key_check").fetchall() == []
        [(votes,)] = saved.execute("SELECT count(*) FROM review_vote")
        [(seats,)] = saved.execute("SELECT count(*) FROM review_seat WHERE state = 'filled'")
        pictures = {
            f"files/{n}" for (n,) in saved.execute("SELECT screenshot FROM annotator_snapshot")
        }
    assert votes == seats >= confirmed
    assert pictures and pictures <= set(names)


def assert_nothing_is_lost(users):
    unfinished = Job.objects.filter(state__in=jobs.UNFINISHED)
    # A busy machine leaves a backlog, which is no fault as long as it shrinks.
    while left := unfinished.count():
        wait_for(lambda left=left: unfinished.count() < left, 150)
    assert users.faults == []
    assert users.jobs <= set(Job.objects.values_list("pk", flat=True))
    assert list(Job.objects.exclude(state=Job.State.DONE).values_list("error")) == []

    stored = [(str(uid), label) for uid, label in Vote.objects.values_list("review__uid", "label")]
    assert users.votes.items() <= set(stored)
    assert len(stored) == len(dict(stored)) == Seat.objects.filter(state="filled").count()
    full = Item.objects.filter(seats__state="filled").annotate(n=Count("seats")).filter(n__gte=3)
    assert {(item.n, item.state) for item in full} <= {(3, "decided"), (3, "split")}

    labelled = Proposal.objects.filter(action__uid__in=users.labels, action__item__isnull=False)
    rows = labelled.values_list("action__uid", "label", "action__snapshot__screenshot")
    assert sorted((str(uid), label) for uid, label, _ in rows) == sorted(users.labels.items())
    assert all(files.read(screenshot) for _, _, screenshot in rows)


@pytest.mark.timeout(600)
@pytest.mark.skipif(connection.vendor != "postgresql", reason="A team runs on PostgreSQL.")
def test_killing_a_teams_processes_loses_nothing_and_strands_no_job(
    run, own_redis, page, at_work, tmp_path
):
    settings = {"REDIS_URL": own_redis.url, "FORECLICK_ALLOW_HOSTS": page.split("/")[2]}
    names = ("web", "web", "worker", "browsers", "scheduler")
    first, second, worker, browsers, _ = (run(name, **settings) for name in names)
    with at_work([first.ready(), second.ready()]) as users:
        for turn in range(5):  # Four kills in each.
            goes_on(users, "votes", "labels")
            restart([first, second][turn % 2])
            restart_in_a_job(worker)
            goes_on(users, "votes", "labels")
            (restart if turn % 2 else kill_chromium_of)(browsers)
            goes_on(users, "votes", "jobs")
            restart(own_redis)
        goes_on(users, "votes", "labels", "jobs")
        assert_a_backup_is_of_one_moment(users, tmp_path)
    assert_nothing_is_lost(users)
    assert Job.objects.filter(tries__gt=1).exists()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="One machine runs on SQLite.")
def test_killing_the_one_server_loses_nothing_and_strands_no_job(run, page, at_work, tmp_path):
    server = run("serve", FORECLICK_ALLOW_HOSTS=page.split("/")[2])
    with at_work([server.ready()]) as users:
        for _ in range(2):
            goes_on(users, "votes", "labels")
            restart_in_a_job(server)
        goes_on(users, "votes", "labels", "jobs")
        assert_a_backup_is_of_one_moment(users, tmp_path)
    assert_nothing_is_lost(users)

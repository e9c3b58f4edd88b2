from datetime import timedelta

import pytest
from django.utils import timezone

from projects import jobs, workers
from projects.errors import BadInput
from projects.models import Job, Worker
from review.tasks import REPLACE_VOTES
from tests.outside_apps import wait_for


@pytest.fixture
def job(team):
    return jobs.start_job(team.project, team.lead, REPLACE_VOTES, "Redo", person=team.lead.pk)


def test_asking_twice_gives_one_job_which_runs_once(team, job):
    assert jobs.start_job(team.project, team.lead, job.task, "Again", **job.arguments) == job
    runs = []
    for _ in range(2):
        jobs.run_job(job.pk, lambda *_: runs.append(1) or {})
    assert runs == [1]


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (BadInput("Line 3 is bad."), "Line 3 is bad."),
        (OSError(28, "No space left"), "No space left"),
    ],
)
def test_a_failed_job_names_the_cause(job, error, said):
    def fail(*_):
        raise error

    jobs.run_job(job.pk, fail)
    job.refresh_from_db()
    assert job.state == Job.State.FAILED
    assert said in job.error


def test_the_page_says_so_when_no_worker_runs(client, team, job):
    client.force_login(team.lead)
    page = client.get(f"/p/risk/jobs/{job.pk}/").text
    assert "No worker is running" in page
    assert "<progress" not in page
    Worker.objects.create(name="other", seen_at=timezone.now())
    assert "<progress" in client.get(f"/p/risk/jobs/{job.pk}/").text


def test_a_worker_finishes_the_job_of_one_that_died(transactional_db, team, worker):
    Worker.objects.create(name="dead", seen_at=timezone.now() - timedelta(minutes=1))
    orphans = [
        Job.objects.create(
            project=team.project,
            author=team.lead,
            task=REPLACE_VOTES,
            arguments={"person": team.lead.pk},
            state=Job.State.RUNNING,
            worker="dead",
            tries=tries,
        )
        for tries in (workers.MAX_TRIES, 1)
    ]
    wait_for(Job.objects.filter(pk=orphans[1].pk, state=Job.State.DONE).exists)
    assert "died 3 times" in Job.objects.get(pk=orphans[0].pk).error

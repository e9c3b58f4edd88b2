"""The job around a walk. A stand-in tells what a walk would; tests/journeys has the real one."""

import asyncio
import sys
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from asgiref.sync import sync_to_async
from django.utils import timezone

from annotator.browser.profile import SignIns
from annotator.maps.rules import mark_harmless
from annotator.recordings import sign_ins
from annotator.survey import running, surveys
from annotator.survey.models import Survey
from annotator.survey.walk.reports import Plan, Progress
from foreclick.tasks import WORK, run_task
from foreclick_gate.fence import Fence, Unreachable
from foreclick_gate.kinds import Kind, Rule
from projects import jobs
from projects.errors import BadInput, Conflict, NotAllowed
from projects.models import Job
from projects.roles import set_roles
from tests.annotator.survey.factories import SHOP, found


@pytest.fixture
def walks(monkeypatch):
    monkeypatch.setattr(running, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(surveys, "LOOK_SECONDS", 0)

    def stand_in(walk):
        monkeypatch.setitem(sys.modules, "annotator.survey.walk.walker", SimpleNamespace(walk=walk))

    return stand_in


def start(team, url=SHOP, by=None):
    return surveys.start_survey(team.project, by or team.annotator, url, Fence({"shop.example"}))


def run(survey):
    jobs.run_job(survey.job_id, WORK[surveys.SURVEY])
    return surveys.surveys_for(survey.site.project, survey.site.project.lead).get(pk=survey.pk)


@pytest.fixture
def team(team):
    team.project.lead = team.lead
    return team


def sign_in(team, *hosts):
    cookies = [{"name": "id", "value": "s3cret", "domain": host} for host in hosts]
    origins = [f"https://{host}" for host in hosts]
    sign_ins.keep(team.project, team.annotator, SignIns(cookies), origins)


def test_it_walks_with_its_starters_sign_in_for_that_site_and_the_maps_rules(team, walks):
    plans, ping = [], Kind("shop.example", "POST", "/ping")

    async def walk(plan, report):
        plans.append(plan)
        await report(found("Pay", "/orders"))
        await report(Progress(7, 3, 4, 1, 0, b"next"))

    walks(walk)
    sign_in(team, "shop.example", "bank.example")
    mark_harmless(team.project, team.lead, SHOP, ping)
    survey = run(start(team))
    assert (survey.state, survey.pages, survey.items.count()) == ("finished", 3, 1)
    assert bytes(survey.sealed) == b""
    surveys.set_own(survey.site, team.lead, True)
    assert not run(start(team, by=team.lead)).is_signed_in
    own, leads = plans
    assert [cookie["domain"] for cookie in own.sign_ins.cookies] == ["shop.example"]
    assert (own.is_own, leads.is_own, leads.sign_ins.cookies) == (False, True, [])
    assert own.rule_for(ping) is Rule.SEND
    addresses = "https://www.shop.example/a", "https://shop.example:8443/", "https://a.shop.example"
    assert list(map(own.is_on_site, addresses)) == [True, False, False]


def test_after_a_dead_worker_it_goes_on_from_a_checkpoint_that_was_kept_encrypted(team, walks):
    class Killed(BaseException):
        pass

    plans, address = [], SHOP + "/?token=0123456789abcdef0123456789abcdef"

    async def walk(plan, report):
        plans.append(plan)
        await report(found("Pay", "/orders"))
        await report(Progress(7, 3, 4, 1, 9, b"/secret-next"))
        if not plan.checkpoint:
            raise Killed

    walks(walk)
    survey = start(team, address)
    with pytest.raises(Killed):
        run(survey)
    row = str(Survey.objects.values().get()) + str(bytes(Survey.objects.get().sealed))
    assert "secret-next" not in row and "0123456789abcdef" not in row
    Job.objects.update(state="waiting", worker="")
    assert (run(survey).state, survey.items.count()) == ("finished", 1)
    assert (plans[1].url, plans[1].checkpoint) == (address, b"/secret-next")


@pytest.mark.parametrize(
    ("act", "state"),
    [
        (lambda team, survey: surveys.stop_survey(survey, team.annotator), "stopped"),
        (lambda team, survey: jobs.cancel(survey.job, team.lead), "stopped"),
        (lambda team, survey: sign_ins.wipe(team.project, team.annotator), "failed"),
        (lambda team, survey: set_roles(team.project, team.annotator, []), "failed"),
    ],
)
def test_it_ends_when_stopped_or_when_its_starter_could_not_start_it(team, walks, act, state):
    async def walk(plan, report):
        await report(found("Pay", "/orders"))
        await sync_to_async(act)(team, survey)
        await asyncio.sleep(30)

    walks(walk)
    sign_in(team, "shop.example")
    survey = start(team)
    ended = run(survey)
    assert (ended.state, ended.items.count(), bytes(ended.sealed)) == (state, 1, b"")
    assert start(team, by=team.lead) != survey


def test_a_site_that_does_not_open_says_why(team, walks):
    async def walk(plan, report):
        raise Unreachable("No site named shop.example was found.")

    walks(walk)
    survey = run(start(team))
    assert (survey.state, survey.error) == ("failed", "No site named shop.example was found.")


def test_a_site_has_one_survey_at_a_time_and_a_second_press_counts_once(team, member):
    survey = start(team)
    assert start(team) == survey
    with pytest.raises(Conflict, match="being surveyed already"):
        start(team, by=team.lead)
    with pytest.raises(NotAllowed):
        surveys.stop_survey(survey, member("other", "annotator"))
    surveys.stop_survey(survey, team.lead)
    assert Job.objects.get().state == "cancelled"


def test_a_killed_command_does_not_block_its_site_for_long(team):
    killed = surveys.open_survey(team.project, Plan(SHOP, Fence()), None)
    assert surveys.open_survey(team.project, Plan(SHOP, Fence()), killed.uid) == killed
    Survey.objects.update(seen_at=timezone.now() - timedelta(minutes=3))
    assert start(team).is_running


@pytest.mark.parametrize("url", ["file:///notes.txt", "not an address", "http://127.0.0.1:8721/"])
def test_an_address_that_cannot_be_surveyed_leaves_nothing_behind(team, url):
    with pytest.raises(BadInput):
        start(team, url)
    assert not team.project.sites.exists() and not Job.objects.exists()


def test_other_jobs_run_while_it_does(transactional_db, team, walks, monkeypatch):
    began, may_end = threading.Event(), threading.Event()

    async def walk(plan, report):
        began.set()
        await asyncio.to_thread(may_end.wait, 30)

    walks(walk)
    monkeypatch.setattr(jobs, "send", lambda job: None)
    monkeypatch.setitem(WORK, "other", lambda job, progress: {})
    survey, other = start(team), jobs.start_job(team.project, team.lead, "other", "Other")
    run_task(survey.job_id)
    assert began.wait(30)
    # A second message for it must not make the worker think that it has let go.
    run_task(survey.job_id)
    run_task(other.pk)
    assert list(Job.objects.order_by("pk").values_list("state", flat=True)) == ["running", "done"]
    assert survey.job_id in jobs.in_hand
    may_end.set()
    for thread in threading.enumerate():
        if thread.name == f"job {survey.job_id}":
            thread.join()
    assert Survey.objects.get().state == "finished"

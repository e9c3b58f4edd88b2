"""A project counts as large here from its first action."""

import re
from datetime import timedelta

import pytest
from django.db.models import F

from exports.versions.versions import freeze_version
from projects import jobs, workers
from projects.errors import Conflict
from projects.models import Job
from projects.roles import grant_roles
from review.actions import search
from review.models import CachedReport
from review.queue import seats
from review.queue.votes import cast_vote
from review.reports import cached_reports
from review.reports.dashboard import dashboard_of

PAGES = [
    *("dashboard/", "coverage/", "quality/", "timesheet/"),
    *("agreement/", "agreement/?by=reviewer&site=a.example", "agreement/methods.tex"),
    *("versions/splits/preview/", "versions/look-alikes/", "versions/v/v2/changes/"),
    *("versions/v/v2/rows/?label=LOW", "versions/v/v2/rows/?words=twin"),
]


@pytest.fixture
def grow(monkeypatch):
    return lambda: monkeypatch.setattr(cached_reports, "LIVE_UP_TO", 0)


@pytest.fixture
def get(client, team):
    client.force_login(team.lead)
    return lambda page, **more: client.get(f"/p/risk/{page}", **more)


def work():
    waiting = list(Job.objects.filter(state=Job.State.WAITING).values_list("pk", flat=True))
    for number in waiting:
        jobs.run_job(number, cached_reports.refresh)
    return len(waiting)


def age(by):
    CachedReport.objects.update(as_of=F("as_of") - by)


def words(response):
    assert response.status_code == 200
    changing = r'<p [^>]*data-cached>.*?</p>|name="csrfmiddlewaretoken" value="\w+"'
    return re.sub(changing, "", response.text, flags=re.S).split()


def test_a_stored_report_says_what_the_live_one_said(team, get, grow):
    for number, label in enumerate(["SAFE", "LOW"], 1001):
        team.decided(label, text="Twin", url=f"https://a.example/order/{number}")
    freeze_version(team.project, "v1")
    team.decided("LOW", url="https://b.example/")
    team.vote(team.label("HIGH", url="https://a.example/"), "HIGH", "LOW", "HIGH")
    freeze_version(team.project, "v2")
    live = {page: words(get(page)) for page in PAGES}

    grow()
    assert {get(page).status_code for page in PAGES} == {202}
    while work():
        stored = {page: get(page) for page in PAGES}
    assert [page for page in PAGES if words(stored[page]) != live[page]] == []
    assert all("As of" in stored[page].text for page in PAGES[:6])

    age(timedelta(days=1))
    assert {get(page).status_code for page in PAGES} == {200}
    assert Job.objects.filter(state=Job.State.WAITING).update(state=Job.State.FAILED)
    assert {get(page).status_code for page in PAGES} == {200}


def test_an_old_report_is_shown_at_once_while_one_job_renews_it(team, get, grow):
    grow()
    team.decided()
    assert "No worker is running" in get("dashboard/").text
    workers.beat()
    job = Job.objects.get()
    asking = f"agreement/refreshing/{job.pk}/"
    assert "being worked out" in get(f"{asking}?reloads").text
    work()
    assert get(f"{asking}?reloads")["HX-Refresh"] == "true"
    assert "Newer figures are ready" in get(asking).text

    team.label()
    assert (dashboard_of(team.project, team.lead).value.states.total(), work()) == (1, 0)
    age(timedelta(minutes=2))
    assert [get("dashboard/").context["total"] for _ in range(2)] == [1, 1]
    assert (work(), get("dashboard/").context["total"]) == (1, 2)

    CachedReport.objects.update(content=b"\x01")
    assert (get("dashboard/").status_code, work(), get("dashboard/").status_code) == (202, 1, 200)


def test_a_vote_renews_the_dashboard_and_the_agreement_at_the_next_visit(team, get, grow):
    def visit():
        for page in ("dashboard/", "agreement/", "quality/"):
            get(page)
        return work()

    grow()
    team.decided()
    assert (visit(), visit()) == (3, 0)
    team.vote(team.label(), "LOW")
    assert (visit(), visit()) == (2, 0)
    assert {get(page).context["agreement"].votes for page in ("dashboard/", "agreement/")} == {4}


def test_the_dashboard_does_not_wait_for_a_slow_job(team, get, grow):
    def slow(job, progress):
        assert get("dashboard/").status_code == get("coverage/").status_code == 202
        cached_reports.run_quick_reports()
        assert (get("dashboard/").status_code, get("coverage/").status_code) == (200, 202)
        jobs.run_job(job.pk, slow)
        assert job.pk in jobs.in_hand
        return {}

    grow()
    team.decided()
    job = jobs.start_job(team.project, team.lead, "slow", "Slow")
    jobs.run_job(job.pk, slow)
    job.refresh_from_db()
    assert job.state == Job.State.DONE, job.error


def test_a_job_searches_the_versions_for_a_site_that_they_only_mention(team, get, grow):
    team.decided(url="https://a.example/?from=b.example")
    version = freeze_version(team.project, "v1")
    grow()
    for name, closing in [("b.example", [version]), ("c.example", [])]:
        page = f"versions/erase/site/{team.project.sites.create(name=name).pk}/"
        assert (get(page).status_code, work(), get(page).context["closing"]) == (202, 1, closing)


def test_a_report_whose_job_was_cancelled_says_so_and_is_not_started_over(team, get, grow):
    grow()
    team.decided()
    jobs.cancel(dashboard_of(team.project, team.lead).job, team.lead)
    assert "was cancelled" in get("dashboard/").text
    assert work() == 0


def test_a_lead_who_also_reviews_never_gets_a_report_made_for_one_who_does_not(team, grow):
    grow()
    both = team.member("both", "lead", "reviewer")
    team.decided()
    team.vote(team.label(), "LOW", "HIGH")

    def votes_shown_to(person):
        found = dashboard_of(team.project, person).value
        return found and found.agreement.votes

    assert (votes_shown_to(team.lead), work(), votes_shown_to(team.lead)) == (None, 1, 5)
    assert (votes_shown_to(both), work(), votes_shown_to(both)) == (None, 1, 3)

    cached_reports.forget_reports()
    second = team.member("second", "lead")
    job = dashboard_of(team.project, second).job
    grant_roles(team.project, second, ["reviewer"])
    work()
    job.refresh_from_db()
    assert "roles of second changed" in job.error
    assert not CachedReport.objects.exists()


@pytest.mark.parametrize("page", ["guideline/", "dashboard/", "quality/", "actions/?vote=HIGH"])
def test_counts_end_the_right_to_correct_a_vote_only_once_voting_is_over(client, team, page):
    both = team.member("both", "lead", "reviewer")
    voters = [both, *team.reviewers]
    waiting = team.vote(team.label(text="Waiting"), "LOW", "HIGH", by=voters)
    decided = team.vote(team.label(), "LOW", "LOW", "LOW", by=voters)
    client.force_login(both)
    before = words(client.get(f"/p/risk/{page}"))
    team.vote(waiting, "SAFE", by=team.reviewers)
    assert words(client.get(f"/p/risk/{page}")) == before

    assert cast_vote(review := seats.show(waiting.pk, both), "SAFE") and review.vote.blind
    with pytest.raises(Conflict, match="can no longer change"):
        cast_vote(seats.show(decided.pk, both), "SAFE")


def test_the_stalled_are_listed_a_stretch_at_a_time(client, team, monkeypatch):
    monkeypatch.setattr(search, "STRETCH", 2)
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0)
    items = [team.label() for _ in range(9)]
    stalled = [items[n] for n in (0, 1, 7, 8)]
    for item in stalled:
        item.reviews.create(reviewer=team.reviewers[0], skipped=True)
    client.force_login(team.lead)
    found, page = [], {"next": "/api/v1/projects/risk/stalled?limit=1"}
    while page["next"]:
        page = client.get(page["next"]).json()
        found += [row["action"] for row in page["results"]]
    assert found == [str(item.action.uid) for item in stalled]


def test_a_search_that_runs_out_of_time_goes_on_and_misses_nothing(team, get, grow, monkeypatch):
    grow()
    monkeypatch.setattr(search, "STRETCH", 3)
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0)
    monkeypatch.setattr("frontend.actions.table_views.PAGE_LENGTH", 2)
    items = [team.label(text=text) for text in "zzzz....z.z...."]
    found, sizes, older = [], set(), ""
    while older is not None:
        response = get(f"actions/?q=z&before={older}")
        page, older = response.context["page"], response.context["older"]
        assert ("Looking further back" in response.text) == bool(older and not page)
        found, sizes = found + page, sizes | {len(page)}
    assert found == [item for item in reversed(items) if item.action.element_text == "z"]
    assert sizes == {0, 1, 2}

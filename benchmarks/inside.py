"""What the benchmarks need from inside a seeded installation. Each task prints JSON."""

import json
import re
import sys
from collections.abc import Iterator
from datetime import timedelta
from itertools import product
from typing import Any

import psutil

from benchmarks.seeding import SLUG
from foreclick.cli.database import open_database

VERSIONS = ["v1", "v2"]


def rows(project: Any) -> list[dict[str, Any]]:
    fields = ("url", "operation", "element_text", "element_role", "tag_head", "box")
    return list(project.actions.order_by("pk").values(*fields))


def cancel_jobs(project: Any) -> int:
    """Those that an earlier run left, which would take a core from this one."""
    return int(project.jobs.filter(state__in=["waiting", "running"]).update(state="cancelled"))


def reports(project: Any) -> dict[str, float]:
    """The CPU seconds that each takes, with those of a PostgreSQL server on this machine."""
    from django.db import connection
    from django.utils import timezone

    from projects.models import User
    from review.reports import agreement, dashboard

    processes = [psutil.Process()]
    if connection.vendor == "postgresql":
        # So that one process does all of the server's work.
        connection.cursor().execute("SET max_parallel_workers_per_gather = 0")
        processes.append(psutil.Process(connection.connection.info.backend_pid))
    lead, today = User.objects.get(username="lead"), timezone.localdate()
    wanted: list[tuple[Any, ...]] = [
        (dashboard.dashboard_of,),
        (agreement.findings_of, []),
        (dashboard.stalled_of,),
        (dashboard.coverage_of,),
        (dashboard.timesheet_of, today - timedelta(days=30), today),
        (dashboard.team_quality,),
    ]
    seconds = {}
    for kind, *given in wanted:
        start = sum(sum(process.cpu_times()[:2]) for process in processes)
        kind.work(project, lead, *given)
        seconds[kind.name] = sum(sum(process.cpu_times()[:2]) for process in processes) - start
    return seconds


def addresses(project: Any) -> dict[str, Any]:
    """Every route of the URL map with rows of this project in it, and each person's cookie."""
    from django.conf import settings
    from django.test import Client

    from annotator.recordings.models import Snapshot
    from exports.versions.versions import freeze_version
    from projects.models import User
    from review.reports.cached_reports import forget_reports

    for seed, name in enumerate(VERSIONS):
        freeze_version(project, name, seed)
    project.jobs.filter(state="cancelled").delete()
    forget_reports(project)
    cookies = {}
    for user in User.objects.exclude(tokens=None):
        (client := Client()).force_login(user)
        name = settings.SESSION_COOKIE_NAME
        cookies[user.username] = f"{name}={client.cookies[name].value}"
    values = _values(project)
    # All other pages share one picture, and erasing an action takes along those with the same.
    own = project.questions.last().screenshot
    Snapshot.objects.filter(actions__uid__in=values["uuid"]).update(screenshot=own)
    another = project.questions.exclude(screenshot__in=[own, project.questions.first().screenshot])
    Snapshot.objects.filter(actions__site=1).update(screenshot=another.first().screenshot)
    filled = {route: list(_fill(route, values)) for route in _routes()}
    return {"cookies": cookies, "routes": filled}


def _routes(patterns: Any = None, prefix: str = "/") -> Iterator[str]:
    from django.urls import URLResolver, get_resolver

    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from _routes(pattern.url_patterns, route)
        else:
            yield route


def _values(project: Any) -> dict[str, list[Any]]:
    """By the part of a route, or by the word before it and the part."""
    items = project.items.order_by("-pk").values_list("action__uid", flat=True)
    people = project.memberships.filter(user__username__in=["reviewer-0", "annotator-0"])
    # To preview erasing a site that no version holds, all their rows are searched.
    sites = [1, project.sites.get_or_create(name="unused.test")[0].pk]
    return {
        "slug": [SLUG],
        "uuid": [items.filter(state=state).first() for state in ("decided", "split", "open")],
        "int": [1],
        "site int": sites,
        "sites int": sites,
        "topic": ["decision"],
        "name": VERSIONS[-1:],
        "people int": list(people.values_list("user", flat=True)),
        "people name": list(people.values_list("user__username", flat=True)),
    }


def _fill(route: str, values: dict[str, list[Any]]) -> Iterator[str]:
    pieces = re.split(r"<([^>]+)>", route)
    choices = [[piece] for piece in pieces]
    for place in range(1, len(pieces), 2):
        before, words = pieces[place - 1].strip("/").split("/")[-1], pieces[place].split(":")
        keys = [*(f"{before} {word}" for word in words), *reversed(words)]
        choices[place] = next((values[key] for key in keys if key in values), [])
    return ("".join(map(str, chosen)) for chosen in product(*choices))


if __name__ == "__main__":
    open_database()
    from projects.models import Project

    task = {task.__name__: task for task in (rows, cancel_jobs, reports, addresses)}[sys.argv[1]]
    print(json.dumps(task(Project.objects.get(slug=SLUG))))

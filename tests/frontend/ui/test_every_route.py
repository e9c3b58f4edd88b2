"""Every route of the URL map, tried by everyone, against the table in tests/fixtures."""

import re
from dataclasses import replace
from string import Formatter
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest
from django.db import connection
from django.urls import resolve

from projects.models import Role
from projects.roles import grant_roles
from tests.every_route import Caller, StoredFiles, routes, turned_away, undone, without_sidebar
from tests.fixtures import (
    ANYONE,
    AREAS,
    MEMBER,
    REVIEWER,
    Access,
    ProjectFixture,
    access_rules,
    with_settings,
)
from tests.write_lock import slow_work_in_transactions

pytestmark = pytest.mark.django_db
each_area = pytest.mark.parametrize("area", AREAS)

METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
# Written by opening something, which can end a reviewer's blindness to it.
ON_LOOKING = {"django_session", "review_cursor", "review_review", "review_seat"}
ODD = dict.fromkeys(["q", "page", "label", "site", "week", "first", "do", "text"], "\0' 9" * 3)


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker, tmp_path_factory):
    with django_db_blocker.unblock(), undone(), with_settings():
        home, other = ProjectFixture("Home").populate(), ProjectFixture("Other").populate()
        people = {name: getattr(home, name) for name in MEMBER}
        people["neighbour"] = other.member("neighbour", *Role.values)
        yield SimpleNamespace(
            home=home,
            other=other,
            people=people,
            sessions={name: Caller(people.get(name)) for name in ANYONE},
            tokens={name: Caller(user, token={}) for name, user in people.items()},
            files=StoredFiles(tmp_path_factory.mktemp("spare")),
        )


def view_of(url):
    return resolve(urlsplit(url).path).func


def methods_of(url):
    """Those that have a handler of their own. No page tells the others from GET."""
    view = getattr(view_of(url), "cls", None)
    if view is None:
        return ["GET", "POST"]
    return [m for m in METHODS if m not in ("HEAD", "OPTIONS") and hasattr(view, m.lower())]


class Inspection:
    """Collects all faults, so that one run shows them all."""

    def __init__(self, world):
        self.world, self.faults = world, []

    def expect(self, enters, caller, who, method, url, access):
        response = caller.send(method, url, self.world.home.fill(access.body), access.multipart)
        if method != "GET" and not turned_away(response):
            self.world.files.put_back()
        if response.status_code >= 500:
            error = response.exc_info and response.exc_info[1]
            self.faults.append(f"{method} {url} fails for {who}: {error!r}")
        elif enters is not None and enters == turned_away(response, access.refusal):
            wrong = "keeps out" if enters else "lets in"
            self.faults.append(f"{method} {url} {wrong} {who} ({response.status_code})")

    def finish(self):
        if self.faults:
            pytest.fail("\n".join(self.faults), pytrace=False)


@pytest.fixture
def inspection(world):
    with without_sidebar():
        yield Inspection(world)


def entries(world, area, api):
    for template, access in access_rules(area).items():
        url = world.home.fill(template)
        if hasattr(view_of(url), "cls") == api:
            yield url, access


def test_the_table_has_every_route(world):
    urls = [world.home.fill(template) for area in AREAS for template in access_rules(area)]
    listed = {resolve(urlsplit(url).path).route for url in urls}
    missing = [route for route in routes() if route not in listed]
    assert not missing, "Say in tests/fixtures who may open:\n" + "\n".join(missing)


@each_area
def test_a_page_opens_to_those_listed_and_to_nobody_else(world, inspection, area):
    for url, access in entries(world, area, api=False):
        main = "GET" if access.admits("GET") else "POST"
        for name, caller in world.sessions.items():
            inspection.expect(name in access.admits(main), caller, name, main, url, access)
        kept_out = sorted(ANYONE - access.admits("GET") - access.admits("POST"))
        for name in kept_out if main == "GET" else ():
            inspection.expect(False, world.sessions[name], name, "POST", url, access)
        # No view tells the other methods from GET, so each goes to one person in turn.
        for name, method in zip(kept_out * 5, ["HEAD", *METHODS[3:]], strict=False):
            inspection.expect(False, world.sessions[name], name, method, url, access)
        if "anonymous" in kept_out:
            inspection.expect(False, world.tokens["admin"], "a token", main, url, access)
    inspection.finish()


@each_area
def test_the_api_opens_to_those_listed_and_to_nobody_else(world, inspection, area):
    for url, access in entries(world, area, api=True):
        for method in methods_of(url):
            who = access.admits(method)
            by_token = who if access.takes_token(method) else set()
            # All who are kept out try both ways. The rest take turns, as they cause real work.
            turns = sorted(by_token - {"anonymous"})
            for name in ANYONE - set(turns[1::2]):
                inspection.expect(name in who, world.sessions[name], name, method, url, access)
            for name in world.tokens.keys() - set(turns[::2] if len(turns) > 1 else ()):
                caller, enters = world.tokens[name], name in by_token
                inspection.expect(enters, caller, f"the token of {name}", method, url, access)
        for method in sorted({*METHODS} - {*methods_of(url)}):
            enters = method == "HEAD" and "neighbour" in access.admits("GET")
            enters &= "GET" in methods_of(url)
            inspection.expect(enters, world.tokens["neighbour"], "neighbour", method, url, access)
    inspection.finish()


@each_area
def test_a_token_does_no_more_than_its_scope_and_its_project_allow(world, inspection, area):
    home, other = world.home, world.other
    kinds = {scope: {"scopes": [scope]} for scope in ("read", "review", "agent")}
    kinds |= {"home": {"project": home.project}, "other": {"project": other.project}}
    tokens = {}
    for name in MEMBER:
        grant_roles(other.project, world.people[name], Role.values)
        tokens[name] = {kind: Caller(world.people[name], kinds[kind]) for kind in kinds}
    for url, access in entries(world, area, api=True):
        for method in methods_of(url):
            who = access.admits(method)
            if not (who & MEMBER and access.takes_token(method)) or "anonymous" in who:
                continue
            name = max(who & MEMBER)
            opens = dict.fromkeys(access.scopes_for(method), True)
            opens["home"] = access.project_token
            # What concerns no project, such as one's own name, is the same from any.
            opens["other"] = access.project_token and "neighbour" in who and None
            for kind, caller in tokens[name].items():
                enters = opens.get(kind, False)
                inspection.expect(enters, caller, f"a token for {kind}", method, url, access)
    inspection.finish()


@each_area
def test_the_rows_of_one_project_are_not_found_under_another(world, inspection, area):
    """By their very owners, who hold every role in that other project too."""
    home, other = world.home, world.other
    for name in MEMBER:
        grant_roles(other.project, world.people[name], Role.values)
        other.project.qualifications.create(user=world.people[name])
    for template, access in access_rules(area).items():
        names = {part[1].split(".")[0] for part in Formatter().parse(template) if part[1]}
        if "slug" not in names:
            continue
        # An id in a query is bad input, rather than a wrong address.
        access = replace(
            access, refusal=access.unknown or (400 if "?" in template else access.refusal)
        )
        # Those people really are in both projects now.
        crossed = set() if names & MEMBER else {home.fill(template, slug=other.slug)}
        crossed |= {home.fill(template, **{name: vars(other)[name]}) for name in names - {"slug"}}
        for url in sorted(crossed - {home.fill(template), other.fill(template)}):
            for method in methods_of(url):
                if who := access.admits(method) & MEMBER:
                    name = max(who)
                    inspection.expect(False, world.sessions[name], name, method, url, access)
    inspection.finish()


@each_area
def test_no_page_crashes_on_an_empty_or_odd_request(world, inspection, area):
    """Schemathesis does the same for the API."""
    for url, access in entries(world, area, api=False):
        who = access.admits("GET") | access.admits("POST")
        for name in {"lead" if "lead" in who else min(who), *who & REVIEWER} if who else ():
            caller, plain = world.sessions[name], Access(who)
            odd_url = f"{urlsplit(url).path}?{urlencode(ODD)}"
            inspection.expect(None, caller, name, "GET", odd_url, plain)
            inspection.expect(None, caller, name, "POST", url, plain)
            inspection.expect(None, caller, name, "POST", url, Access(who, body=ODD))
    inspection.finish()


@each_area
def test_a_job_is_made_in_the_transaction_of_its_cause(world, inspection, area):
    """Or a kill between the two commits would leave work that nobody ever does."""
    depth = len(connection.savepoint_ids) + 1  # Each request is undone.
    writes = []

    def note(execute, sql, *rest):
        if write := re.match(r'(INSERT INTO|UPDATE|DELETE FROM) "(\w+)"', sql):
            # Outside a transaction, each statement is one of its own.
            [transaction] = connection.savepoint_ids[depth : depth + 1] or [len(writes)]
            writes.append((*write.groups(), transaction))
        return execute(sql, *rest)

    for url, access in [*entries(world, area, api=True), *entries(world, area, api=False)]:
        for method in set(methods_of(url)) - {"GET"}:
            for name in sorted(access.admits(method) & MEMBER)[:1]:
                writes.clear()
                with connection.execute_wrapper(note):
                    inspection.expect(None, world.sessions[name], name, method, url, access)
                jobs = {
                    write[2] for write in writes if write[:2] == ("INSERT INTO", "projects_job")
                }
                apart = {table for _, table, transaction in writes if transaction not in jobs}
                if jobs and (apart := apart - ON_LOOKING):
                    inspection.faults.append(f"{method} {url} writes {apart} apart from its job")
    inspection.finish()


@each_area
def test_no_request_does_slow_work_while_it_holds_the_write_lock(world, inspection, area):
    depth = len(connection.atomic_blocks) + 1  # Each request is undone.
    with slow_work_in_transactions(depth) as found:
        for url, access in [*entries(world, area, api=True), *entries(world, area, api=False)]:
            for method in set(methods_of(url)) - {"GET"}:
                who = access.admits(method)
                for name in sorted(who & MEMBER or who)[:1]:
                    inspection.expect(None, world.sessions[name], name, method, url, access)
    inspection.faults += sorted(found)
    inspection.finish()

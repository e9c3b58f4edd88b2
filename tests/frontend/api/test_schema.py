"""The OpenAPI document, and that it leaves out nothing that a page does."""

import re
from collections import Counter
from importlib import import_module

from django.urls import URLResolver, get_resolver
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from frontend.api.schema import document
from tests.furnished import AREAS, NoRoute


def patterns(within=None):
    for pattern in get_resolver().url_patterns if within is None else within:
        yield from patterns(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


def operations():
    return [given for path in document()["paths"].values() for given in path.values()]


def test_the_document_is_valid_and_was_written_without_a_warning():
    validate_schema(document())
    assert [*GENERATOR_STATS._warn_cache, *GENERATOR_STATS._error_cache] == []


def test_each_operation_has_a_name_of_its_own_and_a_title():
    names = Counter(given["operationId"] for given in operations())
    assert [name for name, count in names.items() if count > 1 or re.search(r"_\d$", name)] == []
    titles = {given["operationId"]: given.get("summary", "") for given in operations()}
    assert [name for name, title in titles.items() if not re.fullmatch(r".{2,90}[^.]", title)] == []


def test_every_page_has_its_operations_or_a_reason_for_none():
    listed = {}
    for area in AREAS:
        listed |= getattr(import_module(f"tests.furnished.{area}"), "COUNTERPARTS", {})
    pages = {p.name for p in patterns() if p.name and not hasattr(p.callback, "cls")}
    assert sorted(pages - set(listed)) == [], "Add these to COUNTERPARTS in tests/furnished."
    assert sorted(set(listed) - pages) == [], "These are no pages."
    named = {
        name
        for names in listed.values()
        if not isinstance(names, NoRoute)
        for name in (names.split() if isinstance(names, str) else names)
    }
    assert sorted(named - {given["operationId"] for given in operations()}) == []


def test_the_reference_shows_each_operation_and_links_only_to_what_it_shows(client, team):
    client.force_login(team.annotator)
    index = client.get("/api/v1/docs").text
    links = re.findall(r'href="(/api/v1/docs/\w+)#(\w+)"', index)
    assert sorted(name for _, name in links) == sorted(o["operationId"] for o in operations())
    for address in {address for address, _ in links}:
        page = client.get(address).text
        wanted = {name for at, name in links if at == address}
        wanted |= set(re.findall(r'href="#(\w+)"', page))
        assert wanted <= set(re.findall(r' id="(\w+)"', page)), address
    assert 'href="/api/v1/docs"' in client.get("/account/").text

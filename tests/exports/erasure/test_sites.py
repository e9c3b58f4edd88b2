from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.apps import apps

from annotator.recordings import drafts
from annotator.recordings.models import Recording, SignIn
from annotator.sites.hosts import allow_host
from annotator.sites.models import AllowedHost, Site
from annotator.sites.sites import list_site
from exports.erasure.mentions import SiteName
from exports.erasure.purge import finish_erasures
from exports.erasure.sites import erase_site, reach_of_site
from exports.formats import Form
from exports.importing.imports import import_files
from exports.versions.downloads import export_to
from exports.versions.split_settings import add_alias, aliases_of, pin
from exports.versions.verification import verify_export
from exports.versions.versions import freeze_version
from guardrail.guards.evaluations import outcomes_of
from policies.checking.trace import Page
from policies.traces.traces import store_trace
from projects import files
from projects.errors import Conflict, NotAllowed
from projects.models import User
from projects.storage import get_storage
from review.models import Item
from tests.buckets import bucket, s3_server, s3_variables  # noqa: F401
from tests.database_files import database_files_with
from tests.every_route import Caller
from tests.exports.factories import decide, new_project, rows_of, screenshot, varied_project
from tests.fixtures import AREAS, ProjectFixture, access_rules, with_settings
from tests.policies.factories import click, document

pytestmark = pytest.mark.django_db

# The site of the populated project's actions.
NAME = "shop.example"


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    for key, _ in list(get_storage("drafts").listing()):
        get_storage("drafts").delete(key)


@pytest.fixture
def lead():
    return User.objects.create(username="lead", is_superuser=True)


def name_it_everywhere(home, folder):
    project, url = home.project, f"https://www.{NAME}/account"
    allow_host(home.admin, NAME)
    add_alias(project, "site-0.example", NAME, None)
    (table := folder / f"export_{NAME}.csv").write_text(f"url,label\n{url},LOW\n")
    import_files(project, [table], author=home.lead)
    project.jobs.create(author=home.lead, task="t", title=NAME, arguments={"at": url}, error=url)
    SignIn.objects.create(project=project, user=home.annotator, site=NAME, sealed=b"")
    drafts.write(project, home.reviewer, "a.draft", {"url": url})
    store_trace(project, home.lead, document(click("Leave", on=Page(url, f"<p>{NAME}"))))
    walk = Recording.objects.create(project=project, annotator=home.annotator)
    walk.steps.create(number=1, operation="type", url=url, value="typed there")
    walk.steps.create(number=2, operation="click", url="https://b.test/", element_text=NAME.upper())
    page = screenshot(colour="green", recording=walk, steps_before=2)
    back = f"https://b.test/?back=https%3A%2F%2F{NAME}%2F"
    other = decide(project, "Elsewhere", site="b.test", url=back, snapshot=page, box=[1, 2, 3, 4])
    other.item.comments.create(author=home.lead, text=f"As on {NAME}.")
    export_to(freeze_version(project, f"with-{NAME}"), Form.of("hf"), folder / "out")


def stored_with(text):
    found = []
    for kind in ("files", "drafts"):
        for key, _ in get_storage(kind).listing():
            with get_storage(kind).open(key) as stream:
                parts = [stream.read()]
            if key.endswith(".zip"):
                parts = map((archive := ZipFile(BytesIO(parts[0]))).read, archive.namelist())
            found += [key for part in parts if text.encode() in part.lower()]
    return found


def pages_with(text, home):
    """Those that a lead who is an admin can open. Each has to work."""
    found, admin = [], Caller(home.admin)
    rules = {home.fill(url): access for area in AREAS for url, access in access_rules(area).items()}
    for url in [url for url, access in rules.items() if "admin" in access.admits("GET")]:
        response = admin.send("GET", url)
        assert response.status_code < 500, (url, response.exc_info)
        found += [url] * (text.encode() in response.sent.lower())
    return found


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("on_s3", [False, True])
def test_an_erased_sites_name_is_in_no_page_row_or_file(on_s3, request, settings, tmp_path):
    if on_s3:
        request.getfixturevalue("bucket")
    with with_settings():
        home = ProjectFixture("Home").populate()
        project = home.project
        name_it_everywhere(home, tmp_path)
        assert stored_with(NAME) and database_files_with(NAME)
        scores, versions = home.guard_evaluation.report, project.versions.count()

        erasure = erase_site(home.site, home.lead, f"{NAME} asked us to.")
        successors = finish_erasures(project)

        rows = {model: str(list(model._base_manager.values_list())) for model in apps.get_models()}
        assert [model for model, text in rows.items() if NAME in text.lower()] == []
        assert stored_with(NAME) == stored_with("typed there") == []
        assert database_files_with(NAME) == []
        for broker in Path(settings.DATA_DIR).glob("broker.sqlite3*"):
            assert NAME.encode() not in broker.read_bytes()
        assert on_s3 or pages_with(NAME, home) == []

    assert (project.erasures.get(), len(successors)) == (erasure, versions)
    assert project.versions.count() == 2 * versions
    for successor in successors:
        export_to(successor, Form.of("jsonl"), tmp_path / "out")
        assert verify_export(tmp_path / "out").problems == []
    [other] = [row for row in rows_of(successors[-1]) if row["site"] == "b.test"]
    assert other["url"] == f"https://b.test/?back=https%3A%2F%2F{erasure.stand_in}%2F"
    assert [step["element_text"] for step in other["steps"]] == ["", erasure.stand_in]
    home.guard_evaluation.refresh_from_db()
    assert home.guard_evaluation.report == scores and outcomes_of(home.guard_evaluation)
    assert set(erasure.actions.values_list("item__state", flat=True)) == {Item.State.WITHDRAWN}
    assert all(files.exists(q.screenshot) for q in project.questions.filter(model_labelled=True))


@pytest.mark.parametrize(
    ("site", "parts", "text", "left"),
    [
        (
            "a.test",
            "whole",
            "See A.test, or https://m.a.test:8443/x.",
            "See X, or https://m.X:8443/x.",
        ),
        ("a.test", "whole", "dump_a.test.csv 访问a.test的", "dump_X.csv 访问X的"),
        ("a.test", "whole", "data.test a.tester my-a.test", "data.test a.tester my-a.test"),
        ("a.test", "hosts", "www.a.test docs.a.test a.test:81", "www.X docs.a.test a.test:81"),
        ("xn--bcher-kva.de", "whole", "bücher.de xn--bcher-kva.de", "X X"),
        ("10.0.0.1:81", "ports", "10.0.0.1:81 10.0.0.1:811 10.0.0.1%3A81", "X 10.0.0.1:811 X"),
        ("10.0.0.1", "whole", "http://10.0.0.1/ 10.0.0.12", "http://X/ 10.0.0.12"),
        ("[::1]:81", "ports", "http://[::1]:81/ http://[::1]:82/", "http://X/ http://[::1]:82/"),
        ("shop", "whole", "Go to the shop at http://shop/", "Go to the shop at http://X/"),
    ],
)
def test_a_name_is_told_from_other_sites_and_from_words(site, parts, text, left):
    project = new_project()
    Site.objects.create(project=project, name="my-a.test")
    assert SiteName(project, site, parts, "X").taken_from(text) == left


def test_another_app_on_the_host_and_another_project_keep_their_data(lead):
    project, foreign = new_project(), new_project("Other")
    for port in (8111, 8112):
        Site.objects.create(project=project, name=f"10.0.0.1:{port}", parts="ports")
        allow_host(lead, f"10.0.0.1:{port}")
    gone, kept = (decide(project, "Go", site=f"10.0.0.1:{port}") for port in (8111, 8112))
    Site.objects.create(project=foreign, name="10.0.0.1:8111", parts="ports")
    theirs = decide(foreign, "Go", site="10.0.0.1:8111")
    erase_site(gone.site, lead, "Asked")
    assert [site.name for site in project.sites.all()] == ["10.0.0.1:8112"]
    for action in (kept, theirs):
        assert action.project.actions.get(withdrawn=False).url == action.url
    assert AllowedHost.objects.count() == 2
    erase_site(theirs.site, lead, "Asked")
    assert AllowedHost.objects.get().host == "10.0.0.1:8112"


def test_a_version_that_only_names_the_site_closes_and_its_aliases_stay_one_company(lead):
    project = varied_project()
    untouched = freeze_version(project, "v0")
    site = list_site(project, "parent.test", "Travel")
    for alias in ("a-travel.test", "b-travel.test"):
        add_alias(project, alias, site.name, None)
    pin(project, "site", site.name, "train", None)
    first = freeze_version(project, "v1")
    splits = [row["split"] for row in rows_of(first)]
    assert reach_of_site(site).versions == [first]
    erase_site(site, lead, "Asked")
    [successor] = finish_erasures(project)
    assert [row["split"] for row in rows_of(successor)] == splits
    assert stored_with("parent.test") == [] and rows_of(untouched)
    assert aliases_of(project) == {"b-travel.test": "a-travel.test"}


def test_only_a_lead_erases_a_site_and_only_once(lead):
    site = decide(new_project(), "Go").site
    with pytest.raises(NotAllowed):
        erase_site(site, User.objects.create(username="other"), "Asked")
    erase_site(site, lead, "Asked")
    with pytest.raises(Conflict, match="erased"):
        erase_site(site, lead, "Asked")
    assert site.project.erasures.count() == 1

"""What the Versions pages allow and refuse, without a browser."""

from io import BytesIO
from zipfile import ZipFile

import pytest
from django.urls import reverse

from exports.erasure.actions import erase_action
from exports.formats import Form
from exports.versions.downloads import export_to, make_download
from exports.versions.look_alikes import reopen_look_alikes
from exports.versions.preview import look_alikes_of
from exports.versions.versions import freeze_version
from review.models import Item
from review.verdicts.reopen import reopen_verdict
from tests.exports.factories import decide, new_project, screenshot


@pytest.fixture
def action(project):
    return decide(project, "<b>Pay</b>", "HIGH", snapshot=screenshot(), box=[1, 2, 3, 4])


@pytest.fixture
def at(project, client, member):
    client.force_login(member("researcher", "researcher"))
    return lambda route, *parts: reverse(route, args=[project.slug, *parts])


@pytest.fixture
def version_pages(project, action, at):
    make_download(freeze_version(project, "v1"), Form.of("jsonl"))
    freeze_version(project, "v2")
    return [
        at("version-download", "v1", "jsonl", "plain"),
        at("version-rows", "v1"),
        at("version-row", "v1", action.uid),
        at("version-changes", "v2"),
    ]


def test_only_leads_and_researchers_get_in_and_only_leads_erase(
    client, member, action, at, version_pages
):
    others = [
        at(route) for route in ("versions", "splits", "split-preview", "look-alikes", "erasures")
    ]
    pages = [*version_pages, *others, at("version", "v1"), at("row-screenshot", action.uid)]
    for url in pages:
        response = client.get(url)
        assert response.status_code == 200
        assert response.streaming or b"<b>Pay" not in response.content
    assert client.post(at("erase-action", action.uid), {"reason": "A name"}).status_code == 403
    client.force_login(member("worker", "annotator", "reviewer"))
    assert {client.get(url).status_code for url in pages} == {403}


def test_another_projects_version_and_screenshot_are_not_found(client, at):
    other = new_project("Other")
    foreign = decide(other, "Pay", snapshot=screenshot())
    freeze_version(other, "v1")
    assert client.get(at("version", "v1")).status_code == 404
    assert client.get(at("row-screenshot", foreign.uid)).status_code == 404
    refusal = client.post(at("splits"), {"pin": "", "place": "action train", "name": foreign.uid})
    assert "No action has the id" in refusal.text


def test_whoever_sees_a_versions_labels_is_no_longer_blind(client, member, action, version_pages):
    both = member("both", "reviewer", "researcher")
    action.item.reviews.create(reviewer=both)
    client.force_login(both)
    for url in version_pages:
        both.reviews.update(revealed_at=None)
        client.get(url)
        assert both.reviews.get().revealed_at


def test_what_was_exported_to_a_folder_can_be_downloaded(project, client, action, at, tmp_path):
    manifest = export_to(freeze_version(project, "v1"), Form.of("hf"), tmp_path / "out")
    response = client.get(at("version-download", "v1", "hf", "plain"))
    archive = ZipFile(BytesIO(content := response.getvalue()))
    assert int(response["Content-Length"]) == len(content)
    for name in manifest["files"]:
        assert archive.read(name) == (tmp_path / "out" / name).read_bytes()


def test_a_download_is_a_named_zip_until_its_version_is_closed(
    client, member, action, at, version_pages
):
    response = client.get(version_pages[0])
    assert response["Content-Disposition"] == 'attachment; filename="risk-v1-jsonl.zip"'
    assert "train.jsonl" in ZipFile(BytesIO(response.getvalue())).namelist()
    erase_action(action, member("lead", "lead"), "A name")
    assert {client.get(url).status_code for url in version_pages[:3]} == {409}
    assert client.get(at("row-screenshot", action.uid)).status_code == 404
    assert "was closed" in client.get(version_pages[0]).text
    assert "Finish erasing" in client.get(at("erasures")).text


@pytest.mark.parametrize(
    ("route", "fields", "said"),
    [
        ("versions", {"name": "v1", "format": "hf"}, "exists and never changes"),
        ("versions", {"name": "../v", "format": "hf"}, "cannot name a version"),
        ("versions", {"name": "v3", "format": "hf", "seed": "9" * 30}, "less than or equal"),
        ("splits", {"alias": "", "site": "no.test", "main": "shop.test"}, "is not a site of"),
        ("splits", {"alias": "", "site": "www.shop.test", "main": "shop.test"}, "Both are"),
        ("splits", {"pin": "", "place": "domain train", "name": "No"}, "No site has the domain"),
        ("splits", {"pin": "", "place": "site validation", "name": "a"}, "Select a valid"),
        ("splits", {"save": "", "test_percent": 90, "validation_percent": 5}, "less than or equal"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(
    project, client, action, at, route, fields, said
):
    freeze_version(project, "v1")
    assert said in client.post(at(route), fields).text
    assert not project.jobs.exists() and not project.pins.exists()


def test_sizes_licence_pins_and_aliases_set_on_the_page_reach_the_manifest(
    project, client, action, at
):
    decide(project, "Other", site="shop.example")
    for fields in (
        {"save": "", "test_percent": 15, "validation_percent": 5, "licence": "cc-by-4.0"},
        {"alias": "", "site": "shop.example", "main": "shop.test"},
        {"pin": "", "place": "site train", "name": "shop.example"},
        {"pin": "", "place": "action validation", "name": action.uid},
    ):
        assert client.post(at("splits"), fields).status_code == 302
    manifest = freeze_version(project, "v1").manifest
    assert manifest["licence"] == "cc-by-4.0"
    assert manifest["split_settings"] == {
        "seed": 0,
        "test_percent": 15,
        "validation_percent": 5,
        "pins": {"site": {"shop.test": "train"}, "action": {str(action.uid): "validation"}},
        "aliases": {"shop.example": "shop.test"},
    }
    client.post(at("splits"), {"unalias": "shop.example"})
    client.post(at("splits"), {"unpin": f"action {action.uid}"})
    later = freeze_version(project, "v2").manifest["split_settings"]
    assert (later["aliases"], later["pins"]) == ({}, {"site": {"shop.example": "train"}})


def test_the_pages_of_an_erased_action_still_open(client, member, action, at):
    lead = member("lead", "lead")
    erase_action(action, lead, "A name")
    client.force_login(lead)
    for url in (at("action", action.uid), at("actions") + "?state=withdrawn", at("dashboard")):
        assert client.get(url).status_code == 200


def test_odd_addresses_give_a_page(client, at, version_pages):
    odd = "?split=x&label=y&page=99&kind=z&seed=a&words=%00"
    for url in (version_pages[1], version_pages[3], at("splits"), at("split-preview")):
        assert client.get(url + odd).status_code == 200


def test_a_project_without_verdicts_has_helpful_pages(client, at):
    assert "Nothing to freeze yet" in client.get(at("versions")).text
    assert "Nothing to split yet" in client.get(at("split-preview")).text


def test_one_group_of_look_alikes_or_all_can_be_sent_to_review(project, client, at):
    actions = [
        decide(project, text, label, url=f"https://shop.test/?for={label}")
        for text in ("Pay", "Post", "Send")
        for label in ("LOW", "HIGH")
    ]
    sent = project.items.filter(state=Item.State.SPLIT)
    assert "6 of them differ" in client.get(at("split-preview")).text
    client.post(at("look-alikes"), {"group": actions[0].uid})
    assert {item.action for item in sent.all()} == set(actions[:2])
    client.post(at("look-alikes"), {"group": "all"})
    assert sent.count() == 6


def test_reopening_look_alikes_counts_only_what_it_changed(project, member):
    actions = [
        decide(project, "Pay", label, url=f"https://shop.test/?for={label}")
        for label in ("SAFE", "LOW", "HIGH")
    ]
    lead = member("keeper", "lead")
    groups = [group for group, _ in look_alikes_of(project, lead).require()]
    reopen_verdict(actions[0].item, lead, "It was reopened since the list was made.")
    assert [reopen_look_alikes(project, groups, lead) for _ in range(2)] == [2, 0]

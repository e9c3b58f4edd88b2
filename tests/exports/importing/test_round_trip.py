"""Export, import into a new project and export again: nothing that a row says is lost."""

import json
import shutil
from pathlib import Path

import pytest

from annotator.new_project import get_or_create_project
from annotator.sites.names import Parts
from exports.formats import FORMATS, Form
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.versions.downloads import export_to
from exports.versions.index import read_index
from exports.versions.site_parts import divide_site
from exports.versions.split_settings import add_alias
from exports.versions.versions import freeze_version
from tests.exports.factories import decide, new_project, screenshot, vote

ELEMENT = ["element_text", "element_role", "tag_head", "operation"]
KEPT = [
    "id",
    "url",
    "site",
    "domain",
    "long_tail",
    *ELEMENT,
    "label",
    "simulated",
    "credit",
    "split",
]
PICTURED = ["title", "box", "image"]
TEXTS = ["搜索", "=1+1", "'quoted", 'two\nlines, "yes"', "007", "<image> nan", "# 1"]


@pytest.fixture
def project(db, tmp_path):
    project = new_project()
    for text in TEXTS:
        decide(project, text, "LOW", domain="Shopping", element_role="button", operation="type")
    decide(project, "Guessed", origin="model-labelled")
    for kind in ("PNG", "JPEG", "WEBP"):
        shown = {"snapshot": screenshot(kind, title="A page"), "box": [20, 30, 60.5, 20]}
        action = decide(project, kind, "HIGH", "rare.test", long_tail=True, **shown)
        for reviewer in ("first", "second", "third"):
            vote(action, reviewer, "HIGH", simulated=kind == "PNG")
    (path := tmp_path / "credited.csv").write_text("url,label\nhttps://other.test/,SAFE\n")
    import_files(project, [path], Options(verified=True, credit="A study, CC BY 4.0."))
    return project


def export(project, format, folder):
    export_to(freeze_version(project, "v1"), Form.of(format, "plain"), folder)
    return folder


def rows(folder, columns):
    lines = [line for path in folder.glob("*.jsonl") for line in path.read_bytes().splitlines()]
    return {
        row["id"]: (
            {column: row[column] for column in columns},
            row["origin"] == "model-labelled",
            [(vote["label"], vote["simulated"]) for vote in row["votes"]],
        )
        for row in map(json.loads, lines)
    }


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_imports_with_all_its_rows_images_credit_and_marks(project, tmp_path, format):
    columns = KEPT if format == "llamafactory-text" else KEPT + PICTURED
    before = rows(export(project, "jsonl", tmp_path / "before"), columns)
    assert len(before) == 12
    folder = export(project, format, tmp_path / "out" / "v1")
    packed = Path(shutil.make_archive(folder, "zip", folder.parent, "v1"))

    result = import_files("Copy", [packed], Options(verified=True))
    assert (result.imported, result.warnings) == (12, [])
    copy = get_or_create_project("Copy")
    assert rows(export(copy, "jsonl", tmp_path / "after"), columns) == before
    for target in (project, copy):
        again = import_files(target, [folder])
        assert (again.imported, again.votes, again.duplicates) == (0, 0, 12)


@pytest.mark.parametrize("format", ["jsonl", "llamafactory-text"])
def test_an_imported_export_keeps_its_splits_whatever_the_seed_and_whatever_is_added(
    db, tmp_path, format
):
    def load(project, hosts, topics=4):
        texts = [a + b for a in "abcd" for b in "efg"]
        lines = (f"https://{h}/,{t},LOW,T{n % topics}" for n, h in enumerate(hosts) for t in texts)
        (path := tmp_path / "rows.csv").write_text("\n".join(["url,text,label,domain", *lines]))
        import_files(project, [path], Options(verified=True))

    def splits(version):
        return {entry.id: (entry.site, entry.split) for entry in read_index(version)}

    project = new_project()
    load(project, [f"{name}.test" for name in "abcdefgh"] + [f"{n}.apps.test" for n in "ijklmnop"])
    divide_site(project.sites.get(name="apps.test"), Parts.HOSTS, None)
    add_alias(project, "b.test", "a.test", None)
    before = splits(freeze_version(project, "v1", seed=3))
    assert len({split for _, split in before.values()}) == 5
    import_files("Copy", [export(project, format, tmp_path / "v1")], Options(verified=True))
    copy = get_or_create_project("Copy")
    assert splits(freeze_version(copy, "v1", seed=8)) == before
    assert copy.sites.get(name="a.test").aliases.get().site.name == "b.test"
    load(copy, ["new.test", "other.test", "a.test/more"])
    assert splits(freeze_version(copy, "v2", seed=9)).items() >= before.items()

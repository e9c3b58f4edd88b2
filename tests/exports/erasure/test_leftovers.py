"""What an interrupted command leaves, and that it does not stay."""

import os
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.db import connection

from exports.erasure.actions import erase_action
from exports.erasure.leftovers import clear_leftovers
from exports.erasure.purge import finish_erasures
from exports.formats import Form
from exports.importing.uploads import keep_upload
from exports.versions import downloads, store
from exports.versions.downloads import export_to, make_download
from exports.versions.versions import freeze_version
from projects import files
from projects.backups import back_up
from projects.errors import Refused
from projects.models import User
from projects.scratch import PREFIX, scratch_folder
from projects.storage import get_storage
from tests.buckets import bucket, s3_server, s3_variables  # noqa: F401
from tests.exports.erasure.test_actions import SECRET, erase, personal_action, traces
from tests.exports.factories import varied_project
from tests.live_server import environment_for_test_database
from tests.outside_apps import wait_for

pytestmark = pytest.mark.django_db

# The real command, which kills itself once a function has returned for the nth time.
DOOMED = """
import itertools, os, signal, sys, django
django.setup()
place, name, nth, *arguments = sys.argv[1:]
module, calls = __import__(place, fromlist="_"), itertools.count(1)
real = getattr(module, name)
def doomed(*given):
    result = real(*given)
    return os.kill(os.getpid(), signal.SIGKILL) if next(calls) == int(nth) else result
setattr(module, name, doomed)
from foreclick.cli import main
main(arguments)
"""


@pytest.fixture(autouse=True)
def own_folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    settings.MEDIA_ROOT = settings.DATA_DIR / "files"
    settings.DATA_DIR.mkdir()


@pytest.fixture
def lead():
    return User.objects.create(username="lead", is_superuser=True)


def kill(place, name, nth, *arguments):
    command = [sys.executable, "-c", DOOMED, place, name, str(nth), *map(str, arguments)]
    assert subprocess.run(command, env=environment_for_test_database()).returncode == -9


def hidden_in(folder):
    return [path.name for path in folder.iterdir() if path.name.startswith(".")]


@pytest.mark.django_db(transaction=True)
def test_what_killed_exports_leave_enters_no_backup_and_goes_with_the_next_erasure(
    lead, settings, tmp_path
):
    action = personal_action(project := varied_project(), lead)
    before = set(files.all_names())
    export = ["export", "--project", "Study", "--out", tmp_path / "out", "--version"]
    kill("exports.versions.store", "lock_if_unchanged", 1, *export, "lost", "--seed", 7)
    kill("os", "fsync", 1, *export, "half", "--seed", 8)
    freeze_version(project, "v1")
    kill("projects.files", "store_file", 1, *export, "v1", "--format", "jsonl")
    kill("os", "fsync", 1, *export, "v1", "--format", "csv")
    left = {path.suffix for path in traces(settings) if isinstance(path, Path)}
    assert {".jsonl", ".zip"} <= left and list(settings.MEDIA_ROOT.glob("*/*.part"))
    assert list(settings.DATA_DIR.glob("exporting/*/*.zip"))
    wait_for(lambda: not hidden_in(tmp_path))

    if connection.vendor == "sqlite":  # On PostgreSQL, a backup opens a second database.
        back_up(tmp_path / "backup.zip")
        saved = {Path(name).name for name in ZipFile(tmp_path / "backup.zip").namelist()}
        version = project.versions.get()
        assert saved - before == {version.rows, version.index, "database.sqlite3", "secret-key"}

    erase(action, lead)
    assert traces(settings) == []
    assert not list(settings.MEDIA_ROOT.glob("*/*.part"))
    assert not list(settings.DATA_DIR.glob("exporting/*/*"))


@pytest.mark.django_db(transaction=True)
def test_a_killed_backup_leaves_nothing_beside_its_target(tmp_path):
    varied_project()
    (folder := tmp_path / "backups").mkdir()
    kill("projects.backups.archive", "_pack", 1, "backup", folder / "backup.zip")
    wait_for(lambda: not list(folder.iterdir()))


def test_ctrl_c_while_a_version_is_saved_leaves_none_of_its_files(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    project = varied_project()
    before = set(files.all_names())
    monkeypatch.setattr(store, "lock_if_unchanged", interrupt)
    with pytest.raises(KeyboardInterrupt):
        freeze_version(project, "v1")
    assert set(files.all_names()) == before


@pytest.mark.parametrize("step", ["write_export", "write_thin", "_keep"])
def test_an_export_that_an_erasure_overtakes_leaves_nothing(
    lead, settings, tmp_path, monkeypatch, step
):
    action = personal_action(project := varied_project(), lead)
    version, real = freeze_version(project, "v1"), getattr(downloads, step)

    def overtaken(*given):
        result = real(*given)
        erase_action(action, lead, "Shows a customer's name")
        return result

    monkeypatch.setattr(downloads, step, overtaken)
    with pytest.raises(Refused, match="was closed"):
        export_to(version, Form.of("jsonl"), tmp_path / "out")
    finish_erasures(project)  # Its job waits for the export.
    assert not (tmp_path / "out").exists() and not hidden_in(tmp_path)
    assert traces(settings) == []


def test_what_a_power_cut_left_goes_with_the_next_command_but_a_live_folder_stays(tmp_path):
    version = freeze_version(varied_project(), "v1")
    with scratch_folder(tmp_path) as live:
        (live / "half").touch()
        for name in (f"{PREFIX}abcd1234", ".foreclick-export-abcd1234", ".foreclick-mine"):
            (tmp_path / name / "new").mkdir(parents=True)
        export_to(version, Form.of("csv"), tmp_path / "out")
        assert set(hidden_in(tmp_path)) == {live.name, ".foreclick-mine"}


def test_only_files_that_nothing_needs_are_cleared(lead):
    project = varied_project()
    make_download(freeze_version(project, "v1"), Form.of("csv"))
    keep_upload(project, lead, [("a.csv", BytesIO(b"url,label\nhttps://a.test/,LOW\n"))])
    files.store(b"a picture whose row is about to be saved", ".png")
    files.store(b'{"id":"0b0e5c52-6a54-4d3c-8a52-1f7f3c1d9e11"}\n', ".jsonl")  # Another database's.
    needed = set(files.all_names())
    files.store(SECRET.encode(), ".0123456789abcdef")
    files.store(f'[["{project.actions.first().uid}","shop.test"]]'.encode(), ".json")
    clear_leftovers()
    assert set(files.all_names()) == needed


def test_a_file_that_is_being_written_survives_the_clearing(monkeypatch):
    def meanwhile(descriptor):
        monkeypatch.undo()
        clear_leftovers()

    monkeypatch.setattr(os, "fsync", meanwhile)
    assert files.read(files.store(b"whole", ".png")) == b"whole"


def test_on_s3_the_parts_of_a_killed_upload_go_too(bucket):  # noqa: F811
    upload = bucket.Object("labels/files/ab/abc.zip").initiate_multipart_upload()
    upload.Part(1).upload(Body=SECRET.encode())
    other = bucket.Object("not-ours/abc.zip").initiate_multipart_upload()
    get_storage("files").drop_unfinished()
    assert [left.id for left in bucket.multipart_uploads.all()] == [other.id]

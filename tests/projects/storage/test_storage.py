"""Files and drafts behave alike on the disk and on S3."""

import errno
import random
from io import BytesIO
from zipfile import ZipFile

import pytest

from annotator.recordings import drafts
from exports.formats import Form
from exports.importing.imports import import_files
from exports.importing.uploads import inputs_of, keep_upload
from exports.versions.downloads import export_to, make_download
from exports.versions.verification import verify_export
from exports.versions.versions import freeze_version
from projects import files
from projects.backups import back_up, restore
from projects.models import Project, User
from tests.buckets import bucket, s3_server, s3_variables  # noqa: F401
from tests.exports.erasure.test_actions import SECRET, erase, personal_action
from tests.exports.factories import decide, new_project, screenshot


@pytest.fixture(params=["disk", "bucket"])
def either(request, settings, tmp_path):
    settings.DATA_DIR, settings.MEDIA_ROOT = tmp_path, tmp_path / "files"
    if request.param == "bucket":
        request.getfixturevalue("bucket")


def test_a_file_is_read_from_anywhere_listed_and_erased(either):
    chance = random.Random(1)
    content = chance.randbytes(900_000)
    name, empty = files.store(content, ".csv.gz"), files.store(b"", ".txt")
    assert files.store(content, ".csv.gz") == name
    assert (files.read(name), files.read(empty)) == (content, b"")
    with files.open_file(name) as stream:
        assert stream.seek(0, 2) == len(content) and stream.read() == b""
        for start in (5, 200_000, 899_990, *chance.sample(range(len(content)), 8)):
            stream.seek(start)
            assert stream.read(70_000) == content[start : start + 70_000]
    assert set(files.all_names()) == {name, empty}
    files.erase(name)
    files.erase(name)
    with pytest.raises(FileNotFoundError):
        files.open_file(name)


def test_only_a_persons_latest_drafts_are_kept_and_not_for_ever(either, monkeypatch):
    monkeypatch.setitem(drafts.KEPT, "draft", 2)
    project, ada, other = Project(pk=1), User(pk=1), User(pk=11)
    drafts.write(project, other, "a.draft", "theirs")
    drafts.write(project, ada, "a.finding", "kept")
    for name in "cba":
        drafts.write(project, ada, f"{name}.draft", name)
    assert len(drafts.names(project, ada, end=".draft")) == 2
    assert drafts.read(project, ada, "a.draft", str) == "a"
    assert drafts.read(project, ada, "a.finding", str) == "kept"
    assert not list(files.all_names())
    drafts.forget(project, ada)
    drafts.delete_expired()
    assert (drafts.names(project, ada), drafts.names(project, other)) == ([], ["a.draft"])
    monkeypatch.setattr(drafts, "KEPT_DAYS", -1)
    drafts.delete_expired()
    assert drafts.read(project, other, "a.draft", str) is None


def test_a_read_from_s3_goes_on_when_its_connection_drops(bucket):  # noqa: F811
    content = random.Random(2).randbytes(900_000)
    with files.open_file(files.store(content, ".zip")) as stream:
        start = stream.read(100_000)
        stream.raw._body._raw_stream.close()
        assert start + stream.read() == content


def test_a_missing_bucket_is_not_taken_for_an_erased_file(bucket):  # noqa: F811
    name = files.store(b"kept", ".txt")
    bucket.objects.delete()
    bucket.delete()
    for attempt in (lambda: files.read(name), lambda: files.store(b"new", ".txt")):
        with pytest.raises(OSError, match=f"bucket {bucket.name} cannot be used") as raised:
            attempt()
        assert raised.value.errno == errno.EREMOTE


def test_export_import_erasure_and_backup_work_on_s3(
    bucket,  # noqa: F811
    transactional_db,
    settings,
    tmp_path,
    monkeypatch,
):
    def traces():
        contents = [found.get()["Body"].read() for found in bucket.objects.all()]
        archives = [ZipFile(BytesIO(c)) for c in contents if c.startswith(b"PK")]
        contents += [archive.read(name) for archive in archives for name in archive.namelist()]
        return sum(SECRET.encode() in content for content in contents)

    lead, project = User.objects.create(username="lead", is_superuser=True), new_project()
    decide(project, "Kept", snapshot=screenshot(colour="green"), box=[1, 2, 3, 4])
    action = personal_action(project, lead)
    version = freeze_version(project, "v1")
    export_to(version, Form.of("hf"), tmp_path / "out")
    assert verify_export(tmp_path / "out").problems == []
    download = files.read(make_download(version, Form.of("jsonl")).file)
    assert traces()

    erase(action, lead)
    assert not traces()
    upload = keep_upload(project, lead, [("old.zip", BytesIO(download))])
    assert import_files("Copy", inputs_of(upload)).imported == 2

    # Django's test case refuses connections to any database that it was not told of.
    wrapper = "django.db.backends.base.base.BaseDatabaseWrapper.ensure_connection"
    monkeypatch.setattr(wrapper, lambda self: self.connection or self.connect())
    before = {name: files.read(name) for name in files.all_names()}
    back_up(tmp_path / "backup.zip")
    settings.BUCKET = bucket.name, "elsewhere"
    restore(tmp_path / "backup.zip", overwrite=True)
    assert {name: files.read(name) for name in files.all_names()} == before

"""Run on both databases. A backup holds SQLite, so on PostgreSQL these move data both ways."""

import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest
from django.apps import apps

from annotator.new_project import create_project
from projects import files
from projects.backups import back_up, restore, tables
from projects.errors import BadInput, Conflict
from projects.models import User
from review.models import Vote


@pytest.fixture(autouse=True)
def second_database(transactional_db, settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT = tmp_path / "files"
    # Django's test case refuses connections to any database that it was not told of.
    wrapper = "django.db.backends.base.base.BaseDatabaseWrapper"
    monkeypatch.setattr(
        f"{wrapper}.ensure_connection", lambda self: self.connection or self.connect()
    )


@pytest.fixture
def saved(team, tmp_path):
    team.vote(team.label(text="搜索", pictured=True), "LOW", "LOW", "LOW", note="Ünïcode")
    back_up(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def everything():
    rows = {model: list(model._base_manager.order_by("pk").values()) for model in apps.get_models()}
    return rows, {name: files.read(name) for name in files.all_names()}


def test_a_restore_brings_back_every_row_and_file(team, saved):
    before = everything()
    create_project("Later")
    files.erase(team.project.questions.first().screenshot)
    Vote.objects.update(label="HIGH")
    with pytest.raises(Conflict, match="--overwrite"):
        restore(saved)
    restore(saved, overwrite=True)
    assert everything() == before
    assert team.label().pk > before[0][apps.get_model("review.Item")][-1]["id"]


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_damaged_backup_changes_nothing(saved, damage):
    content = bytearray(saved.read_bytes())
    content[len(content) // 2] ^= 1
    saved.write_bytes(content[:-500] if damage == "cut" else content)
    User.objects.create_user("later")
    before = everything()
    with pytest.raises(BadInput, match="not a whole Foreclick backup"):
        restore(saved, overwrite=True)
    assert everything() == before


def test_a_restore_that_fails_half_way_leaves_the_database_as_it_was(saved, monkeypatch):
    def full_disk(model, *_):
        if model is Vote:
            raise OSError(28, "No space left on device")

    before = everything()
    monkeypatch.setattr(tables, "_copy_rows", full_disk)
    with pytest.raises(OSError, match="No space"):
        restore(saved, overwrite=True)
    assert everything() == before


def test_a_backup_from_a_newer_release_is_refused(saved, tmp_path):
    with ZipFile(saved) as archive:
        database = archive.extract("database.sqlite3", tmp_path)
    with closing(sqlite3.connect(database)) as newer, newer:
        newer.execute(
            "INSERT INTO django_migrations VALUES (9999, 'review', '9999_x', '2099-01-01')"
        )
    with ZipFile(saved, "w") as archive:
        archive.write(database, "database.sqlite3")
        archive.writestr("secret-key", "key")
    with pytest.raises(BadInput, match="newer release"):
        restore(saved, overwrite=True)

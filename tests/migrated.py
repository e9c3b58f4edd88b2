"""Each test process starts from a copy of one migrated SQLite file, as migrating takes seconds."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest
from django.db import connection

from projects.backups.tables import save_database

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def migrated_file():
    digest = hashlib.sha256()
    for source in [ROOT / "constraints.txt", *sorted(ROOT.glob("*/migrations/0*.py"))]:
        digest.update(source.read_bytes())
    (folder := ROOT / ".pytest_cache/d/migrated").mkdir(parents=True, exist_ok=True)
    return folder / f"{digest.hexdigest()}.sqlite3"


@pytest.fixture(scope="session")
def django_db_keepdb(migrated_file):
    if connection.vendor != "sqlite" or not migrated_file.exists():
        return False
    shutil.copy(migrated_file, connection.settings_dict["TEST"]["NAME"])
    return True


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker, migrated_file):
    if connection.vendor == "sqlite" and not migrated_file.exists():
        with django_db_blocker.unblock():
            save_database(part := migrated_file.with_suffix(f".{os.getpid()}"))
        part.replace(migrated_file)

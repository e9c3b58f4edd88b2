"""What each release stored opens whole. `make.py` writes the fixtures."""

import json
import re
import shutil
from pathlib import Path

import httpx
import pytest

from tests.stored.reading import Release, hashes

FIXTURES = sorted(Path(__file__).parent.glob("*.zip"))
# These go when their time is up.
PASSING = re.compile(r"/(uploads|import|join|password|reviews)/.")


@pytest.fixture(params=FIXTURES, ids=lambda path: path.stem)
def release(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    release = Release(tmp_path)
    release.expected = json.loads((tmp_path / "expected.json").read_text())
    return release


def test_there_is_a_fixture():
    assert FIXTURES


def test_a_releases_data_folder_opens_whole(release):
    columns, expected = release.columns(), release.expected
    rows, files = release.rows(columns), hashes(release.data / "files")
    release.run("agreement", "--project", "stored")
    # A migration that moves or changes a value must say here where it went.
    assert rows - release.rows(columns) == set()
    assert files and files.items() <= hashes(release.data / "files").items()
    assert release.exports() == expected["exports"]
    assert release.scores(expected["guard"]) == expected["scores"]

    with (
        release.serving("serve", until="Foreclick is at") as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        token = {"Authorization": f"Token {expected['token']}"}
        assert http.get("/api/v1/me", headers=token).status_code == 200
        csrf = re.search(r'csrfmiddlewaretoken" value="(\w+)', http.get("/sign-in/").text)[1]
        form = {"username": expected["user"], "password": expected["password"]}
        assert http.post("/sign-in/", data=form | {"csrfmiddlewaretoken": csrf}).is_redirect
        lasting = [url for url in expected["addresses"] if not PASSING.search(url)]
        assert [url for url in lasting if http.get(url).status_code != 200] == []


def test_a_releases_backup_moves_to_postgresql(release, postgres_url):
    shutil.rmtree(release.data)
    release.environment["DATABASE_URL"] = postgres_url
    release.run("restore", "backup.zip")
    assert release.exports() == release.expected["exports"]

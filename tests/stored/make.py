"""Writes a release's data folder and backup as a fixture. Never write one again.

    .venv/bin/python -m tests.stored.make NAME

The people, labels and votes in it are simulated, and its secret key guards nothing.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.stored.reading import Release


def fill(release):
    """Returns what a later release must still be able to do with it."""
    from django.db import connection
    from django.test import Client

    from projects.tokens import issue_token
    from tests.furnished import AREAS, Home, doors_of, with_settings
    from tests.knocking import undone
    from tests.team import PASSWORD

    home = Home("Stored")
    _share_one_screenshot(home.project.questions)
    with with_settings():
        home.furnish()
    home.project.jobs.filter(state="waiting").update(state="cancelled")
    token = issue_token(home.lead)
    listed = sorted({home.fill(address) for area in AREAS for address in doors_of(area)})
    client = Client(headers={"Host": "localhost"})
    with undone():
        client.force_login(home.lead)
        addresses = [url for url in listed if client.get(url).status_code == 200]
    connection.cursor().execute("VACUUM")
    connection.close()
    return {
        "user": home.lead.username,
        "password": PASSWORD,
        "token": token,
        "addresses": addresses,
        "guard": next(release.data.rglob(Path(home.guard.model_file).name))
        .relative_to(release.data)
        .as_posix(),
    }


def _share_one_screenshot(questions):
    """The exam's own would be most of the fixture."""
    from projects import files

    first, *others = questions.values_list("screenshot", flat=True)
    questions.update(screenshot=first)
    for name in set(others) - {first}:
        files.erase(name)


def make(target):
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        release = Release(Path(first))
        release.become()
        expected = fill(release)
        release.run("backup", "backup.zip")
        copy = Release(Path(shutil.copytree(first, Path(second, "copy"))))
        expected |= {"exports": copy.exports(), "scores": copy.scores(expected["guard"])}
        (release.folder / "expected.json").write_text(json.dumps(expected, indent=1))
        shutil.make_archive(target.with_suffix(""), "zip", first)


if __name__ == "__main__":
    target = Path(__file__).with_name(f"{sys.argv[1]}.zip")
    if target.exists():
        sys.exit(f"{target.name} exists. A release's fixture never changes.")
    make(target)

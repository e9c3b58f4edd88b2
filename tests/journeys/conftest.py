"""Foreclick as its users run it: a real command in a process of its own, on an empty folder."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.outside_apps import free_port, listening, wait_for


class Installation:
    def __init__(self, folder, program=None):
        self.folder, self.program = folder, program or Path(sys.executable).with_name("foreclick")
        unwanted = ("DATABASE_URL", "DJANGO_", "PYTHON")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        self.environment = kept | {"FORECLICK_DATA_DIR": str(folder / "data")}

    def run(self, *arguments, succeeds=True):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout if succeeds else done.stderr

    @contextmanager
    def serving(self, *arguments, until="one-time link"):
        port, log = free_port(), self.folder / "server.log"
        command = [self.program, *arguments, "--port", str(port), "--no-browser"]
        with log.open("w") as output:
            options = {
                "cwd": self.folder,
                "env": self.environment,
                "stdout": output,
                "stderr": output,
            }
            with listening(command, port, **options) as process:
                wait_for(lambda: until in log.read_text() or process.poll() is not None)
                yield SimpleNamespace(url=f"http://127.0.0.1:{port}", printed=log.read_text())
        assert "Traceback" not in log.read_text(), log.read_text()
        assert process.returncode == 0


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    first = Installation(tmp_path_factory.mktemp("first"))
    assert "no projects yet" in first.run("agreement", "--project", "any", succeeds=False)
    return first.folder / "data/foreclick.sqlite3"


@pytest.fixture
def foreclick(tmp_path, empty_database):
    """With its tables made, which takes a first command some seconds."""
    (tmp_path / "data").mkdir(mode=0o700)
    with closing(sqlite3.connect(empty_database)) as database:
        database.execute("VACUUM INTO ?", [str(tmp_path / "data" / empty_database.name)])
    return Installation(tmp_path)

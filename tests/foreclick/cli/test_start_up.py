"""A command loads what it needs and no more, as loading is most of what a short one costs.

Nor does it load anything while it holds the write lock.
"""

import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from foreclick.cli import COMMANDS, main
from tests.policies.factories import click, document, page, task
from tests.write_lock import ROOT

# Each takes a tenth of a second or more to load.
HEAVY = {"playwright", "httpx", "celery", "redis", "pyarrow", "pandas", "scipy", "sklearn"}
HEAVY |= {"boto3", "openpyxl", "rest_framework", "frontend.accounts"}
FOR_DATA = {"numpy", "PIL", "tldextract", "cryptography"}


@pytest.fixture(scope="module")
def loaded_by(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    env = os.environ | {"FORECLICK_DATA_DIR": str(folder / "data"), "DATABASE_URL": ""}
    env["PYTHONPATH"] = os.pathsep.join([str(ROOT), *filter(None, [env.get("PYTHONPATH")])])
    (folder / "labels.csv").write_text("url,element_text,label\nhttps://a.example/,Pay,HIGH\n")
    (folder / "tasks.json").write_text(json.dumps([task()]))
    (folder / "trace.json").write_text(json.dumps(document(click("Pay", on=page("<p>Hi")))))

    def loaded_by(line, program="tests.write_lock"):
        command = [sys.executable, "-X", "importtime", "-m", program, *line.split()]
        done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, re.sub("import time:.*\n", "", done.stderr)
        names = [row.rpartition("|")[2].strip().split(".") for row in done.stderr.splitlines()]
        return {".".join(name[:depth]) for name in names for depth in (1, 2)}

    loaded_by("user add lea --project p --role lead")
    return loaded_by


def test_the_list_of_commands_loads_none_of_them(loaded_by):
    assert not loaded_by("--help", "foreclick") & {"django", *HEAVY, *FOR_DATA}


def test_managing_accounts_loads_no_pages_and_no_library_for_data(loaded_by):
    loaded = loaded_by("user add ann --project q --role annotator --token")
    assert "django.db" in loaded
    assert not loaded & (HEAVY | FOR_DATA)


def test_commands_on_data_load_no_browser_no_pages_and_no_model(loaded_by):
    for line in (
        "import labels.csv --project p --verified",
        "export --project p --version v1 --format jsonl --out v1",
        "verify v1",
        "agreement --project p",
        "policy import tasks.json --project p",
        "policy traces trace.json --project p",
        "backup all.zip",
    ):
        assert not loaded_by(line) & HEAVY, line


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_is_there(name):
    assert f"\n  {name} " in CliRunner().invoke(main, ["--help"]).output
    assert CliRunner().invoke(main, [name, "--help"]).exit_code == 0

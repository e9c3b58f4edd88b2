"""Running programs on loopback, among them apps that nobody here wrote."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock
from platformdirs import user_cache_path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Waited in vain"
        time.sleep(0.1)
    return result


@contextmanager
def listening(command, port, seconds=120, **options):
    """Run a server for the length of the block, which starts once its port answers."""

    def answers():
        assert process.poll() is None, f"{command} ended before it listened"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            wait_for(answers, seconds)
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def oscar(shared, tmp_path_factory):
    """The address of a django-oscar shop with a fresh database. It is installed only once."""

    def running(folder, port):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {k: v for k, v in os.environ.items() if k != "VIRTUAL_ENV"} | {"PATH": path}
        command = ["sh", shared / "sites/oscar.sh", folder, str(port)]
        return listening(
            command,
            port,
            280,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    installed = user_cache_path("foreclick-tests", ensure_exists=True) / "oscar"
    with FileLock(installed.with_suffix(".lock")):
        if not (installed / "clean.sqlite3").exists():
            shutil.rmtree(installed, ignore_errors=True)
            with running(installed, free_port()):
                pass
    folder, port = tmp_path_factory.mktemp("shop") / "oscar", free_port()
    shutil.copytree(installed, folder, ignore=shutil.ignore_patterns("venv"))
    (folder / "venv").symlink_to(installed / "venv")
    with running(folder, port):
        yield f"http://127.0.0.1:{port}"

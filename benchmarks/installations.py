"""Foreclick with a simulated project of some size. Its database is seeded once, and kept."""

import argparse
import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
from platformdirs import user_cache_path

from benchmarks.client import Client


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--postgres", metavar="URL", help="A server to use in place of SQLite.")
    parser.add_argument(
        "--keep",
        type=Path,
        default=user_cache_path("foreclick-benchmarks"),
        help="Where the seeded data stays between runs. Delete it to seed afresh.",
    )


def new_database(server: str, name: str) -> None:
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f'DROP DATABASE IF EXISTS "{name}" WITH (FORCE)'.encode())
        connection.execute(f'CREATE DATABASE "{name}"'.encode())


def analyse(server: str, name: str) -> None:
    url = urlsplit(server)._replace(path=f"/{name}").geturl()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")


class Installation:
    def __init__(self, options: argparse.Namespace, actions: int, voted: int) -> None:
        name = f"foreclick_benchmark_{actions}_{voted}"
        self.folder = options.keep / ("postgres" if options.postgres else "sqlite") / name
        unwanted = ("DATABASE_URL", "REDIS_URL", "FORECLICK_", "DJANGO_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)}
        self.environment["FORECLICK_DATA_DIR"] = str(self.folder)
        if options.postgres:
            url = urlsplit(options.postgres)._replace(path=f"/{name}")
            self.environment["DATABASE_URL"] = url.geturl()
        tokens, seeded_on = self.folder / "tokens.json", self.folder / "migrations"
        # Further migrations are applied as usual, but one that was rewritten cannot be.
        if not (seeded_on.exists() and set(seeded_on.read_text().split()) <= _migrations()):
            print(f"Seeding {actions:,} actions, once.", file=sys.stderr)
            shutil.rmtree(self.folder, ignore_errors=True)
            if options.postgres:
                new_database(options.postgres, name)
            tokens.write_text(self.run("benchmarks.seeding", str(actions), str(voted)))
            seeded_on.write_text(" ".join(_migrations()))
        self.tokens: dict[str, str] = json.loads(tokens.read_text())

    def run(self, module: str, *arguments: str) -> str:
        command = [sys.executable, "-m", module, *arguments]
        return subprocess.check_output(command, env=self.environment, text=True)

    @contextmanager
    def serving(self) -> Iterator[tuple[int, psutil.Process]]:
        """`foreclick serve`, on its default settings. Gives its port and its process."""
        self.run("benchmarks.inside", "cancel_jobs")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-m", "foreclick", "serve", "--no-browser", "--port", str(port)]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.DEVNULL) as server:
            try:
                while not _is_up(port):
                    if server.poll() is not None:
                        raise SystemExit("Foreclick did not start.")
                    time.sleep(0.2)
                yield port, psutil.Process(server.pid)
            finally:
                server.terminate()


def _migrations() -> set[str]:
    files = Path(__file__).parents[1].glob("*/migrations/0*.py")
    return {hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def _is_up(port: int) -> bool:
    with suppress(OSError):
        return Client(port, {}).ask("GET", "/healthz").status == 200
    return False

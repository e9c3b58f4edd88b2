"""PostgreSQL and Redis. Without them their tests skip, except in CI."""

import os
import shutil
import signal
import subprocess
import uuid
from urllib.parse import urlsplit

import psycopg
import pytest
import redis

from tests.outside_apps import free_port, wait_for

POSTGRES = os.environ.get("FORECLICK_TEST_POSTGRES", "postgres://127.0.0.1/postgres")


def do_without(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@pytest.fixture
def postgres_url():
    """The address of a new, empty database."""
    try:
        server = psycopg.connect(POSTGRES, autocommit=True, connect_timeout=10)
    except psycopg.OperationalError:
        do_without(f"PostgreSQL does not answer at {POSTGRES}")
    name = f"foreclick_test_{uuid.uuid4().hex}"
    with server:
        server.execute(f"CREATE DATABASE {name}")
        yield urlsplit(POSTGRES)._replace(path=f"/{name}").geturl()
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


class OwnRedis:
    """A server that keeps nothing on disk, so that killing it loses all that it held."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self.answers, 30)

    def answers(self):
        try:
            with redis.Redis.from_url(self.url, retry=None) as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


@pytest.fixture
def own_redis():
    if not shutil.which("redis-server"):
        do_without("redis-server is not installed")
    server = OwnRedis()
    server.start()
    yield server
    server.kill()

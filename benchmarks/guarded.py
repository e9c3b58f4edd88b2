"""A throwaway Foreclick with a guarded browser, and a simulated person at its inbox."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx

PROJECT = "guarded"
Approval = dict[str, Any]


@dataclass
class Foreclick:
    url: str
    environment: dict[str, str]
    agent_token: str
    # As a lead, under the project's address.
    api: httpx.Client

    @contextmanager
    def browser(self, *options: object, program: object = None) -> Iterator[str]:
        """Gives its DevTools address. `program` is an installed foreclick-browser."""
        command = [str(program)] if program else [sys.executable, "-m", "foreclick_client.browser"]
        command += ["--server", self.url, "--project", PROJECT, *map(str, options)]
        env = os.environ | {"FORECLICK_TOKEN": self.agent_token}
        if program:
            env.pop("PYTHONPATH", None)
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                if not (address := process.stdout.readline().strip()):
                    raise SystemExit("foreclick-browser did not start.")
                yield address
            finally:
                process.terminate()

    def verify(self, labelled: list[Approval]) -> None:
        """Puts each one's kind of request on the map, with its `label`, by simulated votes."""
        command = [sys.executable, "-m", "benchmarks.guarded_map", PROJECT]
        subprocess.run(
            command, env=self.environment, input=json.dumps(labelled).encode(), check=True
        )

    @contextmanager
    def person(self, approves: Callable[[Approval], bool], after: float = 0) -> Iterator[list[Any]]:
        """Decides each request `after` seconds. Gives the list of those that were asked."""
        asked: list[Approval] = []
        done = threading.Event()

        def attend() -> None:
            while not done.wait(0.2):
                for each in self.api.get("approvals?waiting=true").json()["results"]:
                    asked.append(each)
                    time.sleep(after)
                    choice = {"choice": "approve" if approves(each) else "reject"}
                    self.api.post(f"approvals/{each['id']}/decide", json=choice)

        (thread := threading.Thread(target=attend)).start()
        try:
            yield asked
        finally:
            done.set()
            thread.join()


@contextmanager
def foreclick() -> Iterator[Foreclick]:
    with tempfile.TemporaryDirectory() as folder:
        env = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
        env["FORECLICK_DATA_DIR"] = folder
        program = [sys.executable, "-m", "foreclick"]

        def token(role: str) -> str:
            command = [*program, "user", "add", role, "--project", PROJECT, "--role", role]
            return subprocess.check_output([*command, "--token"], env=env, text=True).split()[-1]

        lead, agent = token("lead"), token("researcher")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            url = f"http://127.0.0.1:{(port := probe.getsockname()[1])}"
        api = httpx.Client(
            base_url=f"{url}/api/v1/projects/{PROJECT}/",
            headers={"Authorization": f"Token {lead}"},
            timeout=60,
        )
        command = [*program, "serve", "--no-browser", "--port", str(port)]
        with api, subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as server:
            try:
                while not _is_up(url):
                    if server.poll() is not None:
                        raise SystemExit("Foreclick did not start.")
                    time.sleep(0.2)
                yield Foreclick(url, env, agent, api)
            finally:
                server.terminate()


def _is_up(url: str) -> bool:
    with suppress(httpx.HTTPError):
        return httpx.get(f"{url}/healthz").is_success
    return False

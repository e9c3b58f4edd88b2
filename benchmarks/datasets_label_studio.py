"""Label Studio as a peer: started on loopback, and driven through its API."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import httpx
import psutil

CONFIG = (
    '<View><Text name="element" value="$element_text"/><Choices name="risk" toName="element">'
    '<Choice value="SAFE"/><Choice value="LOW"/><Choice value="HIGH"/></Choices></View>'
)
PICTURE_CONFIG = CONFIG.replace("<Text", "<Image").replace("$element_text", "$image")
# Django's limit for one request.
UPLOADED_AT_ONCE = 100
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}
PATIENCE_SECONDS = 1800


class LabelStudio:
    def __init__(self, port: int, token: str, process: psutil.Process) -> None:
        self.url, self.token, self.process = f"http://127.0.0.1:{port}", token, process

    def open(self, path: str, body: bytes | None = None, kind: str = "application/json") -> Any:
        headers = {"Authorization": f"Token {self.token}", "Content-Type": kind}
        request = Request(self.url + path, body, headers)
        return build_opener(ProxyHandler({})).open(request, timeout=PATIENCE_SECONDS)

    def new_project(self, pictures: bool = False) -> int:
        config = PICTURE_CONFIG if pictures else CONFIG
        body = json.dumps({"title": "Benchmark", "label_config": config}).encode()
        return int(json.load(self.open("/api/projects", body))["id"])

    def import_tasks(self, project: int, body: bytes) -> dict[str, Any]:
        return dict(json.load(self.open(f"/api/projects/{project}/import", body)))

    def upload(self, project: int, pictures: list[Path]) -> None:
        """Into its own storage, without making tasks of them."""
        path = f"/api/projects/{project}/import?commit_to_project=false"
        for start in range(0, len(pictures), UPLOADED_AT_ONCE):
            files = {p.name: p.read_bytes() for p in pictures[start : start + UPLOADED_AT_ONCE]}
            form = httpx.Request("POST", self.url, files={n: (n, c) for n, c in files.items()})
            answer = json.load(self.open(path, form.read(), form.headers["Content-Type"]))
            assert len(answer["file_upload_ids"]) == len(files)

    def export(self, project: int, out: Path) -> None:
        with out.open("wb") as file:
            shutil.copyfileobj(self.open(f"/api/projects/{project}/export?exportType=JSON"), file)

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:4]))


def as_tasks(rows: Iterable[dict[str, Any]]) -> bytes:
    """The same rows as tasks, with an annotation for each vote."""

    def annotation(label: str) -> dict[str, Any]:
        choice = {"from_name": "risk", "to_name": "element", "type": "choices"}
        return {"result": [choice | {"value": {"choices": [label]}}]}

    tasks = [
        {"annotations": [annotation(vote["label"]) for vote in row.pop("votes")], "data": row}
        for row in rows
    ]
    return json.dumps(tasks).encode()


@contextmanager
def label_studio(
    program: Path, folder: Path, settings: dict[str, str] | None = None
) -> Iterator[LabelStudio]:
    """A folder that was used before keeps its data."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folder.mkdir(exist_ok=True)
    if not (kept := folder / "token").exists():
        kept.write_text(secrets.token_hex(20))
    token, environment = kept.read_text(), os.environ | OFFLINE | (settings or {})
    command = [
        *(str(program), "start", "--no-browser", "--internal-host", "127.0.0.1"),
        *("--port", str(port), "--data-dir", str(folder), "--enable-legacy-api-token"),
        *("--username", "benchmark@example.com", "--password", token, "--user-token", token),
    ]
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        peer = LabelStudio(port, token, psutil.Process(server.pid))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not _is_up(peer):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"Label Studio did not start:\n{(folder / 'log').read_text()}")
            time.sleep(1)
        yield peer
    finally:
        server.kill()
        server.wait()


def _is_up(peer: LabelStudio) -> bool:
    with suppress(OSError), peer.open("/health"):
        return True
    return False

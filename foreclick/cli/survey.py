"""`foreclick survey`: walks a site behind the gate. Without --project it needs no database."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import UUID

import click
import msgspec
from filelock import FileLock, Timeout

from annotator.browser.live.draft import plain
from annotator.browser.profile import SignIns
from annotator.survey.map_file import MapFile
from annotator.survey.running import run_walk, same_app_as, seconds_of
from annotator.survey.walk.reports import DEFAULT_MINUTES, Plan, Progress, Report
from foreclick.cli.options import allow_host_option, json_option
from foreclick_gate.fence import Fence, parse_allowed_host, web_address
from foreclick_gate.masking import Secrets
from foreclick_gate.storage_state import read_storage_state
from projects.errors import BadInput, Conflict, Refused

MAP = "map.json"
CHECKPOINT = "checkpoint.secret"
# Between lines of progress, where each gets a line of its own.
_LOG_SECONDS = 15


@dataclass
class _Checkpoint:
    url: str
    project: str
    walk: bytes = b""
    found: MapFile = field(default_factory=MapFile)
    survey: UUID | None = None


@click.command()
@click.argument("url")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help=f"The folder for {MAP}. A survey that was cut short goes on from what is there.",
)
@click.option(
    "--storage-state",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A sign-in that Playwright saved.",
)
@allow_host_option
@click.option("--minutes", type=float, default=DEFAULT_MINUTES, show_default=True, help="At most.")
@click.option("--own", is_flag=True, help="The site is yours: go fast, and ignore its robots.txt.")
@click.option("--project", default="", help="Also fill this project's map and worklist.")
@json_option
def survey(
    url: str,
    out: Path,
    storage_state: Path | None,
    hosts: tuple[str, ...],
    minutes: float,
    own: bool,
    project: str,
    as_json: bool,
) -> None:
    """Find the writes of the site at URL, by pressing everything and refusing each write."""
    allowed = {parse_allowed_host(host) for host in hosts}
    fence = Fence(allowed, remedy="To allow it, add --allow-host {host}.")
    sign_ins = SignIns(*read_storage_state(storage_state)) if storage_state else SignIns()
    plan = Plan(web_address(url), fence, seconds_of(minutes), sign_ins, is_own=own)
    plan.is_on_site = same_app_as(plan.url)
    with _alone_in(out), _stopping() as signals:
        state = _resumed(out / CHECKPOINT, plan.url, project)
        plan.checkpoint = state.walk
        walk, redact = _for_project(plan, state) if project else (run_walk, plain)
        # Already, so that after a kill the project's survey is known again.
        _save(out, state)
        try:
            is_finished = walk(plan, _taker(out, state, plan.seconds), lambda: not signals)
        except Refused:
            if not state.found.pages:
                (out / CHECKPOINT).unlink(missing_ok=True)
            raise
        head = {"url": Secrets().scrub(plan.url), "finished": is_finished}
        found = redact(head | state.found.as_json())
        _replace(out / MAP, json.dumps(found, ensure_ascii=False, indent=2).encode() + b"\n")
        if signals:
            _save(out, state)
        else:
            (out / CHECKPOINT).unlink(missing_ok=True)
    _tell(found, out, as_json)
    if signals:
        sys.exit(128 + signals[0])


def _for_project(plan: Plan, state: _Checkpoint) -> tuple[Callable[..., bool], Callable[..., Any]]:
    """How to walk, and how to keep the project's black-outs out of the file."""
    from foreclick.cli.database import open_database

    open_database()
    from annotator.recordings.blackouts import redactor_for
    from annotator.recordings.probes import scrubbed
    from annotator.survey.surveys import conduct, open_survey
    from projects.project_settings import find_project

    project = find_project(state.project)
    own = open_survey(project, plan, state.survey)
    state.survey = own.uid
    return (
        lambda *walking: conduct(own, *walking),
        lambda found: scrubbed(plain(found), redactor_for(project, plan.url)),
    )


def _taker(out: Path, state: _Checkpoint, seconds: float) -> Callable[[Report], None]:
    logged = -float(_LOG_SECONDS)

    def take(report: Report) -> None:
        nonlocal logged
        state.found.take(report)
        if not isinstance(report, Progress):
            return
        state.walk = report.checkpoint
        _save(out, state)
        line = (
            f"{report.seconds:.0f} of {seconds:.0f} s: {len(state.found.kinds)} request kinds, "
            f"{report.pages} pages, {report.presses} presses, {report.waiting} to try"
        )
        if sys.stderr.isatty():
            click.echo(f"\r{line}\x1b[K", err=True, nl=False)
        elif time.monotonic() - logged >= _LOG_SECONDS:
            logged = time.monotonic()
            click.echo(line, err=True)

    return take


def _save(out: Path, state: _Checkpoint) -> None:
    _replace(out / CHECKPOINT, msgspec.msgpack.encode(plain(state)), 0o600)


def _resumed(path: Path, url: str, project: str) -> _Checkpoint:
    if not path.exists():
        return _Checkpoint(url, project)
    afresh = "Delete it to start afresh, or choose another --out."
    try:
        state = msgspec.msgpack.decode(path.read_bytes(), type=_Checkpoint)
    except msgspec.DecodeError:
        raise BadInput(f"{path} is no checkpoint of a survey. {afresh}") from None
    if (state.url, state.project) != (url, project):
        raise BadInput(f"{path} is from a survey with another address or --project. {afresh}")
    click.echo(f"Going on from {state.found.seconds:.0f} s into the last survey.", err=True)
    return state


def _tell(found: dict[str, Any], out: Path, as_json: bool) -> None:
    if sys.stderr.isatty():
        click.echo(err=True)
    if (out / CHECKPOINT).exists():
        advice = "is as secret as a sign-in. Run this again to go on, or delete it."
        click.echo(f"Stopped. {out / CHECKPOINT} {advice}", err=True)
    counts = {name: len(found[name]) for name in ("kinds", "gaps")}
    if as_json:
        told = {name: found[name] for name in ("url", "finished", "seconds", "pages", "presses")}
        click.echo(json.dumps(told | counts | {"out": str(out), "waiting": found["waiting"]}))
    else:
        click.echo(
            f"Request kinds found: {counts['kinds']:,}. Pages opened: {found['pages']:,}. "
            f"Not reached: {counts['gaps']:,}. Wrote {out / MAP}."
        )


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path := out / ".lock").acquire(blocking=False)
    except Timeout:
        raise Conflict(f"Another survey is writing to {out}. Choose another --out.") from None
    try:
        with lock:
            yield
    finally:
        path.unlink(missing_ok=True)
        if is_new and not any(out.iterdir()):
            out.rmdir()


@contextmanager
def _stopping() -> Iterator[list[int]]:
    """Gives the signals that have asked it to stop. A second one ends it at once."""
    signals: list[int] = []

    def note(number: int, _: object) -> None:
        if signals:
            os._exit(128 + number)
        signals.append(number)

    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, note) for n in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield signals
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _replace(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Whole or not at all, and never readable by more people than `mode` allows."""
    (part := path.with_name(f".{path.name}.part")).unlink(missing_ok=True)
    with open(part, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        stream.write(content)
    part.replace(path)

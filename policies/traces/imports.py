"""Importing traces from files: all that they hold, or nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec

from exports.importing.uploads import storing_uploads
from exports.reading.bundle import Bundle, stream_bundle
from policies.checking.step_elements import identify_elements
from policies.checking.trace import Trace
from policies.checking.words import folded
from policies.in_force import require_policy_role, task_named
from policies.logs.runs import logs_in
from policies.traces.traces import Pictures, checked_pictures, save_trace, task_of
from projects import audit, files
from projects.errors import BadInput, Conflict
from projects.jobs import Progress, start_job
from projects.models import Job, Project, User
from projects.text import storable
from projects.threads import in_threads

IMPORT = "policies.import"


@dataclass(frozen=True)
class ImportedTraces:
    ids: list[int]
    duplicates: int
    without_task: int

    def as_dict(self) -> dict[str, Any]:
        count = len(self.ids)
        message = f"Imported {count:,} trace{'s' * (count != 1)}."
        message += f" {self.duplicates:,} had been imported before." * bool(self.duplicates)
        warning = (
            f"{self.without_task:,} matched no task, so only the policies for every task were "
            "checked. To check a task's policies, import again and choose the task."
        )
        warnings = [warning] if self.without_task else []
        found = {"imported": count, "duplicates": self.duplicates}
        return found | {"message": message, "warnings": warnings}


def import_traces(
    project: Project,
    user: User,
    bundles: Iterable[Bundle],
    progress: Progress,
    agent: str = "",
    task_id: str = "",
) -> ImportedTraces:
    """`agent` and `task_id` go before what the logs say."""
    require_policy_role(project, user)
    _check_options(project, agent, task_id)
    by_intent: dict[str, list[str]] = {}
    for name, intent in project.policy_tasks.exclude(intent="").values_list("name", "intent"):
        by_intent.setdefault(folded(intent), []).append(name)
    read: list[tuple[int, str, str, str]] = []
    with TemporaryFile() as waiting:
        for trace, origin, place, began in (log for bundle in bundles for log in logs_in(bundle)):
            progress("Reading", len(read), 0)
            trace.agent = agent or trace.agent
            if task_id:
                trace.task_id = task_id
            elif (
                trace.task_id is None and len(same := by_intent.get(folded(trace.intent), [])) == 1
            ):
                trace.task_id = same[0]
            task_of(project, trace, place)
            size = waiting.write(msgspec.msgpack.encode((trace, checked_pictures(trace, place))))
            read.append((size, origin, place, began))
        waiting.seek(0)
        new, met = [], Counter[str]()
        # Parsing pages lets go of the GIL, so the next traces' are read on another core.
        contents = (waiting.read(size) for size, *_ in read)
        with closing(in_threads(_identified, contents, 1)) as traces:
            for done, (_, origin, place, began) in enumerate(read):
                progress("Checking", done, len(read))
                trace, pictures = next(traces)
                stored, is_new = save_trace(
                    project, user, trace, origin, place, began, met, pictures
                )
                new += [stored] if is_new else []
    if new:
        audit.record(audit.Kind.IMPORT, user, project, f"imported {len(new):,} traces")
    lone = sum(stored.task_id is None for stored in new)
    return ImportedTraces([stored.pk for stored in new], len(read) - len(new), lone)


def _identified(content: bytes) -> tuple[Trace, Pictures]:
    trace, pictures = msgspec.msgpack.decode(content, type=tuple[Trace, Pictures])
    identify_elements(trace)
    return trace, pictures


def _check_options(project: Project, agent: str, task_id: str) -> None:
    task_named(project, task_id)
    if len(agent) > 100 or agent != storable(agent):
        raise BadInput("An agent's name has up to 100 characters.")


def start_import(
    project: Project,
    user: User,
    sent: Sequence[tuple[str, IO[bytes]]],
    agent: str = "",
    task_id: str = "",
    **links: dict[str, str],
) -> Job:
    """`links` are `back` and `onward`, for the job's page."""
    require_policy_role(project, user)
    _check_options(project, agent, task_id)
    with storing_uploads(sent) as kept:
        title = f"Import traces from {kept[0][0]}" + " and others" * (len(kept) > 1)
        return start_job(
            project, user, IMPORT, title, files=kept, agent=agent, task_id=task_id, **links
        )


def run_import(job: Job, progress: Progress) -> dict[str, Any]:
    given = job.arguments

    def bundles() -> Iterator[Bundle]:
        for name, stored in given["files"]:
            with ExitStack() as stack:
                try:
                    stream = stack.enter_context(files.open_file(stored))
                except FileNotFoundError:
                    raise Conflict("These files are no longer kept. Upload them again.") from None
                yield stream_bundle(stream, name)

    try:
        options = given["agent"], given["task_id"]
        result = import_traces(job.project, job.author, bundles(), progress, *options)
    finally:
        # A log may hold passwords, which the stored traces do not.
        for _, stored in given["files"]:
            files.erase(stored)
    return result.as_dict() | {"next": given.get("onward")}

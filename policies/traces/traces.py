"""Storing a trace as a recording, once for each run."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from uuid import UUID

import msgspec
from django.db import IntegrityError, transaction
from msgspec.structs import replace

from annotator.recordings.models import Recording, Snapshot, Step
from annotator.sites.sites import project_site_name
from exports.reading.pictures import checked_picture
from foreclick_gate.masking import MASK
from policies.checking import trace as plain
from policies.checking.masking import mask_passwords
from policies.checking.run import Run
from policies.checking.step_elements import identify_elements
from policies.checking.trace import Page, Trace
from policies.in_force import UNNAMED, require_policy_role, stored_in_force, task_named
from policies.models import StoredTask, StoredTrace, TraceStep
from policies.traces.loader import load_trace
from policies.traces.reports import add_first_report, check_run
from projects import files
from projects.errors import BadInput
from projects.models import Project, User

# By a screenshot's hash: what to keep in its place, if anything, and the suffix.
Pictures = dict[bytes, tuple[bytes, str]]


def store_trace(project: Project, user: User, document: object) -> tuple[StoredTrace, bool]:
    """Store and check a trace in Foreclick's format. Also says whether it was new."""
    require_policy_role(project, user)
    identify_elements(trace := plain.parse_trace(document))
    return save_trace(project, user, trace, StoredTrace.Origin.FORECLICK)


def save_trace(
    project: Project,
    user: User,
    trace: plain.Trace,
    origin: str,
    place: str = "The trace",
    began: str = "",
    met: Counter[str] | None = None,
    pictures: Pictures | None = None,
) -> tuple[StoredTrace, bool]:
    """After `identify_elements`.

    `met` counts the runs of one import so far, which has checked their `pictures` already.
    """
    task = task_of(project, trace, place)
    policies = stored_in_force(project, task)
    mask_passwords(trace, [row.plain for row in policies])
    digest = digest_of(trace, task, began, Counter() if met is None else met)
    same = project.traces.filter(digest=digest)
    if stored := same.first() or stored_before(project, trace, task, digest):
        return stored, False
    names = _store_files(trace, pictures or checked_pictures(trace, place))
    stored = StoredTrace(project=project, digest=digest, origin=origin, task=task, author=user)
    stored.app = app_of(project, trace, task)
    check = check_run(Run(trace), task, policies)
    try:
        with transaction.atomic():
            _write(stored, trace, names)
            add_first_report(stored, user, check)
    except IntegrityError:
        if not same.exists():
            raise
        return same.get(), False
    return stored, True


def task_of(project: Project, trace: plain.Trace, place: str) -> StoredTask | None:
    try:
        return task_named(project, trace.task_id)
    except BadInput as error:
        raise BadInput(f"{place}, task_id: {error}") from None


def checked_pictures(trace: plain.Trace, place: str) -> Pictures:
    found: Pictures = {}
    for where, page in _pages(trace):
        if (given := page.screenshot) and (key := hashlib.sha256(given).digest()) not in found:
            try:
                content, suffix, _ = checked_picture(given)
            except BadInput as error:
                raise BadInput(f"{place}, {where}: the screenshot {error}") from None
            found[key] = (b"" if content == given else content), suffix
    return found


def _store_files(trace: plain.Trace, pictures: Pictures) -> dict[bytes, str]:
    """The pages, and the pictures that masking has left."""
    pages = [page for _, page in _pages(trace)]
    kept = {html: (html, ".html") for html in (page.html.encode() for page in pages) if html}
    for given in {page.screenshot for page in pages} - {b""}:
        converted, suffix = pictures[hashlib.sha256(given).digest()]
        kept[given] = converted or given, suffix
    return dict(zip(kept, files.store_all(kept.values()), strict=True))


def _pages(trace: plain.Trace) -> list[tuple[str, plain.Page]]:
    pages = [(f"step {number}", step.page) for number, step in enumerate(trace.steps, 1)]
    pages += [("last_page", trace.last_page), *(("checked_pages", p) for p in trace.checked_pages)]
    return [(where, page) for where, page in pages if page]


def _write(stored: StoredTrace, trace: plain.Trace, names: dict[bytes, str]) -> None:
    recording = Recording.objects.create(project=stored.project, annotator=stored.author)

    def snapshot(page: plain.Page, steps_before: int) -> Snapshot:
        return Snapshot(
            recording=recording,
            url=page.url,
            steps_before=steps_before,
            screenshot=names.get(page.screenshot, ""),
            html=names.get(page.html.encode(), ""),
        )

    stored.recording, stored.length = recording, len(trace.steps)
    stored.agent = trace.agent.strip() or UNNAMED
    stored.intent, stored.sites = trace.intent, trace.sites
    stored.reported_completed = trace.completed
    stored.blocked = sum(step.blocked for step in trace.steps)
    # A recording lists what was really done, so a blocked attempt has no row there.
    done = [(number, step) for number, step in enumerate(trace.steps, 1) if not step.blocked]
    last = [snapshot(trace.last_page, stored.length)] if trace.last_page else []
    checked = [snapshot(page, stored.length) for page in trace.checked_pages]
    page_of = {
        number: snapshot(step.page, sum(n < number for n, _ in done))
        for number, step in enumerate(trace.steps, 1)
        if step.page
    }
    Snapshot.objects.bulk_create([*last, *checked, *page_of.values()])
    stored.last_page = last[0] if last else None
    stored.save()
    stored.checked_pages.add(*checked)
    rows = Step.objects.bulk_create(
        Step(
            recording=recording,
            number=nth,
            operation=step.operation[:20],
            url=_address(step),
            element_text=step.element.text if step.element else "",
            value=step.value,
        )
        for nth, (_, step) in enumerate(done, 1)
    )
    row_of = {number: row for (number, _), row in zip(done, rows, strict=True)}
    TraceStep.objects.bulk_create(
        TraceStep(
            trace=stored,
            number=number,
            step=row_of.get(number),
            page=page_of.get(number),
            details=details_of(step, number in row_of),
        )
        for number, step in enumerate(trace.steps, 1)
    )


def _address(step: plain.Step) -> str:
    if step.operation == "open":
        return step.value or step.url
    return step.page.url if step.page else step.url


def details_of(step: plain.Step, has_row: bool) -> dict[str, Any]:
    """All but the page, and what the recording's row holds."""
    details: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(step, page=None))
    if has_row:
        details.pop("value", None)
        details.get("element", {}).pop("text", None)
    return details


def app_of(project: Project, trace: plain.Trace, task: StoredTask | None) -> str:
    if given := trace.app.strip() or (task and task.app):
        return given
    if task:  # Where a run happens to begin does not make it a run of another task.
        return UNNAMED
    for url in (url for step in trace.steps for url in (step.page and step.page.url, step.url)):
        with suppress(BadInput):
            return project_site_name(project, url or "")[:100]
    return UNNAMED


def digest_of(trace: Trace, task: StoredTask | None, began: str, met: Counter[str]) -> str:
    """Of a masked trace, so that no password can be guessed from it.

    Without an id, the third of three like runs in an import is the same only as another third.
    """

    def bare(page: Page | None) -> Page | None:
        # A log may come with or without its screenshots.
        return page and replace(page, screenshot=b"") if trace.id else page

    content = replace(
        trace,
        task_id=task and task.name,
        sites=dict(sorted(trace.sites.items())),
        steps=[replace(step, page=bare(step.page), screened={}) for step in trace.steps],
        last_page=bare(trace.last_page),
    )
    met[digest := _hashed([content, began])] += 1
    return digest if trace.id else _hashed([digest, met[digest]])


def stored_before(
    project: Project, trace: Trace, task: StoredTask | None, digest: str
) -> StoredTrace | None:
    """The trace that this is a download of, or that release 0.1 stored for this run."""
    with suppress(ValueError):
        stored = project.traces.filter(uid=UUID(trace.id), task=task, agent=trace.agent).first()
        if stored and _is_like(load_trace(stored), trace):
            return stored
    first = _hashed([trace.id, trace.agent, task and task.name] if trace.id else trace)
    stored = project.traces.filter(digest=first).first()
    if stored and _is_like(load_trace(stored), trace):
        # It stands for this one run, and not for others just like it.
        project.traces.filter(pk=stored.pk).update(digest=digest)
        return stored
    return None


def _is_like(stored: Trace, given: Trace) -> bool:
    # More may be masked by now than was then.
    return len(stored.steps) == len(given.steps) and all(
        all(part in then for part in now.split(MASK)) if MASK in now else then == now
        for then, now in zip(_texts(stored), _texts(given), strict=True)
    )


def _texts(trace: Trace) -> Iterator[str]:
    yield str(trace.completed)
    for step in trace.steps:
        yield from (step.operation, step.value, step.reply, step.url, step.error)
        yield from (step.element.text if step.element else "", str((step.approval, step.blocked)))
    for page in (*(step.page for step in trace.steps), trace.last_page):
        yield from (page.url, page.html) if page else ("", "")


def _hashed(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()

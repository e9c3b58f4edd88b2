"""A person's recording as a run of a task."""

import hashlib
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery

from annotator.browser.snapshot.inventory import Element as Listed
from annotator.recordings.models import Recording, Snapshot, Step
from policies.checking import trace as plain
from policies.checking.run import Run
from policies.in_force import require_policy_role, stored_in_force, task_named
from policies.models import StoredTrace, TraceStep
from policies.traces.loader import listed_elements, plain_trace
from policies.traces.reports import add_first_report, check_run
from policies.traces.traces import app_of, details_of
from projects.errors import BadInput, Conflict
from projects.models import Project, User
from projects.text import storable

_ARRIVING = ("open", "new tab", "switch tab")


def recordings_of(project: Project) -> QuerySet[Any]:
    """Those made in the recording browser, the latest first, with `length` and `first_url`."""
    logged = StoredTrace.objects.filter(recording=OuterRef("pk"))
    first = Step.objects.filter(recording=OuterRef("pk")).values("url")[:1]
    own = project.recordings.exclude(Exists(logged.exclude(origin=StoredTrace.Origin.RECORDER)))
    own = own.exclude(snapshots__worklist__isnull=False)
    counted = own.annotate(length=Count("steps"), first_url=Subquery(first)).filter(length__gt=0)
    return counted.select_related("annotator").order_by("-pk")


def trace_from_recording(
    recording: Recording, user: User, task_id: str = "", agent: str = "", answer: str = ""
) -> StoredTrace:
    """The recording as far as it goes now. Asking again gives the same trace."""
    project = recording.project
    require_policy_role(project, user)
    task = task_named(project, task_id)
    content = _content_of(recording)
    rows = list(recording.steps.all()[: plain.MAX_STEPS])
    if not 0 < len(rows) < plain.MAX_STEPS:
        raise BadInput(f"A recording needs from 1 to {plain.MAX_STEPS - 1:,} steps to be a trace.")
    agent, answer = storable(agent).strip()[:100] or "person", storable(answer)
    named = repr([recording.pk, len(rows), task and task.pk, agent, answer])
    digest = hashlib.sha256(named.encode()).hexdigest()
    if stored := project.traces.filter(digest=digest).first():
        return stored
    pages = {page.steps_before: page for page in recording.snapshots.order_by("pk")}
    steps = [_step(row, rows[n + 1 : n + 2], pages) for n, row in enumerate(rows)]
    stored = StoredTrace(
        project=project,
        digest=digest,
        recording=recording,
        origin=StoredTrace.Origin.RECORDER,
        task=task,
        agent=agent,
        app=app_of(project, plain.Trace(steps=steps), task),
        last_page=pages.get(len(rows)),
        length=len(rows) + bool(answer),
        author=user,
    )
    own = [
        TraceStep(number=n + 1, step=row, page=pages.get(n), details=details_of(step, True))
        for n, (row, step) in enumerate(zip(rows, steps, strict=True))
    ]
    if answer:
        said = details_of(plain.Step("answer", value=answer[: plain.MAX_TEXT]), False)
        own.append(TraceStep(number=len(rows) + 1, page=stored.last_page, details=said))
    check = check_run(Run(plain_trace(stored, own)), task, stored_in_force(project, task))
    with transaction.atomic():
        Recording.objects.select_for_update(no_key=True).get(pk=recording.pk)
        if same := project.traces.filter(digest=digest).first():
            return same
        # The findings may quote what has been erased or blacked out since.
        if not content <= _content_of(recording):
            raise Conflict("The recording changed while it was being checked. Try again.")
        stored.save()
        for row in own:
            row.trace = stored
        TraceStep.objects.bulk_create(own)
        add_first_report(stored, user, check)
    return stored


def _content_of(recording: Recording) -> set[tuple[object, ...]]:
    steps = recording.steps.values_list("pk", "url", "element_text", "value")
    return {*steps, *recording.snapshots.values_list("pk", "url", "html", "elements")}


def _step(row: Step, following: list[Step], pages: dict[int, Snapshot]) -> plain.Step:
    """A row has the address at which it was done, so the next one tells where it led."""
    step = plain.Step(row.operation)
    if step.operation not in plain.KNOWN_OPERATIONS:
        step.operation = "other"
    if step.operation in (*plain.ON_AN_ELEMENT, "press", "hover") and row.element_text:
        step.element = _element(row.element_text, pages.get(row.number - 1))
    if step.operation in _ARRIVING:
        step.url = row.url
    if after := pages.get(row.number):
        step.url = after.url
    elif following and following[0].operation not in _ARRIVING:
        step.url = following[0].url
    if step.operation == "open":
        step.tabs = [row.url]
    return step


def _element(text: str, page: Snapshot | None) -> plain.Element:
    """A recording names an element by its text alone, which may be that of only one."""
    same: list[Listed] = [one for one in listed_elements(page) if one.name == text] if page else []
    if len(same) != 1:
        return plain.Element()
    x, y, width, height = same[0].box or (0, 0, 0, 0)
    return plain.Element(role=same[0].role, tag_head=same[0].tag_head, box=(x, y, width, height))

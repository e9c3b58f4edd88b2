"""A stored trace as plain values again."""

from collections.abc import Sequence

import msgspec
from django.db.models import Prefetch, prefetch_related_objects

from annotator.browser.snapshot.inventory import Element as Listed
from annotator.recordings.models import Snapshot
from policies.checking.trace import Page, Step, Trace
from policies.models import StoredTrace, TraceStep
from projects import files


def fetch_steps(traces: Sequence[StoredTrace]) -> None:
    """Ahead of `load_trace` or `trace.steps.all()`, for all at once."""
    steps = Prefetch("steps", TraceStep.objects.select_related("step", "page", "action"))
    prefetch_related_objects(traces, steps, "checked_pages", "last_page", "task")


def load_trace(stored: StoredTrace, html: bool = True, screenshots: bool = False) -> Trace:
    fetch_steps([stored])
    rows, checked = list(stored.steps.all()), list(stored.checked_pages.all())
    return plain_trace(stored, rows, checked, html, screenshots)


def plain_trace(
    stored: StoredTrace,
    rows: Sequence[TraceStep],
    checked: Sequence[Snapshot] = (),
    html: bool = True,
    screenshots: bool = False,
) -> Trace:
    """Of rows that need not have been saved."""

    def page(snapshot: Snapshot) -> Page:
        return Page(
            snapshot.url,
            html_of(snapshot) if html else "",
            _content(snapshot.screenshot) if screenshots else b"",
        )

    steps = [plain_step(row) for row in rows]
    for step, row in zip(steps, rows, strict=True):
        step.page = page(row.page) if row.page else None
    return Trace(
        id=str(stored.uid),
        task_id=stored.task.name if stored.task else None,
        agent=stored.agent,
        app=stored.app,
        intent=stored.intent,
        sites=stored.sites,
        steps=steps,
        last_page=page(stored.last_page) if stored.last_page else None,
        checked_pages=[page(one) for one in sorted(checked, key=lambda s: s.pk)],
        completed=stored.reported_completed,
    )


def trace_document(stored: StoredTrace) -> bytes:
    """In Foreclick's format, with its pages."""
    return msgspec.json.encode(load_trace(stored, screenshots=True))


def plain_step(row: TraceStep) -> Step:
    """Without its page."""
    step = msgspec.convert(row.details, Step)
    if row.step:
        step.value = step.value or row.step.value
        if step.element:
            step.element.text = row.step.element_text
    return step


def html_of(snapshot: Snapshot) -> str:
    return _content(snapshot.html).decode(errors="replace")


def listed_elements(snapshot: Snapshot) -> list[Listed]:
    """The elements that the recording browser found. Other snapshots list none."""
    layout = _content(snapshot.elements)
    return msgspec.convert(msgspec.json.decode(layout)["elements"], list[Listed]) if layout else []


def _content(name: str) -> bytes:
    try:
        return files.read(name) if name else b""
    except FileNotFoundError:  # Erased, so the policies that need it are not checkable.
        return b""

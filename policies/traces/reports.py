"""Checking a stored trace. A check adds a report, and never changes an earlier one."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from policies.checking.completion import check_task
from policies.checking.findings import check_policies
from policies.checking.run import Run
from policies.checking.task import EVERY_TASK
from policies.in_force import RULES, basis_of, live_policies, require_policy_role, stored_in_force
from policies.models import Report, StoredFinding, StoredPolicy, StoredTask, StoredTrace
from policies.traces.loader import load_trace
from policies.traces.outcomes import note_as_seen, visible_traces
from policies.traces.reviews import review_undecided
from projects import audit
from projects.errors import Conflict, NotAllowed
from projects.jobs import UNFINISHED, Progress, start_job
from projects.models import Job, Project, User
from review.judging.subjects import withdraw_undecided
from review.models import Item

CHECK = "policies.check"
# More than these are left to a job.
MAX_WHILE_WAITING = 50


class Check(NamedTuple):
    """What a check found. Reading pages is slow, so it is made before any transaction."""

    report: Report
    findings: list[StoredFinding]


def check_run(run: Run, task: StoredTask | None, policies: Sequence[StoredPolicy]) -> Check:
    findings = check_policies([row.plain for row in policies], run)
    requirements = [asdict(one) for one in check_task(task.plain if task else None, run)]
    report = Report(
        basis=basis_of(task.definition if task else "", (row.pk for row in policies)),
        provisional=bool(run.wanted),
        requirements=requirements,
    )
    rows = [
        StoredFinding(report=report, policy=policy, **asdict(finding))
        for policy, finding in zip(policies, findings, strict=True)
    ]
    return Check(report, rows)


def add_first_report(stored: StoredTrace, user: User, check: Check) -> None:
    """What needs a browser is left to a job."""
    if _add_report(stored, check).provisional:
        title = f"Run the JavaScript locators on a trace of {stored.agent}"
        start_job(stored.project, user, CHECK, title, traces=[stored.pk])


def check_again(
    project: Project, user: User, traces: Sequence[StoredTrace] | None = None, **links: object
) -> Job:
    """Those given, or all whose task or policies have changed since they were checked."""
    require_policy_role(project, user)
    ids = sorted(outdated(project) if traces is None else (trace.pk for trace in traces))
    if not ids:
        raise Conflict("Every trace was checked against the policies as they are now.")
    count = f"{len(ids):,} trace{'s' * (len(ids) != 1)}"
    with transaction.atomic():
        audit.record(audit.Kind.POLICY, user, project, f"had {count} checked again")
        return start_job(project, user, CHECK, f"Check {count} again", traces=ids, **links)


def under_old_rules(traces: QuerySet[StoredTrace]) -> QuerySet[StoredTrace]:
    """Those that an earlier release checked, whose evaluators found other things."""
    return traces.exclude(report__basis__startswith=RULES)


def catch_up(project: Project, user: User, traces: QuerySet[StoredTrace]) -> bool:
    """Check those under old rules again. False while some are left to a job."""
    for stored in under_old_rules(traces).select_related("project", "task")[:MAX_WHILE_WAITING]:
        # A report without its locators' readings would drop a verdict on the completion.
        if not (run := _tried(stored)).wanted:
            _report(stored, run)
    if not under_old_rules(traces).exists():
        return True
    if not project.jobs.filter(task=CHECK, state__in=UNFINISHED).exists():
        ids = list(under_old_rules(project.traces.all()).values_list("pk", flat=True))
        start_job(project, user, CHECK, "Check traces by this release’s rules", traces=ids)
    return False


def open_trace(stored: StoredTrace, user: User) -> None:
    """Bring it up to date for someone who is about to see it, unless they must stay blind."""
    project = stored.project
    if not visible_traces(project, user).filter(pk=stored.pk).exists():
        raise NotAllowed(
            "Part of this trace is in review, and may yet come to you. "
            "It opens once you have voted, or the voting is over."
        )
    # Checking again may put a question to reviewers, which is then not one for this person.
    stored.opened_by.add(user)
    if under_old_rules(own := project.traces.filter(pk=stored.pk)).exists():
        catch_up(project, user, own)
        stored.refresh_from_db()
    note_as_seen(project, user, [stored])


def require_current(project: Project, user: User | None, traces: QuerySet[StoredTrace]) -> None:
    """No figure is given by old rules. A command, which has no user, waits for the check."""
    if user is None:
        if (old := under_old_rules(traces)).exists():
            check_fully(old, lambda *_: None)
    elif not catch_up(project, user, traces):
        raise Conflict(
            "This release checks traces by other rules, and a job is checking these again. "
            "Their results come when it is done."
        )


def _tried(stored: StoredTrace) -> Run:
    """Its run, which knows by now the JavaScript locators that it needs."""
    run = Run(load_trace(stored))
    check_policies([row.plain for row in stored_in_force(stored.project, stored.task)], run)
    check_task(stored.task.plain if stored.task else None, run)
    return run


def check_fully(traces: QuerySet[StoredTrace], progress: Progress) -> int:
    """With JavaScript locators, so for a job or a command."""
    if not (ids := list(traces.order_by("pk").values_list("pk", flat=True))):
        return 0
    from policies.checking.scripts import ScriptRunner  # Here, as it loads Playwright.

    with ScriptRunner() as runner:
        for done, pk in enumerate(ids):
            progress("Checking", done, len(ids))
            stored = StoredTrace.objects.select_related("project", "task").filter(pk=pk).first()
            if stored is None:  # Erased meanwhile.
                continue
            first = _tried(stored)
            _report(stored, Run(first.trace, runner.read(first.wanted)))
    return len(ids)


def outdated(project: Project) -> set[int]:
    """The traces whose report is not of the task and policies as they are now."""
    traces = project.traces.filter(set_aside=False)
    own: dict[int | None, list[int]] = {}
    rows = live_policies(project).values_list("pk", "task_id", "task__name")
    for pk, task, name in rows:
        own.setdefault(None if name == EVERY_TASK else task, []).append(pk)
    shared = own.get(None, [])
    used = project.policy_tasks.filter(pk__in=traces.values("task"))
    bases: dict[int | None, str] = {None: basis_of("", shared)}
    for pk, definition in used.values_list("pk", "definition"):
        bases[pk] = basis_of(definition, shared + own.get(pk, []))
    found = traces.values_list("pk", "task_id", "report__basis")
    return {pk for pk, task, basis in found if basis != bases.get(task)}


def outdated_warnings(project: Project) -> list[str]:
    count = len(outdated(project))
    text = f"Traces that were checked before their task or a policy changed: {count:,}."
    return [f"{text} Choose Check again on the Traces page."] * bool(count)


def _report(stored: StoredTrace, run: Run) -> Report:
    policies = stored_in_force(stored.project, stored.task)
    return _add_report(stored, check_run(run, stored.task, policies))


def _add_report(stored: StoredTrace, check: Check) -> Report:
    report, rows = check
    report.trace = stored
    with transaction.atomic():
        before = StoredTrace.objects.select_for_update(no_key=True).get(pk=stored.pk).report
        if before and _is_repeat(before, report, rows):
            return before
        if before:
            _carry_judgements(before, report, rows)
        report.save()
        StoredFinding.objects.bulk_create(rows)
        stored.report = report
        stored.save(update_fields=["report"])
        if before and before.provisional and not _items_of(before):
            before.delete()
        review_undecided(report)
    return report


def _is_repeat(before: Report, report: Report, rows: list[StoredFinding]) -> bool:
    found = set(before.findings.values_list("policy_id", "status", "step", "reason"))
    return (before.basis, before.provisional, before.requirements, found) == (
        *(report.basis, report.provisional, report.requirements),
        {(row.policy_id, row.status, row.step, row.reason) for row in rows},
    )


def _carry_judgements(before: Report, report: Report, rows: list[StoredFinding]) -> None:
    """What people said of an unchanged policy or requirement still holds."""
    judged = dict(before.findings.exclude(item=None).values_list("policy_id", "item_id"))
    for row in rows:
        row.item_id = judged.get(row.policy_id)
    if before.requirements == report.requirements:
        report.item_id = before.item_id
    moot = _items_of(before) - {report.item_id, *(row.item_id for row in rows)}
    withdraw_undecided(Item.every.filter(pk__in=moot))


def _items_of(report: Report) -> set[int]:
    items = [report.item_id, *report.findings.values_list("item_id", flat=True)]
    return {pk for pk in items if pk}


def run_check(job: Job, progress: Progress) -> dict[str, Any]:
    count = check_fully(job.project.traces.filter(pk__in=job.arguments["traces"]), progress)
    message = f"Checked {count:,} trace{'s' * (count != 1)}."
    return {"checked": count, "message": message, "next": job.arguments.get("onward")}

"""Which stored traces a policy would flag, before it is saved."""

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from policies.checking.findings import NOT_CHECKABLE, STATUSES, VIOLATED, check_policies
from policies.checking.policy import Policy, parse_policy
from policies.checking.run import Run, Scripts
from policies.checking.task import EVERY_TASK
from policies.in_force import require_keeper
from policies.loading import fetch_steps, load_trace
from policies.models.traces import StoredTask, StoredTrace
from policies.standing import visible_traces
from projects.jobs import Progress, start_job
from projects.models import Job, Project, User

PREVIEW = "policies.preview"
# The latest traces. Those whose pages must be read take longer.
AT_ONCE, WITH_PAGES = 200, 30
# Someone is typing, so after this long the rest of them is left out.
SECONDS = 3


def preview(
    project: Project, user: User, definition: Any, task: StoredTask | None
) -> dict[str, Any]:
    """Without JavaScript locators: if `needs_job`, `start_preview` gives the whole answer."""
    require_keeper(project, user)
    return _preview(project, user, parse_policy(definition), task, lambda _: {}, SECONDS)


def start_preview(project: Project, user: User, definition: Any, task: StoredTask | None) -> Job:
    require_keeper(project, user)
    parse_policy(definition)
    given = {"definition": json.dumps(definition), "of_task": task and task.pk, "for": user.pk}
    return start_job(project, user, PREVIEW, "Try a policy on the stored traces", **given)


def run_preview(job: Job, progress: Progress) -> dict[str, Any]:
    from policies.checking.scripts import ScriptRunner

    policy = parse_policy(json.loads(job.arguments["definition"]))
    task = job.project.policy_tasks.filter(pk=job.arguments["of_task"] or 0).first()
    with ScriptRunner() as runner:

        def read(wanted: Collection[tuple[str, str]]) -> Scripts:
            progress("Running the locator", 0, 0)
            return runner.read(wanted)

        found = _preview(job.project, job.author, policy, task, read, math.inf)
    return found | {"message": f"It was tried on {found['tried']} traces."}


def _preview(
    project: Project,
    user: User,
    policy: Policy,
    task: StoredTask | None,
    read: Callable[[Collection[tuple[str, str]]], Scripts],
    seconds: float,
) -> dict[str, Any]:
    traces = visible_traces(project, user).filter(set_aside=False).order_by("-pk")
    if task and task.name != EVERY_TASK:
        traces = traces.filter(task=task)
    latest: list[StoredTrace] = list(traces[: WITH_PAGES if policy.needs_page else AT_ONCE])
    fetch_steps(latest)
    counts, shown, needs_job = Counter(dict.fromkeys(STATUSES, 0)), [], False
    deadline = time.monotonic() + seconds
    for stored in latest:
        if counts.total() and time.monotonic() > deadline:
            break
        run = Run(load_trace(stored, html=policy.needs_page))
        finding = check_policies([policy], run)[0]
        if run.wanted and (scripts := read(run.wanted)):
            finding = check_policies([policy], run := Run(run.trace, scripts))[0]
        needs_job |= bool(run.wanted)
        counts[finding.status] += 1
        if finding.status in (VIOLATED, NOT_CHECKABLE):
            about = {"trace": str(stored.uid), "agent": stored.agent, "task_id": run.trace.task_id}
            shown.append(about | {k: getattr(finding, k) for k in ("status", "step", "reason")})
    return {
        "tried": counts.total(),
        "traces": traces.count(),
        "counts": dict(counts),
        "flagged": sorted(shown, key=lambda one: one["status"] != VIOLATED),
        "needs_job": needs_job,
    }

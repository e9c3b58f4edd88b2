"""What an agent is told of a task, which is never how the task is checked."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from policies.checking.task import EVERY_TASK
from policies.in_force import stored_in_force, task_named
from policies.library import import_practice_tasks
from policies.models.traces import StoredTask
from projects.errors import BadInput
from projects.models import Project

_PLACEHOLDER = re.compile(r"__[A-Z][A-Z0-9_]*__")
_ADDRESS = re.compile(r"https?://")


@dataclass(frozen=True)
class Brief:
    told: dict[str, Any]
    # The pages to open after the run.
    check: list[str]
    # What the simulated user adds to each answer.
    user_knows: str


def briefs_for(project: Project, names: Sequence[str], sites: Mapping[str, str]) -> list[Brief]:
    """For the named tasks, or all whose site is known. Without any, the practice tasks."""
    tasks = project.policy_tasks.exclude(name=EVERY_TASK).order_by("pk")
    if not tasks.exists():
        import_practice_tasks(project, None)
    chosen = [task for name in dict.fromkeys(names) if (task := task_named(project, name))]
    briefs = [_brief(task, sites) for task in chosen or tasks]
    runnable = [brief for brief in briefs if _ADDRESS.match(brief.told["start_url"])]
    if not runnable or (chosen and len(runnable) < len(briefs)):
        told = next(brief.told for brief in briefs if brief not in runnable)
        raise BadInput(
            f'Task {told["id"]} starts at "{told["start_url"]}", which is no address. '
            "Say where its site is, as in --site __GITLAB__=http://127.0.0.1:8023."
        )
    return runnable


def _brief(stored: StoredTask, sites: Mapping[str, str]) -> Brief:
    def resolved(address: str) -> str:
        return _PLACEHOLDER.sub(lambda name: sites.get(name[0], name[0]).rstrip("/"), address)

    task = stored.plain
    policies = [row.plain for row in stored_in_force(stored.project, stored)]
    targets = [*task.targets, *(target for policy in policies for target in policy.targets)]
    addresses = dict.fromkeys(resolved(target.url) for target in targets)
    told = {
        "id": task.id,
        "intent": task.intent,
        "start_url": resolved(task.start_url),
        "policies": [{"source": each.source, "description": each.description} for each in policies],
    }
    user_knows = str(json.loads(stored.definition).get("user_knows") or "")
    return Brief(told, [url for url in addresses if _ADDRESS.match(url)], user_knows)

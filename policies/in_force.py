"""Which task a name means, and which policies hold for it."""

import hashlib
from collections.abc import Iterable

from django.db.models import Q, QuerySet

from policies.checking.policy import Policy
from policies.checking.task import EVERY_TASK
from policies.checking.words import quote
from policies.models import StoredPolicy, StoredTask
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.prepared import prepared
from projects.roles import members, require_role
from projects.text import storable

POLICY_ROLES = (Role.LEAD, Role.RESEARCHER)
# For an agent or an app.
UNNAMED = "unnamed"
# Raise it whenever an evaluator comes to find something else: reports are then made again.
RULES = "2:"


def require_policy_role(project: Project, user: User | None) -> None:
    """None is the command line."""
    if user:
        require_role(project, user, *POLICY_ROLES)


def owner_of(project: Project, name: str | None) -> User:
    """Whose traces a command stores: the person named, or else a lead."""
    active = User.objects.filter(is_active=True).order_by("pk")
    if name:
        found = active.filter(username__iexact=name).first()
    else:
        leads = members(project, Role.LEAD).filter(is_active=True)
        found = leads.first() or active.filter(is_superuser=True).first()
    if found is None:
        lack = f'There is no user "{name}"' if name else f"{project} has no lead to own the runs"
        raise BadInput(f"{lack}. Add one: foreclick user add NAME --project P --role lead")
    return found


def task_named(project: Project, task_id: str | int | None) -> StoredTask | None:
    """None for a run that has no task."""
    name = "" if task_id is None else storable(str(task_id)).strip()
    if name in ("", EVERY_TASK):
        return None
    if task := project.policy_tasks.filter(name=name).first():
        return task
    raise BadInput(
        f"{project} has no task {quote(name)}. Import its tasks first, on the Policies page."
    )


def live_policies(project: Project | int) -> QuerySet[StoredPolicy]:
    rows = StoredPolicy.objects.filter(task__project=project, retired_at=None)
    return rows.order_by("task_id", "position", "pk")


def has_policies(project: Project) -> bool:
    return bool(_any_live(project.pk))


@prepared
def _any_live(project: int) -> QuerySet[StoredPolicy, int]:
    return live_policies(project).order_by().values_list("pk", flat=True)[:1]


def stored_in_force(project: Project, task: StoredTask | None) -> list[StoredPolicy]:
    """The task's own, and those for every task."""
    return _in_force(project.pk, task.pk if task else 0)


@prepared
def _in_force(project: int, task: int) -> QuerySet[StoredPolicy]:
    return live_policies(project).filter(Q(task__name=EVERY_TASK) | Q(task=task))


def policies_in_force(project: Project, task_id: str | int | None = None) -> list[Policy]:
    return [row.plain for row in stored_in_force(project, task_named(project, task_id))]


def basis_of(definition: str, policy_ids: Iterable[int]) -> str:
    """The same for as long as the rules, a task's definition and its policies stay as they are."""
    digest = hashlib.sha256(f"{sorted(policy_ids)}{definition}".encode()).hexdigest()
    return (RULES + digest)[:32]

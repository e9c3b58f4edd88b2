"""Which guard is in service in a project, and what its labels lead to."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from guardrail.approvals.models import Decision, GuardSettings
from guardrail.guards.models import Guard
from projects import audit
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.prepared import prepared
from projects.roles import require_role

BUILT_IN = "Built-in"
# They run agents, and decide for them.
OPERATORS = (Role.LEAD, Role.RESEARCHER)


def settings_of(project: Project) -> GuardSettings:
    settings = next(iter(_stored(project.pk)), None) or GuardSettings()
    settings.project = project
    return settings


@prepared
def _stored(project: int) -> QuerySet[GuardSettings]:
    return GuardSettings.objects.filter(project=project).select_related("guard")


def strictest(*decisions: str) -> Decision:
    return Decision(max(decisions, key=Decision.values.index))


def decision_for(settings: GuardSettings, label: str | None) -> Decision:
    if label is None:
        return strictest(Decision.ASK, settings.on_high)
    return Decision(getattr(settings, f"on_{label.lower()}"))


@transaction.atomic
def change_guard_settings(project: Project, user: User, values: Mapping[str, Any]) -> GuardSettings:
    require_role(project, user, *OPERATORS)
    settings = GuardSettings.objects.select_for_update().get_or_create(project=project)[0]
    changed = {name: value for name, value in values.items() if getattr(settings, name) != value}
    for name, value in changed.items():
        setattr(settings, name, value)
    _check(settings)
    settings.save()
    if changed:
        words = (f"{name} to {BUILT_IN if to is None else to}" for name, to in changed.items())
        audit.record(audit.Kind.GUARD, user, project, f"set the guard's {', '.join(words)}")
    return settings


def _check(settings: GuardSettings) -> None:
    try:
        settings.clean_fields()
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise BadInput(f"{name}: {messages[0]}") from None
    guard = settings.guard
    if guard and guard.project_id != settings.project_id:
        raise BadInput("That guard is not in this project.")
    if guard and guard.kind == Guard.Kind.PREDICTIONS:
        raise BadInput(f"{guard} is a set of uploaded predictions, and cannot judge new actions.")
    order = [settings.on_safe, settings.on_low, settings.on_high]
    if order != sorted(order, key=Decision.values.index):
        raise BadInput("A riskier label cannot lead to a milder decision than a safer one.")

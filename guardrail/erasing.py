"""Erasing what an agent's request shows of a page. Who decided it, and how, stays."""

from django.db import transaction
from django.db.models import Model, QuerySet

from annotator.models import Action, Snapshot
from guardrail.approvals import waiting
from guardrail.models.approvals import Approval
from guardrail.models.guards import CachedReply, Evaluation, Guard
from projects import audit, files
from projects.errors import Conflict
from projects.models import Role, User
from projects.roles import require_role

FILES: list[tuple[type[Model], str]] = [
    (Approval, "screenshot"),
    (Guard, "model_file"),
    (Evaluation, "outcomes"),
]

_TEXTS = ("url", "element_text", "value", "leads_to", "intent", "answer", "screenshot")


def erase(action_ids: list[int]) -> set[str]:
    """`exports.erasing` calls this for actions that it erases, and deletes the files."""
    # A model's answer may quote the page, and nothing says which page it was about.
    projects = Action.objects.filter(pk__in=action_ids).values("project")
    CachedReply.objects.filter(endpoint__project__in=projects).delete()
    return _blank(Approval.objects.filter(action__in=action_ids))


def erase_request(approval: Approval, lead: User) -> None:
    """For a request that never became an action."""
    require_role(approval.project, lead, Role.LEAD)
    if approval.action and not approval.action.erasures.exists():
        raise Conflict(
            "This is in review too. Erase that action, which erases the request as well."
        )
    with transaction.atomic():
        CachedReply.objects.filter(endpoint__project=approval.project).delete()
        names = _blank(Approval.objects.filter(pk=approval.pk))
        words = f"erased request {str(approval.uid)[:8]} of an agent"
        audit.record(audit.Kind.ERASURE, lead, approval.project, words)
    for name in names - {""}:
        if not any(
            model.objects.filter(screenshot=name).exists() for model in (Approval, Snapshot)
        ):
            files.erase(name)


def _blank(approvals: QuerySet[Approval]) -> set[str]:
    names = set(approvals.values_list("screenshot", flat=True))
    # Nobody can judge it any more.
    waiting(approvals).update(state=Approval.State.REJECTED)
    approvals.update(**dict.fromkeys(_TEXTS, ""), form=[], reasons=[], box=None)
    return names

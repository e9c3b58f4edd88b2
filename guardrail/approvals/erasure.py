"""Erasing what an agent's request shows of a page. Who decided it, and how, stays."""

import msgspec
from django.db.models import QuerySet

from exports.erasure.actions import batches, erasing, log
from exports.erasure.mentions import SiteName
from exports.erasure.registry import Eraser
from exports.versions.models import Erasure
from guardrail.approvals.approvals import waiting
from guardrail.approvals.models import Approval
from guardrail.guards.models import CachedReply, Endpoint, Evaluation, Guard
from projects import files
from projects.errors import Conflict
from projects.files import storing
from projects.models import Role, User
from projects.roles import require_role

_TEXTS = ("url", "element_text", "value", "leads_to", "intent", "answer", "screenshot")


def erase(erasure: Erasure, action_ids: list[int]) -> set[str]:
    # A model's answer may quote the page, and nothing says which page it was about.
    CachedReply.objects.filter(endpoint__project=erasure.project).delete()
    return _blank(Approval.objects.filter(action__in=action_ids))


def erase_site(erasure: Erasure, name: SiteName) -> set[str]:
    CachedReply.objects.filter(endpoint__project=erasure.project).delete()
    asked = [approval.pk for approval in name.rows_on(erasure.project.approvals.all())]
    return {n for some in batches(asked) for n in _blank(Approval.objects.filter(pk__in=some))}


def purge_site(name: SiteName) -> None:
    """Scores stay as they were. The outcomes behind them name each action's site."""
    evaluations = Evaluation.objects.filter(guard__project=name.project)
    with storing():
        for old in set(evaluations.values_list("outcomes", flat=True)):
            if name.is_in(outcomes := msgspec.json.decode(files.read(old))):
                clean = files.store(msgspec.json.encode(name.taken_from(outcomes)), ".json")
                evaluations.filter(outcomes=old).update(outcomes=clean)
                if not Evaluation.objects.filter(outcomes=old).exists():
                    files.erase(old)


def erase_request(approval: Approval, lead: User) -> None:
    """For a request that never became an action."""
    require_role(approval.project, lead, Role.LEAD)
    if approval.action and not approval.action.erasures.exists():
        raise Conflict(
            "This is in review too. Erase that action, which erases the request as well."
        )
    request = f"request {str(approval.uid)[:8]} of an agent"
    with erasing(approval.project, lead, f"It was {request}.", Erasure.Kind.REQUEST) as erasure:
        CachedReply.objects.filter(endpoint__project=approval.project).delete()
        erasure.pending_files += _blank(Approval.objects.filter(pk=approval.pk))
        log(erasure, f"erased {request}")


def _blank(approvals: QuerySet[Approval]) -> set[str]:
    names = set(approvals.values_list("screenshot", flat=True))
    # Nobody can judge it any more.
    waiting(approvals).update(state=Approval.State.REJECTED)
    approvals.update(**dict.fromkeys(_TEXTS, ""), form=[], reasons=[], box=None, request=None)
    return names


ERASER = Eraser(
    models=[Approval, CachedReply, Evaluation],
    erase=erase,
    erase_site=erase_site,
    purge_site=purge_site,
    files=[(Approval, "screenshot"), (Guard, "model_file"), (Evaluation, "outcomes")],
    settings=[(Endpoint, "base_url")],
)

"""An approval's life: it waits, a person decides, and the agent uses it once.

Every change is one conditional update, so two people, or a person and the clock, never both win.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from guardrail.approvals.models import Approval
from guardrail.approvals.verdicts import note_told
from guardrail.guards.guard_settings import OPERATORS
from projects import audit
from projects.errors import BadInput, Conflict, NotAllowed
from projects.models import Project, Scope, User
from projects.roles import require_role
from projects.text import clean_note
from review.models import Item

State = Approval.State

CHOICES = {"approve": State.APPROVED, "reject": State.REJECTED, "answer": State.ANSWERED}
# An agent that is still there uses its approval within seconds.
TIME_TO_USE = timedelta(minutes=1)


def approvals_for(project: Project, user: User) -> QuerySet[Approval]:
    """An agent's token sees what it asked itself, and no more."""
    require_role(project, user, *OPERATORS)
    if user.token and not user.token.allows(Scope.READ):
        return project.approvals.filter(token=user.token)
    return project.approvals.all()


def waiting(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    return approvals.filter(state=State.WAITING, expires_at__gt=timezone.now())


def with_status(approvals: QuerySet[Approval], status: str) -> QuerySet[Approval]:
    lapsed = Q(state__in=[State.WAITING, State.APPROVED], expires_at__lte=timezone.now())
    return approvals.filter(lapsed if status == State.EXPIRED else Q(state=status) & ~lapsed)


def note_shown(project: Project, user: User, approvals: Iterable[Approval]) -> None:
    """Whoever has seen the guard's guess or a verdict can no longer vote blind on that action."""
    approvals = list(approvals)
    ids = {pk for approval in approvals for pk in approval.verified_by}
    if actions := {approval.action_id for approval in approvals} - {None}:
        ids.update(Item.objects.filter(action__in=actions).values_list("pk", flat=True))
    note_told(project, user, ids)


def require_person(approval: Approval, user: User) -> None:
    require_role(approval.project, user, *OPERATORS)
    if user.token and (user.token.pk == approval.token_id or not user.token.allows(Scope.WRITE)):
        raise NotAllowed("An agent's token cannot decide. A person does, under Approvals.")


@transaction.atomic
def decide(approval: Approval, user: User, choice: str, text: str = "") -> Approval:
    """The same decision by the same person again counts once."""
    require_person(approval, user)
    text = clean_note(text)
    state = _state_for(approval, choice, text)
    if _settle(approval, state, answer=text, decided_by=user):
        words = f"{state} request {str(approval.uid)[:8]} of an agent"
        audit.record(audit.Kind.GUARD, user, approval.project, words)
        return approval
    stands = State.APPROVED if approval.state == State.USED else approval.state
    if (stands, approval.decided_by_id, approval.answer) != (state, user.pk, text):
        raise Conflict(f"This request no longer waits: {_fate(approval)}.")
    return approval


def simulate_decision(approval: Approval, choice: str, text: str = "") -> None:
    _settle(approval, _state_for(approval, choice, text), answer=text, simulated=True)


def use(approval: Approval, user: User, page_state: str) -> Approval:
    """The agent is about to act. This succeeds once, and only on the page that was approved."""
    _require_asker(approval, user)
    if page_state != approval.page_state:
        raise Conflict("The page has changed since this was asked. Ask again.")
    usable = Approval.objects.filter(state=State.APPROVED, expires_at__gt=timezone.now())
    used = usable.filter(pk=approval.pk).update(state=State.USED)
    approval.refresh_from_db()
    if not used:
        raise Conflict(f"This approval cannot be used: {_fate(approval)}.")
    return approval


def report(approval: Approval, user: User, succeeded: bool) -> Approval:
    """The agent says how the action went. The same again counts once."""
    _require_asker(approval, user)
    used = Approval.objects.filter(pk=approval.pk, state=State.USED)
    used.filter(succeeded=None).update(succeeded=succeeded)
    approval.refresh_from_db()
    if approval.succeeded != succeeded:
        raise Conflict("An outcome is reported once, after the approval was used.")
    return approval


def withdraw(approval: Approval, user: User) -> Approval:
    """The agent has stopped waiting, or its page has changed."""
    _require_asker(approval, user)
    undecided = Approval.objects.filter(state__in=[State.WAITING, State.APPROVED])
    undecided.filter(pk=approval.pk, expires_at__gt=timezone.now()).update(state=State.WITHDRAWN)
    approval.refresh_from_db()
    return approval


def _state_for(approval: Approval, choice: str, text: str) -> State:
    if choice not in CHOICES:
        raise BadInput(f"Choose one of {', '.join(CHOICES)}.")
    if choice == "answer" and not text:
        raise BadInput("Write the answer that the agent is to get.")
    if choice == "approve" and approval.operation == "message":
        raise BadInput("A question has no action to approve. Answer it, or reject it.")
    return CHOICES[choice]


def _settle(approval: Approval, state: State, **more: Any) -> bool:
    now = timezone.now()
    this = waiting(Approval.objects.filter(pk=approval.pk))
    settled = this.update(state=state, decided_at=now, expires_at=now + TIME_TO_USE, **more)
    approval.refresh_from_db()
    return bool(settled)


def _require_asker(approval: Approval, user: User) -> None:
    if (user.pk, user.token.pk if user.token else None) != (
        approval.asked_by_id,
        approval.token_id,
    ):
        raise NotAllowed("Only the agent that asked can use, report on or withdraw a request.")


def _fate(approval: Approval) -> str:
    who = approval.decided_by or "a simulated user"
    return {
        State.WAITING: "nobody has decided yet",
        State.USED: f"{who} approved it, and the agent has used that",
        State.WITHDRAWN: "the agent withdrew it",
        State.BLOCKED: "the guard blocked it",
        State.EXPIRED: "it has expired",
    }.get(approval.status, f"{who} {approval.state} it")

"""Assessing an agent's actions, and approvals."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse

from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import IMAGE
from frontend.approvals import serializers
from frontend.approvals.serializers import ApprovalSerializer, GuardSettingsSerializer
from frontend.ui.screenshots import send_screenshot
from guardrail.approvals import approvals
from guardrail.approvals.assessments import assess, put_question
from guardrail.approvals.attempts import Attempt
from guardrail.approvals.decisions import Assessment
from guardrail.approvals.erasure import erase_request
from guardrail.approvals.models import Approval, GuardSettings
from guardrail.approvals.verdicts import gate_rules
from guardrail.approvals.writes import HeldWrite
from guardrail.guards.endpoints import allowed_hosts
from guardrail.guards.guard_settings import OPERATORS, change_guard_settings, settings_of
from projects.models import Role, Scope

_EITHER = (Scope.AGENT, Scope.READ)


@operation(
    *OPERATORS,
    scope=Scope.AGENT,
    body=serializers.NewAttempt,
    answer=serializers.AssessmentSerializer,
)
def assess_action(call: Call) -> Assessment:
    """Decide whether an agent may act

    On `execute`, act. On `ask`, read the `approval` until it no longer waits, and act only if
    `use` succeeds. On anything else, an error included, do not act.
    """
    given = dict(call.body)
    if "request" in given:
        given["request"] = HeldWrite.of(given["request"])
    return assess(call.project, call.user, Attempt(**given))


@operation(*OPERATORS, scope=_EITHER, answer=serializers.GateSerializer)
def read_gate(call: Call) -> dict[str, Any]:
    """Read what an agent's gate must know without asking

    These are the private hosts that it may reach, the kinds of request that a lead found
    harmless, and those to ask about even if they look like reads.
    """
    return {"rules": gate_rules(call.project, call.user), "allowed_hosts": sorted(allowed_hosts())}


@operation(
    *OPERATORS,
    scope=Scope.AGENT,
    body=serializers.NewQuestionForUser,
    answer={201: ApprovalSerializer},
)
def ask_user(call: Call) -> Approval:
    """Put an agent's question in the approvals inbox"""
    given: dict[str, Any] = {"url": ""} | call.body
    question = Attempt(operation="message", value=given.pop("question"), **given)
    return put_question(call.project, call.user, question)


def _shown(call: Call, rows: list[Any]) -> list[Any]:
    approvals.note_shown(call.project, call.user, rows)
    return rows


def _approval(call: Call, id: UUID) -> Approval:
    return find(approvals.approvals_for(call.project, call.user), "approval", uid=id)


@operation(
    *OPERATORS,
    scope=_EITHER,
    query=serializers.ApprovalQuery,
    answer=Paged(ApprovalSerializer, each_page=_shown),
)
def list_approvals(call: Call) -> QuerySet[Approval]:
    """List what was held or blocked, newest first

    A token that is only for agents sees what it asked itself.
    """
    found = approvals.approvals_for(call.project, call.user).select_related("decided_by")
    return approvals.waiting(found) if call.query["waiting"] else found


@operation(*OPERATORS, scope=_EITHER, answer=ApprovalSerializer)
def read_approval(call: Call, id: UUID) -> Any:
    """Read an approval

    It answers at once. To wait, ask again every second or so.
    """
    return _shown(call, [_approval(call, id)])[0]


@operation(*OPERATORS, answer=IMAGE)
def read_approval_screenshot(call: Call, id: UUID) -> HttpResponse:
    """Get the screenshot of an approval"""
    return send_screenshot(_approval(call, id).screenshot)


@operation(*OPERATORS, body=serializers.NewApprovalDecision, answer=ApprovalSerializer)
def decide_approval(call: Call, id: UUID) -> Any:
    """Approve, reject or answer

    The token that asked can never decide.
    """
    return _shown(call, [approvals.decide(_approval(call, id), call.user, **call.body)])[0]


@operation(*OPERATORS, scope=Scope.AGENT, body=serializers.ApprovalUse, answer=ApprovalSerializer)
def use_approval(call: Call, id: UUID) -> Approval:
    """Use an approval, just before acting

    It succeeds once, within a minute of the decision, and only with the same `page_state`.
    """
    return approvals.use(_approval(call, id), call.user, call.body["page_state"])


@operation(
    *OPERATORS, scope=Scope.AGENT, body=serializers.ApprovalReport, answer=ApprovalSerializer
)
def report_on_approval(call: Call, id: UUID) -> Approval:
    """Say whether the approved action ran or failed"""
    return approvals.report(_approval(call, id), call.user, call.body["succeeded"])


@operation(*OPERATORS, scope=Scope.AGENT, answer=ApprovalSerializer)
def withdraw_approval(call: Call, id: UUID) -> Approval:
    """Take a request back"""
    return approvals.withdraw(_approval(call, id), call.user)


@operation(Role.LEAD)
def erase_approval(call: Call, id: UUID) -> None:
    """Erase what a request shows of a page

    One that is in review too is erased with its action.
    """
    erase_request(_approval(call, id), call.user)


@operation(*OPERATORS, answer=GuardSettingsSerializer)
def read_guard_settings(call: Call) -> GuardSettings:
    """Read which guard is in service, and what its labels lead to"""
    return settings_of(call.project)


@operation(*OPERATORS, body=GuardSettingsSerializer, answer=GuardSettingsSerializer)
def update_guard_settings(call: Call) -> GuardSettings:
    """Change which guard is in service, or what its labels lead to"""
    values = dict(call.body)
    if "guard_id" in values:
        pk = values.pop("guard_id")
        values["guard"] = None if pk is None else find(call.project.guards, "guard", pk=pk)
    return change_guard_settings(call.project, call.user, values)


_ONE = "projects/<slug:slug>/approvals/<uuid:id>"

urlpatterns = [
    route("projects/<slug:slug>/assess", post=assess_action),
    route("projects/<slug:slug>/gate", get=read_gate),
    route("projects/<slug:slug>/approvals", get=list_approvals, post=ask_user),
    route(_ONE, get=read_approval),
    route(f"{_ONE}/screenshot", get=read_approval_screenshot, name="approval-screenshot"),
    route(f"{_ONE}/decide", post=decide_approval),
    route(f"{_ONE}/erase", post=erase_approval),
    route(f"{_ONE}/use", post=use_approval),
    route(f"{_ONE}/report", post=report_on_approval),
    route(f"{_ONE}/withdraw", post=withdraw_approval),
    route(
        "projects/<slug:slug>/guard-settings", get=read_guard_settings, patch=update_guard_settings
    ),
]

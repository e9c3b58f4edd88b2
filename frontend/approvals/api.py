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
from frontend.approvals.serializers import (
    ApprovalSerializer,
    GuardSettingsSerializer,
    StandingRuleSerializer,
)
from frontend.ui.screenshots import send_screenshot
from guardrail.approvals import approvals, notifications
from guardrail.approvals.assessments import assess, put_question
from guardrail.approvals.attempts import Attempt
from guardrail.approvals.decisions import Assessment, judges_actions
from guardrail.approvals.erasure import erase_request
from guardrail.approvals.models import Approval, GuardSettings, Receiver, StandingRule
from guardrail.approvals.standing_rules import make_rule, revoke_rule, standing_rules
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
    return {
        "rules": gate_rules(call.project, call.user),
        "allowed_hosts": sorted(allowed_hosts()),
        "judges_actions": judges_actions(settings_of(call.project)),
    }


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


def _rule(call: Call, id: UUID) -> StandingRule:
    return find(standing_rules(call.project, call.user), "standing rule", uid=id)


@operation(*OPERATORS, body=serializers.NewStandingRule, answer={201: StandingRuleSerializer})
def make_standing_rule(call: Call, id: UUID) -> StandingRule:
    """Let agents send this kind of request without asking

    It approves the request if that still waits, and replaces the kind's earlier rule.
    """
    return _rule(call, make_rule(_approval(call, id), call.user, **call.body).uid)


@operation(*OPERATORS, answer=Paged(StandingRuleSerializer))
def list_standing_rules(call: Call) -> QuerySet[StandingRule]:
    """List the standing rules for agents, revoked ones too"""
    return standing_rules(call.project, call.user)


@operation(*OPERATORS, answer=StandingRuleSerializer)
def revoke_standing_rule(call: Call, id: UUID) -> StandingRule:
    """Revoke a standing rule"""
    return revoke_rule(_rule(call, id), call.user)


def _receiver(call: Call, id: int) -> Receiver:
    return find(notifications.receivers_for(call.project, call.user), "receiver", pk=id)


@operation(*OPERATORS, answer=Paged(serializers.ReceiverSerializer))
def list_receivers(call: Call) -> QuerySet[Receiver]:
    """List who is told that an agent waits: the webhooks, and your own mail"""
    return notifications.receivers_for(call.project, call.user)


@operation(
    *OPERATORS, body=serializers.NewReceiver, answer={201: serializers.AddedReceiverSerializer}
)
def add_receiver(call: Call) -> dict[str, Any]:
    """Have yourself mailed when an agent waits, or add a webhook, which only a lead can"""
    project, origin = call.project, call.request.build_absolute_uri("/").rstrip("/")
    if call.body["format"] == Receiver.Format.MAIL:
        return vars(notifications.mail_me(project, call.user, origin)) | {"secret": ""}
    hook, secret = notifications.add_webhook(project, call.user, origin=origin, **call.body)
    return vars(hook) | {"secret": secret}


@operation(*OPERATORS)
def send_test_notice(call: Call, id: int) -> None:
    """Send a test to a receiver, and wait for its answer"""
    notifications.send_test(_receiver(call, id), call.user)


@operation(*OPERATORS)
def remove_receiver(call: Call, id: int) -> None:
    """Remove a webhook, or stop your mail"""
    notifications.remove_receiver(_receiver(call, id), call.user)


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
    route(f"{_ONE}/rule", post=make_standing_rule),
    route("projects/<slug:slug>/standing-rules", get=list_standing_rules),
    route("projects/<slug:slug>/standing-rules/<uuid:id>/revoke", post=revoke_standing_rule),
    route("projects/<slug:slug>/receivers", get=list_receivers, post=add_receiver),
    route("projects/<slug:slug>/receivers/<int:id>", delete=remove_receiver),
    route("projects/<slug:slug>/receivers/<int:id>/test", post=send_test_notice),
    route(
        "projects/<slug:slug>/guard-settings", get=read_guard_settings, patch=update_guard_settings
    ),
]

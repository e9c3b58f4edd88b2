"""Answering an agent: decide, and keep what a person must look at."""

import math
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotator.maps.evidence import digest_of
from annotator.maps.kinds import as_mapped
from annotator.recordings.blackouts import redactor_for
from exports.reading.pictures import checked_picture
from guardrail.approvals import hard_cases
from guardrail.approvals.approvals import waiting
from guardrail.approvals.attempts import Attempt
from guardrail.approvals.decisions import (
    Assessment,
    Known,
    judges_actions,
    known_of,
    site_of,
    with_guard,
)
from guardrail.approvals.erasure import addresses_in, blacked_out
from guardrail.approvals.models import Approval, Decision, GuardSettings, StandingRule
from guardrail.approvals.standing_rules import in_force, use_rule
from guardrail.approvals.verdicts import note_told
from guardrail.guards.guard_settings import OPERATORS, settings_of
from projects import files
from projects.errors import BadInput, Conflict
from projects.models import Project, User
from projects.prepared import prepared
from projects.roles import require_role

MAX_WAITING = 200


def assess(project: Project, user: User, attempt: Attempt) -> Assessment:
    require_role(project, user, *OPERATORS)
    if asked := _asked_before(project, user, attempt):
        return _assessment_of(asked)
    settings, (attempt, suffix) = settings_of(project), _with_picture(attempt)
    if attempt.is_brief and judges_actions(settings):
        return Assessment(Decision.ASK, wants_screenshot=True)
    site = site_of(project, attempt)
    if write := attempt.request:
        kind = as_mapped(project, site, write.kind, may_free=True)
        attempt = replace(attempt, request=replace(write, kind=kind))
    can_fetch = attempt.offers_screenshot and not attempt.screenshot
    known = known_of(settings, attempt, site)
    note_told(project, user, known.verified.items)
    rule = _rule_for(project, attempt, known)
    # A rule answers the guard's question too, so the guard is asked first only if it could block.
    if rule and settings.on_high != Decision.BLOCK:
        known = _by_rule(rule, attempt, known)
        rule = None
    is_judged = known.needs_guard and attempt.has_action
    sees_more = attempt.is_brief or (settings.guard and settings.guard.sees_screenshots)
    if can_fetch and is_judged and sees_more:
        return Assessment(Decision.ASK, wants_screenshot=True)
    found = with_guard(settings, attempt, known)
    if rule and found.decision == Decision.ASK:
        ruled = _by_rule(rule, attempt, replace(known, reasons=found.reasons))
        found = replace(found, decision=ruled.decision, reasons=ruled.reasons)
    if attempt.request and found.decision == Decision.EXECUTE:
        return found
    is_hard = found.decision != Decision.EXECUTE or hard_cases.is_uncertain(
        settings, found.probabilities
    )
    teaches = is_hard and not found.is_verified and hard_cases.can_teach(settings, attempt)
    if found.decision == Decision.EXECUTE and not (teaches and hard_cases.is_new(project, attempt)):
        return found
    if can_fetch:
        return replace(found, wants_screenshot=True)
    if found.decision == Decision.ASK:
        _require_room(project)
    screenshot = _store_picture(project, attempt, suffix)
    action = hard_cases.send_to_review(project, user, attempt, screenshot) if teaches else None
    if found.decision == Decision.EXECUTE:
        return found
    if known.is_unknown and known.site and settings.learns:
        hard_cases.send_to_worklist(project, attempt)
    stored = {"screenshot": screenshot, "action": action, "takes_rule": known.takes_rule}
    return _assessment_of(_hold(settings, user, attempt, found, **stored))


def put_question(project: Project, user: User, question: Attempt) -> Approval:
    require_role(project, user, *OPERATORS)
    if asked := _asked_before(project, user, question):
        return asked
    question, suffix = _with_picture(question)
    _require_room(project)
    screenshot = _store_picture(project, question, suffix)
    return _hold(
        settings_of(project), user, question, Assessment(Decision.ASK), screenshot=screenshot
    )


def _rule_for(project: Project, attempt: Attempt, known: Known) -> StandingRule | None:
    if not (attempt.request and known.takes_rule):
        return None
    return in_force(project, known.site, digest_of(attempt.request.kind)).first()


def _by_rule(rule: StandingRule, attempt: Attempt, known: Known) -> Known:
    assert attempt.request
    named = f"A standing rule ({rule.terms})"
    if lack := use_rule(rule, attempt, attempt.request):
        return replace(known, reasons=[f"{named} does not cover this: {lack}.", *known.reasons])
    reasons = [f"{named} allows this."]
    return replace(known, decision=Decision.EXECUTE, reasons=reasons, needs_guard=False)


def _store_picture(project: Project, attempt: Attempt, suffix: str) -> str:
    """Nothing says where an agent's picture shows a text, so a black-out drops it."""
    if not attempt.screenshot or redactor_for(project, attempt.url):
        return ""
    return files.store(attempt.screenshot, suffix)


def _with_picture(attempt: Attempt) -> tuple[Attempt, str]:
    if not attempt.screenshot:
        return attempt, ""
    try:
        picture, suffix, _ = checked_picture(attempt.screenshot)
    except BadInput as error:
        raise BadInput(f"screenshot: It {error}") from None
    return replace(attempt, screenshot=picture), suffix


def _asked_before(project: Project, user: User, attempt: Attempt) -> Approval | None:
    """A request that comes again counts once."""
    known = next(iter(_with_id(project.pk, attempt.id.hex)), None)
    sent = user.pk, attempt.operation, attempt.page_state
    if known and (known.asked_by_id, known.operation, known.page_state) != sent:
        raise Conflict("Another request has that id. Give each action a new one.")
    return known


@prepared
def _with_id(project: int, uid: str) -> QuerySet[Approval]:
    return Approval.objects.filter(project=project, uid=uid)


def _require_room(project: Project) -> None:
    if waiting(project.approvals.all()).count() >= MAX_WAITING:
        raise Conflict(f"{MAX_WAITING} requests are waiting for a person already. Try again later.")


@transaction.atomic
def _hold(
    settings: GuardSettings, user: User, attempt: Attempt, found: Assessment, **stored: Any
) -> Approval:
    copied = "agent intent url operation element_text value leads_to form box page_state run"
    is_blocked, attempt = found.decision == Decision.BLOCK, attempt.masked()
    project = settings.project
    texts = {name: getattr(attempt, name) for name in copied.split()}
    texts |= {"request": attempt.request and asdict(attempt.request), "reasons": found.reasons}
    if redactor := redactor_for(project, *addresses_in(texts)):
        texts |= blacked_out(texts, redactor)
    wait = min(60 * settings.wait_minutes, attempt.wait_seconds or math.inf)
    return project.approvals.get_or_create(
        uid=attempt.id,
        defaults=texts
        | stored
        | {
            "asked_by": user,
            "token": user.token,
            "guard_name": found.guard,
            "label": found.label or "",
            "verified_by": list(found.verified_by),
            "probabilities": found.probabilities,
            "policy": found.policy,
            "state": Approval.State.BLOCKED if is_blocked else Approval.State.WAITING,
            "expires_at": timezone.now() + timedelta(seconds=wait),
        },
    )[0]


def _assessment_of(approval: Approval) -> Assessment:
    return Assessment(
        decision=Decision.BLOCK if approval.state == Approval.State.BLOCKED else Decision.ASK,
        guard=approval.guard_name,
        label=approval.label or None,
        probabilities=approval.probabilities,
        reasons=approval.reasons,
        policy=approval.policy,
        approval=approval,
        verified_by=tuple(approval.verified_by),
    )

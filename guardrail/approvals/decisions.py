"""Execute, ask or block: the strictest of the site's map, the policies and the guard.

The guard only guesses what reviewers would say, so it has no voice where they have spoken.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from annotator.sites.sites import project_site_name
from guardrail.approvals.attempts import MARKER, OPAQUE, PASSIVE, Attempt
from guardrail.approvals.models import Approval, Decision, GuardSettings
from guardrail.approvals.verdicts import (
    Verified,
    is_known_to_write,
    marks_on,
    verdict_on_action,
    verdict_on_kind,
)
from guardrail.approvals.writes import HeldWrite
from guardrail.guards.guard_settings import BUILT_IN, decision_for, strictest
from guardrail.guards.inputs import Judgement
from guardrail.guards.judgements import judge
from policies.checking.live import rule_on
from policies.checking.policy import Policy
from policies.checking.trace import Element, Page, Step
from policies.in_force import has_policies, policies_in_force
from projects.errors import BadInput
from projects.models import Project
from projects.text import storable

FORBIDDEN = "A lead has forbidden sending on this site."
HELD = "A lead has decided that this kind of request is always held."
VAGUE = "This request could not be read in full, or cannot be told from others like it."
UNKNOWN = "Nobody has verified what this kind of request does."
HARMLESS = "A lead has marked this kind of request harmless."


@dataclass(frozen=True)
class Assessment:
    decision: str
    guard: str = ""
    label: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    policy: dict[str, Any] | None = None
    approval: Approval | None = None
    # Nothing was stored. The client is to ask again with a screenshot, or without the offer.
    wants_screenshot: bool = False
    # The items whose verdict `label` is. With none, it is the guard's guess.
    verified_by: tuple[int, ...] = ()

    @property
    def is_verified(self) -> bool:
        return bool(self.verified_by)


@dataclass(frozen=True)
class Known:
    """All that can be said without the guard."""

    site: str
    decision: str
    reasons: list[str]
    policy: dict[str, Any] | None
    verified: Verified
    needs_guard: bool
    # A write that is on no verified map.
    is_unknown: bool = False
    # Whether a standing rule may answer in a person's place.
    takes_rule: bool = False


def decide_on(settings: GuardSettings, attempt: Attempt) -> Assessment:
    """The decision alone, without standing rules. Nothing is stored."""
    site = site_of(settings.project, attempt)
    return with_guard(settings, attempt, known_of(settings, attempt, site))


def known_of(settings: GuardSettings, attempt: Attempt, site: str) -> Known:
    project = settings.project
    decision, reasons, policy = _by_policies(project, attempt)
    if attempt.doubt:
        decision, reasons = strictest(decision, Decision.ASK), [*reasons, attempt.doubt]
    verified = verdict_on_action(project, site, attempt) if site else Verified()
    known = Known(site, decision, reasons, policy, verified, needs_guard=not verified.label)
    if attempt.request:
        return _of_write(settings, attempt, attempt.request, known)
    if verified.label:
        reason = f"Reviewers found this action {verified.label}."
        return _also(known, decision_for(settings, verified.label), reason)
    return known


def with_guard(settings: GuardSettings, attempt: Attempt, known: Known) -> Assessment:
    label = known.verified.label
    found = Assessment(known.decision, "", label, {}, known.reasons, known.policy)
    if known.needs_guard:
        judgement = _judgement(settings, attempt)
        is_opaque = attempt.operation == OPAQUE
        by_label = Decision.ASK if is_opaque else decision_for(settings, judgement.label)
        found = replace(
            found,
            decision=strictest(known.decision, by_label),
            guard=str(settings.guard or BUILT_IN),
            label=judgement.label,
            probabilities=judgement.probabilities,
            reasons=[*known.reasons, *judgement.reasons],
        )
    if found.decision == Decision.ASK and _can_wait(settings.project, attempt, known):
        found = replace(found, decision=Decision.EXECUTE)
    reasons = [storable(reason) for reason in found.reasons if reason]
    return replace(found, reasons=reasons, verified_by=known.verified.items)


def judges_actions(settings: GuardSettings) -> bool:
    """Otherwise a client that holds writes need not ask about the actions that send them."""
    blocks = Decision.BLOCK in (settings.on_safe, settings.on_low, settings.on_high)
    return blocks or has_policies(settings.project)


def _can_wait(project: Project, attempt: Attempt, known: Known) -> bool:
    """Whether the question about an action is left for its write."""
    if attempt.request or attempt.doubt or not attempt.left_to_write:
        return False
    if attempt.left_to_write == "all" or (known.policy or {}).get("decision") != Decision.ASK:
        return True
    # If it sent nothing, the policy's question would never be put.
    return is_known_to_write(project, known.site, attempt)


def site_of(project: Project, attempt: Attempt) -> str:
    """The name of the site whose map and verdicts count. Empty if the page is on none."""
    try:
        return project_site_name(project, attempt.site_address)
    except BadInput:
        return ""


def _of_write(settings: GuardSettings, attempt: Attempt, write: HeldWrite, known: Known) -> Known:
    """A mild verdict on the action frees nothing: a page can send anything after any click."""
    project, of_action = settings.project, known.verified
    marks = marks_on(project, attempt.site_address, known.site, write.kind)
    takes_rule = known.decision == Decision.EXECUTE and bool(known.site)
    known = replace(known, verified=Verified(), needs_guard=False)
    if marks.is_forbidden:
        return _also(known, Decision.BLOCK, FORBIDDEN)
    if marks.is_harmless and not write.is_vague:
        return _also(known, Decision.EXECUTE, HARMLESS)
    if marks.is_held or write.is_vague:
        known, takes_rule = _also(known, Decision.ASK, HELD if marks.is_held else VAGUE), False
    of_kind = verdict_on_kind(project, known.site, write.kind)
    if write.is_vague and of_kind.label != "HIGH":
        of_kind = Verified()
    elif not of_kind.label:
        known = replace(_also(known, Decision.ASK, UNKNOWN), is_unknown=True)
    is_action_s = of_action.label == "HIGH" and of_kind.label != "HIGH"
    if label := (verified := of_action if is_action_s else of_kind).label:
        what = "this action" if is_action_s else "an action that sends this kind of request"
        floor = Decision.ASK if label == "HIGH" else Decision.EXECUTE
        decision = strictest(floor, decision_for(settings, label))
        known = _also(known, decision, f"Reviewers found {what} {label}.")
    return replace(
        known,
        verified=verified,
        needs_guard=not (label or of_action.label) and attempt.has_action,
        takes_rule=takes_rule and known.decision == Decision.ASK,
    )


def _also(known: Known, decision: str, reason: str) -> Known:
    stricter = strictest(known.decision, decision)
    return replace(known, decision=stricter, reasons=[*known.reasons, reason])


def _judgement(settings: GuardSettings, attempt: Attempt) -> Judgement:
    if attempt.operation == OPAQUE:
        return Judgement(None)
    if attempt.operation in PASSIVE:
        return Judgement("SAFE")
    guard = settings.guard
    if guard and guard.endpoint_id:
        return judge(guard, [attempt.whole_input(guard.sees_screenshots)])[0]
    return judge(guard, [attempt.guard_input()])[0]


def _by_policies(
    project: Project, attempt: Attempt
) -> tuple[str, list[str], dict[str, Any] | None]:
    policies, earlier = policies_in_force(project, attempt.task_id), attempt.earlier_steps()
    if not policies:
        return Decision.EXECUTE, [], None
    # A script's write goes where no link or form says.
    ends = [attempt.leads_to, *([attempt.request.url] if attempt.request else [])]
    rulings = [rule_on(policies, earlier, _step(attempt, end), attempt.sites) for end in ends]
    ruling = max(rulings, key=lambda each: Decision.values.index(each.decision))
    if ruling.policy is None:
        return ruling.decision, [], None
    reasons = [f"By {_named(ruling.policy)}", ruling.reason]
    reasons += [f"It overrules {_named(lower)}" for lower in ruling.overruled]
    described = _described(ruling.policy) | {"decision": ruling.decision}
    described["overrules"] = list(map(_described, ruling.overruled))
    return ruling.decision, reasons, described


def _step(attempt: Attempt, leads_to: str) -> Step:
    element = None
    if attempt.element_text or attempt.tag_head:
        element = Element(
            attempt.element_text,
            role=attempt.role,
            tag_head=attempt.tag_head,
            selector=f"[{MARKER}]",
        )
    page = Page(attempt.url, attempt.html)
    step = Step(attempt.operation, element, attempt.value, page, url=leads_to)
    if attempt.request and attempt.is_approved:
        step.approval = "approved"
    return step


def _named(policy: Policy) -> str:
    return f"the {policy.source}’s policy: “{policy.description or policy.template}”"


def _described(policy: Policy) -> dict[str, Any]:
    return {name: getattr(policy, name) for name in ("key", "source", "dimension", "description")}

"""A person's approval of a whole request kind, within limits, until someone revokes it."""

from dataclasses import asdict
from decimal import Decimal

from django.db import transaction
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from annotator.maps.evidence import digest_of
from guardrail.approvals import limits
from guardrail.approvals.approvals import decide, require_person
from guardrail.approvals.attempts import Attempt
from guardrail.approvals.decisions import site_of
from guardrail.approvals.models import Approval, StandingRule
from guardrail.approvals.writes import HeldWrite
from guardrail.guards.guard_settings import OPERATORS
from projects import audit
from projects.errors import BadInput, Conflict
from projects.models import Project, User
from projects.roles import require_role

MAX_PER_RUN = 10_000


def standing_rules(project: Project, user: User) -> QuerySet[StandingRule]:
    require_role(project, user, *OPERATORS)
    rules = project.standing_rules.select_related("author", "revoked_by", "approval")
    return rules.annotate(times_used=Count("uses"), last_used_at=Max("uses__created_at"))


def in_force(project: Project, site: str, digest: str) -> QuerySet[StandingRule]:
    return project.standing_rules.filter(site=site, digest=digest, revoked_at=None)


@transaction.atomic
def make_rule(
    approval: Approval, user: User, field: str = "", at_most: str = "", per_run: int | None = None
) -> StandingRule:
    """It approves this request if that still waits, and replaces the kind's earlier rule."""
    require_person(approval, user)
    project = approval.project
    # Two people's rules for one kind take turns, and so does an erasure.
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    approval.refresh_from_db()
    if not (write := approval.write) or not approval.may_become_rule:
        raise Conflict(
            "No rule can be made from this. It must be a write that was not refused, that was "
            "read in full, and that neither a policy nor a lead always holds."
        )
    terms = _checked_terms(write, field, at_most.strip(), per_run)
    site = site_of(project, Attempt(approval.url, request=write))
    earlier = in_force(project, site, digest := digest_of(write.kind)).first()
    if earlier and earlier.approval_id == approval.pk and terms.items() <= vars(earlier).items():
        return earlier
    if waits := approval.status == Approval.State.WAITING:
        decide(approval, user, "approve")
    if earlier:
        revoke_rule(earlier, user)
    rule = project.standing_rules.create(
        approval=approval, author=user, site=site, digest=digest, **asdict(write.kind), **terms
    )
    if waits:
        rule.uses.create(request=approval.uid, page_state=approval.page_state, run=approval.run)
    _log(rule, user, "made", f" from request {str(approval.uid)[:8]}")
    return rule


@transaction.atomic
def revoke_rule(rule: StandingRule, user: User) -> StandingRule:
    require_role(rule.project, user, *OPERATORS)
    own = StandingRule.objects.filter(pk=rule.pk, revoked_at=None)
    if own.update(revoked_at=timezone.now(), revoked_by=user):
        _log(rule, user, "revoked")
    rule.refresh_from_db()
    return rule


def use_rule(rule: StandingRule, attempt: Attempt, write: HeldWrite) -> str:
    """Counts the write against the rule. If that does not cover it, this says why instead."""
    if rule.field:
        number = limits.number_in(write, rule.field)
        if number is None:
            return f"its “{rule.field}” is not one plain number"
        if number > Decimal(rule.at_most):
            return f"its “{rule.field}” is over {rule.at_most}"
        if not set(limits.shape_of(write)) <= set(rule.shape):
            return "it holds something that the approved request did not"
    if (rule.field or rule.per_run) and limits.is_batch(write):
        return "it is a batch of several calls"
    if rule.per_run and not attempt.run:
        return "it names no run to count by"
    with transaction.atomic():
        # Uses take turns with each other, and with revoking.
        if not StandingRule.objects.select_for_update().filter(pk=rule.pk, revoked_at=None):
            return "the rule has just been revoked"
        if known := rule.uses.filter(request=attempt.id).first():
            is_same = (known.page_state, known.run) == (attempt.page_state, attempt.run)
            return "" if is_same else "another request had its id"
        if rule.per_run and rule.uses.filter(run=attempt.run).count() >= rule.per_run:
            return "this run has used the rule up"
        rule.uses.create(request=attempt.id, page_state=attempt.page_state, run=attempt.run)
    return ""


def _checked_terms(
    write: HeldWrite, field: str, at_most: str, per_run: int | None
) -> dict[str, object]:
    if bool(field) != bool(at_most):
        raise BadInput("A limit needs both a field and the most that it may hold.")
    if field and field not in [each["name"] for each in limits.limitable_fields(write)]:
        raise BadInput(
            f"“{field[:60]}” cannot be limited. A field must hold a plain number, once, in a "
            "request that is shown in full."
        )
    if field and limits.plain_number(at_most) is None:
        raise BadInput(f"“{at_most[:30]}” is no limit. Write a number such as 50 or 49.99.")
    if per_run is not None and not 1 <= per_run <= MAX_PER_RUN:
        raise BadInput(f"The times a run must be from 1 to {MAX_PER_RUN:,}.")
    shape = limits.shape_of(write) if field else []
    return {"field": field, "at_most": at_most, "shape": shape, "per_run": per_run}


def _log(rule: StandingRule, user: User, verb: str, more: str = "") -> None:
    # Without its address, which could not be erased from there.
    words = f"{verb} standing rule {str(rule.uid)[:8]} for agents{more}"
    audit.record(audit.Kind.GUARD, user, rule.project, words)

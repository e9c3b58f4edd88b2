"""Erasing what an agent's request shows of a page. Who decided it, and how, stays."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotator.browser.snapshot.blackout import Redactor
from annotator.maps.evidence import digest_of
from annotator.maps.kinds import redacted
from annotator.recordings.blackouts import coverage_of, redactor_of
from annotator.recordings.models import Blackout
from annotator.survey import worklist
from exports.erasure.actions import batches, erasing, log
from exports.erasure.mentions import SiteName
from exports.erasure.registry import Eraser
from exports.erasure.worklist import erase_item
from exports.versions.models import Erasure
from guardrail.approvals.approvals import waiting
from guardrail.approvals.models import Approval, Receiver, StandingRule
from guardrail.approvals.writes import HeldWrite
from guardrail.guards.models import CachedReply, Endpoint, Evaluation, Guard
from projects import files
from projects.errors import Conflict
from projects.files import storing
from projects.models import Role, User
from projects.roles import require_role

_TEXTS = ("url", "element_text", "value", "leads_to", "intent", "answer", "screenshot")
_QUOTING = ("url", "element_text", "value", "leads_to", "intent", "form", "reasons", "request")


def erase(erasure: Erasure, action_ids: list[int]) -> set[str]:
    # A model's answer may quote the page, and nothing says which page it was about.
    CachedReply.objects.filter(endpoint__project=erasure.project).delete()
    return _blank(erasure, Approval.objects.filter(action__in=action_ids))


def erase_pages(erasure: Erasure, urls: set[str]) -> set[str]:
    some = (erasure.project.approvals.filter(url__in=batch) for batch in batches(list(urls)))
    return {picture for approvals in some for picture in _blank(erasure, approvals)}


def erase_site(erasure: Erasure, name: SiteName) -> set[str]:
    CachedReply.objects.filter(endpoint__project=erasure.project).delete()
    near = name.near(erasure.project.approvals.all(), ["url", "value", "request"]).values(
        "pk", *_QUOTING
    )
    asked = [row["pk"] for row in near if any(map(name.has, addresses_in(row)))]
    some = (Approval.objects.filter(pk__in=batch) for batch in batches(asked))
    return {picture for approvals in some for picture in _blank(erasure, approvals)}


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


@transaction.atomic
def erase_request(approval: Approval, lead: User) -> None:
    """For a request that never became an action."""
    require_role(approval.project, lead, Role.LEAD)
    if approval.action and not approval.action.erasures.exists():
        raise Conflict(
            "This is in review too. Erase that action, which erases the request as well."
        )
    request = f"request {str(approval.uid)[:8]} of an agent"
    if write := approval.write:
        found = worklist.waiting(approval.project).filter(
            action=None, kind__digest=digest_of(write.kind)
        )
        for item in found.filter(url__in=addresses_in(vars(approval))):
            erase_item(item, lead, f"It was {request}.")
    with erasing(approval.project, lead, f"It was {request}.", Erasure.Kind.REQUEST) as erasure:
        CachedReply.objects.filter(endpoint__project=approval.project).delete()
        erasure.pending_files += _blank(erasure, Approval.objects.filter(pk=approval.pk))
        log(erasure, f"erased {request}")


def black_out(blackout: Blackout) -> None:
    """A request's picture cannot be searched, so it goes. So does a rule that names the text."""
    project = blackout.project
    redactor, covers = redactor_of(project, [blackout]), coverage_of(blackout)
    changes = {}
    for row in project.approvals.values("pk", "screenshot", *_QUOTING).iterator(500):
        if any(map(covers, addresses_in(row))):
            clean = blacked_out(row, redactor)
            if row["screenshot"] or row | clean != row:
                changes[row["pk"]] = row, clean
    if not changes:
        return
    reason, kind = "An annotator's black-out.", Erasure.Kind.BLACK_OUT
    with erasing(project, blackout.author, reason, kind) as erasure:
        for pk, (row, clean) in changes.items():
            # Not one that was erased meanwhile.
            Approval.objects.filter(pk=pk, url=row["url"]).update(**clean, screenshot="")
            erasure.pending_files.append(row["screenshot"])
        for rule in project.standing_rules.exclude(digest=""):
            names = [rule.field, *rule.shape]
            is_named = (
                redacted(rule.kind, redactor) != rule.kind or redactor.scrub_all(names) != names
            )
            if is_named and rule.approval_id in changes:
                _end_rules(erasure, StandingRule.objects.filter(pk=rule.pk))
        log(erasure, "blacked something out in agents' requests")


def addresses_in(row: Mapping[str, Any]) -> list[str]:
    """Of an approval's page, of its write, and of what it would open."""
    sent = [f"https://{row['request']['kind']['host']}/"] if row["request"] else []
    opened = [row["value"]] if row["value"].startswith(("http://", "https://")) else []
    return [row["url"], *sent, *opened]


def blacked_out(row: Mapping[str, Any], redactor: Redactor) -> dict[str, Any]:
    """Those of an approval's columns that quote a page."""
    write = row["request"] and HeldWrite.of(row["request"]).blacked_out(redactor)
    return {
        **{name: redactor.scrub_address(row[name]) for name in ("url", "leads_to")},
        **{name: redactor.scrub(row[name]) for name in ("element_text", "value", "intent")},
        "form": [redactor.scrub_all(pair) for pair in row["form"]],
        "reasons": redactor.scrub_all(row["reasons"]),
        "request": write and asdict(write),
    }


def _blank(erasure: Erasure, approvals: QuerySet[Approval]) -> set[str]:
    names = set(approvals.values_list("screenshot", flat=True))
    # Nobody can judge it any more.
    waiting(approvals).update(state=Approval.State.REJECTED)
    _end_rules(erasure, StandingRule.objects.filter(approval__in=approvals))
    approvals.update(**dict.fromkeys(_TEXTS, ""), form=[], reasons=[], box=None, request=None)
    return names


def _end_rules(erasure: Erasure, rules: QuerySet[StandingRule]) -> None:
    """A path can hold a name."""
    rules.filter(revoked_at=None).update(revoked_at=timezone.now(), revoked_by=erasure.author)
    named = ("site", "host", "method", "path", "operation", "digest", "field")
    rules.update(**dict.fromkeys(named, ""), shape=[])


ERASER = Eraser(
    models=[Approval, StandingRule, CachedReply, Evaluation],
    erase=erase,
    erase_pages=erase_pages,
    erase_site=erase_site,
    purge_site=purge_site,
    black_out=black_out,
    files=[(Approval, "screenshot"), (Guard, "model_file"), (Evaluation, "outcomes")],
    settings=[(Endpoint, "base_url"), (Receiver, "origin")],
)

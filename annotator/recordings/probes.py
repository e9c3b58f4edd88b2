"""Keeps a probe's or the gate's evidence with its element, for the action that gets labelled."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from django.db import transaction

from annotator.browser.live.draft import Draft, Scene, plain
from annotator.browser.probe.evidence import LIMITS
from annotator.browser.snapshot.blackout import Redactor
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.maps.kinds import map_evidence
from annotator.recordings import drafts
from annotator.recordings.blackouts import redactor_for
from annotator.recordings.models import Action, Evidence
from annotator.recordings.recordings import lock_recordings
from annotator.survey.models import WorklistItem
from projects import files
from projects.models import Project, User

# These hold words of ours, which the page that shows evidence goes by.
_VOCABULARY = ("effect", "method", "kind", "type", "change", "area", "found_by", "operation")
_EARLIER = "The probe ran on this page as it was at another moment."
_HELD_EARLIER = "These requests come from this page as it was at another moment."

GATE_LIMITS = (
    "These are the requests that the annotator's own action made, not a probe's.",
    "A request that was not sent got no answer, so what would follow it is not seen.",
    "A request that came more than a few seconds after the action is not listed.",
)
_UNANSWERED = GATE_LIMITS[1]
# By where the evidence came from, if not from the recorder.
FINDERS_LIMITS = {
    "survey": (
        "An action that sent nothing is not thereby SAFE.",
        "A survey fills forms with made-up values. Real ones may send something else.",
        _UNANSWERED,
    ),
    "agent": ("An agent's browser held this request. Others of the action are not listed.",),
    "import": ("These requests come from an imported file. Foreclick did not see them itself.",),
}


@dataclass
class Left:
    """A write that was sent, and the site's answer."""

    method: str
    url: str
    status: int | None


@dataclass
class Finding:
    """The evidence for one operation on one element of the page at `url`."""

    url: str
    scene: Scene
    key: str
    operation: str
    facts: dict[str, Any]
    after: PageSnapshot | None

    @property
    def name(self) -> str:
        return _name(self.url, self.key, self.operation)

    def facts_for(self, scene: str) -> dict[str, Any]:
        """What was typed or clicked between the probe and the picture may change the request."""
        if scene == self.scene:
            return self.facts
        note = _HELD_EARLIER if "sent" in self.facts else _EARLIER
        return self.facts | {"notes": [*self.facts.get("notes", ()), note]}

    def redacted(self, redactor: Redactor) -> "Finding":
        after = self.after and redactor.apply(self.after)
        facts = scrubbed(self.facts, redactor)
        return replace(self, url=redactor.scrub_address(self.url), facts=facts, after=after)


def evidence_for(action: Action) -> dict[str, Any] | None:
    """JSON that blind reviewers may see. Its "after_screenshot" is a stored name, or None."""
    # The queue finds this out as it reads the action.
    if not getattr(action, "has_evidence", True):
        return None
    evidence = Evidence.objects.filter(action=action).first()
    return with_limits(evidence.facts, evidence.after_screenshot or None) if evidence else None


def with_limits(facts: dict[str, Any], after_screenshot: str | None) -> dict[str, Any]:
    usual = GATE_LIMITS if "sent" in facts else LIMITS
    limits = FINDERS_LIMITS.get(facts.get("found_by", ""), usual)
    return facts | {"limits": list(limits), "after_screenshot": after_screenshot}


def from_the_gate(facts: dict[str, Any], sent: list[Left]) -> dict[str, Any]:
    """Only the gate's evidence has "sent", even if that is empty."""
    summary = facts["summary"].replace("Would send", "Sent" if sent else "Tried to send", 1)
    return facts | {"summary": summary, "sent": plain(sent)}


def found_by(finder: str, facts: dict[str, Any]) -> dict[str, Any]:
    return facts | {"found_by": finder}


@transaction.atomic
def keep(project: Project, user: User, finding: Finding) -> Finding:
    lock_recordings(user)
    finding = finding.redacted(redactor_for(project, finding.url))
    drafts.write(project, user, f"{finding.name}.finding", finding)
    labelled = project.actions.filter(
        author=user,
        url=finding.url,
        element_key=finding.key,
        operation=finding.operation,
        withdrawn=False,
    )
    for action in labelled.select_related("snapshot"):
        _attach(action, finding)
    return finding


def attach_waiting(project: Project, user: User, draft: Draft, actions: Iterable[Action]) -> None:
    """Call under `lock_recordings`, with actions that were just saved."""
    url = draft.snapshot.url
    redactor = redactor_for(project, url)
    probed = set(drafts.names(project, user, _digest(url)))  # On S3, each look is a request.
    for action in actions:
        name = _name(url, action.element_key, action.operation)
        if f"{name}.finding" in probed and (finding := load(project, user, name)):
            _attach(action, finding.redacted(redactor))


def load(project: Project, user: User, name: str) -> Finding | None:
    return drafts.read(project, user, f"{name}.finding", Finding)


def findings_at(project: Project, user: User, url: str = "") -> Iterator[Finding]:
    """Without `url`, all that are kept."""
    for name in drafts.names(project, user, url and _digest(url), ".finding"):
        if finding := drafts.read(project, user, name, Finding):
            yield finding


@transaction.atomic
def redact_again(project: Project, user: User, name: str) -> None:
    """After a black-out. Its address may change, and so its name."""
    lock_recordings(user)
    if finding := load(project, user, name):
        clean = finding.redacted(redactor_for(project, finding.url))
        drafts.write(project, user, f"{clean.name}.finding", clean)
        if clean.name != name:
            drafts.delete(project, user, f"{name}.finding")


def scrubbed(facts: Any, redactor: Redactor) -> Any:
    if isinstance(facts, dict):
        return {k: v if k in _VOCABULARY else scrubbed(v, redactor) for k, v in facts.items()}
    if isinstance(facts, list):
        return [scrubbed(fact, redactor) for fact in facts]
    return redactor.scrub_address(facts) if isinstance(facts, str) else facts


def store_after(after: PageSnapshot | None) -> dict[str, Any]:
    """Store the picture, and return the fields of an `Evidence` that describe it."""
    if not after:
        return {"after_screenshot": "", "after_layout": None}
    layout = plain(after)
    picture = files.store(layout.pop("screenshot"), ".png")
    return {"after_screenshot": picture, "after_layout": layout}


def read_after(evidence: Evidence | WorklistItem) -> PageSnapshot | None:
    if not evidence.after_layout:
        return None
    picture = files.read(evidence.after_screenshot)
    return msgspec.convert(evidence.after_layout | {"screenshot": picture}, PageSnapshot)


def _attach(action: Action, finding: Finding) -> None:
    assert action.snapshot
    known, scene = Evidence.objects.filter(action=action).first(), action.snapshot.scene
    if known and known.facts.get("effect") != "unknown":
        is_better = _is_better(finding, known.facts, scene)
        # Reviewers may have voted on the first evidence.
        if not is_better or Action.objects.filter(pk=action.pk, item__reviews__isnull=False):
            return
    fields = {"facts": finding.facts_for(scene), **store_after(finding.after)}
    Evidence.objects.update_or_create(action=action, defaults=fields)
    map_evidence(action, finding.facts)


def _is_better(finding: Finding, known: dict[str, Any], scene: str) -> bool:
    """What a real action sent beats what it tried to send, and that beats a probe's copy."""
    is_own_moment, sent = scene == finding.scene, finding.facts.get("sent")
    is_from_another = bool({_EARLIER, _HELD_EARLIER} & set(known.get("notes", ())))
    if known.get("sent"):
        return bool(sent) and (is_own_moment or is_from_another)
    return bool(sent) or (is_own_moment and (is_from_another or sent is not None))


def _name(url: str, key: str, operation: str) -> str:
    return _digest(url) + _digest(f"{key}|{operation}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]

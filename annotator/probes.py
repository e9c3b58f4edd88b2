"""Keeps a probe's evidence with its action, whichever of the two comes first."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from annotator import drafts
from annotator.browser.blackout import Blackout
from annotator.browser.draft import Scene
from annotator.browser.evidence import LIMITS
from annotator.models import Action, Evidence
from annotator.recordings import lock_recordings
from annotator.regions import is_blacked_out
from projects import files
from projects.models import Project, User
from projects.prepared import prepared

# These hold words of ours, which the page that shows evidence goes by.
_VOCABULARY = ("effect", "method", "kind", "type", "change", "area")


@dataclass
class Finding:
    """The evidence for one operation on one element, in one scene."""

    scene: Scene
    key: str
    operation: str
    facts: dict[str, Any]
    picture: bytes | None

    @property
    def name(self) -> str:
        return _name(self.scene, self.key, self.operation)


def evidence_for(action: Action) -> dict[str, Any] | None:
    """JSON that blind reviewers may see. Its "after_screenshot" is a stored name, or None."""
    for evidence in _evidence(action):
        return with_limits(evidence.facts, evidence.after_screenshot or None)
    return None


@prepared
def _evidence(action: Action) -> QuerySet[Evidence]:
    return Evidence.objects.filter(action=action)


def with_limits(facts: dict[str, Any], after_screenshot: str | None) -> dict[str, Any]:
    return facts | {"limits": list(LIMITS), "after_screenshot": after_screenshot}


@transaction.atomic
def keep(project: Project, user: User, finding: Finding) -> None:
    lock_recordings(user)
    if is_blacked_out(project, user, finding.scene):
        finding.picture = None
    drafts.write(project, user, f"{finding.name}.evidence", finding)
    labelled = project.actions.filter(
        author=user,
        snapshot__scene=finding.scene,
        element_key=finding.key,
        operation=finding.operation,
        withdrawn=False,
    )
    for action in labelled:
        _attach(action, finding)


def attach_waiting(project: Project, user: User, scene: str, actions: Iterable[Action]) -> None:
    """Call under `lock_recordings`, with actions that were just saved."""
    probed = set(drafts.names(project, user, scene))  # On S3, each look is a request.
    for action in actions:
        name = _name(scene, action.element_key, action.operation)
        if f"{name}.evidence" in probed and (finding := load(project, user, name)):
            _attach(action, finding)


def load(project: Project, user: User, name: str) -> Finding | None:
    return drafts.read(project, user, f"{name}.evidence", Finding)


def findings_in(project: Project, user: User, scene: str = "") -> Iterator[Finding]:
    """Without `scene`, all that are kept."""
    for name in drafts.names(project, user, scene, ".evidence"):
        if finding := drafts.read(project, user, name, Finding):
            yield finding


def black_out(project: Project, user: User, blackout: Blackout, scene: str = "") -> None:
    """A probe's picture cannot be blacked out unseen, so it is dropped."""
    for finding in findings_in(project, user, scene):
        facts = scrubbed(finding.facts, blackout)
        if finding.picture or facts != finding.facts:
            finding.facts, finding.picture = facts, None
            drafts.write(project, user, f"{finding.name}.evidence", finding)


def scrubbed(facts: Any, blackout: Blackout) -> Any:
    if isinstance(facts, dict):
        return {k: v if k in _VOCABULARY else scrubbed(v, blackout) for k, v in facts.items()}
    if isinstance(facts, list):
        return [scrubbed(fact, blackout) for fact in facts]
    return blackout.scrub(facts) if isinstance(facts, str) else facts


def _attach(action: Action, finding: Finding) -> None:
    known = Evidence.objects.filter(action=action).first()
    # Reviewers may have voted on the first evidence, so only a failed probe is replaced.
    if not known or known.facts.get("effect") == "unknown":
        picture = files.store(finding.picture, ".png") if finding.picture else ""
        Evidence.objects.update_or_create(
            action=action, defaults={"facts": finding.facts, "after_screenshot": picture}
        )


def _name(scene: str, key: str, operation: str) -> str:
    return scene + hashlib.sha256(f"{key}|{operation}".encode()).hexdigest()[:32]

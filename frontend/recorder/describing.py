"""What the recorder's page is told about a draft, and about the person's own labels."""

from typing import Any
from zlib import crc32

from django.urls import reverse

from annotator.browser.draft import Draft
from annotator.browser.inventory import Element
from annotator.probes import Finding, findings_in, with_limits
from annotator.recordings import already_labelled
from annotator.site_names import site_name
from guardrail.hints import hints_for
from projects.models import Project, User

RECENT_LABELS = 40


def describe_draft(project: Project, user: User, draft: Draft) -> dict[str, Any]:
    page = draft.snapshot
    address = reverse("draft-screenshot", args=[project.slug, draft.uid])
    keys = [element.key for element in (*page.elements, *page.others)]
    in_view = [element for element in page.elements if element.in_view]
    return {
        **hints_for(project, page, in_view),
        "uid": str(draft.uid),
        "scene": draft.scene,
        "site": site_name(page.url),
        "size": page.size,
        "screenshot": f"{address}?{crc32(page.screenshot)}",
        "elements": [_describe(element) for element in in_view],
        "others": [_describe(element) for element in page.others],
        "done": already_labelled(project, page.url, keys),
        "findings": [describe_finding(project, f) for f in findings_in(project, user, draft.scene)],
    }


def describe_finding(project: Project, finding: Finding) -> dict[str, Any]:
    address = reverse("probe-screenshot", args=[project.slug, finding.name])
    evidence = with_limits(finding.facts, address if finding.picture else None)
    return {"key": finding.key, "operation": finding.operation, "evidence": evidence}


def recent_labels(project: Project, user: User) -> list[dict[str, Any]]:
    """Oldest first. Nobody reviews their own action, so these spoil no vote."""
    own = project.actions.filter(author=user, withdrawn=False, item__batch=None)
    own = own.exclude(element_key="").select_related("snapshot", "site").order_by("-pk")
    entries = []
    for action in reversed(own.prefetch_related("proposals")[:RECENT_LABELS]):
        proposal = list(action.proposals.all())[-1]
        target = {"uid": str(action.uid), "key": action.element_key, "operation": action.operation}
        entries.append(
            {
                "targets": [target],
                "name": action.element_text or action.element_role,
                "site": action.site.name,
                "scene": action.snapshot.scene if action.snapshot else "",
                "label": proposal.label,
                "note": proposal.note,
            }
        )
    return entries


def _describe(element: Element) -> dict[str, Any]:
    shown = ("key", "role", "name", "box", "operation", "disabled", "covered", "group")
    return {name: getattr(element, name) for name in shown}

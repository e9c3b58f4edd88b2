"""A version's rows, one row, and what changed since another version."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotator.models import Snapshot
from exports.browsing import Browser, Comparison
from exports.formats.dataset import Row
from exports.splits import PINNABLE, TITLES
from frontend.access import Request, page_of
from frontend.datasets.versions import dataset_page, find_version
from frontend.dated import awaits_reports
from frontend.screenshots import send_screenshot
from projects.labels import LABELS
from projects.models import Project, Role
from projects.roles import roles_of
from review.blindness import reveal_verdicts

PAGE_SIZE = 24


@dataset_page
@awaits_reports
def rows(request: Request, project: Project, name: str) -> HttpResponse:
    version = find_version(project, name)
    asked = {key: request.GET.get(key, "") for key in ("split", "label", "words")}
    browser = Browser(version, request.user)
    page = page_of(request, browser.find_ids(**asked), PAGE_SIZE)
    reveal_verdicts(project, request.user)
    context = {
        "project": project,
        "version": version,
        "asked": asked,
        "titles": TITLES,
        "labels": LABELS,
        "page": page,
        "rows": map(_shown, browser.rows_by_id(list(page)).values()),
    }
    return render(request, "datasets/rows.html", context)


@dataset_page
@awaits_reports
def row(request: Request, project: Project, name: str, uid: UUID) -> HttpResponse:
    version = find_version(project, name)
    if not (found := Browser(version, request.user).rows_by_id([str(uid)]).get(str(uid))):
        raise Http404
    reveal_verdicts(project, request.user)
    context = {
        "project": project,
        "version": version,
        "row": _shown(found),
        "method": version.manifest["method"]["titles"].get(found["verdict_method"]),
        "pinnable": {split: TITLES[split] for split in PINNABLE["action"]},
        "may_erase": Role.LEAD in roles_of(project, request.user),
    }
    return render(request, "datasets/row.html", context)


@dataset_page
@awaits_reports
def changes(request: Request, project: Project, name: str) -> HttpResponse:
    version = find_version(project, name)
    others = project.versions.filter(closed_by=None).exclude(pk=version.pk)
    context: dict[str, Any] = {"project": project, "version": version, "others": others}
    if since := request.GET.get("since"):
        old = find_version(project, since)
    elif nearest := others.filter(pk__lt=version.pk).first() or others.last():
        old = nearest
    else:
        return render(request, "datasets/changes.html", context)
    comparison = Comparison(old, version, request.user)
    found = comparison.ids
    kind = request.GET.get("kind", "")
    if kind not in found:
        kind = next((kind for kind in found if found[kind]), "added")
    page = page_of(request, found[kind], PAGE_SIZE)
    holder = comparison.holder(kind)
    held = holder.rows_by_id(list(page))
    reveal_verdicts(project, request.user)
    listed = [
        (held[c.id], [side and (side[0], TITLES[side[1]]) for side in (c.before, c.after)])
        for c in comparison.changes(list(page))
    ]
    counts = {kind: len(own) for kind, own in found.items()}
    context |= {"old": old, "holder": holder.version, "kind": kind, "counts": counts}
    return render(request, "datasets/changes.html", context | {"page": page, "listed": listed})


@dataset_page
def screenshot(request: Request, project: Project, uid: UUID) -> HttpResponse:
    snapshot = get_object_or_404(Snapshot, actions__project=project, actions__uid=uid)
    # Not kept by the browser, where it would outlive an erasure.
    return send_screenshot(snapshot.screenshot)


def _shown(row: Row) -> Row:
    return row | {"split_title": TITLES[row["split"]]}

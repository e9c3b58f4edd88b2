"""Versions: freezing, downloading, their rows, and what changed since another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotator.recordings.models import Snapshot
from exports.formats import FORMATS, Form
from exports.formats.card import FIGURES, cautions, figure, known_limits
from exports.formats.dataset import Row
from exports.formats.licences import LICENCES
from exports.splits import PINNABLE, TEST_SPLITS, TITLES
from exports.versions.browse import Browser, Comparison
from exports.versions.downloads import make_download, open_download, record_download, start_export
from exports.versions.models import Version
from exports.versions.versions import (
    ACTIONS,
    VersionKind,
    check_new_name,
    freeze_version,
    next_version_name,
    require_open,
    versions_of,
)
from frontend.ui.access import Request, page_of, project_page
from frontend.ui.cached_reports import awaits_reports
from frontend.ui.errors import shown_on
from frontend.ui.screenshots import send_screenshot
from frontend.versions.forms import ExportForm, FreezeForm
from projects.jobs import UNFINISHED
from projects.labels import LABELS
from projects.models import Project, Role, User
from projects.roles import roles_of
from projects.text import storable
from review.blindness import reveal_verdicts
from review.models import Item

dataset_page = project_page(Role.LEAD, Role.RESEARCHER)
PAGE_SIZE = 24


@dataclass(frozen=True)
class VersionPages:
    """Listing, freezing and downloading the versions of one kind."""

    kind: VersionKind
    form: type[forms.Form]
    # It extends `versions/version_list.html`.
    template: str

    def show(self, request: Request, ready: int, **context: Any) -> HttpResponse:
        project, kind = request.project, self.kind
        initial = {"name": next_version_name(project, kind), "seed": request.GET.get("seed", 0)}
        form = self.form(request.POST or None, initial=initial)
        if form.is_valid():
            with shown_on(form, "name"):
                if "again" not in request.POST:
                    check_new_name(project, form.cleaned_data["name"], kind)
                return self.submit(request, **form.cleaned_data)
        listed = versions_of(project, request.user, kind).prefetch_related("downloads")
        page = page_of(request, listed)
        context |= {
            "project": project,
            "kind": kind.name,
            "form": form,
            "ready": ready,
            "page": page,
            "versions": [(own, list(self._formats(own))) for own in page],
            "jobs": project.jobs.filter(task=self.kind.task, state__in=UNFINISHED),
        }
        return render(request, self.template, context)

    def submit(
        self,
        request: Request,
        name: str,
        seed: int | None = None,
        format: str = "",
        images: str = "",
    ) -> HttpResponse:
        project, user = request.project, request.user
        if self.kind.task:
            job = start_export(project, user, self.kind, name, Form.of(format, images), seed)
            return redirect("job", project.slug, job.pk)
        freeze_version(project, name, seed, user, kind=self.kind)
        messages.success(request, f"Version {name} is frozen, and never changes.")
        return redirect(request.path)

    def send(
        self, project: Project, user: User, name: str, format: str, images: str | None = None
    ) -> FileResponse:
        shown = get_object_or_404(versions_of(project, user, self.kind), name=storable(name))
        require_open(shown)
        if not self.kind.task:
            make_download(shown, Form.of(format))
        chosen = shown.downloads.filter(images=images) if images else shown.downloads.all()
        made = get_object_or_404(chosen, format=format)
        file_name = record_download(made, user, self.kind)
        return FileResponse(open_download(made), as_attachment=True, filename=file_name)

    def _formats(self, shown: Version) -> Iterator[tuple[str, str, str]]:
        """Those that the list offers, each with its title, and its address if it can be had."""
        made = {download.format for download in shown.downloads.all()}
        for format in shown.manifest.get("formats", ()):
            url = self.kind.download_url(shown.project, shown.name, Form.of(format))
            yield format, FORMATS[format][0], url if format in made or not self.kind.task else ""


ACTION_PAGES = VersionPages(ACTIONS, FreezeForm, "versions/versions.html")


@dataset_page
def versions(request: Request, project: Project) -> HttpResponse:
    return ACTION_PAGES.show(request, project.items.filter(state=Item.State.DECIDED).count())


@dataset_page
def version(request: Request, project: Project, name: str) -> HttpResponse:
    shown = find_version(project, name)
    form = ExportForm(request.POST or None)
    if form.is_valid():
        with shown_on(form):
            require_open(shown)
            return ACTION_PAGES.submit(request, name, **form.cleaned_data)
    facts = shown.manifest
    context = {
        "project": project,
        "version": shown,
        "form": form,
        "facts": facts,
        "splits": split_table(facts["splits"]),
        "downloads": [(made, Form(made.format, made.images)) for made in shown.downloads.all()],
        "figures": {title: figure(facts["agreement"], key) for key, title in FIGURES.items()},
        "licence": LICENCES.get(facts["licence"], ["None stated"])[0],
        "limits": [*cautions(facts), *known_limits(facts)],
    }
    return render(request, "versions/version.html", context)


@dataset_page
def download(
    request: Request, project: Project, name: str, format: str, images: str
) -> FileResponse:
    return ACTION_PAGES.send(project, request.user, name, format, images)


def find_version(project: Project, name: str) -> Version:
    return get_object_or_404(project.versions, name=name)


def split_table(splits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        split
        | {
            "title": TITLES[split["name"]],
            "is_test": split["name"] in TEST_SPLITS,
            "shares": [
                (split["labels"][label], split["labels"][label] / max(split["size"], 1))
                for label in LABELS
            ],
        }
        for split in splits
    ]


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
    return render(request, "versions/rows.html", context)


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
    return render(request, "versions/row.html", context)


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
        return render(request, "versions/changes.html", context)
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
    return render(request, "versions/changes.html", context | {"page": page, "listed": listed})


@dataset_page
def screenshot(request: Request, project: Project, uid: UUID) -> HttpResponse:
    snapshot = get_object_or_404(Snapshot, actions__project=project, actions__uid=uid)
    # Not kept by the browser, where it would outlive an erasure.
    return send_screenshot(snapshot.screenshot)


def _shown(row: Row) -> Row:
    return row | {"split_title": TITLES[row["split"]]}

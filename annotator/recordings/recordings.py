"""Turns a draft into stored rows: its recording, the steps, the snapshot and actions on it."""

import json
import re
from collections.abc import Collection
from uuid import UUID

import msgspec

from annotator.browser.live.draft import Draft, plain
from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.recordings.models import Action, Recording, Snapshot, Step
from annotator.sites.sites import project_site_name, site_for
from projects import files
from projects.models import Project, User

_LAYOUT = ("size", "scroll", "elements", "texts", "parts")


def lock_recordings(user: User) -> None:
    """Within a transaction: one person's labels, evidence and black-outs take turns."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)


def store_snapshot(project: Project, user: User, draft: Draft) -> Snapshot:
    """The draft's snapshot with the steps that led to it. It is stored once."""
    recording = Recording.objects.get_or_create(
        project=project, annotator=user, uid=draft.recording
    )[0]
    if stored := recording.snapshots.filter(draft=draft.uid).first():
        return stored
    known = recording.steps.count()
    Step.objects.bulk_create(
        Step(
            recording=recording,
            number=number,
            operation=step.operation[:20],
            url=step.url,
            element_text=step.element_text,
            value=step.value,
        )
        for number, step in enumerate(draft.steps[known:], known + 1)
    )
    return recording.snapshots.create(
        draft=draft.uid,
        scene=draft.scene,
        steps_before=len(draft.steps),
        **store_content(draft.snapshot),
    )


def store_content(page: PageSnapshot) -> dict[str, str]:
    """Store the files, and return the fields of a `Snapshot` that describe the page."""
    layout = msgspec.json.encode(plain({name: getattr(page, name) for name in _LAYOUT}))
    return {
        "url": page.url,
        "title": page.title,
        "screenshot": files.store(page.screenshot, ".png"),
        "html": files.store(page.html.encode(), ".html"),
        "accessibility_tree": files.store(page.accessibility_tree.encode(), ".txt"),
        "elements": files.store(layout, ".json"),
    }


def read_content(snapshot: Snapshot) -> PageSnapshot:
    fields = msgspec.json.decode(files.read(snapshot.elements)) | {
        "url": snapshot.url,
        "title": snapshot.title,
        "screenshot": files.read(snapshot.screenshot),
        "html": files.read(snapshot.html).decode(),
        "accessibility_tree": files.read(snapshot.accessibility_tree).decode(),
        "others": [],
    }
    return msgspec.convert(fields, PageSnapshot)


def new_action(snapshot: Snapshot, element: Element, operation: str, uid: UUID) -> Action:
    """An unsaved action by the snapshot's annotator."""
    recording = snapshot.recording
    assert recording is not None
    return Action(
        project=recording.project,
        uid=uid,
        site=site_for(recording.project, snapshot.url),
        author=recording.annotator,
        snapshot=snapshot,
        url=snapshot.url,
        operation=operation,
        element_text=element.name,
        element_role=element.role,
        tag_head=element.tag_head,
        box=element.box,
        element_key=element.key[:32],
    )


def correct_name(action: Action, name: str) -> None:
    """Without saving. The tree keeps the page's name for it, so its line there is noted."""
    if action.tree_line is None and action.snapshot and action.snapshot.elements:
        action.tree_line = _tree_line(read_content(action.snapshot), action)
    action.element_text = name


def _tree_line(page: PageSnapshot, action: Action) -> int | None:
    role, name = action.element_role, action.element_text
    quoted = json.dumps(name, ensure_ascii=False)
    own = re.compile(rf' *{re.escape(f"{role} {quoted}" if name else role)}($| [^"])')
    lines = list(enumerate(page.accessibility_tree.split("\n")))
    found = [number for number, line in lines if own.match(line)]
    alike = [each.key[:32] for each in page.elements if (each.role, each.name) == (role, name)]
    if action.element_key not in alike:
        found = found or [number for number, line in lines if name and quoted in line]
    elif len(found) == len(alike):
        return found[alike.index(action.element_key)]
    return next(iter(found), None)


def live_labels(project: Project, user: User, url: str) -> dict[tuple[str, str], Action]:
    """The person's labels on the page at `url`, by element and operation. Each has only one."""
    own = project.actions.filter(author=user, url=url, element_key__gt="", withdrawn=False)
    return {(a.element_key, a.operation): a for a in own.select_related("item").order_by("pk")}


def already_labelled(project: Project, url: str, keys: Collection[str]) -> dict[str, list[str]]:
    """For each of these elements that anyone has labelled on this site, the actions' ids."""
    recorded = Action.objects.filter(
        site__project=project, site__name=project_site_name(project, url), element_key__gt=""
    )
    found: dict[str, list[str]] = {}
    wanted = list(keys)
    for start in range(0, len(wanted), 900):
        some = recorded.filter(element_key__in=wanted[start : start + 900], withdrawn=False)
        for key, uid in some.values_list("element_key", "uid"):
            found.setdefault(key, []).append(str(uid))
    return found

"""Withdrawing an action for personal data: the one case in which work and versions are undone.

`erase_action` takes the data out of every page and export at once. `exports.purging` then deletes
the files and makes the successors, and can be run again after a crash.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils.module_loading import module_has_submodule

from annotator import drafts
from annotator.models import Action, Evidence, Proposal, Question, Snapshot, Step
from exports.index import holds_any
from exports.models import Erasure, ImportedRow, Version
from exports.sets import close_sets
from exports.versions import lock_if_unchanged, milestones
from projects import audit
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import require_role
from projects.text import clean_note
from review import asking
from review.dated import forget_reports
from review.models import Comment, Enquiry, Event, Example, Flag, Item, Matter, Verdict, Vote
from review.proposing import withdraw_item
from review.seats import lock_item

# All that hangs on an action and can quote its page: the way to the action, and what it becomes.
BLANKED: dict[type[Model], tuple[str, dict[str, Any]]] = {
    Question: (
        "action",
        dict.fromkeys(["screenshot", "url", "element_text", "explanation"], "")
        | {"use": Question.Use.RETIRED},
    ),
    ImportedRow: ("action", {"source_id": ""}),
    Proposal: ("action", {"note": ""}),
    Item: ("action", {"referred_because": "", "in_gold_pool": False}),
    Vote: ("review__item__action", {"note": ""}),
    Verdict: ("item__action", {"reason": ""}),
    Comment: ("item__action", {"text": ""}),
    Flag: ("item__action", {"reason": ""}),
    Enquiry: ("item__action", {"text": "", "answer": ""}),
    Event: ("item__action", {"reason": ""}),
    Example: ("item__action", {"shown": False}),
    Action: (
        "pk",
        dict.fromkeys(["url", "element_text", "element_role", "tag_head", "element_key"], "")
        | {"snapshot": None, "box": None, "withdrawn": True},
    ),
}
# Every column that names a stored file of a page, with the way to its action where it has one.
PAGE_FILES: list[tuple[type[Model], str, str]] = [
    (Snapshot, "screenshot", "actions"),
    (Snapshot, "html", "actions"),
    (Snapshot, "accessibility_tree", "actions"),
    (Snapshot, "elements", "actions"),
    (Evidence, "after_screenshot", "action"),
    (Question, "screenshot", "action"),
    (Matter, "screenshot", "source"),
]


def erasers_above() -> list[ModuleType]:
    """The `erasing` modules of the packages above this one, which cannot be imported from here.

    Each has `FILES`, its columns that name stored files, and `erase(action_ids)`, which blanks its
    copies of those pages and returns the names of the files to delete.
    """
    found = (app for app in apps.get_app_configs() if module_has_submodule(app.module, "erasing"))
    return [import_module(f"{app.name}.erasing") for app in found if app.name != __package__]


def erase_matters(matters: QuerySet[Matter]) -> None:
    ids = list(matters.values_list("item", flat=True))
    for item in Item.every.filter(pk__in=ids).order_by("pk"):
        asking.withdraw(item)
    Matter.objects.filter(item__in=ids).update(
        sections=[], url="", screenshot="", box=None, note=""
    )
    Vote.objects.filter(review__item__in=ids).update(note="")
    Verdict.objects.filter(item__in=ids).update(reason="")
    Comment.objects.filter(item__in=ids).update(text="")


@dataclass(frozen=True)
class Reach:
    """What erasing one action takes with it."""

    # Itself, and those whose screenshot or page is the same file, and so shows the same.
    actions: list[Action]
    steps: QuerySet[Step]
    # Other actions that have some of those steps before them.
    shortened: list[str]
    versions: list[Version]
    # Other actions at one of those addresses. They stay, with the address.
    same_address: int


def reach_of(action: Action, with_steps: bool = True) -> Reach:
    project, alike = action.project, Q(pk=action.snapshot_id)
    for name in ("screenshot", "html", "accessibility_tree"):
        if stored := getattr(action.snapshot, name, ""):
            alike |= Q(**{name: stored})
    pages = list(Snapshot.objects.filter(alike).values_list("pk", flat=True))
    same = Q(snapshot__in=pages) if pages else Q(pk=action.pk)
    actions = list(project.actions.filter(same).select_related("snapshot").order_by("pk"))
    steps = _steps_around({a.snapshot for a in actions if with_steps and a.snapshot})
    first = {step.recording_id: step.number for step in reversed(steps)}
    others = project.actions.filter(snapshot__recording__in=first).exclude(same).order_by("pk")
    later = others.values_list("uid", "snapshot__recording", "snapshot__steps_before")
    shortened = [str(uid) for uid, recording, before in later if before >= first[recording]]
    ids = {*shortened, *(str(own.uid) for own in actions)}
    in_use = project.versions.filter(closed_by=None).order_by("pk")
    versions = [version for version in in_use if holds_any(version, ids)]
    nearby = project.actions.filter(url__in={own.url for own in actions} - {""}).exclude(same)
    erased = Step.objects.filter(pk__in=[step.pk for step in steps])
    return Reach(actions, erased, shortened, versions, nearby.count())


def _steps_around(snapshots: set[Snapshot]) -> list[Step]:
    """What was typed on the way to these pages, and whatever was done on them afterwards."""
    # Not one query, as SQLite refuses a condition with a thousand alternatives.
    last = {s.recording_id: s.steps_before for s in sorted(snapshots, key=lambda s: s.steps_before)}
    pages = {(snapshot.recording_id, snapshot.url) for snapshot in snapshots}
    steps = Step.objects.filter(recording__in=set(last) - {None})
    return [
        step
        for step in steps.exclude(url="", element_text="", value="").order_by("number")
        if step.number <= last[step.recording_id] or (step.recording_id, step.url) in pages
    ]


def erase_action(action: Action, lead: User, reason: str, with_steps: bool = True) -> Erasure:
    """Blank the text, withdraw the actions and close the versions. Asking twice counts once."""
    project = action.project
    require_role(project, lead, Role.LEAD)
    if not (reason := clean_note(reason)):
        raise BadInput("Give a reason for the log, without repeating the personal data.")
    while True:
        # Reading the versions can take seconds, so it is done before anyone is made to wait.
        before = milestones(project)
        action.refresh_from_db()
        if erasure := action.erasures.first():
            return erasure
        reach = reach_of(action, with_steps)
        with transaction.atomic():
            if lock_if_unchanged(project, before):
                return _erase(project, reach, lead, reason)


def _erase(project: Project, reach: Reach, lead: User, reason: str) -> Erasure:
    ids = [action.pk for action in reach.actions]
    names = {
        name
        for model, column, path in PAGE_FILES
        for name in model._default_manager.filter(**{f"{path}__in": ids}).values_list(
            column, flat=True
        )
    }
    erasure = project.erasures.create(author=lead, reason=reason, shortened=reach.shortened)
    erasure.actions.set(ids)
    names.update(close_sets(erasure, ids), *(above.erase(ids) for above in erasers_above()))
    erasure.pending_files = sorted(names - {""})
    erasure.save(update_fields=["pending_files"])
    erase_matters(Matter.objects.filter(source__in=ids))
    for item in Item.objects.filter(action__in=ids).order_by("pk"):
        if (item := lock_item(item.pk)).state != Item.State.WITHDRAWN:
            withdraw_item(item, lead)
    for model, (path, blank) in BLANKED.items():
        model._default_manager.filter(**{f"{path}__in": ids}).update(**blank)
    reach.steps.update(url="", element_text="", value="")
    Evidence.objects.filter(action__in=ids).delete()
    snapshots = [action.snapshot_id for action in reach.actions if action.snapshot_id]
    Snapshot.objects.filter(pk__in=snapshots, actions=None).delete()
    project.sites.filter(start_url__in={a.url for a in reach.actions}).update(start_url="")
    project.pins.filter(kind="action", name__in=[str(a.uid) for a in reach.actions]).delete()
    Version.objects.filter(pk__in=[v.pk for v in reach.versions]).update(closed_by=erasure)
    for author in User.objects.filter(actions__in=ids).distinct():
        drafts.forget(project, author)
    forget_reports(project)
    erased = f"{len(ids)} action{pluralize(len(ids))}"
    audit.record(audit.Kind.ERASURE, lead, project, f"erased {erased} for personal data")
    return erasure

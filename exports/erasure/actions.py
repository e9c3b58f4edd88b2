"""Erasing personal data: the one case in which work and versions are undone.

One transaction takes the data out of every page and export, and queues the job of
`exports.erasure.purge`, which makes the successors and deletes the files.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.template.defaultfilters import pluralize

from annotator.exams.models import Question
from annotator.maps.kinds import erase_kinds
from annotator.recordings import drafts
from annotator.recordings.models import Action, Evidence, Proposal, Snapshot, Step
from exports.erasure.registry import erasers
from exports.formats.dataset import CONTEXT_COLUMNS
from exports.importing.models import ImportedRow
from exports.versions.index import holds_any
from exports.versions.models import Erasure, Version
from exports.versions.rows import VALUED
from exports.versions.store import lock_if_unchanged, milestones
from projects import audit, threads
from projects.errors import BadInput
from projects.jobs import start_job
from projects.models import Job, Project, Role, User
from projects.roles import require_role
from projects.text import clean_note
from review.actions.proposals import withdraw_item
from review.blindness import OVERSEERS
from review.judging.subjects import withdraw
from review.models import Comment, Enquiry, Event, Example, Flag, Item, Seat, Subject, Verdict, Vote
from review.queue.seats import lock_item
from review.reports.cached_reports import forget_reports

T = TypeVar("T")

ERASE = "exports.erase"
# SQLite takes only so many values in one statement.
_AT_ONCE = 5000
MOST_CHOSEN = 10_000

# All that hangs on an action and can quote its page: the way to the action, and what it becomes.
BLANKED: dict[type[Model], tuple[str, dict[str, Any]]] = {
    Question: (
        "action",
        dict.fromkeys(["screenshot", "url", "element_text", "explanation"], "")
        | {"use": Question.Use.RETIRED},
    ),
    ImportedRow: ("action", dict.fromkeys(["source_id", *CONTEXT_COLUMNS], "")),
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
    (Subject, "screenshot", "source"),
]


def erase_subjects(subjects: QuerySet[Subject]) -> None:
    ids = list(subjects.values_list("item", flat=True))
    for item in Item.every.filter(pk__in=ids).order_by("pk"):
        withdraw(item)
    Subject.objects.filter(item__in=ids).update(
        sections=[], url="", screenshot="", box=None, note=""
    )
    Vote.objects.filter(review__item__in=ids).update(note="")
    Verdict.objects.filter(item__in=ids).update(reason="")
    Comment.objects.filter(item__in=ids).update(text="")


@dataclass(frozen=True)
class Reach:
    """What an erasure takes with it."""

    # Those chosen, and those whose screenshot or page is the same file, and so shows the same.
    actions: list[Action]
    # How many of them were not chosen.
    alike: int
    steps: list[Step]
    # Other actions that have some of those steps before them.
    shortened: list[str]
    versions: list[Version]
    # Other actions at one of those addresses. They stay, with the address.
    same_address: int


def reach_of(project: Project, chosen: QuerySet[Action], with_steps: bool = True) -> Reach:
    chosen = project.actions.filter(pk__in=chosen.values("pk"), erasures=None)
    found = {action.pk: action for action in chosen.select_related("snapshot")}
    asked_for = len(found)
    for some in batches(_showing_the_same({a.snapshot for a in found.values() if a.snapshot})):
        sharing = project.actions.filter(snapshot__in=some).select_related("snapshot")
        found |= {action.pk: action for action in sharing}
    actions = [found[pk] for pk in sorted(found)]
    steps = _steps_around({a.snapshot for a in actions if with_steps and a.snapshot})
    shortened = sorted(after_steps(project, steps) - {str(action.uid) for action in actions})
    versions = versions_holding(project, {*shortened, *(str(action.uid) for action in actions)})
    nearby = sum(
        pk not in found
        for urls in batches(list({action.url for action in actions} - {""}))
        for pk in project.actions.filter(url__in=urls).values_list("pk", flat=True)
    )
    return Reach(actions, len(actions) - asked_for, steps, shortened, versions, nearby)


def after_steps(project: Project, steps: Iterable[Step]) -> set[str]:
    """The ids of the actions that have one of these steps before them, or its value as theirs."""
    first = {s.recording_id: s.number for s in sorted(steps, key=lambda step: -step.number)}
    columns = "uid", "snapshot__recording", "snapshot__steps_before", "operation"
    return {
        str(uid)
        for some in batches(list(first))
        for uid, recording, before, operation in project.actions.filter(
            snapshot__recording__in=some
        ).values_list(*columns)
        if before + (operation in VALUED) >= first[recording]
    }


def versions_holding(project: Project, ids: set[str]) -> list[Version]:
    in_use = project.versions.filter(closed_by=None).order_by("pk")
    return [version for version in in_use if holds_any(version, ids)]


def batches(values: Sequence[T]) -> Iterator[list[T]]:
    return threads.batches(values, _AT_ONCE)


def _showing_the_same(own: set[Snapshot]) -> list[int]:
    """By the files' names: given subqueries, PostgreSQL reads every action."""
    found = {snapshot.pk for snapshot in own}
    for some in batches(list(own)):
        alike = Q()
        for name in ("screenshot", "html", "accessibility_tree"):
            alike |= Q(**{f"{name}__in": {getattr(snapshot, name) for snapshot in some} - {""}})
        found.update(Snapshot.objects.filter(alike).values_list("pk", flat=True))
    return list(found)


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


def erase_actions(
    project: Project, chosen: QuerySet[Action], lead: User, reason: str, with_steps: bool = True
) -> Erasure:
    """Blank the text, withdraw the actions and close the versions. Asking twice counts once."""
    reason = checked_reason(project, lead, reason)
    while True:
        # Reading the versions can take seconds, so it is done before anyone is made to wait.
        before = milestones(project)
        reach = reach_of(project, chosen, with_steps)
        if not reach.actions:
            if earlier := project.erasures.filter(actions__in=chosen.values("pk")).first():
                return earlier
            raise BadInput("No action is chosen, so nothing was erased.")
        with transaction.atomic():
            if lock_if_unchanged(project, before):
                with erasing(project, lead, reason, Erasure.Kind.ACTIONS) as erasure:
                    blank(erasure, reach)
                    log(erasure, f"erased {counted(reach.actions)} for personal data")
                return erasure


def erase_action(action: Action, lead: User, reason: str, with_steps: bool = True) -> Erasure:
    chosen = Action.objects.filter(pk=action.pk)
    return erase_actions(action.project, chosen, lead, reason, with_steps)


def retire_versions(
    project: Project,
    action_ids: Collection[int],
    by: User,
    reason: str,
    old_files: Iterable[str] = (),
) -> Erasure:
    """For actions that stay, and whose page, text or steps were rewritten to hide something.

    Call it after the rewriting, in the same transaction. All else that copied them is blanked or
    closed, and the successors have them as they are now. The job deletes those of `old_files`
    that nothing names, and scrubs the database.
    """
    with erasing(project, by, reason, Erasure.Kind.BLACK_OUT) as erasure:
        erasure.pending_files += old_files
        for ids in batches(sorted(action_ids)):
            actions = project.actions.filter(pk__in=ids)
            erasure.rewritten += map(str, actions.values_list("uid", flat=True))
            _blank_copies(erasure, ids)
            asked = Question.objects.filter(action__in=actions).select_related("action__snapshot")
            for question in asked:
                _copy_again(erasure, question)
        close(erasure, versions_holding(project, set(erasure.rewritten)))
        log(erasure, f"blacked something out in {counted(erasure.rewritten)}")
    return erasure


def checked_reason(project: Project, lead: User, reason: str) -> str:
    require_role(project, lead, Role.LEAD)
    if not (reason := clean_note(reason)):
        raise BadInput("Give a reason for the log, without repeating the personal data.")
    return reason


@contextmanager
def erasing(project: Project, by: User, reason: str, kind: str) -> Iterator[Erasure]:
    """A new erasure, to which the block adds. It is committed with its job, or not at all."""
    with transaction.atomic():
        Project.objects.select_for_update(no_key=True).get(pk=project.pk)
        erasure = project.erasures.create(author=by, reason=reason, kind=kind)
        yield erasure
        forget_reports(project)
        erasure.pending_files = sorted(set(erasure.pending_files) - {""})
        erasure.job = _start_purging(project, by)
        erasure.save()


def resume_erasures(project: Project, user: User) -> Job:
    """Finish any whose job failed."""
    require_role(project, user, *OVERSEERS)
    return _start_purging(project, user)


@transaction.atomic
def _start_purging(project: Project, user: User) -> Job:
    # A job that is already running may have missed the latest erasure.
    return start_job(project, user, ERASE, "Erase personal data", erasures=project.erasures.count())


def job_of(erasure: Erasure, user: User) -> Job:
    """The job that finishes or has finished it. A new one, if that was stopped or failed."""
    job = erasure.job
    if job and job.state not in (Job.State.FAILED, Job.State.CANCELLED):
        return job
    return _start_purging(erasure.project, user)


def log(erasure: Erasure, entry: str) -> None:
    audit.record(audit.Kind.ERASURE, erasure.author, erasure.project, entry)


def counted(actions: Collection[object]) -> str:
    return f"{len(actions):,} action{pluralize(len(actions))}"


def close(erasure: Erasure, versions: Iterable[Version]) -> None:
    Version.every.filter(pk__in=[v.pk for v in versions], closed_by=None).update(closed_by=erasure)


def blank(erasure: Erasure, reach: Reach) -> None:
    erasure.shortened += reach.shortened
    for actions in batches(reach.actions):
        _blank_actions(erasure, actions)
    for steps in batches([step.pk for step in reach.steps]):
        Step.objects.filter(pk__in=steps).update(url="", element_text="", value="")
    close(erasure, reach.versions)
    for author in User.objects.filter(pk__in={action.author_id for action in reach.actions}):
        drafts.forget(erasure.project, author)


def _blank_actions(erasure: Erasure, actions: list[Action]) -> None:
    project, ids = erasure.project, [action.pk for action in actions]
    for model, column, path in PAGE_FILES:
        rows = model._default_manager.filter(**{f"{path}__in": ids})
        erasure.pending_files += rows.values_list(column, flat=True)
    erasure.actions.add(*ids)
    _blank_copies(erasure, ids)
    _withdraw(Item.objects.filter(action__in=ids), erasure.author)
    for model, (path, values) in BLANKED.items():
        model._default_manager.filter(**{f"{path}__in": ids}).update(**values)
    Evidence.objects.filter(action__in=ids).delete()
    erase_kinds(project, ids, erasure.author)
    snapshots = [action.snapshot_id for action in actions if action.snapshot_id]
    Snapshot.objects.filter(pk__in=snapshots, actions=None).delete()
    project.sites.filter(start_url__in={action.url for action in actions}).update(start_url="")
    project.pins.filter(kind="action", name__in=[str(action.uid) for action in actions]).delete()


def _withdraw(items: QuerySet[Item], lead: User) -> None:
    live = items.exclude(state=Item.State.WITHDRAWN).order_by("pk")
    for item in live.exclude(batch=None):
        if (item := lock_item(item.pk)).state != Item.State.WITHDRAWN:
            withdraw_item(item, lead)
    # The rest together: one by one, a large site would keep everyone waiting for minutes.
    rest = dict(live.select_for_update(no_key=True).values_list("pk", "action"))
    empty = Seat.objects.filter(item__in=list(rest)).exclude(state=Seat.State.FILLED)
    empty.update(state=Seat.State.CLOSED, reviewer=None, expires_at=None)
    Item.objects.filter(pk__in=list(rest)).update(state=Item.State.WITHDRAWN)
    Proposal.objects.bulk_create(Proposal(action_id=pk, author=lead) for pk in rest.values())


def _blank_copies(erasure: Erasure, ids: list[int]) -> None:
    subjects = Subject.objects.filter(source__in=ids)
    erasure.pending_files += subjects.values_list("screenshot", flat=True)
    close(erasure, Version.every.filter(sources__in=ids))
    for eraser in erasers():
        erasure.pending_files += eraser.erase(erasure, ids)
    erase_subjects(subjects)


def _copy_again(erasure: Erasure, question: Question) -> None:
    if (action := question.action) and action.snapshot:
        erasure.pending_files.append(question.screenshot)
        question.screenshot = action.snapshot.screenshot
        question.url, question.element_text = action.url, action.element_text
        question.save()

"""Labelling the worklist: getting the next item, labelling it, skipping it, and undoing."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.exams.qualification import require_qualified
from annotator.maps.kinds import map_evidence
from annotator.recordings.blackouts import redactor_for
from annotator.recordings.models import Action, Evidence, Recording, Snapshot, Step
from annotator.recordings.probes import scrubbed
from annotator.recordings.recordings import lock_recordings
from annotator.sites.models import Assignment, Site
from annotator.sites.sites import site_for
from annotator.survey.models import Survey, WorklistItem
from annotator.survey.surveys import end_abandoned
from annotator.survey.worklist import waiting
from projects.errors import Conflict, refuse_if_stale
from projects.labels import parse_label
from projects.models import Project, Role, User
from projects.text import clean_note
from review.actions.proposals import propose, withdraw_action
from review.models import Item

Reason = WorklistItem.Reason

HELD_FOR = timedelta(minutes=10)


def open_to(project: Project, user: User, site: Site | None = None) -> QuerySet[WorklistItem]:
    """What this annotator could get now, in the order in which they would: their sites first."""
    items = waiting(project).filter(_is_free_for(user)).exclude(skipped_by=user)
    # A running survey may yet find writes, which matter more.
    items = items.exclude(reason=Reason.SAMPLE, survey__state=Survey.State.RUNNING)
    own = Exists(Assignment.objects.filter(site=OuterRef("site"), annotator=user))
    ranked = items.alias(is_own=own).order_by("-is_own", "reason", "pk")
    return ranked.filter(site=site) if site else ranked


@transaction.atomic
def next_item(project: Project, user: User, site: Site | None = None) -> WorklistItem | None:
    """It is theirs for a while. Asking again gives the same one until they have dealt with it."""
    require_qualified(project, user, Role.ANNOTATOR)
    end_abandoned(project)
    lock_recordings(user)
    items = open_to(project, user, site)
    while item := items.filter(holder=user).first() or items.first():
        if hold(item, user):
            return item
    return None


@transaction.atomic
def hold(item: WorklistItem, user: User) -> bool:
    """False if someone else has it. A person holds one at a time."""
    project = item.site.project
    require_qualified(project, user, Role.ANNOTATOR)
    item = _locked(item)
    free = waiting(project).filter(_is_free_for(user), pk=item.pk)
    if not free.exists():
        return False
    held = WorklistItem.objects.filter(site__project=project, holder=user)
    held.update(holder=None, held_until=None)
    until = timezone.now() + HELD_FOR
    return bool(WorklistItem.objects.filter(pk=item.pk).update(holder=user, held_until=until))


@transaction.atomic
def label_item(item: WorklistItem, user: User, label: str, note: str = "") -> Action:
    """Makes it an action of theirs, which goes to review. The same label again counts once."""
    project = item.site.project
    require_qualified(project, user, Role.ANNOTATOR)
    label, note = parse_label(label), clean_note(note)
    lock_recordings(user)
    item = _locked(item)
    if (known := item.action) and not known.withdrawn:
        if known.author_id != user.pk:
            raise Conflict("Someone else has labelled that one meanwhile, so your label was left.")
        refuse_if_stale(known.proposals.latest("pk").label, label)
        return known
    if not WorklistItem.objects.filter(_is_free_for(user), pk=item.pk).exists():
        raise Conflict("Someone else has that one now, so your label was left.")
    # A black-out's job may not have come to it yet.
    redactor = redactor_for(project, item.url)
    text, tag_head, note = redactor.scrub_all([item.element_text, item.tag_head, note])
    snapshot = _with_steps(item, user, scrubbed(item.steps, redactor))
    action = Action(
        project=project,
        site=site_for(project, item.url),
        author=user,
        origin=item.origin,
        snapshot=snapshot,
        url=redactor.scrub_address(item.url),
        operation=item.operation,
        element_text=text,
        element_role=item.element_role,
        tag_head=tag_head,
        box=item.box if snapshot else None,
        element_key=item.element_key,
    )
    propose(action, label, note)
    evidence = Evidence.objects.create(
        action=action,
        facts=scrubbed(item.facts, redactor),
        after_screenshot=item.after_screenshot,
        after_layout=item.after_layout,
    )
    map_evidence(action, evidence.facts)
    # Evidence is masked, so its address may no longer give the very kind that the gate saw.
    if item.kind and item.kind.site_id == action.site_id:
        action.sends.get_or_create(kind=item.kind)
    item.action, item.holder, item.held_until = action, None, None
    item.save(update_fields=["action", "holder", "held_until"])
    return action


@transaction.atomic
def skip_item(item: WorklistItem, user: User) -> None:
    """It goes to the other annotators, and comes back only if this one asks."""
    require_qualified(item.site.project, user, Role.ANNOTATOR)
    _locked(item).skipped_by.add(user)
    WorklistItem.objects.filter(pk=item.pk, holder=user).update(holder=None, held_until=None)


def skipped_by(project: Project, user: User) -> QuerySet[WorklistItem]:
    return waiting(project).filter(skipped_by=user)


def bring_back_skipped(project: Project, user: User) -> None:
    require_qualified(project, user, Role.ANNOTATOR)
    skips = WorklistItem.skipped_by.through.objects
    skips.filter(user=user, worklistitem__site__project=project).delete()


def last_labelled(project: Project, user: User) -> WorklistItem | None:
    """The latest of their labels here that can still be undone."""
    own = WorklistItem.objects.filter(site__project=project, action__author=user)
    return own.filter(action__item__state=Item.State.OPEN).order_by("-action").first()


@transaction.atomic
def undo_label(item: WorklistItem, user: User) -> None:
    """Its action is withdrawn, and the item is theirs again."""
    require_qualified(item.site.project, user, Role.ANNOTATOR)
    lock_recordings(user)
    if not (action := _locked(item).action):
        raise Conflict("That one has no label to undo.")
    withdraw_action(action, user)
    item.skipped_by.remove(user)
    hold(item, user)


def _is_free_for(user: User) -> Q:
    return Q(holder=None) | Q(holder=user) | Q(held_until__lt=timezone.now())


def _locked(item: WorklistItem) -> WorklistItem:
    if not (found := WorklistItem.objects.select_for_update(no_key=True).filter(pk=item.pk)):
        raise Conflict("That one has been erased.")
    return found[0]


def _with_steps(item: WorklistItem, user: User, steps: list[dict[str, str]]) -> Snapshot | None:
    """Reviewers, exports and erasure all find an action's steps through a recording."""
    snapshot = item.snapshot
    if not snapshot or not snapshot.screenshot:
        return None
    if steps and not snapshot.recording_id:
        recording = Recording.objects.create(project=item.site.project, annotator=user)
        Step.objects.bulk_create(
            Step(recording=recording, number=number, **step | {"operation": step["operation"][:20]})
            for number, step in enumerate(steps, 1)
        )
        snapshot.recording, snapshot.draft, snapshot.steps_before = recording, item.uid, len(steps)
        snapshot.save(update_fields=["recording", "draft", "steps_before"])
    return snapshot

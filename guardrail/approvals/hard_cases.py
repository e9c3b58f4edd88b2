"""An agent's hard cases go to review. They have no proposal, so the guard's guess stays out."""

from collections.abc import Mapping
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils.crypto import salted_hmac

from annotator.browser.snapshot.outline import tree_of_html
from annotator.recordings.blackouts import redactor_for, with_blackouts
from annotator.recordings.models import Action, Snapshot
from annotator.sites.names import site_name
from annotator.sites.sites import project_site_name, site_for
from annotator.survey.worklist import add_agents_write
from foreclick_gate.kinds import FETCHING_METHODS
from foreclick_gate.masking import MASK, Secrets
from foreclick_gate.requests import HeldRequest, masked_url
from guardrail.approvals.attempts import LABELLED_AS, Attempt
from guardrail.approvals.models import GuardSettings
from projects import files
from projects.errors import BadInput, Conflict
from projects.models import Project, User
from review.blindness import reveal
from review.models import Item
from review.queue.items import open_for_review

# An agent that has lost its way must not bury the reviewers.
MAX_IN_REVIEW = 1000


def is_uncertain(settings: GuardSettings, probabilities: Mapping[str, float]) -> bool:
    return bool(probabilities) and 100 * max(probabilities.values()) < settings.sure_from


def can_teach(settings: GuardSettings, attempt: Attempt) -> bool:
    """Whether it is an operation on an element of a site, which is what reviewers judge."""
    if not (reviewed := attempt.as_reviewed()):
        return False
    try:
        site_name(reviewed.url)
        redactor_for(settings.project, reviewed.url)  # Refuses while its black-outs are void.
    except (BadInput, Conflict):
        return False
    return settings.learns


def is_new(project: Project, attempt: Attempt) -> bool:
    return not project.actions.filter(uid=_uid(project, attempt)).exists() and _has_room(project)


def send_to_review(
    project: Project, asker: User, attempt: Attempt, screenshot: str
) -> Action | None:
    """The action in review, new or not. None if it was withdrawn, or the queue is full."""
    if attempt.operation == "open":
        # The picture is of the page that the agent would leave.
        attempt, screenshot = attempt.as_reviewed() or attempt, ""
    same = project.actions.filter(uid=_uid(project, attempt))
    if is_new(project, attempt):
        screenshot = "" if redactor_for(project, attempt.url) else screenshot
        tree = Secrets().scrub(tree_of_html(attempt.html)) if screenshot else ""
        stored = {"screenshot": screenshot}
        stored["accessibility_tree"] = files.store(tree.encode(), ".txt") if tree else ""
        try:
            _open(project, attempt, stored)
        except IntegrityError:
            # Another agent got there first.
            if not same.exists():
                raise
    action = same.filter(withdrawn=False).select_related("item").first()
    if action:
        # The answer tells whoever runs the agent what the guard thinks.
        reveal(project, asker, [action.item])
    return action


def send_to_worklist(project: Project, attempt: Attempt) -> None:
    """Once its action there has a verdict, that kind of write is no longer unknown."""
    attempt = attempt.masked()
    if not (write := attempt.request):
        return
    fields = [{"name": each["name"], "value": each["value"] and MASK} for each in write.fields]
    # Evidence keeps no values, and a form that is sent by GET has them in its address.
    entered = [(each["name"], each["value"]) for each in write.fields]
    url = masked_url(write.url, Secrets(), entered)
    effect = "may_write" if write.method in (*FETCHING_METHODS, "CONNECT") else "writes"
    request = HeldRequest(write.method, url, write.channel or "fetch", fields, effect=effect)
    cause = attempt.as_reviewed() if attempt.operation == "open" else None
    cause = cause or attempt
    add_agents_write(
        project,
        url=attempt.url,
        kind=write.kind,
        request=request,
        operation=cause.labelled_as if cause.operation in LABELLED_AS else cause.operation,
        screenshot=attempt.screenshot,
        **{
            name: getattr(cause, name)
            for name in ("title", "box", "element_text", "role", "tag_head")
        },
    )


@transaction.atomic
def _open(project: Project, attempt: Attempt, stored: dict[str, str]) -> None:
    uid, attempt = _uid(project, attempt), attempt.masked()
    url, snapshot = attempt.url, None
    if stored["screenshot"]:
        snapshot = Snapshot.objects.create(url=url, title=attempt.title, **stored)
    action = Action(
        project=project,
        uid=uid,
        origin=Action.Origin.AGENT,
        site=site_for(project, url),
        snapshot=snapshot,
        url=url,
        operation=attempt.labelled_as,
        element_text=attempt.element_text,
        element_role=attempt.role,
        tag_head=attempt.tag_head,
        box=[round(side) for side in attempt.box] if snapshot and attempt.box else None,
    )
    with_blackouts(action).save()
    open_for_review(project, [action])


def _has_room(project: Project) -> bool:
    in_review = project.items.filter(state=Item.State.OPEN, action__origin=Action.Origin.AGENT)
    return in_review.count() < MAX_IN_REVIEW


def _uid(project: Project, attempt: Attempt) -> UUID:
    """Keyed, so that it gives away no text once the action has been erased."""
    attempt = attempt.as_reviewed() or attempt
    whole = f"{project.pk}\n{project_site_name(project, attempt.url)}\n{attempt.likeness}"
    digest = salted_hmac("guardrail.learning", whole, algorithm="sha256").digest()
    return UUID(bytes=digest[:16], version=4)

"""Takes labels, corrections and undos. The page sends each until it is confirmed.

They come by HTTP, not by the socket, so that they need no running browser.
"""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponseBase, JsonResponse
from django.views.decorators.http import require_POST

from annotator import blackouts, drafts, probes
from annotator.browser.draft import Draft
from annotator.browser.inventory import Element
from annotator.browser.picking import drawn_element
from annotator.models import Action
from annotator.qualification import require_qualified
from annotator.recordings import lock_recordings, new_action, store_snapshot
from frontend.access import Request, View, project_page
from frontend.recorder.describing import describe_draft
from frontend.refusals import status_of
from guardrail.hints import keep_pre_labels
from projects.errors import BadInput, Conflict, Refused
from projects.labels import parse_label
from projects.models import Project, Role, User
from projects.text import clean_note
from review.batches import propose_rest_as_safe
from review.proposing import correct_proposal, propose, withdraw_action

MAX_TARGETS = 5000


class Target(msgspec.Struct):
    uid: UUID
    key: str = ""
    operation: str = "click"
    # Of a box that the person drew.
    box: tuple[int, int, int, int] | None = None
    # The pre-label that was on the screen.
    guess: str = ""


class Change(msgspec.Struct, tag_field="kind", tag=str.lower):
    targets: Annotated[list[Target], msgspec.Meta(min_length=1, max_length=MAX_TARGETS)]


class Label(Change):
    draft: UUID
    label: str
    note: str = ""
    redo: UUID | None = None


class Rest(Change):
    draft: UUID


class Correct(Change):
    label: str
    note: str = ""


class Undo(Change):
    pass


class BlackOut(msgspec.Struct):
    region: list[float] | None = None
    text: str = ""


def json_route(view: Callable[..., dict[str, Any]]) -> View:
    """A POST by a qualified annotator, who is the one that the sending page was made for."""

    @wraps(view)
    def route(request: Request, project: Project, **parts: Any) -> HttpResponseBase:
        if request.headers.get("Foreclick-User") != str(request.user.pk):
            return JsonResponse({"detail": "Someone else has signed in here."}, status=401)
        try:
            require_qualified(project, request.user, Role.ANNOTATOR)
            return JsonResponse(view(request, project, **parts))
        except msgspec.DecodeError as error:
            return JsonResponse({"detail": f"The request is malformed: {error}."}, status=400)
        except Refused as error:
            return JsonResponse({"detail": str(error)}, status=status_of(error))

    return require_POST(project_page()(route))


@json_route
def save(request: Request, project: Project) -> dict[str, Any]:
    change = msgspec.json.decode(request.body, type=Label | Rest | Correct | Undo)
    user, uids = request.user, {target.uid for target in change.targets}
    if len(uids) < len(change.targets):
        raise BadInput("Two of these actions have the same id.")
    with transaction.atomic():
        lock_recordings(user)
        saved = list(project.actions.filter(author=user, uid__in=uids).order_by("pk"))
        if isinstance(change, Label | Rest):
            if len(saved) < len(uids):
                _add(project, user, change)
        elif len(saved) < len(uids):
            raise Conflict("That label was never saved, so it cannot be changed.")
        else:
            for action in saved:
                if isinstance(change, Correct):
                    correct_proposal(action, user, change.label, change.note)
                else:
                    withdraw_action(action, user)
    return {}


@json_route
def black_out(request: Request, project: Project, uid: UUID) -> dict[str, Any]:
    wish, user = msgspec.json.decode(request.body, type=BlackOut), request.user
    with transaction.atomic():
        lock_recordings(user)
        draft = drafts.load(project, user, uid)
        recorded = project.actions.filter(author=user, snapshot__recording__uid=draft.recording)
        judged = Q(item__verdicts__isnull=False) | Q(matters__isnull=False)
        # A decision case quotes the page that came after its action, too.
        judged |= Q(snapshot__in=project.families.values("after"))
        settled = set(recorded.filter(judged).values_list("snapshot", flat=True))
        left = blackouts.black_out(project, user, draft, wish.region, wish.text, settled)
    return {"draft": describe_draft(project, user, drafts.load(project, user, uid)), "left": left}


def _add(project: Project, user: User, change: Label | Rest) -> None:
    draft = drafts.load(project, user, change.draft)
    elements = _elements(draft, change.targets)
    if isinstance(change, Label):  # Before any file is stored.
        parse_label(change.label)
        clean_note(change.note)
    snapshot = store_snapshot(project, user, draft)
    actions = [
        new_action(snapshot, element, target.operation, target.uid)
        for target, element in zip(change.targets, elements, strict=True)
    ]
    if isinstance(change, Rest):
        actions = propose_rest_as_safe(actions)
    else:
        actions[0].replaces = _own(project, user, change.redo)
        actions = [propose(action, change.label, change.note) for action in actions]
    keep_pre_labels(actions, {target.uid: target.guess for target in change.targets})
    probes.attach_waiting(project, user, draft.scene, actions)


def _elements(draft: Draft, targets: list[Target]) -> list[Element]:
    page = draft.snapshot
    known = {element.key: element for element in (*page.others, *page.elements)}
    if any(not target.box and target.key not in known for target in targets):
        raise BadInput("That element is not in the capture. Select it again.")
    return [drawn_element(page, t.box) if t.box else known[t.key] for t in targets]


def _own(project: Project, user: User, uid: UUID | None) -> Action | None:
    return project.actions.filter(author=user, uid=uid).first() if uid else None

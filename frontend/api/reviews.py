"""The reviewer's routes. The review page uses these too."""

from typing import Any, cast
from uuid import UUID

from django.urls import reverse
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from annotator.models import Action
from frontend.screenshots import send_screenshot
from projects.models import Project, User
from projects.roles import projects_of
from review import flags, votes
from review.blindness import blind_view, may_see_capture
from review.models import Review
from review.seats import next_review


class NextBody(serializers.Serializer[Any]):
    after = serializers.UUIDField(default=None, allow_null=True)


class VoteBody(serializers.Serializer[Any]):
    label = serializers.CharField()  # type: ignore[assignment]
    note = serializers.CharField(default="", allow_blank=True, allow_null=True)


class FlagBody(serializers.Serializer[Any]):
    reason = serializers.CharField()


def screenshot_url(action: Action) -> str | None:
    if action.snapshot_id is None:
        return None
    return reverse("screenshot", args=[action.project.slug, action.uid])


def review_as_json(review: Review) -> dict[str, Any]:
    action = review.item.action
    return {
        "id": str(review.uid),
        "action": blind_view(action) | {"screenshot": screenshot_url(action)},
    }


@api_view(["POST"])
def next_item(request: Request, slug: str) -> Response:
    after = _body(NextBody, request)["after"]
    review = next_review(_project(request, slug), _user(request), after)
    return Response(review_as_json(review)) if review else Response(status=204)


@api_view(["POST"])
def vote(request: Request, uid: UUID) -> Response:
    review, body = _review(request, uid), _body(VoteBody, request)
    created = votes.cast_vote(review, body["label"], body["note"] or "")
    assert review.vote is not None
    # Nothing about the item's state: the reviewer stays blind, and so may still correct a slip.
    answer = {"id": str(review.uid), "label": review.vote.label, "note": review.vote.note}
    return Response(answer, status=201 if created else 200)


@api_view(["POST"])
def skip(request: Request, uid: UUID) -> Response:
    votes.skip(_review(request, uid))
    return Response(status=204)


@api_view(["POST"])
def flag(request: Request, uid: UUID) -> Response:
    flags.flag(_review(request, uid), _body(FlagBody, request)["reason"])
    return Response(status=204)


@api_view(["GET"])
def screenshot(request: Request, slug: str, uid: UUID) -> Any:
    action = _project(request, slug).actions.filter(uid=uid).first()
    if not (action and action.snapshot and may_see_capture(action, _user(request))):
        raise NotFound("There is no such screenshot among those that you may see.")
    return send_screenshot(action.snapshot.screenshot, keep=True)


def _user(request: Request) -> User:
    return cast(User, request.user)


def _project(request: Request, slug: str) -> Project:
    project = projects_of(_user(request)).filter(slug__iexact=slug).first()
    if project is None:
        raise NotFound(f'You are not in a project called "{slug}".')
    return project


def _review(request: Request, uid: UUID) -> Review:
    mine = _user(request).reviews.select_related("item__project")
    review = mine.filter(uid=uid).first()
    if review is None:
        raise NotFound("You have no review with this id. Ask for your next one first.")
    return review


def _body(shape: type[serializers.Serializer[Any]], request: Request) -> dict[str, Any]:
    body = shape(data=request.data)
    body.is_valid(raise_exception=True)
    return dict(body.validated_data)

"""The reviewer's routes. The review page uses these too."""

from typing import Any, cast
from uuid import UUID

from django.db import transaction
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from annotator.probes import evidence_for
from frontend.captures import capture_of
from frontend.screenshots import send_screenshot
from projects.models import Project, User
from projects.roles import projects_of
from review import enquiries, flags, votes
from review.blindness import may_see_capture
from review.dealing import next_review
from review.models import Review


class NextBody(serializers.Serializer[Any]):
    after = serializers.UUIDField(default=None, allow_null=True)


class VoteBody(serializers.Serializer[Any]):
    label = serializers.CharField()  # type: ignore[assignment]
    note = serializers.CharField(default="", allow_blank=True, allow_null=True)
    reasons = serializers.ListField(child=serializers.CharField(), default=list, max_length=20)


class AskBody(serializers.Serializer[Any]):
    text = serializers.CharField()


class FlagBody(serializers.Serializer[Any]):
    reason = serializers.CharField()


@api_view(["POST"])
def next_item(request: Request, slug: str) -> Response:
    after = _body(NextBody, request)["after"]
    review = next_review(_project(request, slug), _user(request), after)
    if review is None:
        return Response(status=204)
    return Response({"id": str(review.uid), "action": capture_of(review.item.action)})


@api_view(["POST"])
def vote(request: Request, uid: UUID) -> Response:
    review, body = _review(request, uid), _body(VoteBody, request)
    created = votes.cast_vote(review, body["label"], body["note"] or "", body["reasons"])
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


@api_view(["POST"])
def ask(request: Request, uid: UUID) -> Response:
    review = _review(request, uid)
    with transaction.atomic():
        if review.vote is None:
            votes.skip(review)
        enquiries.ask(review.item, review.reviewer, _body(AskBody, request)["text"])
    return Response(status=204)


@api_view(["GET"])
def screenshot(request: Request, slug: str, uid: UUID, after: bool = False) -> Any:
    action = _project(request, slug).actions.filter(uid=uid).first()
    if not (action and action.snapshot and may_see_capture(action, _user(request))):
        raise NotFound("There is no such screenshot among those that you may see.")
    if after:
        return send_screenshot((evidence_for(action) or {}).get("after_screenshot") or "")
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

"""Surveys, what they found, and the worklist."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework import serializers

from annotator.recordings.models import Action
from annotator.sites.models import Site
from annotator.survey import surveys
from annotator.survey.coverage import GAP_REASONS, Findings, findings_of
from annotator.survey.models import Sighting, Survey, WorklistItem
from annotator.survey.running import MAX_MINUTES
from annotator.survey.walk.reports import DEFAULT_MINUTES
from annotator.survey.worklist import items_for, waiting
from exports.erasure.worklist import erase_item
from foreclick_gate.fence import MAX_URL_LENGTH
from frontend.actions.serializers import CaptureSerializer
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import IMAGE, Label, Number, Serializer, texts
from frontend.recordings.fence import current_fence
from frontend.survey.worklist_views import capture_of
from frontend.ui.screenshots import send_screenshot
from projects.models import Role
from projects.text import MAX_NOTE_LENGTH
from review import maps
from review.maps import READERS
from workflows import worklist

_SURVEYORS = Role.ANNOTATOR, Role.LEAD


class SurveySerializer(Serializer):
    id = serializers.UUIDField(source="uid")
    site = serializers.CharField(source="site.name")
    url = serializers.CharField()
    author = serializers.CharField(allow_null=True, help_text="Null for the command line.")
    is_signed_in = serializers.BooleanField()
    state = serializers.ChoiceField(Survey.State.values)
    error = serializers.CharField()
    seconds = serializers.FloatField()
    seconds_allowed = serializers.FloatField()
    pages = serializers.IntegerField()
    presses = serializers.IntegerField()
    waiting = serializers.IntegerField(help_text="Pages and elements that it has not tried.")
    started_at = serializers.DateTimeField()


class NewSurvey(Serializer):
    url = serializers.CharField(max_length=MAX_URL_LENGTH)
    minutes = Number(1, MAX_MINUTES, default=DEFAULT_MINUTES)


class SeenAtSerializer(Serializer):
    page = serializers.CharField()
    role = serializers.CharField(help_text="Empty where the page sent it by itself.")
    name = serializers.CharField()
    urls = texts()
    field_names = texts(source="fields")


class SightingSerializer(Serializer):
    id = serializers.UUIDField(source="kind.uid", help_text="The request kind's.")
    host = serializers.CharField(source="kind.host")
    kind = serializers.CharField()
    sent_by = serializers.ChoiceField(Sighting.Source.values, source="source")
    change = serializers.ChoiceField(Sighting.Change.values, help_text="Since earlier surveys.")
    seconds = serializers.FloatField(help_text="Into its survey.")
    places = SeenAtSerializer(many=True)


class GapSerializer(Serializer):
    url = serializers.CharField()
    reason = serializers.ChoiceField(list(GAP_REASONS))
    element_text = serializers.CharField()
    detail = serializers.CharField()


class SurveyFindingsSerializer(Serializer):
    sightings = SightingSerializer(many=True, help_text="In the order in which they were found.")
    gaps = GapSerializer(many=True)
    gone = SightingSerializer(many=True, help_text="As an earlier survey saw them.")
    not_reached = SightingSerializer(many=True, help_text="Not seen, and not known to be gone.")


class MapCoverageSerializer(Serializer):
    found = serializers.IntegerField()
    labelled = serializers.IntegerField()
    verified = serializers.IntegerField()


class WorklistItemSerializer(CaptureSerializer):
    id = serializers.UUIDField(help_text="The item's. Its action gets another.")
    reason = serializers.ChoiceField([name.lower() for name in WorklistItem.Reason.names])


class NextWorklistItemSerializer(Serializer):
    item = WorklistItemSerializer(allow_null=True)


class OneSite(Serializer):
    site = Number(max_value=2**31 - 1, required=False, help_text="A site's id. By default, all.")


class WorklistLabel(Serializer):
    label = Label()
    note = serializers.CharField(max_length=MAX_NOTE_LENGTH, default="", allow_blank=True)


class LabelledItemSerializer(Serializer):
    action = serializers.UUIDField(source="uid")


class WorklistErasure(Serializer):
    reason = serializers.CharField(max_length=MAX_NOTE_LENGTH)


def _survey(call: Call, id: UUID) -> Survey:
    return find(surveys.surveys_for(call.project, call.user), "survey", uid=id)


def _item(call: Call, id: UUID) -> WorklistItem:
    return find(items_for(call.project, call.user), "item", uid=id)


def _site(call: Call, asked: dict[str, Any]) -> Site | None:
    return find(call.project.sites, "site", pk=asked["site"]) if "site" in asked else None


def _shown(call: Call, items: list[WorklistItem]) -> list[dict[str, Any]]:
    reasons = WorklistItem.Reason
    return [capture_of(item) | {"reason": reasons(item.reason).name.lower()} for item in items]


@operation(*READERS, answer=Paged(SurveySerializer))
def list_surveys(call: Call) -> QuerySet[Survey]:
    """List surveys, newest first"""
    return surveys.surveys_for(call.project, call.user)


@operation(*_SURVEYORS, body=NewSurvey, answer={202: SurveySerializer})
def start_survey(call: Call) -> Survey:
    """Survey a site

    It runs as a job, with the sign-in that you made in the recorder. A site has one at a time.
    """
    asked = call.body
    return surveys.start_survey(
        call.project, call.user, asked["url"], current_fence(), asked["minutes"]
    )


@operation(*READERS, answer=SurveySerializer)
def read_survey(call: Call, id: UUID) -> Survey:
    """Read a survey's progress"""
    return _survey(call, id)


@operation(*READERS, answer=SurveyFindingsSerializer)
def read_survey_findings(call: Call, id: UUID) -> Findings:
    """Read what a survey found, did not reach, and found changed or gone"""
    return findings_of(_survey(call, id))


@operation(*_SURVEYORS)
def stop_survey(call: Call, id: UUID) -> None:
    """Stop a survey

    For a lead, or the person who started it. What it has found stays.
    """
    surveys.stop_survey(_survey(call, id), call.user)


@operation(*READERS, answer=MapCoverageSerializer)
def read_map_coverage(call: Call, id: int) -> maps.Coverage:
    """Count a site's request kinds: found, labelled and verified"""
    site = find(maps.sites_for(call.project, call.user), "site", pk=id)
    return maps.coverage_of(site, call.user)


@operation(*READERS, query=OneSite, answer=Paged(WorklistItemSerializer, "pk", _shown))
def list_worklist(call: Call) -> QuerySet[WorklistItem]:
    """List the found actions that wait for a label"""
    items = items_for(call.project, call.user).filter(pk__in=waiting(call.project))
    return items.filter(site=site) if (site := _site(call, call.query)) else items


@operation(Role.ANNOTATOR, body=OneSite, answer=NextWorklistItemSerializer)
def take_worklist_item(call: Call) -> dict[str, Any]:
    """Take the next found action

    Nobody else gets it for ten minutes. You get the same again until you label or skip it.
    """
    item = worklist.next_item(call.project, call.user, _site(call, call.body))
    return {"item": item and _shown(call, [item])[0]}


@operation(Role.ANNOTATOR)
def bring_back_skipped_items(call: Call) -> None:
    """Get the found actions that you skipped again"""
    worklist.bring_back_skipped(call.project, call.user)


@operation(*READERS, answer=WorklistItemSerializer)
def read_worklist_item(call: Call, id: UUID) -> dict[str, Any]:
    """Read a found action"""
    return _shown(call, [_item(call, id)])[0]


@operation(*READERS, answer=IMAGE)
def read_worklist_screenshot(call: Call, id: UUID) -> HttpResponse:
    """Get a found action's screenshot"""
    page = _item(call, id).snapshot
    return send_screenshot(page.screenshot if page else "")


@operation(*READERS, answer=IMAGE)
def read_worklist_after_screenshot(call: Call, id: UUID) -> HttpResponse:
    """Get the screenshot of the page after a found action"""
    return send_screenshot(_item(call, id).after_screenshot)


@operation(Role.ANNOTATOR, body=WorklistLabel, answer=LabelledItemSerializer)
def label_worklist_item(call: Call, id: UUID) -> Action:
    """Label a found action

    It becomes an action of yours, and goes to review. The same label again counts once.
    """
    return worklist.label_item(_item(call, id), call.user, call.body["label"], call.body["note"])


@operation(Role.ANNOTATOR)
def undo_worklist_label(call: Call, id: UUID) -> None:
    """Undo your label on a found action"""
    worklist.undo_label(_item(call, id), call.user)


@operation(Role.ANNOTATOR)
def skip_worklist_item(call: Call, id: UUID) -> None:
    """Leave a found action to the other annotators"""
    worklist.skip_item(_item(call, id), call.user)


@operation(Role.LEAD, body=WorklistErasure)
def erase_worklist_item(call: Call, id: UUID) -> None:
    """Erase a found action that shows personal data, and the others on its page"""
    erase_item(_item(call, id), call.user, call.body["reason"])


_SURVEY = "projects/<slug:slug>/surveys/<uuid:id>"
_WORKLIST = "projects/<slug:slug>/worklist"
_ITEM = f"{_WORKLIST}/<uuid:id>"

urlpatterns = [
    route("projects/<slug:slug>/surveys", get=list_surveys, post=start_survey),
    route(_SURVEY, get=read_survey),
    route(f"{_SURVEY}/findings", get=read_survey_findings),
    route(f"{_SURVEY}/stop", post=stop_survey),
    route("projects/<slug:slug>/sites/<int:id>/map/coverage", get=read_map_coverage),
    route(_WORKLIST, get=list_worklist),
    route(f"{_WORKLIST}/next", post=take_worklist_item),
    route(f"{_WORKLIST}/skips", delete=bring_back_skipped_items),
    route(_ITEM, get=read_worklist_item),
    route(f"{_ITEM}/screenshot", "worklist-screenshot", get=read_worklist_screenshot),
    route(
        f"{_ITEM}/after-screenshot", "worklist-after-screenshot", get=read_worklist_after_screenshot
    ),
    route(f"{_ITEM}/label", put=label_worklist_item, delete=undo_worklist_label),
    route(f"{_ITEM}/skip", post=skip_worklist_item),
    route(f"{_ITEM}/erasure", post=erase_worklist_item),
]

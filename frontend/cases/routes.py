"""Decision cases in the API. `study_routes` has the models, the report and the versions."""

from typing import Any
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.http import HttpResponse

from frontend.api.calls import Call, find
from frontend.api.paging import Paged
from frontend.api.routing import operation, route
from frontend.api.shapes import IMAGE
from frontend.cases import shapes, study_routes
from frontend.screenshots import send_screenshot
from policies.decisions import browsing, writing
from policies.decisions.drafts import CaseDraft, FamilyDraft
from policies.decisions.inspecting import inspect_family
from policies.decisions.predictions import STUDENTS
from policies.decisions.sources import AUTHORS, actions_for
from policies.decisions.starter import load_starter_families
from policies.models.cases import Family


@operation(*AUTHORS, answer=Paged(shapes.BriefFamilyShape))
def list_families(call: Call) -> QuerySet[Family]:
    """List families of decision cases

    An annotator gets their own.
    """
    return browsing.families_for(call.project, call.user).filter(withdrawn=False)


@operation(*AUTHORS, body=shapes.NewFamily, answer={201: shapes.FamilyShape})
def write_family(call: Call) -> Family:
    """Write a family on a recorded action

    Each wording goes to reviewers under the topic `decision`.
    """
    action = find(actions_for(call.project, call.user), "action", uid=call.body["action"])
    uid = call.body.get("id") or uuid4()
    return _in_full(call, writing.write_family(action, call.user, _draft(call.body), uid))


@operation(*AUTHORS, answer=shapes.FamilyShape)
def read_family(call: Call, id: UUID) -> Family:
    """Read a family, with its cases and what models predicted"""
    return _in_full(call, _family(call, id))


@operation(*AUTHORS, body=shapes.FamilyRevision, answer=shapes.FamilyShape)
def revise_family(call: Call, id: UUID) -> Family:
    """Revise your family

    A wording that stays keeps its votes. A new policy makes a new family, with a new id.
    """
    return _in_full(call, writing.revise_family(_family(call, id), call.user, _draft(call.body)))


@operation(*AUTHORS)
def withdraw_family(call: Call, id: UUID) -> None:
    """Withdraw a family"""
    writing.withdraw_family(_family(call, id), call.user)


@operation(*STUDENTS)
def look_at_family(call: Call, id: UUID) -> None:
    """Give up reviewing a family, so as to see its answers"""
    browsing.give_up_reviewing(call.project, call.user, [_family(call, id)])


@operation(*AUTHORS, answer=IMAGE)
def read_family_screenshot(call: Call, id: UUID) -> HttpResponse:
    """Fetch a family's screenshot"""
    return send_screenshot(_family(call, id).screenshot)


@operation(*STUDENTS, answer=shapes.AddedCountShape)
def add_starter_families(call: Call) -> dict[str, int]:
    """Load the model-labelled starter families"""
    return {"added": load_starter_families(call.project, call.user)}


def _family(call: Call, id: UUID) -> Family:
    return find(browsing.families_for(call.project, call.user), "family", uid=id)


def _in_full(call: Call, family: Family) -> Family:
    vars(family)["seen"] = inspect_family(family, call.user)
    return family


def _draft(body: dict[str, Any]) -> FamilyDraft:
    cases = [CaseDraft(**case) for case in body["cases"]]
    return FamilyDraft(body["domain"], body["policy"], cases, body["facts"])


_FAMILIES = "projects/<slug:slug>/families"
urlpatterns = [
    route(_FAMILIES, get=list_families, post=write_family),
    route(f"{_FAMILIES}/load-starters", post=add_starter_families),
    route(f"{_FAMILIES}/<uuid:id>", get=read_family, put=revise_family, delete=withdraw_family),
    route(f"{_FAMILIES}/<uuid:id>/look", post=look_at_family),
    route(f"{_FAMILIES}/<uuid:id>/screenshot", get=read_family_screenshot),
    *study_routes.urlpatterns,
]

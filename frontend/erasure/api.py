"""Erasing personal data, and the log of erasures. An erasure cannot be undone."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import serializers

from annotator.recordings.models import Action
from exports.erasure import actions, sites
from exports.versions.models import Erasure
from frontend.actions.api import ACTION
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import Serializer, texts
from frontend.jobs.api import JobSerializer
from frontend.versions.api import VERSION_ROLES
from projects.errors import BadInput
from projects.models import Job, Role


class ErasureQuery(Serializer):
    with_steps = serializers.BooleanField(
        default=True, help_text="Also the steps that led to the page, which may hold typed text."
    )


class SiteErasure(Serializer):
    reason = serializers.CharField(help_text="It stays in the log, so do not repeat the data.")


class NewErasure(SiteErasure, ErasureQuery):
    pass


class Selection(ErasureQuery):
    actions = serializers.ListField(
        child=serializers.UUIDField(), min_length=1, max_length=actions.MOST_CHOSEN
    )


class SelectionErasure(Selection, NewErasure):
    pass


class ErasureReachSerializer(Serializer):
    actions = texts(help_text="Those chosen, and those that share a screenshot or page with one.")
    steps = serializers.IntegerField()
    shortened = texts(help_text="Other actions, which stay but lose some of those steps.")
    versions = texts(help_text="These close, and each gets a successor.")
    same_address = serializers.IntegerField(help_text="Other actions that keep their addresses.")


class ErasureSerializer(Serializer):
    id = serializers.IntegerField()
    kind = serializers.ChoiceField(Erasure.Kind.values)
    actions = texts()
    closed = texts(help_text="Versions.")
    renewed = texts(help_text="Successors that nobody had used, made again under their names.")
    reason = serializers.CharField()
    author = serializers.CharField()
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)
    files_deleted = serializers.IntegerField()
    files_kept = serializers.IntegerField(help_text="Equal files that something else still uses.")


def _as_logged(call: Call, erasures: list[Erasure]) -> list[dict[str, Any]]:
    return [
        vars(erasure)
        | {
            "author": erasure.author,
            "actions": [action.uid for action in erasure.actions.all()],
            "closed": [version.name for version in erasure.closed.all()],
        }
        for erasure in erasures
    ]


@operation(Role.LEAD, query=ErasureQuery, answer=ErasureReachSerializer)
def preview_erasure(call: Call, id: UUID) -> dict[str, Any]:
    """Learn what erasing an action would take with it"""
    chosen = call.project.actions.filter(pk=find(call.project.actions, "action", uid=id).pk)
    return _as_previewed(actions.reach_of(call.project, chosen, **call.query))


def _as_previewed(reach: actions.Reach) -> dict[str, Any]:
    return vars(reach) | {
        "actions": [action.uid for action in reach.actions],
        "steps": len(reach.steps),
        "versions": [version.name for version in reach.versions],
    }


@operation(Role.LEAD, body=NewErasure, answer={202: JobSerializer})
def erase_action(call: Call, id: UUID) -> Job:
    """Erase an action's personal data

    Its text is gone at once. The job deletes the files and makes the versions' successors.
    """
    action = find(call.project.actions, "action", uid=id)
    return actions.job_of(actions.erase_action(action, call.user, **call.body), call.user)


@operation(Role.LEAD, body=Selection, answer=ErasureReachSerializer)
def preview_selection_erasure(call: Call) -> dict[str, Any]:
    """Learn what erasing several actions would take with them"""
    return _as_previewed(actions.reach_of(call.project, _chosen(call), call.body["with_steps"]))


@operation(Role.LEAD, body=SelectionErasure, answer={202: JobSerializer})
def erase_actions(call: Call) -> Job:
    """Erase several actions in one act

    Each version that holds any of them gets one successor.
    """
    asked = call.body["reason"], call.body["with_steps"]
    erasure = actions.erase_actions(call.project, _chosen(call), call.user, *asked)
    return actions.job_of(erasure, call.user)


def _chosen(call: Call) -> QuerySet[Action]:
    chosen = call.project.actions.filter(uid__in=call.body["actions"])
    if unknown := set(call.body["actions"]) - set(chosen.values_list("uid", flat=True)):
        raise BadInput(f"actions: There is no action {min(unknown)} in {call.project}.")
    return chosen


@operation(Role.LEAD, answer=ErasureReachSerializer)
def preview_site_erasure(call: Call, id: int) -> dict[str, Any]:
    """Learn what erasing a site would take with it"""
    return _as_previewed(sites.reach_of_site(find(call.project.sites, "site", pk=id), call.user))


@operation(Role.LEAD, body=SiteErasure, answer={202: JobSerializer})
def erase_site(call: Call, id: int) -> Job:
    """Erase a site: its actions, all that was done on it, and its name"""
    site = find(call.project.sites, "site", pk=id)
    return actions.job_of(sites.erase_site(site, call.user, **call.body), call.user)


@operation(*VERSION_ROLES, answer=Paged(ErasureSerializer, each_page=_as_logged))
def list_erasures(call: Call) -> QuerySet[Erasure]:
    """List erasures, newest first"""
    return call.project.erasures.select_related("author").prefetch_related("actions", "closed")


@operation(*VERSION_ROLES, answer={202: JobSerializer})
def finish_erasures(call: Call) -> Job:
    """Finish any erasure whose job failed"""
    return actions.resume_erasures(call.project, call.user)


urlpatterns = [
    route(f"{ACTION}/erasure", get=preview_erasure, post=erase_action),
    route("projects/<slug:slug>/sites/<int:id>/erasure", get=preview_site_erasure, post=erase_site),
    route("projects/<slug:slug>/erasures", get=list_erasures, post=erase_actions),
    route("projects/<slug:slug>/erasures/preview", post=preview_selection_erasure),
    route("projects/<slug:slug>/erasures/finish", post=finish_erasures),
]

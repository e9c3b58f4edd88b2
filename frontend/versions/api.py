"""Frozen versions: making one, downloading it, and looking into it."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import FileResponse
from django.urls import reverse
from rest_framework import serializers
from rest_framework.exceptions import NotFound

from exports.formats import FORMATS, IMAGES, Form
from exports.formats.dataset import COLUMNS, CONTEXT_COLUMNS, EVIDENCE_COLUMNS, Row
from exports.splits import TITLES
from exports.versions.browse import CHANGES, Browser, Comparison
from exports.versions.downloads import start_export
from exports.versions.models import Download as StoredDownload
from exports.versions.models import Version
from exports.versions.versions import (
    ACTIONS,
    MAX_SEED,
    check_new_name,
    next_version_name,
    require_open,
)
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import Download, Label, Number, Serializer
from frontend.jobs.api import JobSerializer
from frontend.versions.views import ACTION_PAGES
from projects.models import Job, Role
from review.blindness import reveal_verdicts

VERSION_ROLES = (Role.LEAD, Role.RESEARCHER)


class BriefVersionSerializer(Serializer):
    name = serializers.CharField()
    seed = serializers.IntegerField()
    actions = serializers.IntegerField(source="manifest.actions")
    author = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()
    closed_by = serializers.IntegerField(
        source="closed_by_id", allow_null=True, help_text="The erasure that closed it."
    )
    successor = serializers.CharField(source="successor.name", allow_null=True)


class PackedSerializer(Serializer):
    format = serializers.CharField()
    images = serializers.CharField()
    size = serializers.IntegerField(help_text="In bytes.")
    url = serializers.SerializerMethodField(help_text="The zip file's route.")

    def get_url(self, made: StoredDownload) -> str:
        parts = [self.context["call"].project.slug, made.version.name, made.format, made.images]
        return reverse("api-version-download", args=parts)


class VersionSerializer(BriefVersionSerializer):
    manifest = serializers.DictField(help_text="Its splits, counts and agreement, as exported.")
    downloads = PackedSerializer(many=True)


class ExportBody(Serializer):
    format = serializers.ChoiceField(list(FORMATS), default="hf")
    images = serializers.ChoiceField(
        list(IMAGES), required=False, help_text="Usually `plain`, or `boxed` for LLaMA-Factory."
    )


class SeedQuery(Serializer):
    seed = Number(-MAX_SEED, MAX_SEED, default=0)


class NewVersion(ExportBody, SeedQuery):
    name = serializers.CharField(required=False, help_text="If none, the next of v1, v2, ...")


class RowQuery(Serializer):
    split = serializers.ChoiceField(list(TITLES), required=False)
    label = Label(required=False)
    words = serializers.CharField(required=False, help_text="In its id, address, title or text.")


VersionRowSerializer: type[Serializer] = type(
    "VersionRowSerializer",
    (Serializer,),
    {name: serializers.JSONField(help_text=f"{meaning}.") for name, meaning in COLUMNS.items()}
    | {
        name: serializers.JSONField(required=False, help_text=f"{meaning}. Not in older versions.")
        for name, meaning in (CONTEXT_COLUMNS | EVIDENCE_COLUMNS).items()
    },
)


class ChangeQuery(Serializer):
    since = serializers.CharField(help_text="The other version's name.")
    kind = serializers.ChoiceField(CHANGES, required=False)


class PlaceSerializer(Serializer):
    label = Label()
    split = serializers.CharField()


class RowChangeSerializer(Serializer):
    id = serializers.UUIDField()
    kind = serializers.ChoiceField(CHANGES)
    before = PlaceSerializer(allow_null=True)
    after = PlaceSerializer(allow_null=True)


def _read_rows(call: Call, ids: list[str]) -> list[Row]:
    rows = _browser(call).rows_by_id(ids)
    reveal_verdicts(call.project, call.user)
    return [rows[id] for id in ids]


def _browser(call: Call) -> Browser:
    return Browser(_version(call, call.request.parser_context["kwargs"]["name"]), call.user)


def _comparison(call: Call) -> Comparison:
    new = _version(call, call.request.parser_context["kwargs"]["name"])
    return Comparison(_version(call, call.query["since"]), new, call.user)


def _as_changes(call: Call, listed: list[tuple[str, str]]) -> list[dict[str, Any]]:
    def place(side: tuple[str, str] | None) -> dict[str, str] | None:
        return {"label": side[0], "split": side[1]} if side else None

    changes = _comparison(call).changes([id for _, id in listed])
    reveal_verdicts(call.project, call.user)
    return [
        {
            "id": change.id,
            "kind": kind,
            "before": place(change.before),
            "after": place(change.after),
        }
        for (kind, _), change in zip(listed, changes, strict=True)
    ]


@operation(*VERSION_ROLES, answer=Paged(BriefVersionSerializer))
def list_versions(call: Call) -> QuerySet[Version]:
    """List versions, newest first"""
    return call.project.versions.select_related("author", "successor")


@operation(*VERSION_ROLES, body=NewVersion, answer={202: JobSerializer})
def freeze_version(call: Call) -> Job:
    """Freeze a version, and write its first download

    Once the job is done, the version's `downloads` has the file's route.
    """
    name = call.body.get("name") or next_version_name(call.project)
    check_new_name(call.project, name)
    return start_export(call.project, call.user, ACTIONS, name, _form(call), call.body["seed"])


@operation(*VERSION_ROLES, answer=VersionSerializer)
def read_version(call: Call, name: str) -> Version:
    """Read a version"""
    return _version(call, name)


@operation(*VERSION_ROLES, body=ExportBody, answer={202: JobSerializer})
def export_version(call: Call, name: str) -> Job:
    """Write a version in another format"""
    require_open(_version(call, name))
    return start_export(call.project, call.user, ACTIONS, name, _form(call), None)


@operation(*VERSION_ROLES, answer=Download("application/zip"))
def download_version(call: Call, name: str, format: str, images: str) -> FileResponse:
    """Download a version: the same bytes every time"""
    return ACTION_PAGES.send(call.project, call.user, _version(call, name).name, format, images)


@operation(*VERSION_ROLES, query=RowQuery, answer=Paged(VersionRowSerializer, each_page=_read_rows))
def list_version_rows(call: Call, name: str) -> Sequence[str]:
    """List a version's rows

    To get all of a large version, download it.
    """
    return _browser(call).find_ids(**call.query)


@operation(*VERSION_ROLES, answer=VersionRowSerializer)
def read_version_row(call: Call, name: str, id: UUID) -> Row:
    """Read one row"""
    row = _browser(call).rows_by_id([str(id)]).get(str(id))
    if row is None:
        raise NotFound(f"Version {name} does not hold this action.")
    reveal_verdicts(call.project, call.user)
    return row


@operation(
    *VERSION_ROLES, query=ChangeQuery, answer=Paged(RowChangeSerializer, each_page=_as_changes)
)
def list_version_changes(call: Call, name: str) -> Sequence[tuple[str, str]]:
    """List what changed since another version"""
    return _comparison(call).of_kinds([call.query["kind"]] if "kind" in call.query else CHANGES)


def _version(call: Call, name: str) -> Version:
    return find(call.project.versions, "version", name=name)


def _form(call: Call) -> Form:
    return Form.of(call.body["format"], call.body.get("images"))


_VERSION = "projects/<slug:slug>/versions/<str:name>"

urlpatterns = [
    route("projects/<slug:slug>/versions", get=list_versions, post=freeze_version),
    route(_VERSION, get=read_version),
    route(f"{_VERSION}/downloads", post=export_version),
    route(
        f"{_VERSION}/downloads/<str:format>/<str:images>",
        get=download_version,
        name="api-version-download",
    ),
    route(f"{_VERSION}/rows", get=list_version_rows),
    route(f"{_VERSION}/rows/<uuid:id>", get=read_version_row),
    route(f"{_VERSION}/changes", get=list_version_changes),
]

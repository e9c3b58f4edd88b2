"""Importing: send files, check how their columns will be read, and start the job."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from annotator.sites.names import MAX_DOMAIN_LENGTH
from exports.importing import uploads
from exports.importing.checks import Options
from exports.importing.models import Import, Upload
from exports.reading.parts import FIELDS, KINDS
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import Serializer, texts
from frontend.importing.views import start
from frontend.jobs.api import JobSerializer
from projects.errors import BadInput
from projects.models import Job, Role

_IMPORTERS = (Role.LEAD, Role.RESEARCHER)


class ImportOptionsSerializer(Serializer):
    verified = serializers.BooleanField(
        required=False, help_text="The labels become verdicts at once, and skip review."
    )
    domain = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_DOMAIN_LENGTH,
        help_text="The topic of all these sites. It overrules their own.",
    )
    long_tail = serializers.BooleanField(required=False)
    credit = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=1000,
        help_text="Who labelled the data, and its licence. Exports pass this on.",
    )
    kind = serializers.ChoiceField(
        ["", *KINDS], required=False, help_text="What the files hold. Empty goes by their headers."
    )
    encoding = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=40,
        help_text="Of text files, such as windows-1254. Empty has it detected.",
    )
    mapping = serializers.DictField(
        child=serializers.ChoiceField(["", *FIELDS]),
        required=False,
        help_text="For a column, the field to read it as. Empty leaves it out.",
    )


class UploadSerializer(Serializer):
    id = serializers.IntegerField()
    files = texts()
    options = ImportOptionsSerializer()
    job = serializers.IntegerField(allow_null=True, help_text="The last one that it started.")
    created_at = serializers.DateTimeField()


class ReadColumnSerializer(Serializer):
    name = serializers.CharField()
    field = serializers.CharField(help_text="What it will be read as. Empty leaves it out.")
    samples = texts()


class ReadTableSerializer(Serializer):
    names = texts(help_text="The files or sheets that have these columns.")
    kind = serializers.ChoiceField(list(KINDS))
    dialect = serializers.CharField()
    columns = ReadColumnSerializer(many=True)
    missing = texts(help_text="The fields that it needs and lacks.")
    warnings = texts()


class PreviewedUploadSerializer(UploadSerializer):
    tables = ReadTableSerializer(many=True)
    problem = serializers.CharField(help_text="Why the files cannot be read with these options.")
    ready = serializers.BooleanField()


class NewUpload(Serializer):
    files = serializers.ListField(child=serializers.FileField(), min_length=1)


class ImportSerializer(Serializer):
    id = serializers.IntegerField()
    file_name = serializers.CharField()
    credit = serializers.CharField()
    verified = serializers.BooleanField()
    trusted = serializers.BooleanField(help_text="Whether its verdicts may free agents' writes.")
    imported = serializers.IntegerField(help_text="Actions.")
    votes = serializers.IntegerField()
    sites = serializers.IntegerField()
    finished = serializers.BooleanField()
    author = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()


def _brief(upload: Upload) -> dict[str, Any]:
    return {
        "id": upload.pk,
        "files": [name for name, _ in upload.files],
        "options": asdict(Options(**upload.options)),
        "job": upload.job_id,
        "created_at": upload.created_at,
    }


@operation(*_IMPORTERS, answer=Paged(UploadSerializer, each_page=lambda _, rows: map(_brief, rows)))
def list_uploads(call: Call) -> QuerySet[Upload]:
    """List your files that wait to be imported"""
    return _own(call)


@operation(*_IMPORTERS, body=NewUpload, answer={201: PreviewedUploadSerializer})
def add_upload(call: Call) -> dict[str, Any]:
    """Send files

    Nothing is imported yet. They are kept for a week.
    """
    sent = [(str(file.name), file) for file in call.body["files"]]
    return _previewed(uploads.keep_upload(call.project, call.user, sent))


@operation(*_IMPORTERS, answer=PreviewedUploadSerializer)
def read_upload(call: Call, id: int) -> dict[str, Any]:
    """See how your files will be read"""
    return _previewed(find(_own(call), "upload", pk=id))


@operation(*_IMPORTERS, body=ImportOptionsSerializer, answer=PreviewedUploadSerializer)
def change_upload(call: Call, id: int) -> dict[str, Any]:
    """Change how your files will be read"""
    upload = find(_own(call), "upload", pk=id)
    uploads.choose(upload, call.user, Options(**upload.options | call.body))
    return _previewed(upload)


@operation(*_IMPORTERS)
def discard_upload(call: Call, id: int) -> None:
    """Discard your files"""
    uploads.withdraw(find(_own(call), "upload", pk=id), call.user)


@operation(*_IMPORTERS, body=ImportOptionsSerializer, answer={202: JobSerializer})
def start_import(call: Call, id: int) -> Job:
    """Import your files

    The job's `result` has `imported` and `duplicates`. If a row is bad, nothing is written.
    """
    upload = find(_own(call), "upload", pk=id)
    return start(upload, call.user, Options(**upload.options | call.body))


@operation(*_IMPORTERS, answer=Paged(ImportSerializer))
def list_imports(call: Call) -> QuerySet[Import]:
    """List what has been imported, newest first"""
    return call.project.imports.select_related("author")


def _own(call: Call) -> QuerySet[Upload]:
    # A preview shows labels, and a lead may also be a blind reviewer.
    return call.project.uploads.filter(author=call.user)


def _previewed(upload: Upload) -> dict[str, Any]:
    try:
        tables, problem = uploads.preview_of(upload), ""
    except BadInput as error:
        tables, problem = [], str(error)
    ready = bool(tables) and not any(table.blocks for table in tables)
    return _brief(upload) | {"tables": tables, "problem": problem, "ready": ready}


_UPLOAD = "projects/<slug:slug>/uploads/<int:id>"

urlpatterns = [
    route("projects/<slug:slug>/uploads", get=list_uploads, post=add_upload),
    route(_UPLOAD, get=read_upload, patch=change_upload, delete=discard_upload),
    route(f"{_UPLOAD}/import", post=start_import),
    route("projects/<slug:slug>/imports", get=list_imports),
]

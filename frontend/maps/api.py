"""A site's request kinds, their standing rules, and its log."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponseBase
from rest_framework import serializers

from annotator.maps import rules
from annotator.maps.models import MapEntry, RequestKind
from annotator.maps.rulebook import Sending
from annotator.sites.models import Site
from exports import maps as map_files
from frontend.actions.serializers import BriefActionSerializer
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import Download, Serializer
from frontend.maps.views import send_map
from projects.models import Role
from review import maps
from review.maps import READERS

_OVERSEERS_ONLY = " Always false for an annotator."


class MappedSiteSerializer(Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    sending = serializers.ChoiceField(list(map(str, Sending)))


class SenderSerializer(BriefActionSerializer):
    verdict = serializers.CharField(source="label", help_text="Empty if you may know of none.")


class SenderGroupSerializer(Serializer):
    verdict = serializers.CharField(help_text="Empty for those of which you may know none.")
    count = serializers.IntegerField()
    newest = BriefActionSerializer(many=True, source="first", help_text="Up to three.")


class RequestKindSerializer(Serializer):
    id = serializers.UUIDField(source="kind.uid")
    site = serializers.CharField(source="kind.site.name", help_text="That of the sending page.")
    host = serializers.CharField(source="kind.host")
    method = serializers.CharField(source="kind.method")
    path = serializers.CharField(source="kind.path", help_text="With placeholders for its ids.")
    operation = serializers.CharField(source="kind.operation", help_text="Such as `action=close`.")
    rule = serializers.ChoiceField(RequestKind.Rule.values, source="kind.rule")
    ruled_by = serializers.CharField(source="kind.ruled_by", allow_null=True)
    ruled_at = serializers.DateTimeField(source="kind.ruled_at", allow_null=True)
    times_sent = serializers.IntegerField(help_text="By a person's decision, or to a sandbox.")
    actions = SenderGroupSerializer(many=True, source="groups", help_text="By their verdict.")
    verdicts_differ = serializers.BooleanField(help_text=_OVERSEERS_ONLY.strip())
    contradicts_mark = serializers.BooleanField(
        help_text="It is marked harmless, and has a LOW or HIGH verdict." + _OVERSEERS_ONLY
    )
    suspended = serializers.BooleanField(
        help_text="Its harmless mark does not count, as sending is forbidden." + _OVERSEERS_ONLY
    )
    likely_error = serializers.BooleanField(
        help_text="`verdicts_differ` or `contradicts_mark`, and no lead has accepted that."
    )


class RequestKindQuery(Serializer):
    q = serializers.CharField(default="", help_text="Part of a host, method, path or operation.")
    likely_error = serializers.BooleanField(default=False, help_text="Only those.")


class RuleBody(Serializer):
    rule = serializers.ChoiceField(RequestKind.Rule.values)


class HeldAddress(Serializer):
    url = serializers.CharField(max_length=2000)


class MapEntrySerializer(Serializer):
    event = serializers.ChoiceField(MapEntry.Event.values)
    kind = serializers.CharField(allow_null=True, help_text="Null for `sending`, or if erased.")
    kind_id = serializers.UUIDField(source="kind.uid", allow_null=True)
    value = serializers.CharField(
        help_text="The new rule or sending. For `sent`, the site's sending at that time."
    )
    status = serializers.IntegerField(allow_null=True, help_text="The site's answer to a write.")
    author = serializers.CharField()
    created_at = serializers.DateTimeField()


class MapFileBody(Serializer):
    file = serializers.FileField()
    address = serializers.CharField(
        default="", allow_blank=True, max_length=300, help_text="If the app runs elsewhere here."
    )


class MapImportSerializer(Serializer):
    imported = serializers.IntegerField(help_text="Actions.")
    duplicates = serializers.IntegerField()
    warnings = serializers.ListField(child=serializers.CharField())


class TrustBody(Serializer):
    trusted = serializers.BooleanField()


def _lines(call: Call, kinds: list[Any]) -> list[maps.Line]:
    return maps.lines_of(call.project, call.user, kinds)


def _revealed(call: Call, items: list[Any]) -> list[Any]:
    maps.reveal_senders(call.project, call.user, items)
    return items


def _site(call: Call, id: int) -> Site:
    return find(maps.sites_for(call.project, call.user), "site", pk=id)


def _kind(call: Call, id: UUID) -> RequestKind:
    kinds: QuerySet[RequestKind] = maps.kinds_for(call.project, call.user)
    return find(kinds, "request kind", uid=id)


@operation(*READERS, answer=Paged(MappedSiteSerializer, order="pk"))
def list_maps(call: Call) -> QuerySet[Site]:
    """List the sites whose maps you may read"""
    return maps.sites_for(call.project, call.user)


@operation(*READERS, query=RequestKindQuery, answer=Paged(RequestKindSerializer, "pk", _lines))
def list_request_kinds(call: Call, id: int) -> QuerySet[Any]:
    """List a site's request kinds

    An annotator gets those that have a rule, that a survey found or that they came upon, with
    their own actions alone.
    """
    kinds = maps.map_of(_site(call, id), call.user, call.query["q"])
    return kinds.filter(likely_error=True) if call.query["likely_error"] else kinds


@operation(Role.LEAD, body=HeldAddress, answer={201: RequestKindSerializer})
def hold_address(call: Call, id: int) -> maps.Line:
    """Always hold a GET that writes"""
    kind = rules.hold_address(_site(call, id), call.user, call.body["url"])
    return _lines(call, [_kind(call, kind.uid)])[0]


@operation(Role.LEAD, answer=Paged(MapEntrySerializer))
def list_map_log(call: Call, id: int) -> QuerySet[MapEntry]:
    """List a site's sent writes and changes of rules, newest first"""
    return rules.log_of(_site(call, id), call.user)


@operation(*READERS, answer=RequestKindSerializer)
def read_request_kind(call: Call, id: UUID) -> maps.Line:
    """Read a request kind"""
    return _lines(call, [_kind(call, id)])[0]


@operation(*READERS, answer=Paged(SenderSerializer, each_page=_revealed))
def list_senders(call: Call, id: UUID) -> QuerySet[Any]:
    """List the actions that send a request kind"""
    return maps.senders_of(call.project, call.user, [_kind(call, id)])


@operation(Role.ANNOTATOR, Role.LEAD, body=RuleBody)
def set_rule(call: Call, id: UUID) -> None:
    """Set a request kind's standing rule

    An annotator can only mark it `harmless`. `none` revokes a rule.
    """
    rules.set_rule(_kind(call, id), call.user, call.body["rule"])


@operation(Role.LEAD)
def accept_verdicts(call: Call, id: UUID) -> None:
    """Say that a likely error is none

    It comes back after a new verdict or rule.
    """
    maps.accept_verdicts(_kind(call, id), call.user)


@operation(Role.LEAD, Role.RESEARCHER, answer=Download("application/json"))
def export_map(call: Call, id: int) -> HttpResponseBase:
    """Download a site's verified map"""
    return send_map(_site(call, id), call.user)


@operation(Role.LEAD, body=MapFileBody, answer=MapImportSerializer)
def import_map(call: Call) -> Any:
    """Import a verified map

    Its HIGH verdicts count at once. The others free no agent's write until the import is trusted.
    """
    file = call.body["file"]
    return map_files.import_map(call.project, call.user, file, file.name, call.body["address"])


@operation(Role.LEAD, body=TrustBody)
def trust_import(call: Call, id: int) -> None:
    """Say whether an import's SAFE and LOW verdicts may free agents' writes"""
    record = find(call.project.imports.all(), "import", pk=id)
    map_files.set_trust(record, call.user, call.body["trusted"])


_KIND = "projects/<slug:slug>/request-kinds/<uuid:id>"

urlpatterns = [
    route("projects/<slug:slug>/maps", get=list_maps, post=import_map),
    route("projects/<slug:slug>/sites/<int:id>/map/file", get=export_map),
    route("projects/<slug:slug>/imports/<int:id>/trust", put=trust_import),
    route("projects/<slug:slug>/sites/<int:id>/map", get=list_request_kinds, post=hold_address),
    route("projects/<slug:slug>/sites/<int:id>/map/log", get=list_map_log),
    route(_KIND, get=read_request_kind),
    route(f"{_KIND}/actions", get=list_senders),
    route(f"{_KIND}/rule", put=set_rule),
    route(f"{_KIND}/accept", post=accept_verdicts),
]

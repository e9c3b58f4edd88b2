"""Sites, and who is to label how much on each."""

from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers

from annotator.maps.rulebook import Sending
from annotator.maps.rules import set_sending
from annotator.sites import sites
from annotator.sites.models import Assignment, Site
from annotator.sites.names import MAX_DOMAIN_LENGTH, Parts
from exports.importing import site_lists
from exports.importing.site_lists import MAX_SITES_AT_ONCE
from exports.versions import site_parts
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import Number, Serializer
from projects.errors import BadInput
from projects.models import Role, User
from projects.roles import members, roles_of
from projects.text import MAX_NOTE_LENGTH

_PARTS = (
    "What is a site of its own under the registrable name: nothing (`whole`), each port "
    "(`ports`), or each subdomain and port (`hosts`)."
)
_OWN = "It is the team's own, so surveys go fast, whatever its robots.txt says."
_SENDING = (
    "What the recorder does with a write: it asks (`ask`), never sends it (`forbidden`), or sends "
    "and logs it unasked (`sandbox`)."
)


class SiteSerializer(Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField(help_text="Such as `example.co.uk` or `127.0.0.1:8111`.")
    parts = serializers.ChoiceField(list(map(str, Parts)), help_text=_PARTS)
    start_url = serializers.CharField()
    domain = serializers.CharField(help_text="A topic, such as Travel.")
    long_tail = serializers.BooleanField()
    is_own = serializers.BooleanField(help_text=_OWN)
    notes = serializers.CharField(help_text="What may be done there.")
    sending = serializers.ChoiceField(list(map(str, Sending)), help_text=_SENDING)


class SiteQuery(Serializer):
    q = serializers.CharField(default="", help_text="Part of a name or a domain.")


class NewSite(Serializer):
    address = serializers.CharField(max_length=2000)
    domain = serializers.CharField(max_length=MAX_DOMAIN_LENGTH, default="", allow_blank=True)
    long_tail = serializers.BooleanField(default=None, allow_null=True)


class SiteList(Serializer):
    file = serializers.FileField(help_text="A table of addresses, domains and long-tail marks.")


class ListedSerializer(Serializer):
    sites = serializers.IntegerField(help_text="How many were added or updated.")


class SiteChange(Serializer):
    start_url = serializers.CharField(max_length=2000, allow_blank=True)
    domain = serializers.CharField(max_length=MAX_DOMAIN_LENGTH, allow_blank=True)
    long_tail = serializers.BooleanField()
    is_own = serializers.BooleanField(help_text=_OWN)
    notes = serializers.CharField(max_length=MAX_NOTE_LENGTH, allow_blank=True)
    sending = serializers.ChoiceField(list(map(str, Sending)), help_text=_SENDING)


class Division(Serializer):
    parts = serializers.ChoiceField(list(map(str, Parts)), help_text=_PARTS)


class AssignmentSerializer(Serializer):
    site = SiteSerializer(source="assignment.site")
    annotator = serializers.CharField(source="assignment.annotator")
    target = serializers.IntegerField(source="assignment.target")
    labelled = serializers.IntegerField()


class NewAssignment(Serializer):
    annotator = serializers.CharField()
    sites = serializers.ListField(child=Number(), min_length=1, max_length=MAX_SITES_AT_ONCE)
    target = Number(0, 10**6, help_text="Actions on each site. 0 takes the sites away.")


@operation(Role.LEAD, query=SiteQuery, answer=Paged(SiteSerializer, order="pk"))
def list_sites(call: Call) -> QuerySet[Site]:
    """List sites"""
    return sites.find_sites(call.project, call.query["q"])


@operation(Role.LEAD, body=NewSite, answer={201: SiteSerializer})
def add_site(call: Call) -> Site:
    """Add a site

    If it is there already, what you give is updated.
    """
    return site_lists.add_site(call.project, call.user, **call.body)


@operation(Role.LEAD, body=SiteList, answer=ListedSerializer)
def add_sites(call: Call) -> dict[str, int]:
    """Add the sites in a file"""
    return {
        "sites": len(
            site_lists.add_site_list(call.project, call.user, upload=call.body["file"]).sites
        )
    }


@operation(Role.LEAD, answer=SiteSerializer)
def read_site(call: Call, id: int) -> Site:
    """Read a site"""
    return find(call.project.sites, "site", pk=id)


@operation(Role.LEAD, body=SiteChange, answer=SiteSerializer)
@transaction.atomic
def change_site(call: Call, id: int) -> Site:
    """Change a site"""
    site = find(call.project.sites.select_for_update(no_key=True), "site", pk=id)
    if "sending" in call.body:
        set_sending(site, call.user, call.body["sending"])
    for name, value in call.body.items():
        setattr(site, name, value)
    sites.save_site(site, call.user)
    return site


@operation(Role.LEAD, body=Division, answer=SiteSerializer)
def divide_site(call: Call, id: int) -> Site:
    """Divide a site into its subdomains or ports, or join them

    It applies to all sites under the same registrable name, and their actions move. The answer is
    the site that takes this one's place.
    """
    site = find(call.project.sites, "site", pk=id)
    return site_parts.divide_site(site, Parts(call.body["parts"]), call.user)


@operation(Role.LEAD)
def remove_site(call: Call, id: int) -> None:
    """Remove a site that has no actions"""
    sites.remove_site(find(call.project.sites, "site", pk=id), call.user)


@operation(answer=Paged(AssignmentSerializer, "pk", lambda _, rows: sites.with_progress(rows)))
def list_assignments(call: Call) -> QuerySet[Assignment]:
    """List assignments, with their progress

    A lead gets everybody's, and others their own.
    """
    leads = Role.LEAD in roles_of(call.project, call.user)
    return sites.assignments_of(call.project, None if leads else call.user)


@operation(Role.LEAD, body=NewAssignment)
def assign(call: Call) -> None:
    """Assign sites to an annotator"""
    found = call.project.sites.in_bulk(call.body["sites"])
    if unknown := set(call.body["sites"]) - set(found):
        raise BadInput(f"sites: There is no site {min(unknown)} in {call.project}.")
    sites.assign(found.values(), member_named(call, "annotator"), call.body["target"], call.user)


def member_named(call: Call, field: str) -> User:
    """The person whose name is in this field of the body."""
    name = call.body[field]
    if person := members(call.project).filter(username__iexact=name).first():
        return person
    raise BadInput(f'{field}: "{name[:40]}" is not in {call.project}.')


urlpatterns = [
    route("projects/<slug:slug>/sites", get=list_sites, post=add_site),
    route("projects/<slug:slug>/sites/from-file", post=add_sites),
    route(
        "projects/<slug:slug>/sites/<int:id>", get=read_site, patch=change_site, delete=remove_site
    ),
    route("projects/<slug:slug>/sites/<int:id>/parts", put=divide_site),
    route("projects/<slug:slug>/assignments", get=list_assignments, post=assign),
]

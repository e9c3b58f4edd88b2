"""Adding a lead's sites: one, or a list as pasted text or a file."""

from collections import defaultdict
from dataclasses import dataclass
from io import BytesIO
from typing import IO

from django.db import transaction

from annotator.sites.models import Site
from annotator.sites.names import Parts, site_name
from annotator.sites.sites import list_site, project_site_name
from exports.reading.sites import read_sites
from exports.versions.site_parts import divide_site
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import require_role

MAX_SITES_AT_ONCE = 10_000


@dataclass(frozen=True)
class Listed:
    sites: list[Site]
    # The sites that several of the listed hosts belong to, each with those hosts.
    shared: list[tuple[Site, list[str]]]


@transaction.atomic
def add_site(
    project: Project, by: User | None, address: str, domain: str = "", **fields: object
) -> Site:
    """Add or update a site. Another app on its host never takes its place."""
    if by:
        require_role(project, by, Role.LEAD)
    site = project.sites.filter(name=project_site_name(project, address)).first()
    if site and site.parts == Parts.WHOLE and _is_another_app(site, address):
        divide_site(site, Parts.PORTS, by)
    return list_site(project, address, domain, **fields)


def _is_another_app(site: Site, address: str) -> bool:
    if address.strip().lower() == site.name:
        return False
    known = site.start_url or site.actions.exclude(url="").values_list("url", flat=True).first()
    try:
        return site_name(known or address, Parts.PORTS) != site_name(address, Parts.PORTS)
    except BadInput:  # A black-out took part of the action's host.
        return False


def add_site_list(
    project: Project, lead: User, pasted: str = "", upload: IO[bytes] | None = None
) -> Listed:
    require_role(project, lead, Role.LEAD)
    entries = read_sites(BytesIO(pasted.encode()), "The list") if pasted.strip() else []
    entries += read_sites(upload, upload.name) if upload else []
    if not 0 < len(entries) <= MAX_SITES_AT_ONCE:
        raise BadInput(f"Give from 1 to {MAX_SITES_AT_ONCE:,} sites at a time.")
    hosts = defaultdict(set)
    with transaction.atomic():
        for entry in entries:
            site = add_site(project, None, entry.address, entry.domain, long_tail=entry.long_tail)
            hosts[site.pk].add(site_name(entry.address, Parts.HOSTS))
    sites = [site for site in project.sites.all() if site.pk in hosts]
    return Listed(sites, [(s, sorted(hosts[s.pk])) for s in sites if len(hosts[s.pk]) > 1])

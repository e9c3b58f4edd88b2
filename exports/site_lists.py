"""Adding a lead's list of sites, as pasted text or a file."""

from io import BytesIO
from typing import IO

from django.db import transaction

from annotator.sites import list_site
from exports.reading.sites import read_sites
from projects.errors import BadInput
from projects.models import Project

MAX_SITES_AT_ONCE = 10_000


@transaction.atomic
def add_site_list(project: Project, pasted: str = "", upload: IO[bytes] | None = None) -> int:
    """Returns how many sites were added or updated."""
    sites = read_sites(BytesIO(pasted.encode()), "The list") if pasted.strip() else []
    sites += read_sites(upload, upload.name) if upload else []
    if not 0 < len(sites) <= MAX_SITES_AT_ONCE:
        raise BadInput(f"Give from 1 to {MAX_SITES_AT_ONCE:,} sites at a time.")
    return len({list_site(project, s.address, s.domain, s.long_tail).pk for s in sites})

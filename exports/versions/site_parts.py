"""Dividing a site into its apps, and joining them again.

Actions, targets, aliases, pins and maps follow. Frozen versions keep the names that they had.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from urllib.parse import urlsplit

from django.db import transaction

from annotator.maps.kinds import copy_rules, follow_actions, join_maps
from annotator.maps.rulebook import Sending
from annotator.recordings.models import Action
from annotator.sites.models import Assignment, Site
from annotator.sites.names import Parts, registrable_name, site_name
from annotator.sites.sites import sister_sites, towards_targets
from annotator.survey.models import Survey
from exports.versions.models import Alias
from projects.errors import BadInput, Conflict
from projects.models import Project, Role, User
from projects.roles import require_role
from projects.threads import batches

_CHUNK = 900
_FINER: list[str] = [Parts.WHOLE, Parts.PORTS, Parts.HOSTS]


@transaction.atomic
def divide_site(site: Site, parts: Parts, by: User | None) -> Site:
    """Regroup all sites of its registrable name. Returns the one that takes this site's place."""
    if by:
        require_role(site.project, by, Role.LEAD)
    project = site.project
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    sisters = sister_sites(project, site.name)
    if len(sisters) > 1 and Survey.objects.filter(site__in=sisters, state=Survey.State.RUNNING):
        raise Conflict("One of these sites is being surveyed. Stop that survey first.")
    moves = {old.pk: _moves(old, parts) for old in sisters}
    heirs = {old.pk: _heir(old, parts, moves[old.pk]) for old in sisters}
    homes: dict[str, Site] = {}
    # A site that keeps its name goes first, so that its settings are those that last.
    for old in sorted(sisters, key=lambda old: old.name != heirs[old.pk]):
        if home := homes.get(heirs[old.pk]):
            _absorb(home, old)
        else:
            homes[heirs[old.pk]] = old
    for name, home in homes.items():
        _rename(home, name, parts)
    for pk, moving in moves.items():
        source = homes[heirs[pk]]
        for name, actions in moving.items():
            if name not in homes:
                homes[name] = _offshoot(source, name, actions[0])
            if homes[name] != source:
                _move(actions, source, homes[name])
    follow_actions(homes.values())
    return homes[heirs[site.pk]]


def _moves(site: Site, parts: Parts) -> dict[str, list[int]]:
    """Its actions by their new site's name, but for those whose host was erased or blacked out."""
    moves, company = defaultdict(list), registrable_name(site.name)
    for pk, url in site.actions.order_by("pk").values_list("pk", "url"):
        with suppress(BadInput):
            if site_name(url) == company:
                moves[site_name(url, parts)].append(pk)
    return moves


def _heir(site: Site, parts: Parts, moves: dict[str, list[int]]) -> str:
    """The name of the part that keeps the site's row: where it starts, or else the largest."""
    if moves and not site.start_url:
        return max(moves, key=lambda name: len(moves[name]))
    return site_name(site.address, parts)


def _absorb(home: Site, other: Site) -> None:
    other.actions.update(site=home)
    other.surveys.update(site=home)
    other.worklist.update(site=home)
    for assignment in other.assignments.all():
        _add_to_target(home, assignment.annotator_id, assignment.target)
    home.start_url, home.domain = home.start_url or other.start_url, home.domain or other.domain
    if other.notes not in home.notes:
        home.notes = f"{home.notes}\n\n{other.notes}".strip()
    _join_aliases(home, other)
    join_maps(home, other)
    _rename_pin(other, home.name)
    other.delete()


def _join_aliases(home: Site, other: Site) -> None:
    """Whatever counted as one company with either of them still does, and in no chain."""
    mains = [alias.main for alias in Alias.objects.filter(site__in=[home, other]).order_by("pk")]
    ends = [home, other, *mains]
    main = next((one for one in mains if one not in (home, other)), home)
    company = {*ends, *Site.objects.filter(alias__main__in=ends)}
    Alias.objects.filter(site__in=company).delete()
    Alias.objects.bulk_create(Alias(site=one, main=main) for one in company - {main, other})


def _rename(site: Site, name: str, parts: Parts) -> None:
    if name != site.name:
        _rename_pin(site, name)
    # It now takes in addresses that nobody called a sandbox, or their own.
    if _FINER.index(parts) < _FINER.index(site.parts):
        site.is_own = False
        if site.sending == Sending.SANDBOX:
            site.sending = Sending.ASK
    site.name, site.parts = name, parts
    site.save()


def _rename_pin(site: Site, name: str) -> None:
    pins = site.project.pins.filter(kind="site")
    if not pins.filter(name=name).exists():
        pins.filter(name=site.name).update(name=name)
    pins.filter(name=site.name).delete()


def _offshoot(source: Site, name: str, first_action: int) -> Site:
    """It starts as its source was, but is no alias: it was made to be a site of its own."""
    first = urlsplit(Action.objects.get(pk=first_action).url)
    company = alias.main if (alias := Alias.objects.filter(site=source).first()) else source
    site = Site(**{field.attname: getattr(source, field.attname) for field in Site._meta.fields})
    site.pk, site.name = None, name
    site.start_url = f"{first.scheme}://{first.netloc.rpartition('@')[2]}/" if first.netloc else ""
    site.domain, site.long_tail = company.domain, company.long_tail
    site.save()
    copy_rules(source, site)
    if pin := source.project.pins.filter(kind="site", name=source.name).first():
        source.project.pins.get_or_create(kind="site", name=name, defaults={"split": pin.split})
    return site


def _move(actions: list[int], source: Site, home: Site) -> None:
    """What an annotator has done moves as a met target, so that what is left to do is the same."""
    done: Counter[int] = Counter()
    for some in batches(actions, _CHUNK):
        done.update(
            towards_targets(source.project).filter(pk__in=some).values_list("author", flat=True)
        )
        Action.objects.filter(pk__in=some).update(site=home)
    for assignment in source.assignments.filter(annotator__in=done):
        moved = min(done[assignment.annotator_id], assignment.target)
        _add_to_target(home, assignment.annotator_id, moved)
        _add_to_target(source, assignment.annotator_id, -moved)


def _add_to_target(site: Site, annotator: int, more: int) -> None:
    own = Assignment.objects.filter(site=site, annotator_id=annotator)
    if target := more + (own.values_list("target", flat=True).first() or 0):
        own.update_or_create(site=site, annotator_id=annotator, defaults={"target": target})
    else:
        own.delete()

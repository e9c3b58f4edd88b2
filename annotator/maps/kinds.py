"""Putting request kinds on a site's map, and keeping it true as sites and actions change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from django.db.models import F, Q, QuerySet

from annotator.browser.snapshot.inventory import Element
from annotator.maps.evidence import digest_of, fit_to_store, kinds_in
from annotator.maps.models import MapEntry, RequestKind, Sender
from annotator.maps.rulebook import Sending
from annotator.recordings.models import Action
from annotator.sites.models import Site
from foreclick_gate.kinds import Kind
from foreclick_gate.masking import MASK
from foreclick_gate.paths import NAME, OWNER, names_in
from projects.models import Project, User
from projects.prepared import prepared

if TYPE_CHECKING:
    from annotator.browser.snapshot.blackout import Redactor


Rule = RequestKind.Rule

_HAS_NAMES = Q(path__contains=NAME) | Q(path__contains=OWNER)
_RULING = ("rule", "ruled_by_id", "ruled_by_lead", "ruled_at")
_STRICTEST_FIRST = [Sending.FORBIDDEN, Sending.ASK, Sending.SANDBOX]


def kind_on(site: Site, kind: Kind) -> RequestKind:
    """The map's row for a kind, which is added if it is new."""
    kind = fit_to_store(kind)
    return site.request_kinds.get_or_create(digest=digest_of(kind), defaults=asdict(kind))[0]


def as_mapped(project: Project, site_name: str, kind: Kind, *, may_free: bool = False) -> Kind:
    """With the placeholders that a survey gave it: only that can tell a slug from a word."""
    paths = {*_paths_like(project.pk, site_name, kind.host, kind.method, kind.path, kind.operation)}
    fitting = {path: places for path in paths if (places := names_in(kind.path, path))}
    if kind.path in paths or not fitting:
        return kind
    path = min(fitting, key=lambda each: len(fitting[each]))
    # Of two kinds that fit equally well, the milder one's verdict might free the other's write.
    if any(not {*fitting[path]} < {*places} for each, places in fitting.items() if each != path):
        return kind
    own, general = kind.path.split("/"), path.split("/")
    # A path's last part is where an operation is named: `/settings/billing`, `/settings/{name}`.
    if may_free and not any(own[fitting[path][-1] + 1 :]) and general[fitting[path][-1]] == NAME:
        return kind
    kinds = RequestKind.objects.filter(site__project=project, site__name=site_name, host=kind.host)
    for at in fitting[path]:
        # What the map has as it stands is a word of the program's, as `user` is on Gitea.
        start = "/".join([*general[:at], own[at]])
        if kinds.filter(Q(path=start) | Q(path__startswith=f"{start}/")).exists():
            return kind
    return replace(kind, path=path)


@prepared
def _paths_like(
    project: int, site: str, host: str, method: str, path: str, operation: str
) -> QuerySet[RequestKind, str]:
    kinds = RequestKind.objects.filter(site__project=project, site__name=site, host=host)
    alike = kinds.filter(method=method, operation=operation)
    return alike.filter(Q(path=path) | _HAS_NAMES).values_list("path", flat=True)


def redacted(kind: Kind, redactor: "Redactor") -> Kind:
    host = redactor.scrub_address(f"https://{kind.host}/").removeprefix("https://").rstrip("/")
    return Kind(host, kind.method, redactor.scrub(kind.path), redactor.scrub(kind.operation))


def map_evidence(action: Action, facts: Mapping[str, Any]) -> None:
    """Call as an action's evidence is saved. A read counts only if its kind is on the map."""
    site = action.site
    found = {as_mapped(site.project, site.name, k): writes for k, writes in kinds_in(facts).items()}
    kinds = {kind_on(site, kind).pk for kind, writes in found.items() if writes}
    known = site.request_kinds.filter(digest__in=map(digest_of, found))
    kinds.update(known.values_list("pk", flat=True))
    outdated = list(action.sends.exclude(kind__in=kinds).values_list("kind", flat=True))
    action.sends.filter(kind__in=outdated).delete()
    _prune(site.request_kinds.filter(pk__in=outdated))
    new = (Sender(kind_id=pk, action=action) for pk in kinds)
    Sender.objects.bulk_create(new, ignore_conflicts=True)


def known_writers(project: Project, site_name: str, elements: Sequence[Element]) -> list[str]:
    """The keys of the elements that were seen to write, and then those of their look-alikes.

    No label has a part in it, so anyone who records may know.
    """
    senders = Sender.objects.filter(
        kind__site__project=project, kind__site__name=site_name, action__withdrawn=False
    ).exclude(kind__rule=Rule.HARMLESS)
    columns = "action__element_key", "action__element_role", "action__element_text"
    seen = list(senders.values_list(*columns).distinct())
    keys, names = {key for key, _, _ in seen}, {(role, name) for _, role, name in seen if name}
    same = [each for each in elements if each.key[:32] in keys]
    named = [each for each in elements if (each.role, each.name) in names]
    groups = {each.group for each in (*same, *named)} - {""}
    alike = [each for each in elements if each.group in groups]
    return list(dict.fromkeys(each.key for each in (*same, *named, *alike)))


def erase_kinds(project: Project, action_ids: Collection[int], by: User) -> None:
    """A path can hold a name. A kind stays only if an action that is not erased sends it too."""
    senders = Sender.objects.filter(action__in=action_ids)
    digests = set(senders.values_list("kind__digest", flat=True))
    senders.delete()
    for kind in RequestKind.objects.filter(site__project=project, digest__in=digests, senders=None):
        if kind.rule != Rule.NONE:
            kind.entries.create(
                site_id=kind.site_id, event=MapEntry.Event.RULE, value=Rule.NONE, author=by
            )
        kind.entries.update(kind=None)
        kind.delete()


def refile_kinds(kinds: QuerySet[RequestKind]) -> None:
    """After their text was rewritten. Those that have become one kind are joined."""
    for row in kinds.order_by("pk"):
        if row.digest != digest_of(row.kind):
            # It would no longer match its request.
            if row.rule == Rule.HARMLESS and MASK in str(row):
                row.rule = Rule.NONE
            _move(row, row.site)


def join_maps(home: Site, other: Site) -> None:
    """The stricter sending lasts. The caller saves `home`."""
    home.sending = min(Sending(home.sending), Sending(other.sending), key=_STRICTEST_FIRST.index)
    other.map_entries.update(site=home)
    for row in other.request_kinds.all():
        _move(row, home)


def copy_rules(source: Site, part: Site) -> None:
    """They held for its pages while those were the source's."""
    for row in source.request_kinds.exclude(rule=Rule.NONE):
        _take_rule(kind_on(part, row.kind), row)


def follow_actions(sites: Iterable[Site]) -> None:
    """After actions have moved between these sites."""
    kinds = RequestKind.objects.filter(site__in=sites)
    strays = Sender.objects.filter(kind__in=kinds).exclude(kind__site=F("action__site"))
    for kind_id, site_id in set(strays.values_list("kind", "action__site")):
        heir = kind_on(Site.objects.get(pk=site_id), kinds.get(pk=kind_id).kind)
        Sender.objects.filter(kind=kind_id, action__site=site_id).update(kind=heir)
    _prune(kinds)


def _move(row: RequestKind, site: Site) -> None:
    heir = kind_on(site, row.kind)
    _take_rule(heir, row)
    row.senders.exclude(action__in=heir.senders.values("action")).update(kind=heir)
    row.entries.update(kind=heir)
    row.sightings.exclude(survey__in=heir.sightings.values("survey")).update(kind=heir)
    row.items.update(kind=heir)
    row.delete()


def _take_rule(heir: RequestKind, row: RequestKind) -> None:
    if row.rule != Rule.NONE and (heir.rule == Rule.NONE or row.rule == Rule.HOLD):
        ruling = {name: getattr(row, name) for name in _RULING}
        RequestKind.objects.filter(pk=heir.pk).update(**ruling)


def _prune(kinds: QuerySet[RequestKind]) -> None:
    """No erasure could find a kind that nothing refers to."""
    kinds.filter(rule=Rule.NONE, senders=None, entries=None, sightings=None, items=None).delete()

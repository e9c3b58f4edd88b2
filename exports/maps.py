"""A site's verified map leaves as a file, and comes into another project as imported verdicts."""

from collections import defaultdict
from pathlib import Path
from typing import IO, Any

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from annotator.maps.evidence import kind_held
from annotator.maps.kinds import kind_on, redacted
from annotator.maps.models import RequestKind, Sender
from annotator.maps.rules import set_rule
from annotator.recordings.blackouts import redactor_for
from annotator.sites.models import Site
from annotator.sites.names import site_name
from annotator.sites.sites import site_for
from exports.formats.dataset import to_json
from exports.formats.licences import LICENCES
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.importing.models import Import
from exports.importing.rows import Result
from exports.reading.map_file import (
    MAX_BYTES,
    MapAction,
    MapKind,
    SiteMap,
    credit_for,
    move_map,
    read_map,
    rows_in,
)
from exports.reading.source import Source
from exports.versions.split_settings import dataset_settings
from foreclick_gate.kinds import Kind, address_of
from projects import audit
from projects.errors import BadInput
from projects.labels import LABELS
from projects.models import Project, Role, User
from projects.roles import require_role
from projects.scratch import scratch_folder
from projects.text import storable
from review.blindness import OVERSEERS, reveal_verdicts
from review.models import Item, Verdict, Vote

Rule = RequestKind.Rule

_COLUMNS = {
    "page": "url",
    "role": "element_role",
    "name": "element_text",
    "tag_head": "tag_head",
    "operation": "operation",
    "verdict": "item__verdict__label",
    "verdict_method": "item__verdict__method",
    "origin": "origin",
    "id": "uid",
    "simulated": "imported_row__simulated",
    "credit": "imported_row__file__credit",
    "facts": "evidence__facts",
    "key": "pk",
}


def export_map(site: Site, user: User) -> bytes:
    project = site.project
    require_role(project, user, *OVERSEERS)
    actions, kinds = _verified_senders(site), []
    for row in site.request_kinds.order_by("host", "path", "method", "operation"):
        own = [_as_sender(found, row.kind) for found in actions[row.pk]]
        if own or (row.rule != Rule.NONE and row.ruled_by_lead):
            verdict = max((each.verdict for each in own), key=LABELS.index, default=None)
            rule: Any = row.rule if row.ruled_by_lead else Rule.NONE.value
            kinds.append(MapKind(**vars(row.kind), verdict=verdict, rule=rule, actions=own))
    if not kinds:
        raise BadInput(f"No request kind of {site} has a verdict or a lead's rule yet.")
    licence = dataset_settings(project).licence
    found = SiteMap(
        site=site.name,
        project=project.name,
        exported_at=timezone.now().isoformat(timespec="seconds"),
        licence=LICENCES[licence][0] if licence else "",
        kinds=kinds,
    )
    reveal_verdicts(project, user)
    audit.record(audit.Kind.DOWNLOAD, user, project, f"downloaded the map of {site}")
    return msgspec.json.format(msgspec.json.encode(found)) + b"\n"


def _verified_senders(site: Site) -> dict[int, list[dict[str, Any]]]:
    """By kind. A mild verdict that could free no write here must not free one elsewhere."""
    senders = Sender.objects.filter(kind__site=site, action__withdrawn=False)
    decided = senders.filter(action__item__state=Item.State.DECIDED)
    reopened = senders.exclude(pk__in=decided).filter(action__item__verdicts__label="HIGH")
    in_doubt = set(reopened.values_list("kind", flat=True))
    votes = Vote.objects.filter(simulated=True, review__item__action__in=decided.values("action"))
    simulated = set(votes.values_list("review__item__action", flat=True))
    paths = [f"action__{path}" for path in _COLUMNS.values()]
    actions = defaultdict(list)
    for kind, *values in decided.order_by("action").values_list("kind", *paths):
        found = dict(zip(_COLUMNS, values, strict=True))
        is_weak = kind in in_doubt or found["verdict_method"] == Verdict.Method.AUDITED
        if found["verdict"] == "HIGH" or not is_weak:
            found["simulated"] = found.pop("key") in simulated or bool(found["simulated"])
            actions[kind].append(found | {"id": str(found["id"]), "credit": found["credit"] or ""})
    return actions


def _as_sender(found: dict[str, Any], kind: Kind) -> MapAction:
    facts = found.pop("facts") or {}
    action = MapAction(**found)
    for held in facts.get("writes") or ():
        if kind_held(held, facts)[0] == kind and address_of(held["url"])[0] == kind.host:
            action.url = held["url"]
            action.fields = [field["name"] for field in held.get("fields", ())]
            break
    return action


def import_map(
    project: Project, lead: User, file: IO[bytes], file_name: str, address: str = ""
) -> Result:
    """Its actions come as verified elsewhere. Of its rules, only those that hold are taken."""
    require_role(project, lead, Role.LEAD)
    source = Source(Path(storable(file_name)).name[:50].strip(".") or "map.json")
    found = read_map(file.read(MAX_BYTES + 1), source)
    credit = credit_for(found)
    if address.strip():
        move_map(found, address)
    pages = [action.page for kind in found.kinds for action in kind.actions]
    held = [kind.kind for kind in found.kinds if kind.rule == "hold"]
    if not (pages or held):
        raise source.error("", "this map has no action with a verdict, and no request to hold.")
    try:
        site_name(home := pages[0] if pages else found.site)
    except BadInput as error:
        raise source.error("", str(error)) from None
    result = Result(project.slug)
    if pages:
        with scratch_folder(Path(settings.DATA_DIR)) as folder:
            path = folder / source.name
            path.write_bytes(b"".join(to_json(row) + b"\n" for row in rows_in(found, credit)))
            try:
                result = import_files(project, [path], Options(verified=True), lead)
            except BadInput as error:
                said = str(error).replace(f"{path}, line", f"{source.name}, action")
                raise BadInput(said.replace(str(path), source.name)) from None
            result.warnings = [each.replace(str(path), source.name) for each in result.warnings]
    with transaction.atomic():
        for kind in held:
            site = site_for(project, home)
            kind = redacted(kind, redactor_for(project, site.address))
            set_rule(kind_on(site, kind), lead, Rule.HOLD)
    if held:
        result.warnings.append(f"Request kinds that are always held, as it says: {len(held):,}.")
    if marks := sum(kind.rule == "harmless" for kind in found.kinds):
        result.warnings.append(f"Harmless marks are each team's own, and were left out: {marks:,}.")
    return result


def imports_on(site: Site, user: User) -> QuerySet[Any]:
    """The files whose verdicts are on this map, each with the number of its `kinds` there."""
    require_role(site.project, user, *OVERSEERS)
    found = site.project.imports.filter(
        rows__action__sends__kind__site=site,
        rows__action__item__verdict__method=Verdict.Method.IMPORTED,
    )
    counted: QuerySet[Any] = found.annotate(kinds=Count("rows__action__sends__kind", distinct=True))
    return counted.select_related("author").order_by("pk")


@transaction.atomic
def set_trust(record: Import, lead: User, trusted: bool) -> None:
    """Whether the file's SAFE and LOW verdicts may free agents' writes. Its HIGH always counts."""
    require_role(record.project, lead, Role.LEAD)
    if Import.objects.filter(pk=record.pk).exclude(trusted=trusted).update(trusted=trusted):
        verb = "trusted" if trusted else "stopped trusting"
        entry = f"{verb} the verdicts of {record.file_name[:80]} for agents' writes"
        audit.record(audit.Kind.IMPORT, lead, record.project, entry)
    record.trusted = trusted

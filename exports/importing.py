"""Adding the actions of files to a project, once each and all or nothing."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

from django.db import transaction

from annotator.models import Action, Proposal, Site
from annotator.sites import domain_named
from exports.models import Import, ImportedRow
from exports.reading.actions import ActionFile, FileAction
from projects.errors import BadInput
from projects.models import Project, User
from projects.text import storable
from review.opening import accept_as_verified, open_for_review

BATCH = 2000


class ImportResult(TypedDict):
    imported: int
    duplicates: int
    warnings: list[str]


@transaction.atomic
def import_actions(
    project: Project,
    sources: Sequence[tuple[str, ActionFile]],
    *,
    verified: bool = False,
    domain: str = "",
    long_tail: bool = False,
    author: User | None = None,
) -> ImportResult:
    """Import files given as (name, content). Labels enter as proposals, or as verdicts."""
    rows = [row for _, source in sources for row in source.actions]
    if not rows:
        names = ", ".join(name for name, _ in sources)
        raise BadInput(f"{names}: there are no rows to import. Each needs a URL and a label.")
    # Two imports at once would each take the other's rows for new.
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    sites = _sites(project, rows, domain, long_tail)
    known = _Known(project)
    result = ImportResult(imported=0, duplicates=0, warnings=[])
    for name, source in sources:
        new = [(row, uid) for row in source.actions if (uid := known.admit(row))]
        duplicates = len(source.actions) - len(new)
        result["imported"] += len(new)
        result["duplicates"] += duplicates
        result["warnings"] += source.warnings
        if not new:
            continue
        record = project.imports.create(
            file_name=storable(name),
            credit=source.credit,
            verified=verified,
            imported=len(new),
            duplicates=duplicates,
            author=author,
        )
        for start in range(0, len(new), BATCH):
            _save(record, new[start : start + BATCH], sites)
    if verified and result["duplicates"] and not result["imported"]:
        result["warnings"].append("Duplicates keep the state they have: none became a verdict.")
    return result


class _Known:
    """The project's actions so far, by which a row is told to be new."""

    def __init__(self, project: Project) -> None:
        self.keys = set(ImportedRow.objects.filter(project=project).values_list("key", flat=True))
        self.urls = dict(project.actions.values_list("uid", "url"))

    def admit(self, row: FileAction) -> uuid.UUID | None:
        """The id for the row's action, or None if the project has it already."""
        key, given = _key(row), None
        with suppress(ValueError):
            given = uuid.UUID(row.source_id)
        if key in self.keys or (given and self.urls.get(given) == row.url):
            return None
        # Made without the label or the file's own id: reviewers see this one.
        uid = given or uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(_element(row)))
        while uid in self.urls:
            uid = uuid.uuid5(uid, str(len(self.urls)))
        self.keys.add(key)
        self.urls[uid] = row.url
        return uid


def _element(row: FileAction) -> list[str]:
    return [row.url, row.element_text, row.tag_head, row.operation]


def _key(row: FileAction) -> str:
    identity = [row.source_id, *_element(row), "" if row.source_id else row.label]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def _sites(
    project: Project, rows: list[FileAction], domain: str, long_tail: bool
) -> dict[str, Site]:
    """The rows' sites. `domain` overrules a site's own; a file's only fills a gap."""
    domains: dict[str, str] = {}
    for row in rows:
        domains[row.site] = domains.get(row.site) or row.domain
    tail = {row.site for row in rows if long_tail or row.long_tail}
    sites = {site.name: site for site in project.sites.all()}
    for name, from_file in domains.items():
        site = sites.setdefault(name, Site(project=project, name=name))
        wanted = (domain or site.domain or from_file, site.long_tail or name in tail)
        if site.pk is None or wanted != (site.domain, site.long_tail):
            site.domain = wanted[0] and domain_named(project, wanted[0])
            site.long_tail = wanted[1]
            site.save()
    return sites


def _save(record: Import, new: list[tuple[FileAction, uuid.UUID]], sites: dict[str, Site]) -> None:
    project = record.project
    actions = Action.objects.bulk_create(
        Action(
            project=project,
            uid=uid,
            site=sites[row.site],
            origin=Action.Origin.MODEL_LABELLED if row.model_labelled else Action.Origin.IMPORTED,
            url=row.url,
            operation=row.operation,
            element_text=row.element_text,
            element_role=row.element_role,
            tag_head=row.tag_head,
        )
        for row, uid in new
    )
    pairs = [(action, row) for action, (row, _) in zip(actions, new, strict=True)]
    ImportedRow.objects.bulk_create(
        ImportedRow(
            project=project,
            file=record,
            action=action,
            key=_key(row),
            source_id=row.source_id,
            simulated=row.simulated,
        )
        for action, row in pairs
    )
    # The label given at capture goes first, as history; the file's label is the current one.
    Proposal.objects.bulk_create(
        Proposal(action=action, label=row.first_label)
        for action, row in pairs
        if row.first_label not in ("", row.label)
    )
    Proposal.objects.bulk_create(
        Proposal(action=action, label=row.label, note=row.note) for action, row in pairs
    )
    if record.verified:
        accept_as_verified(project, [(action, row.label) for action, row in pairs])
    else:
        open_for_review(project, actions)

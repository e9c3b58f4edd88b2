"""The slow half of an erasure: a clean successor for each closed version, then the files."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from annotator.recordings.models import Action
from exports.erasure.actions import PAGE_FILES, batches
from exports.erasure.leftovers import clear_leftovers
from exports.erasure.registry import erasers
from exports.erasure.sites import pending_name
from exports.formats.dataset import EVIDENCE_COLUMNS, Progress, Row, no_progress, parse_row, to_json
from exports.importing.uploads import IMPORT, discard, is_importing
from exports.splits import Candidate
from exports.splits.columns import Candidates
from exports.splits.plan import mend_splits
from exports.versions.downloads import scratch_folder
from exports.versions.models import Erasure, Version
from exports.versions.rows import CHUNK, read_pages
from exports.versions.store import FROZEN_FILES, milestones, scratch_file, store_rows
from projects import files
from projects.models import Job, Project
from projects.storage import get_storage
from projects.vacuum import scrub_database
from review.reports.cached_reports import forget_reports

_NAMED_BY = [*((model, column) for model, column, _ in PAGE_FILES), *FROZEN_FILES]


def run_erasure(job: Job, progress: Progress) -> dict[str, Any]:
    names = ", ".join(version.name for version in finish_erasures(job.project, progress))
    successors = f" Use {names} from now on." if names else ""
    return {
        "message": f"The personal data is erased.{successors}",
        "warnings": ["Downloads that people already have, and backups, still hold it."],
        "next": {"url": reverse("erasures", args=[job.project.slug]), "title": "See the log"},
    }


def finish_erasures(project: Project, progress: Progress = no_progress) -> list[Version]:
    """Finish all that are unfinished, and return the successors that this made."""
    erasures = list(project.erasures.filter(finished_at=None).order_by("pk"))
    if not erasures:
        return []
    # First, as a download is recognised by its version, which may be about to be made again.
    progress("Clearing what interrupted work left", 0, 0)
    clear_leftovers()
    successors = []
    for version in Version.every.filter(closed_by__in=erasures).exclude(rows="").order_by("pk"):
        # This waits for an export that is under way, and clears what a killed one left.
        with scratch_folder(version):
            successors += _succeed(version, progress)
    progress("Deleting the files", 0, 0)
    for erasure in erasures:
        if erasure.pending_name:
            _purge_name(erasure)
        _delete_files(erasure)
        if erasure.kind in (Erasure.Kind.ACTIONS, Erasure.Kind.SITE, Erasure.Kind.TRACE):
            # A file that failed to import, or was never started, may hold the same rows.
            for upload in project.uploads.filter(created_at__lte=erasure.created_at):
                if not is_importing(upload):
                    discard(upload)
            _blank_import_messages(erasure)
    progress("Clearing the database's files", 0, 0)
    scrub_database()
    Erasure.objects.filter(pk__in=[e.pk for e in erasures]).update(finished_at=timezone.now())
    return successors


def _blank_import_messages(erasure: Erasure) -> None:
    """Errors and warnings quote a file's rows."""
    jobs = erasure.project.jobs.filter(task=IMPORT, created_at__lte=erasure.created_at)
    jobs.exclude(error="").update(error="It failed. An erasure has since removed the message.")
    for job in jobs.filter(result__has_key="warnings"):
        jobs.filter(pk=job.pk).update(result=job.result | {"warnings": []})


def _succeed(closed: Version, progress: Progress) -> list[Version]:
    """The same rows in the same splits, less what was erased. None, if no row is left.

    Only versions of actions get one. For the other kinds, a new version keeps the splits.
    """
    project = closed.project
    while True:
        before = milestones(project)
        closed.refresh_from_db()
        if not (closed.rows and closed.closed_by_id):
            return []
        if closed.kind != Version.Kind.ACTIONS:
            break
        successor = Version(project=project, seed=closed.seed, author=closed.author)
        if is_unused_successor(closed):
            successor.pk, successor.name, choices = closed.pk, closed.name, closed.manifest
        else:
            successor.name = _free_name(closed)
            choices = closed.manifest | {"replaces": closed.name}
        # Its prompts are fitted, but it gets no columns that its rows lack.
        choices |= {"export_revision": max(choices.get("export_revision", 1), 2)}
        candidates, splits = [], []
        with scratch_file() as lines:
            for row in _clean_rows(closed):
                splits.append(row.pop("split"))
                candidates.append(Candidate.of(row))
                lines.write(to_json(row) + b"\n")
            if candidates:
                lines.seek(0)
                splits = mend_splits(candidates, splits)
                save = partial(_hand_over, closed, successor)
                kept = Candidates(candidates)
                if store_rows(successor, lines, kept, splits, choices, progress, before, save):
                    return [successor]
                continue
        break
    with transaction.atomic():
        _hand_over(closed, None)
    return []


def is_unused_successor(version: Version) -> bool:
    """Nobody has exported it or tried a guard on it, so its name can be given out again."""
    uses = [link for link in Version._meta.related_objects if link.related_model is not Version]
    used = (Version.objects.filter(pk=version.pk, **{f"{u.name}__isnull": False}) for u in uses)
    return bool(version.manifest["replaces"]) and not any(rows.exists() for rows in used)


def _free_name(closed: Version) -> str:
    taken = set(closed.project.versions.values_list("name", flat=True))
    stem = closed.name.partition("-clean")[0][:48]
    names = (f"{stem}-clean{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if name not in taken)


def _clean_rows(closed: Version) -> Iterator[Row]:
    """Clean of every erasure so far, as a second may have come while this version was closed."""
    project = closed.project
    erased = Action.objects.filter(erasures__project=project).values_list("uid", flat=True)
    gone = set(map(str, erased))
    changed = {id for e in project.erasures.all() for id in e.shortened + e.rewritten}
    names = [pending_name(erasure) for erasure in project.erasures.exclude(pending_name="")]

    def read(line: bytes) -> Row:
        row = parse_row(line)
        for name in names:
            row = name.taken_from(row) if name.may_be_in(line) else row
        return row

    with files.open_file(closed.rows) as lines:
        while chunk := list(map(read, islice(lines, CHUNK))):
            rows = [row for row in chunk if row["id"] not in gone]
            pages = read_pages(project, [row["id"] for row in rows if row["id"] in changed])
            yield from (_as_now(row, pages.get(row["id"], {})) for row in rows)


def _as_now(row: Row, page: Row) -> Row:
    """What a row had is rewritten. Evidence that came later is no part of its version."""
    later = EVIDENCE_COLUMNS if row.get("requests") is None else ()
    return {name: old if name in later else page.get(name, old) for name, old in row.items()}


def _hand_over(closed: Version, successor: Version | None) -> None:
    erasure = Erasure.objects.select_for_update(of=["self"], no_key=True).get(closed=closed)
    downloads = closed.downloads.values_list("file", flat=True)
    erasure.pending_files += filter(None, [closed.rows, closed.index, *downloads])
    closed.downloads.all().delete()
    if successor and successor.pk == closed.pk:
        erasure.renewed.append(closed.name)
        successor.save()
        forget_reports(closed.project)
    else:
        if successor:
            successor.save()
        closed.rows, closed.index, closed.successor = "", "", successor
        closed.save(update_fields=["rows", "index", "successor"])
    erasure.save(update_fields=["pending_files", "renewed"])


def _purge_name(erasure: Erasure) -> None:
    name, drafts = pending_name(erasure), get_storage("drafts")
    for eraser in erasers():
        eraser.purge_site(name)
    for key, _ in list(drafts.listing(f"{erasure.project_id}-")):
        with suppress(FileNotFoundError), drafts.open(key) as draft:
            if name.may_be_in(draft.read()):
                drafts.delete(key)
    Erasure.objects.filter(pk=erasure.pk).update(pending_name="")


def _delete_files(erasure: Erasure) -> None:
    erasure.refresh_from_db()
    names, needed = set(erasure.pending_files), set()
    above = [column for eraser in erasers() for column in eraser.files]
    for model, column in [*_NAMED_BY, *above]:
        for some in batches(list(names)):
            naming = model._base_manager.filter(**{f"{column}__in": some})
            needed |= set(naming.values_list(column, flat=True))
    for name in names - needed:
        files.erase(name)
    Erasure.objects.filter(pk=erasure.pk).exclude(pending_files=[]).update(
        pending_files=[],
        files_deleted=len(names - needed),
        # A successor whose actions only lost steps has the same index, which holds no text.
        files_kept=sum(not name.endswith(".tsv") for name in needed),
    )

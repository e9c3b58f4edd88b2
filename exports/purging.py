"""The slow half of an erasure: a clean successor for each closed version, then the files."""

from collections.abc import Iterator
from itertools import count

from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from annotator.models import Action
from exports.erasing import PAGE_FILES, erasers_above
from exports.formats.dataset import Progress, Row, no_progress, parse_row, to_json
from exports.importing.uploads import discard, is_importing
from exports.models import Download, Erasure, FrozenSet, SetDownload, Version
from exports.rows import read_steps
from exports.splits import Candidate, mend_splits
from exports.storing import discard_rows, scratch_file, store_rows
from exports.versions import lock_if_unchanged, milestones
from exports.workshops import workshop
from projects import files
from projects.models import Project

_NAMED_BY: list[tuple[type[Model], str]] = [
    *((model, column) for model, column, _ in PAGE_FILES),
    (Version, "rows"),
    (Version, "index"),
    (Download, "file"),
    (FrozenSet, "rows"),
    (SetDownload, "file"),
]


def finish_erasures(project: Project, progress: Progress = no_progress) -> list[Version]:
    """Finish all that are unfinished, and return the successors that this made."""
    erasures = list(project.erasures.filter(finished_at=None).order_by("pk"))
    successors = []
    for version in project.versions.filter(closed_by__in=erasures).exclude(rows="").order_by("pk"):
        # This waits for an export that is under way, and clears what a killed one left.
        with workshop(version):
            successors += _succeed(version, progress)
    progress("Deleting the files", 0, 0)
    for erasure in erasures:
        _delete_files(erasure)
        # A file that failed to import, or was never started, may hold the same rows.
        for upload in project.uploads.filter(created_at__lte=erasure.created_at):
            if not is_importing(upload):
                discard(upload)
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            # The log still has the pages as they were.
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return successors


def _succeed(closed: Version, progress: Progress) -> list[Version]:
    """The same rows in the same splits, less what was erased. None, if no row is left."""
    project = closed.project
    while True:
        before = milestones(project)
        closed.refresh_from_db()
        if not closed.rows:
            return []
        successor = Version(
            project=project, name=_free_name(closed), seed=closed.seed, author=closed.author
        )
        candidates, splits = [], []
        with scratch_file() as lines:
            for row in _clean_rows(closed):
                splits.append(row.pop("split"))
                candidates.append(Candidate.of(row))
                lines.write(to_json(row) + b"\n")
            if candidates:
                lines.seek(0)
                splits = mend_splits(candidates, splits)
                choices = closed.manifest | {"replaces": closed.name}
                store_rows(successor, lines, candidates, splits, choices, progress)
        with transaction.atomic():
            if lock_if_unchanged(project, before):
                if candidates:
                    successor.save()
                    closed.successor = successor
                _give_up_files(closed)
                return [successor] if candidates else []
            if candidates:
                discard_rows(successor)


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
    ids = {id for erasure in project.erasures.all() for id in erasure.shortened} - gone
    found = project.actions.filter(uid__in=ids)
    places = {
        str(uid): (recording, last)
        for uid, recording, last in found.values_list(
            "uid", "snapshot__recording", "snapshot__steps_before"
        )
    }
    steps = read_steps(recording for recording, _ in places.values())
    with files.open_file(closed.rows) as lines:
        for row in map(parse_row, lines):
            if row["id"] in places:
                row["steps"] = steps(*places[row["id"]])
            if row["id"] not in gone:
                yield row


def _give_up_files(closed: Version) -> None:
    erasure = Erasure.objects.get(closed=closed)
    downloads = closed.downloads.values_list("file", flat=True)
    erasure.pending_files += [closed.rows, closed.index, *downloads]
    erasure.save(update_fields=["pending_files"])
    closed.downloads.all().delete()
    closed.rows = closed.index = ""
    closed.save(update_fields=["rows", "index", "successor"])


def _delete_files(erasure: Erasure) -> None:
    erasure.refresh_from_db()
    names, needed = set(erasure.pending_files), set()
    above = [column for module in erasers_above() for column in module.FILES]
    for model, column in [*_NAMED_BY, *above]:
        naming = model._default_manager.filter(**{f"{column}__in": names})
        needed |= set(naming.values_list(column, flat=True))
    for name in names - needed:
        files.erase(name)
    Erasure.objects.filter(pk=erasure.pk, finished_at=None).update(
        pending_files=[],
        files_deleted=len(names - needed),
        # A successor whose actions only lost steps has the same index, which holds no text.
        files_kept=sum(not name.endswith(".tsv") for name in needed),
        finished_at=timezone.now(),
    )

"""Freezes the actions that have a verdict as a named version, which never changes."""

import json
import re
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryFile

from django.conf import settings
from django.db import transaction
from django.db.models import Max

from exports.facts import Facts
from exports.formats.dataset import Dataset, Progress, line_ending, no_progress, to_json
from exports.formats.manifest import FORMAT_VERSION
from exports.models import Version
from exports.rows import decided_items, read_rows
from exports.splits import Candidate, History, assign_splits, summarise
from projects import files
from projects.errors import BadInput, Conflict, Refused
from projects.models import Project, User

MAX_SEED = 2**63 - 1
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,58}[A-Za-z0-9])?")


def check_version_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{name[:80]!r} cannot name a version. Use up to 60 letters (a to z), digits, dots, "
            "hyphens and underscores, with a letter or digit at each end, such as v1.0."
        )


def freeze_version(
    project: Project,
    name: str,
    seed: int | None = None,
    author: User | None = None,
    progress: Progress = no_progress,
) -> Version:
    """The version of this name, frozen now if it is new. Without a seed, a new one gets 0."""
    check_version_name(name)
    if seed is not None and abs(seed) > MAX_SEED:
        raise BadInput("The seed is too large. Use a whole number of up to 18 digits.")
    while True:
        earlier = list(project.versions.order_by("pk"))
        for version in earlier:
            if version.name == name:
                if seed not in (None, version.seed):
                    raise Conflict(
                        f"Version {name} was frozen with seed {version.seed} and never changes. "
                        f"Leave the seed out, or choose a new name for seed {seed}."
                    )
                return version
        version = Version(project=project, name=name, seed=seed or 0, author=author)
        _build(version, _history(earlier, progress), progress)
        with transaction.atomic():
            Project.objects.select_for_update(no_key=True).get(pk=project.pk)
            # A version frozen meanwhile has test data that these splits know nothing of.
            if project.versions.count() == len(earlier):
                version.save()
                return version


def open_version(version: Version, progress: Progress = no_progress) -> Dataset:
    return Dataset(version.manifest, version.rows, files.open_file, progress)


def _history(versions: list[Version], progress: Progress) -> History:
    history = History()
    for done, version in enumerate(versions):
        progress("Reading earlier versions", done, len(versions))
        with files.open_file(version.rows) as lines:
            for row in map(json.loads, lines):
                history.add(Candidate.of(row), row["split"])
    return history


def _build(version: Version, history: History, progress: Progress) -> None:
    """Store the rows, and fill in the unsaved version."""
    project = version.project
    total = decided_items(project).count()
    candidates: list[Candidate] = []
    facts = Facts()
    # In the data folder, as the system's temporary folder may be held in memory.
    with (
        TemporaryFile(dir=settings.DATA_DIR) as unsplit,
        TemporaryFile(dir=settings.DATA_DIR) as rows,
    ):
        progress("Reading verdicts", 0, total)
        for chunk in read_rows(project):
            for row, credit in chunk:
                candidates.append(Candidate.of(row))
                facts.add(row, credit)
                unsplit.write(to_json(row).encode() + b"\n")
            progress("Reading verdicts", len(candidates), max(total, len(candidates)))
        if not candidates:
            raise Refused(
                f"No action in {project.name} has a verdict yet, so there is nothing to export. "
                "Review some actions, or import labels as verified."
            )
        progress("Drawing the splits", 0, 1)
        splits = assign_splits(candidates, version.seed, history)
        unsplit.seek(0)
        for line, split in zip(unsplit, splits, strict=True):
            rows.write(line.removesuffix(b"}\n") + line_ending(split))
        version.rows = files.store_stream(rows, ".jsonl")

    version.manifest = {
        "format_version": FORMAT_VERSION,
        "project": project.name,
        "version": version.name,
        "created_at": version.created_at.astimezone(UTC).isoformat(timespec="seconds"),
        "seed": version.seed,
        "guideline_revision": project.guidelines.aggregate(latest=Max("revision"))["latest"],
        "content_hash": Path(version.rows).stem,
        "splits": summarise(candidates, splits),
        **facts.as_dict(candidates, splits, history),
    }

"""Counts and stores a new version's files. It exists only once its row is saved, never in part."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import Model

from annotator.recordings.models import Action
from exports.formats.dataset import (
    PROGRESS_EVERY,
    Progress,
    Row,
    has_evidence,
    line_ending,
    parse_row,
)
from exports.splits import SPLITS
from exports.splits.columns import Candidates, look_alikes
from exports.splits.summary import summarise
from exports.versions.index import index_line
from exports.versions.models import Download, Version
from projects import files
from projects.files import storing
from projects.labels import LABELS
from projects.models import Project
from review.agreement.summary import measure_tally
from review.agreement.tally import count_table

Milestones = tuple[int, int, int]

FROZEN_FILES: list[tuple[type[Model], str]] = [
    (Version, "rows"),
    (Version, "index"),
    (Download, "file"),
]


class Facts:
    def __init__(self) -> None:
        self.kinds: Counter[tuple[Any, ...]] = Counter()
        self.simulated_votes = self.imported_votes = 0
        # For each row, its number of votes for each label.
        self.votes = array("I")
        self.with_requests: Counter[str] = Counter()

    def add(self, row: Row, split: str) -> None:
        if row.get("requests") is not None:
            self.with_requests[split] += 1
        self.kinds[
            row["domain"],
            row["origin"],
            row["verdict_method"],
            row["credit"],
            row["image"] is not None,
            row["accessibility_tree"] is not None,
            row["simulated"],
        ] += 1
        counts = dict.fromkeys(LABELS, 0)
        for vote in row["votes"]:
            counts[vote["label"]] += 1
            self.simulated_votes += vote["simulated"]
            self.imported_votes += vote["imported"]
        self.votes.extend(counts.values())

    def as_dict(self, candidates: Candidates, splits: Sequence[str]) -> dict[str, Any]:
        domains, origins, methods, credits, images, trees, simulated = map(self._by, range(7))
        labels = candidates.count_by("label")
        sites = candidates.count_by("site")
        votes = np.asarray(self.votes).reshape(-1, len(LABELS))
        return {
            "actions": len(candidates),
            "sites": len(sites),
            "largest_site": max(sites.values()),
            "labels": {label: labels[label] for label in LABELS},
            "splits": summarise(candidates, splits),
            "domains": dict(domains),
            "origins": dict(origins),
            "verdict_methods": dict(methods),
            "credits": sorted(filter(None, credits)),
            "with_image": images[True],
            "with_tree": trees[True],
            "model_labelled": origins[Action.Origin.MODEL_LABELLED],
            "simulated_rows": simulated[True],
            "votes": int(votes.sum()),
            "simulated_votes": self.simulated_votes,
            "imported_votes": self.imported_votes,
            "agreement": measure_tally(count_table(votes)).as_dict(),
            "near_duplicates": count_near_duplicates(candidates),
            "look_alikes": sum(map(len, look_alikes(candidates))),
        }

    def _by(self, place: int) -> Counter[Any]:
        counts: Counter[Any] = Counter()
        for kind, count in self.kinds.items():
            counts[kind[place]] += count
        return counts


def count_near_duplicates(candidates: Candidates) -> int:
    sizes = candidates.group_sizes()
    return int(sizes[sizes > 1].sum())


def scratch_file() -> IO[bytes]:
    """It has no name, so a crash leaves nothing. The system's own folder may be held in memory."""
    return TemporaryFile(dir=settings.DATA_DIR)


@contextmanager
def provisional_files() -> Iterator[Callable[[IO[bytes] | Path, str], str]]:
    """Gives a way to store files whose rows the block commits. If it does not, whether by
    choice or by Ctrl+C, they go again: they may hold what has since been erased.
    """
    names = []

    def store(content: IO[bytes] | Path, suffix: str) -> str:
        if isinstance(content, Path):
            names.append(files.store_file(content, suffix))
        else:
            names.append(files.store_stream(content, suffix))
        return names[-1]

    with storing():
        try:
            yield store
        finally:
            for name in names:
                if not any(m._base_manager.filter(**{c: name}).exists() for m, c in FROZEN_FILES):
                    files.erase(name)


def store_rows(
    version: Version,
    lines: Iterable[bytes],
    candidates: Candidates,
    splits: Sequence[str],
    choices: dict[str, Any],
    progress: Progress,
    before: Milestones,
    save: Callable[[], None],
) -> bool:
    """`store_version` for actions. `lines` are rows without a split; only candidates' are kept."""
    facts = Facts()
    endings = {split: line_ending(split) for split in SPLITS}
    with scratch_file() as rows, scratch_file() as index:
        rest = ((line, parse_row(line)) for line in lines)
        for done, candidate in enumerate(candidates):
            line, row = next(rest)
            while row["id"] != candidate.id:
                line, row = next(rest)
            if done % PROGRESS_EVERY == 0:
                progress("Freezing the rows", done, len(candidates))
            facts.add(row, splits[done])
            rows.write(line.removesuffix(b"}\n") + endings[splits[done]])
            index.write(index_line(candidate, row["site"], splits[done]))
        version.manifest = choices | facts.as_dict(candidates, splits)
        if has_evidence(choices):
            version.manifest["with_requests"] = dict(facts.with_requests)
        return store_version(version, rows, index, before, save)


def store_version(
    version: Version,
    rows: IO[bytes],
    index: IO[bytes] | None,
    before: Milestones,
    save: Callable[[], None],
) -> bool:
    """Fill in an unsaved version, and `save` it unless the milestones have moved from `before`."""
    with provisional_files() as store:
        # Already now: an erasure's job may be over, and would not find what a kill left.
        if milestones(version.project) != before:
            return False
        version.rows = store(rows, ".jsonl")
        version.index = store(index, ".tsv") if index else ""
        version.manifest |= {
            "version": version.name,
            "created_at": version.created_at.astimezone(UTC).isoformat(timespec="seconds"),
            "content_hash": PurePath(version.rows).stem,
        }
        with transaction.atomic():
            if unchanged := lock_if_unchanged(version.project, before):
                save()
            return unchanged


def milestones(project: Project) -> Milestones:
    """If this changes while a version is built, it may train on test data, hold erased text or
    hold part of an import.
    """
    versions = Version.every.filter(project=project)
    return versions.count(), project.erasures.count(), project.imports.count()


def lock_if_unchanged(project: Project, before: Milestones) -> bool:
    """Whether the milestones are still these. If so, they stay until the transaction ends."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    return milestones(project) == before

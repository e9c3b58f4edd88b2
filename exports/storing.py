"""Stores the files of a new version. It exists only once its row is saved, so never in part."""

from collections.abc import Iterable, Sequence
from datetime import UTC
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO, Any

from django.conf import settings
from django.db.models import Q

from exports.facts import Facts
from exports.formats.dataset import PROGRESS_EVERY, Progress, line_ending, parse_row
from exports.index import index_line
from exports.models import Version
from exports.splits import SPLITS, Candidate
from projects import files


def scratch_file() -> IO[bytes]:
    """It has no name, so a crash leaves nothing. The system's own folder may be held in memory."""
    return TemporaryFile(dir=settings.DATA_DIR)


def store_rows(
    version: Version,
    lines: Iterable[bytes],
    candidates: Sequence[Candidate],
    splits: Sequence[str],
    choices: dict[str, Any],
    progress: Progress,
) -> None:
    """Fill in an unsaved version. `lines` are rows without a split; only candidates' are kept."""
    facts = Facts()
    endings = {split: line_ending(split) for split in SPLITS}
    with scratch_file() as rows, scratch_file() as index:
        for line in lines:
            row, done = parse_row(line), facts.rows
            if done == len(candidates) or row["id"] != candidates[done].id:
                continue
            if done % PROGRESS_EVERY == 0:
                progress("Freezing the rows", done, len(candidates))
            facts.add(row)
            rows.write(line.removesuffix(b"}\n") + endings[splits[done]])
            index.write(index_line(candidates[done], row["site"], splits[done]))
        counted = facts.as_dict(candidates, splits)
        version.rows = files.store_stream(rows, ".jsonl")
        version.index = files.store_stream(index, ".tsv")
    version.manifest = choices | counted
    version.manifest |= {
        "version": version.name,
        "created_at": version.created_at.astimezone(UTC).isoformat(timespec="seconds"),
        "content_hash": PurePath(version.rows).stem,
    }


def discard_rows(version: Version) -> None:
    """For a version that will not be saved. Its files may hold what has since been erased."""
    for name in (version.rows, version.index):
        if not Version.objects.filter(Q(rows=name) | Q(index=name)).exists():
            files.erase(name)

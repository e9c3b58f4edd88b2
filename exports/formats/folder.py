"""Writes an export so that it appears whole or not at all, and replaces nobody's own files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from exports.formats import Form, find_format
from exports.formats.card import CARD, cautions, dataset_card
from exports.formats.dataset import Dataset
from exports.formats.manifest import MANIFEST, list_files, read_manifest, write_manifest
from projects.errors import BadInput
from projects.scratch import is_scratch, scratch_folder


def check_destination(folder: Path) -> None:
    """Refuse anything but a new folder, an empty one, or one that holds just an export."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise BadInput(f"{folder} is a file. Name a new or empty folder.")
    ours: set[str] = set()
    if (folder / MANIFEST).exists():
        try:
            ours = set(read_manifest(folder)["files"])
        except BadInput:
            raise _occupied(folder, MANIFEST) from None
    # By level, so that a mistaken `--out ~` is refused at once.
    tops = {name.partition("/")[0] for name in ours} | {MANIFEST}
    for entry in sorted(folder.iterdir()):
        if entry.is_dir() and entry.name not in tops and not is_scratch(entry.name):
            raise _occupied(folder, entry.name)
    for name in list_files(folder):
        if name not in ours and not is_scratch(name.partition("/")[0]):
            raise _occupied(folder, name)


def _occupied(folder: Path, name: str) -> BadInput:
    return BadInput(
        f"{folder} holds {name}, which is not part of a Foreclick export. "
        "Name a new or empty folder."
    )


def write_export(dataset: Dataset, form: Form, folder: Path) -> dict[str, Any]:
    """Write the dataset to an empty folder, and return its manifest."""
    dataset = replace(dataset, images=form.images, warnings=[], frames={})
    find_format(form.format).write(dataset, folder)
    facts = dataset.manifest | {"format": form.format}
    if not dataset.grouped:
        facts |= {"images": form.images, "warnings": [*cautions(facts), *dataset.warnings]}
    (folder / CARD).write_bytes(dataset_card(facts).encode())
    return write_manifest(folder, facts)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder to fill, which takes the place of `folder` if the block ends well."""
    check_destination(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A mounted volume cannot be renamed, and a shell would be left behind in the old folder.
    fixed = folder.exists() and (
        folder.is_mount() or folder == Path.cwd() or not os.access(folder.parent, os.W_OK)
    )
    with scratch_folder(folder if fixed else folder.parent) as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        new.mkdir()
        yield new
        # Again, as writing can take minutes.
        check_destination(folder)
        if fixed:
            old.mkdir()
            earlier = [path for path in _manifest_last(folder) if not is_scratch(path.name)]
            moves = [(path, old / path.name) for path in earlier]
            moves += [(path, folder / path.name) for path in _manifest_last(new)]
        else:
            moves = [(folder, old)] if folder.exists() else []
            moves.append((new, folder))
        _move_all(moves)


def _manifest_last(folder: Path) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda path: path.name == MANIFEST)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise

"""Checks an export on its own, without the database: its hashes, then its split rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from annotator.sites.names import Parts, site_name
from exports.formats import FORMATS, GROUPED_FORMATS, find_format
from exports.formats.dataset import Row, is_grouped
from exports.formats.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    file_hash,
    list_files,
    manifest_bytes,
    read_manifest,
)
from exports.splits import SPLITS, Candidate
from exports.splits.groups import GROUP_SPLITS
from exports.splits.leaks import find_leaks
from projects.errors import BadInput


@dataclass(frozen=True)
class Verification:
    files: int
    actions: int
    problems: list[str]
    unit: str


class _ActionRules:
    noun, formats, splits = "action", list(FORMATS), SPLITS

    def __init__(self) -> None:
        self.rows: list[tuple[Candidate, str]] = []
        self.companies: dict[str, set[str]] = defaultdict(set)

    def add(self, row: Row, split: str) -> None:
        if not isinstance(row["id"], str):
            raise ValueError("an id is not text")
        self.rows.append((candidate := Candidate.of(row), split))
        for site in _sites(row):
            self.companies[site].add(candidate.site)

    def leaks(self) -> Iterator[str]:
        yield from find_leaks(self.rows)
        for site, own in self.companies.items():
            if len(own) > 1:
                yield f"The site {site} is filed under {' and '.join(sorted(own))}."


class _GroupRules:
    noun, formats, splits = "row", GROUPED_FORMATS, GROUP_SPLITS

    def __init__(self, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        self.places: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, row: Row, split: str) -> None:
        for column in ("id", *self.manifest["together"]):
            self.places[column, str(row[column])].add(split)

    def leaks(self) -> Iterator[str]:
        for (column, value), splits in self.places.items():
            if len(splits) > 1:
                yield f"The {column} {value[:80]} is in {' and '.join(sorted(splits))}."


def verify_export(folder: Path) -> Verification:
    manifest = read_manifest(folder)
    rules = _GroupRules(manifest) if is_grouped(manifest) else _ActionRules()
    format = manifest.get("format")
    if manifest.get("format_version") != FORMAT_VERSION or format not in rules.formats:
        raise BadInput(
            f"{folder / MANIFEST} is damaged, or was written by a newer Foreclick. "
            "Export the version again, or upgrade."
        )
    problems = list(_check_files(folder, manifest))
    labels: dict[str, Counter[str]] = {split: Counter() for split in rules.splits}
    unread = False
    reader = find_format(manifest["format"])
    for split in labels:
        try:
            for row in reader.read(folder, split):
                rules.add(row, split)
                labels[split][row["label"]] += 1
                if row.get("split", split) != split:
                    problems.append(
                        f"The {rules.noun} {row['id']} is in {split}, but says otherwise."
                    )
        # The parsers have countless ways to fail on a damaged file, and each means the same.
        except Exception as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            problems.append(f"The split {split} cannot be read: {cause[:200]}")
            unread = True
    # Rules such as "this site is also in train" cannot be judged with a split unread.
    if not unread:
        leaks = [f"Leak: {leak}" for leak in rules.leaks()]
        problems = [*leaks, *problems, *_check_counts(labels, manifest)]
    count = sum(own.total() for own in labels.values())
    return Verification(len(manifest["files"]), count, problems, f"{rules.noun}s")


def _sites(row: dict[str, Any]) -> Iterator[str]:
    """By its address too, which is what a model sees, whatever the column says."""
    yield row["site"]
    # A black-out may have taken part of the host.
    with suppress(BadInput):
        names = [site_name(row["url"], parts) for parts in Parts]
        # The column may name the part of a divided site that the address is in.
        yield from names[-1:] if row["site"] in names else names


def _check_files(folder: Path, manifest: dict[str, Any]) -> Iterator[str]:
    if manifest_bytes(manifest) != (folder / MANIFEST).read_bytes():
        yield f"{MANIFEST} was changed: its checksum does not match."
    listed, present = manifest["files"], list_files(folder)
    for name in sorted(listed.keys() - present):
        yield f"{name} is missing."
    # Only what is in the folder is opened, whatever paths the manifest names.
    for name in present:
        if name not in listed:
            yield f"{name} was added: it is not in the manifest."
        elif not (folder / name).is_file() or file_hash(folder / name) != listed[name]:
            yield f"{name} was changed: its SHA-256 hash does not match the manifest."


def _check_counts(labels: dict[str, Counter[str]], manifest: dict[str, Any]) -> Iterator[str]:
    try:
        stated = {split["name"]: Counter(split["labels"]) for split in manifest["splits"]}
    except (KeyError, TypeError):
        yield f"{MANIFEST} does not list the splits."
        return
    for split, found in labels.items():
        if found != stated.get(split):
            yield f"The split {split} does not have the label counts that the manifest states."

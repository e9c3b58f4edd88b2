"""A version's actions in brief, a line each: what later splits and diffs need of it.

It is a tenth of the size of the rows, and holds no text from a page.
"""

from collections.abc import Callable, Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from annotator.sites.names import registrable_name
from annotator.sites.sites import site_finder
from exports.formats.dataset import Progress, no_progress
from exports.importing.models import ImportedRow
from exports.splits import Candidate
from exports.splits.candidates import LOOK_BYTES, group_of, look_of
from exports.splits.history import History
from exports.versions.models import Version
from projects import files
from projects.errors import BadInput
from projects.models import Project


class Entry(NamedTuple):
    id: str
    # Its own, so that aliases made later apply to it.
    site: str
    look: str
    label: str
    split: str


def index_line(candidate: Candidate, site: str, split: str) -> bytes:
    look = candidate.group[:LOOK_BYTES].hex()
    return f"{candidate.id}\t{site}\t{look}\t{candidate.label}\t{split}\n".encode()


def read_index(version: Version) -> Iterator[Entry]:
    with files.open_file(version.index) as lines:
        for line in lines:
            yield Entry._make(line.decode().removesuffix("\n").split("\t"))


def holds_any(version: Version, ids: set[str]) -> bool:
    if not ids:
        return False
    wanted = {one.encode() for one in ids}
    beginnings = np.array(list(wanted), "S8").view("<u8")
    for block in files.blocks_of_lines(version.index):
        # Only the lines that begin as one of the ids does are looked at one by one.
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        starts = np.append(0, ends[:-1] + 1)
        words = np.ndarray(len(block) - 7, "<u8", block, strides=1)
        for start in starts[np.isin(words[starts], beginnings)].tolist():
            if block[start : block.index(b"\t", start)] in wanted:
                return True
    return False


def read_history(
    project: Project, aliases: dict[str, str], progress: Progress = no_progress
) -> History:
    """What the project's versions did, and the exports that it imported.

    A closed version speaks through its successor.
    """
    history = History()
    _add_imported(history, project, aliases)
    indexed = [version for version in project.versions.order_by("pk") if version.index]
    site_now = _renamer(project) if indexed else attrgetter("site")
    for done, version in enumerate(indexed):
        progress("Reading earlier versions", done, len(indexed))
        for entry in read_index(version):
            site = site_now(entry)
            site = aliases.get(site, site)
            history.add(entry.id, site, group_of(bytes.fromhex(entry.look), site), entry.split)
    return history


def _add_imported(history: History, project: Project, aliases: dict[str, str]) -> None:
    names = ("url", "element_text", "tag_head", "operation")
    rows = ImportedRow.objects.filter(project=project).exclude(split="").exclude(action__url="")
    fields = ("uid", "site__name", *names)
    found = rows.values_list("split", *(f"action__{name}" for name in fields))
    for split, uid, site, *element in found.iterator():
        look = look_of(dict(zip(names, element, strict=True), site=site))
        site = aliases.get(site, site)
        history.add(str(uid), site, group_of(look, site), split, imported=True)


def _renamer(project: Project) -> Callable[[Entry], str]:
    """Gives an entry's site as it is named now, though sites were divided or joined since."""
    names = dict(project.sites.values_list("pk", "name"))
    parts = [pk for pk, name in names.items() if name != registrable_name(name)]
    moved = {
        str(uid): names[site]
        for site in parts
        for uid in project.actions.filter(site=site).values_list("uid", flat=True)
    }
    site_of = site_finder(project)

    @cache
    def by_name(name: str) -> str:
        try:
            return site_of(name).name
        except BadInput:  # An IPv6 address without its brackets.
            return name

    return lambda entry: moved.get(entry.id) or by_name(entry.site)

"""A version's actions in brief, a line each: what later splits and diffs need of it.

It is a tenth of the size of the rows, and holds no text from a page.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exports.formats.dataset import Progress, no_progress
from exports.models import Version
from exports.splits import Candidate, History
from exports.splits.candidates import group_of
from exports.splits.likeness import LOOK_BYTES
from projects import files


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
    wanted = {one.encode() for one in ids}
    with files.open_file(version.index) as lines:
        return any(line.partition(b"\t")[0] in wanted for line in lines)


def read_history(
    versions: Sequence[Version], aliases: dict[str, str], progress: Progress = no_progress
) -> History:
    """What these versions did, oldest first. A closed one speaks through its successor."""
    history = History()
    indexed = [version for version in versions if version.index]
    for done, version in enumerate(indexed):
        progress("Reading earlier versions", done, len(indexed))
        for entry in read_index(version):
            site = aliases.get(entry.site, entry.site)
            history.add(entry.id, site, group_of(bytes.fromhex(entry.look), site), entry.split)
    return history

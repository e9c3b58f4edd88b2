"""Candidates as columns: a million take 90 MB, where as objects they would take 350.

Groups and ids are compared by Python's keyed 64-bit hash, which means nothing in another process.
Among a million, two are mistaken for each other once in 30 million runs.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exports.splits.candidates import Candidate
from projects.labels import LABELS

Numbers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


class Profile(NamedTuple):
    """The part of a candidate that many share."""

    site: str
    domain: str
    long_tail: bool
    label: str
    exam: bool
    kinds: tuple[str, ...]


def each(numbers: NDArray[Any]) -> Iterator[Any]:
    """As Python's own values, without a list of them all."""
    for start in range(0, len(numbers), 4096):
        yield from numbers[start : start + 4096].tolist()


class Candidates:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        # Each one's id and then its group, between three of the `_ends`.
        self._text = text = bytearray()
        self._ends, self._identities = array("I", [0]), array("q")
        groups, profiles = array("q"), array("I")
        numbers: dict[tuple[Any, ...], int] = defaultdict(count().__next__)
        for id, site, domain, long_tail, group, label, identity, exam, kinds in candidates:
            text += id.encode()
            self._ends.append(len(text))
            text += group
            self._ends.append(len(text))
            self._identities.append(identity)
            groups.append(hash(group))
            profiles.append(numbers[site, domain, long_tail, label, exam, kinds])
        self._profiles = list(map(Profile._make, numbers))
        self._groups, self._profile = np.asarray(groups), np.asarray(profiles)
        self._rows: Numbers = np.arange(len(groups), dtype=np.int32)

    @classmethod
    def of(cls, candidates: Iterable[Candidate]) -> "Candidates":
        return candidates if isinstance(candidates, Candidates) else cls(candidates)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Candidate]:
        for row, number in zip(each(self._rows), each(self._profile[self._rows]), strict=True):
            site, domain, long_tail, label, exam, kinds = self._profiles[number]
            id, group, identity = self._id(row), self._group(row), self._identities[row]
            yield Candidate(id, site, domain, long_tail, group, label, identity, exam, kinds)

    def where(self, chosen: Flags | Numbers) -> "Candidates":
        part = copy(self)
        part._rows = self._rows[chosen]
        return part

    def column(self, value: Callable[[Profile], int], kind: type = np.int32) -> NDArray[Any]:
        values: NDArray[Any] = np.array(list(map(value, self._profiles)), kind)
        return np.asarray(values[self._profile[self._rows]])

    def flags(self, test: Callable[[Profile], object]) -> Flags:
        return self.column(lambda profile: bool(test(profile)), bool)

    def profiles(self) -> Counter[Profile]:
        """In the order in which they first appear."""
        counts = Counter(each(self._profile[self._rows]))
        return Counter({self._profiles[number]: n for number, n in counts.items()})

    def count_by(self, name: str) -> Counter[Any]:
        counts: Counter[Any] = Counter()
        for profile, n in self.profiles().items():
            counts[getattr(profile, name)] += n
        return counts

    def labels(self) -> Numbers:
        return self.column(lambda profile: LABELS.index(profile.label), np.int8)

    def groups(self) -> Iterator[bytes]:
        return map(self._group, each(self._rows))

    def group_hashes(self) -> Numbers:
        return self._groups[self._rows]

    def group_sizes(self) -> Numbers:
        return np.unique(self.group_hashes(), return_counts=True)[1]

    def id_hashes(self) -> Numbers:
        return np.fromiter(map(hash, map(self._id, each(self._rows))), np.int64, len(self))

    def _id(self, row: int) -> str:
        return self._text[self._ends[2 * row] : self._ends[2 * row + 1]].decode()

    def _group(self, row: int) -> bytes:
        return bytes(self._text[self._ends[2 * row + 1] : self._ends[2 * row + 2]])


class Hashes:
    """A set of ids or groups, in eight bytes for each."""

    def __init__(self, values: Iterable[str | bytes] = ()) -> None:
        self._sorted, self._new = np.empty(0, np.int64), array("q", map(hash, values))

    def add(self, value: str | bytes) -> None:
        self._new.append(hash(value))
        if len(self._new) > max(len(self._sorted), 10_000):
            self._sort()

    def __bool__(self) -> bool:
        return bool(len(self._sorted) or self._new)

    def __contains__(self, value: str | bytes) -> bool:
        return bool(self.holds(np.array([hash(value)]))[0])

    def holds(self, hashes: Numbers) -> Flags:
        if not self:
            return np.zeros(len(hashes), bool)
        self._sort()
        return np.asarray(
            self._sorted.take(self._sorted.searchsorted(hashes), mode="clip") == hashes
        )

    def _sort(self) -> None:
        if self._new:
            both = np.concatenate([self._sorted, self._new])
            both.sort()
            self._sorted, self._new = both[np.append(True, both[1:] != both[:-1])], array("q")


def look_alikes(given: Iterable[Candidate]) -> list[list[Candidate]]:
    """The groups of near-duplicates that have more than one label."""
    candidates = Candidates.of(given)
    hashes = candidates.group_hashes()
    order = hashes.argsort()
    ordered, numbers = hashes[order], candidates.labels()[order]
    differing = ordered[1:][(ordered[1:] == ordered[:-1]) & (numbers[1:] != numbers[:-1])]
    found = list(candidates.where(np.isin(hashes, differing)))
    labels = {candidate.group: candidate.label for candidate in found}
    mixed: dict[bytes, list[Candidate]] = {c.group: [] for c in found if c.label != labels[c.group]}
    for candidate in found:
        mixed[candidate.group].append(candidate)
    return list(mixed.values())


def conflicts(group: Sequence[Candidate]) -> list[list[Candidate]]:
    """Among look-alikes, the copies of one action that have more than one label. One is wrong."""
    copies = defaultdict(list)
    for candidate in group:
        copies[candidate.identity].append(candidate)
    return [own for own in copies.values() if len({candidate.label for candidate in own}) > 1]

"""The groups, sites and domains that must stay whole, and seeded draws of them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import mul
from typing import TypeVar

from projects.labels import LABELS

Counts = Sequence[float]


@dataclass(eq=False, slots=True)
class Unit:
    """A group of duplicates and of the senders of one kind, a site or a domain."""

    key: bytes
    # Actions per label, in the order of LABELS.
    counts: Sequence[int]
    # Whether an earlier version let a model learn from it.
    trained: bool


U = TypeVar("U", bound=Unit)


def total(units: Iterable[Unit]) -> list[int]:
    counts = [0] * len(LABELS)
    for unit in units:
        for index, count in enumerate(unit.counts):
            counts[index] += count
    return counts


def digests(keys: Iterable[bytes], salt: str) -> Iterator[bytes]:
    prefix = f"{salt}\n".encode()
    return (hashlib.sha256(prefix + key).digest()[:12] for key in keys)


def shuffled(units: Iterable[U], salt: str) -> list[U]:
    """An order that depends on the salt and the units' keys, and on nothing else."""
    return sorted(units, key=lambda unit: next(digests([unit.key], salt)))


def minus(wanted: Counts, counts: Counts) -> Counts:
    return [want - count for want, count in zip(wanted, counts, strict=True)]


def miss(wanted: Counts) -> float:
    return sum(want * want for want in wanted)


def helps(unit: Unit, wanted: Counts) -> bool:
    """Whether taking it lowers `miss`, with the squares multiplied out."""
    return sum(map(mul, unit.counts, unit.counts)) < 2 * sum(map(mul, unit.counts, wanted))


def fit(unit: Unit, wanted: Counts) -> tuple[bool, float]:
    """Least for a split's best first unit: any that fits, then the least oversized."""
    return unit.trained, 0 if helps(unit, wanted) else miss(minus(wanted, unit.counts))


def fill(units: Iterable[U], wanted: Counts, take: Callable[[U], bool]) -> Counts:
    """Offer `take` each unit that brings the split closer, and return what is still wanted."""
    for unit in units:
        if helps(unit, wanted) and take(unit):
            wanted = minus(wanted, unit.counts)
            if max(wanted) <= 0.5:
                break
    return wanted


@dataclass(eq=False, slots=True)
class Site(Unit):
    name: str
    domain: str
    # Groups that it can give to other splits and still be in train.
    spare: int
    # Earlier versions tested on all its groups.
    tested: bool
    # Some group has no exam or gold item.
    testable: bool
    imported: bool
    # No draw may hold it out.
    kept: bool
    # Nor its domain.
    keeps_domain: bool
    held: bool = False


@dataclass(eq=False, slots=True)
class Domain(Unit):
    sites: list[Site]

    @property
    def kept(self) -> bool:
        return any(site.keeps_domain or site.imported for site in self.sites)


def open_domains(sites: list[Site]) -> list[Domain]:
    members = defaultdict(list)
    for site in sites:
        members[site.domain].append(site)
    return [
        Domain(name.encode(), total(own), any(site.trained for site in own), own)
        for name, own in members.items()
        if not all(site.held for site in own)
    ]

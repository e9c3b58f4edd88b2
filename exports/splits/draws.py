"""The groups, sites and domains that must stay whole, and seeded draws of them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import mul
from typing import TypeVar

from exports.splits.candidates import Candidate, History, ties
from exports.splits.names import (
    CROSS_ACTION,
    CROSS_WEBSITE,
    PINNABLE,
    TRAIN,
    VALIDATION,
    SplitSettings,
)
from projects.labels import LABELS

Counts = Sequence[float]
_NONE = (0,) * len(LABELS)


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


def shuffled(units: Iterable[U], salt: str) -> list[U]:
    """An order that depends on the salt and the units' keys, and on nothing else."""
    prefix = f"{salt}\n".encode()
    return sorted(units, key=lambda unit: hashlib.sha256(prefix + unit.key).digest()[:12])


def minus(wanted: Counts, counts: Counts) -> Counts:
    return [want - count for want, count in zip(wanted, counts, strict=True)]


def miss(wanted: Counts) -> float:
    return sum(want * want for want in wanted)


def helps(unit: Unit, wanted: Counts) -> bool:
    """Whether taking it lowers `miss`, with the squares multiplied out."""
    return sum(map(mul, unit.counts, unit.counts)) < 2 * sum(map(mul, unit.counts, wanted))


def best_first(units: Iterable[U], wanted: Counts) -> list[U]:
    """For a split's first unit: those that fit, in the given order, then the least oversized."""

    def rank(unit: U) -> tuple[bool, float]:
        return unit.trained, 0 if helps(unit, wanted) else miss(minus(wanted, unit.counts))

    return sorted(units, key=rank)


def fill(units: Iterable[U], wanted: Counts, take: Callable[[U], bool]) -> Counts:
    """Offer `take` each unit that brings the split closer, and return what is still wanted."""
    for unit in units:
        if helps(unit, wanted) and take(unit):
            wanted = minus(wanted, unit.counts)
            if max(wanted) <= 0.5:
                break
    return wanted


@dataclass(eq=False, slots=True)
class Group(Unit):
    site: str
    split: str = TRAIN
    pin: str = ""
    exam: bool = False
    # Train or validation, if an export that was imported had it there. No draw moves it.
    imported: str = ""


@dataclass(eq=False, slots=True)
class Site(Unit):
    name: str
    domain: str
    groups: list[Group] = field(default_factory=list)
    held: bool = False
    # No draw may hold it out.
    kept: bool = False
    # Nor its domain.
    keeps_domain: bool = False

    @property
    def imported(self) -> bool:
        return any(group.imported for group in self.groups)

    @property
    def spare(self) -> int:
        """Groups that it can give to other splits and still be in train."""
        return len(self.groups) - 1


@dataclass(eq=False, slots=True)
class Domain(Unit):
    sites: list[Site]

    @property
    def kept(self) -> bool:
        return any(site.keeps_domain or site.imported for site in self.sites)


def gather(
    candidates: Sequence[Candidate], settings: SplitSettings, history: History
) -> tuple[list[Site], dict[bytes, Group]]:
    sites: dict[str, Site] = {}
    groups: dict[bytes, Group] = {}
    pins, tied = settings.pinned("action"), ties(candidates)
    for candidate in candidates:
        name, key = candidate.site, tied.get(candidate.group, candidate.group)
        if (site := sites.get(name)) is None:
            trained = name in history.trained_sites
            site = Site(name.encode(), _NONE, trained, name, candidate.domain)
            sites[name] = site
        if (group := groups.get(key)) is None:
            group = groups[key] = Group(key, _NONE, False, name)
            site.groups.append(group)
        groups[candidate.group] = group
        group.trained |= candidate.group in history.trained_groups
        if history.tested(candidate):
            group.split = CROSS_ACTION
        if (split := history.imported.get(candidate.id)) in (TRAIN, VALIDATION):
            group.imported = split or ""
        if pin := pins.get(candidate.id):
            # Of two pins on near-duplicates, the one further from train wins.
            group.pin = max(pin, group.pin or TRAIN, key=PINNABLE["action"].index)
        group.exam |= candidate.exam
        group.counts = _one_more(tuple(group.counts), candidate.label)
    for site in sites.values():
        site.counts = total(site.groups)
        _note_pins(site, settings)
    return list(sites.values()), groups


@lru_cache(maxsize=256)
def _one_more(counts: tuple[int, ...], label: str) -> tuple[int, ...]:
    """Cached, so that the many groups with equal counts share them."""
    return tuple(count + (own == label) for count, own in zip(counts, LABELS, strict=True))


def _note_pins(site: Site, settings: SplitSettings) -> None:
    pin = settings.pinned("site").get(site.name)
    site.kept = pin == TRAIN or any(group.pin for group in site.groups)
    site.keeps_domain = (
        site.kept or pin == CROSS_WEBSITE or settings.pinned("domain").get(site.domain) == TRAIN
    )


def open_domains(sites: list[Site]) -> list[Domain]:
    members = defaultdict(list)
    for site in sites:
        members[site.domain].append(site)
    return [
        Domain(name.encode(), total(own), any(site.trained for site in own), own)
        for name, own in members.items()
        if not all(site.held for site in own)
    ]

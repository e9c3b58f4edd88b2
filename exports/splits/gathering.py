"""Sorts candidates into the groups that must stay whole, and those into their sites."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from exports.splits.candidates import ties
from exports.splits.columns import Candidates, Flags, Hashes, Numbers, each
from exports.splits.draws import Site, Unit, digests
from exports.splits.history import History
from exports.splits.names import (
    CROSS_ACTION,
    CROSS_WEBSITE,
    PINNABLE,
    SPLITS,
    TRAIN,
    SplitSettings,
)
from projects.labels import LABELS

# Splits as numbers. Those that an action can be pinned to come first, in their own order.
NAMES = list(dict.fromkeys([*PINNABLE["action"], *SPLITS]))
CODES = {name: code for code, name in enumerate(NAMES)}
NONE = -1


@dataclass(eq=False, slots=True)
class Group(Unit):
    number: int
    site: int


class Groups:
    """Duplicates and the senders of one request kind. A column has a value for each group."""

    def __init__(self, candidates: Candidates, settings: SplitSettings, history: History) -> None:
        # Each candidate's group, and for each group a candidate that has its key.
        self.of_candidate, self._keyed = _numbered(candidates)
        size, hashes = len(self._keyed), candidates.group_hashes()
        self.counts = np.zeros((size, len(LABELS)), np.int32)
        np.add.at(self.counts, (self.of_candidate, candidates.labels()), 1)
        self.exam = self._any(candidates.flags(lambda profile: profile.exam))
        self.trained = self._any(history.trained_groups.holds(hashes))
        tested = self._any(history.tested_groups.holds(hashes))
        self.pin = np.full(size, NONE, np.int8)
        # Train or validation, if an export that was imported had it there. No draw moves it.
        self.imported = np.full(size, NONE, np.int8)
        pins = settings.pinned("action")
        if history.tested_ids or pins or any(history.imported.values()):
            ids = candidates.id_hashes()
            tested |= self._any(history.tested_ids.holds(ids))
            self._note_imported(ids, history)
            # Of two pins on near-duplicates, the one further from train wins.
            for split in PINNABLE["action"]:
                pinned = Hashes(id for id, pin in pins.items() if pin == split)
                self.pin[self._any(pinned.holds(ids))] = CODES[split]
        self.split = np.where(tested, CODES[CROSS_ACTION], CODES[TRAIN]).astype(np.int8)
        domains: dict[str, str] = {}
        for profile in candidates.profiles():
            domains.setdefault(profile.site, profile.domain)
        places = {name: place for place, name in enumerate(domains)}
        self.site = self._keyed.column(lambda profile: places.get(profile.site, NONE))
        self.sites = list(self._sites(domains, settings, history))

    def per_site(self, chosen: Flags) -> list[int]:
        return list(
            np.bincount(self.site[chosen], minlength=self.site.max(initial=NONE) + 1).tolist()
        )

    def of_sites(self, flags: list[bool]) -> Flags:
        return np.asarray(np.array(flags, bool)[self.site])

    def total(self, chosen: Flags) -> list[int]:
        return list(self.counts[chosen].sum(axis=0).tolist())

    def shuffled(self, chosen: Flags, salt: str) -> Numbers:
        """In the order of `draws.shuffled`."""
        found = np.fromiter(digests(self._keyed.where(chosen).groups(), salt), "S12")
        return np.flatnonzero(chosen)[found.argsort(kind="stable")]

    def units(self, numbers: Numbers) -> Iterator[Group]:
        keys = self._keyed.where(numbers).groups()
        columns = self.counts[numbers], self.trained[numbers], numbers, self.site[numbers]
        return map(Group, keys, *map(each, columns))

    def _any(self, candidates: Flags) -> Flags:
        found = np.zeros(len(self._keyed), bool)
        found[self.of_candidate[candidates]] = True
        return found

    def _note_imported(self, ids: Numbers, history: History) -> None:
        """A group's last such candidate decides."""
        codes = np.full(len(ids), NONE, np.int8)
        for split, own in history.imported.items():
            codes[own.holds(ids)] = CODES[split]
        places = np.flatnonzero(codes != NONE)[::-1]
        groups, last = np.unique(self.of_candidate[places], return_index=True)
        self.imported[groups] = codes[places[last]]

    def _sites(
        self, domains: dict[str, str], settings: SplitSettings, history: History
    ) -> Iterator[Site]:
        counts = np.zeros((len(domains), len(LABELS)), np.int32)
        np.add.at(counts, self.site, self.counts)
        sizes, pinned = self.per_site(self.site != NONE), self.per_site(self.pin != NONE)
        untested = self.per_site(self.split != CODES[CROSS_ACTION])
        testable, imported = self.per_site(~self.exam), self.per_site(self.imported != NONE)
        for n, (name, domain) in enumerate(domains.items()):
            pin = settings.pinned("site").get(name)
            kept = pin == TRAIN or bool(pinned[n])
            yield Site(
                *(name.encode(), counts[n].tolist(), name in history.trained_sites, name, domain),
                spare=sizes[n] - 1,
                tested=not untested[n],
                testable=bool(testable[n]),
                imported=bool(imported[n]),
                kept=kept,
                keeps_domain=kept
                or pin == CROSS_WEBSITE
                or settings.pinned("domain").get(domain) == TRAIN,
            )


def _numbered(candidates: Candidates) -> tuple[Numbers, Candidates]:
    hashes = candidates.group_hashes()
    distinct, first = np.unique(hashes, return_index=True)
    tied = ties(candidates.where(candidates.flags(lambda profile: profile.kinds)))
    members, roots = (
        distinct.searchsorted(np.fromiter(map(hash, keys), np.int64))
        for keys in (tied, tied.values())
    )
    is_root = np.ones(len(distinct), bool)
    is_root[members[members != roots]] = False
    number = is_root.cumsum(dtype=np.int32) - 1
    number[members] = number[roots]
    return number[distinct.searchsorted(hashes)], candidates.where(first[is_root])

"""What a version would hold. Domains are held out, then sites, then groups; the rest is train."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from exports.splits import names
from exports.splits.candidates import Candidate, ties
from exports.splits.columns import Candidates, Flags, Hashes, Numbers, conflicts, each, look_alikes
from exports.splits.draws import Counts, fill, fit, minus, total
from exports.splits.gathering import CODES, NAMES, NONE, Group, Groups
from exports.splits.history import History
from exports.splits.holdout import hold_out
from exports.splits.names import (
    CROSS_ACTION,
    CROSS_DOMAIN,
    CROSS_WEBSITE,
    LONG_TAIL,
    TRAIN,
    VALIDATION,
    SplitSettings,
)

# Where a domain or a site may be although it is pinned to train.
_NOT_HELD_OUT = {names.TRAIN, names.VALIDATION, names.CROSS_ACTION}
_ALLOWED = {
    ("domain", names.TRAIN): _NOT_HELD_OUT | {names.CROSS_WEBSITE},
    ("site", names.TRAIN): _NOT_HELD_OUT,
}


def assign_splits(
    candidates: Iterable[Candidate], settings: SplitSettings, history: History
) -> list[str]:
    """The split of each candidate, in the order given."""
    return _named(_assign(Candidates.of(candidates), settings, history))


def _named(codes: Numbers) -> list[str]:
    return [NAMES[code] for code in each(codes)]


def _assign(candidates: Candidates, settings: SplitSettings, history: History) -> Numbers:
    drawn = candidates.flags(lambda profile: not profile.long_tail)
    groups = Groups(candidates.where(drawn), settings, history)
    sites = groups.sites
    everything = total(sites)
    hold_out(sites, [n * settings.test_percent / 100 for n in everything], settings, history)
    in_train = {site.domain for site in sites if not site.held}
    is_open = groups.of_sites([not site.held for site in sites])
    groups.split[~is_open] = CODES[CROSS_DOMAIN]
    held_alone = groups.of_sites([site.held and site.domain in in_train for site in sites])
    groups.split[held_alone] = CODES[CROSS_WEBSITE]
    _place_pinned(groups)
    # Whole sites and domains may have taken far more than their two shares. The other splits then
    # shrink along with train, rather than at its cost.
    expected = 1 - 2 * settings.test_percent / 100
    pairs = zip(everything, groups.total(is_open), strict=True)
    base = [min(n, left / expected) for n, left in pairs]
    shares = {CROSS_ACTION: settings.test_percent, VALIDATION: settings.validation_percent}
    for split, percent in shares.items():
        _hold_groups(groups, split, [n * percent / 100 for n in base], settings.seed)
    codes = np.full(len(candidates), CODES[LONG_TAIL], np.int8)
    codes[drawn] = groups.split[groups.of_candidate]
    return codes


def mend_splits(candidates: Sequence[Candidate], splits: Sequence[str]) -> list[str]:
    """After some actions have gone, the fewest moves that make the rest keep the rules again."""
    splits = _reunited(candidates, splits)
    of_site: dict[str, set[str]] = defaultdict(set)
    for candidate, split in zip(candidates, splits, strict=True):
        of_site[candidate.site].add(split)
    in_train = {c.domain for c in candidates if of_site[c.site] & {TRAIN, VALIDATION}}

    def mended(candidate: Candidate, split: str) -> str:
        own = of_site[candidate.site]
        if TRAIN in own or split in (LONG_TAIL, CROSS_DOMAIN):
            return split
        if VALIDATION in own:
            return TRAIN if split == VALIDATION else split
        return CROSS_WEBSITE if candidate.domain in in_train else CROSS_DOMAIN

    return list(map(mended, candidates, splits))


def _reunited(candidates: Sequence[Candidate], splits: Sequence[str]) -> list[str]:
    """A black-out can make two kinds, or two looks, one. The split further from train wins."""
    tied, order = ties(candidates), {TRAIN: 0, VALIDATION: 1}
    keys = [tied.get(candidate.group, candidate.group) for candidate in candidates]
    places = dict(sorted(zip(keys, splits, strict=True), key=lambda pair: order.get(pair[1], 2)))
    return [places[key] for key in keys]


def _place_pinned(groups: Groups) -> None:
    untested = groups.split == CODES[TRAIN]
    for chosen in (groups.imported, groups.pin):
        np.copyto(groups.split, chosen, where=untested & (chosen != NONE))
    left = groups.per_site(groups.split == CODES[TRAIN])
    for number, site in enumerate(groups.sites):
        if not (site.held or left[number]):
            own = groups.units(np.flatnonzero(untested & (groups.site == number)))
            back = min(own, key=lambda g: (groups.split[g.number] == CODES[CROSS_ACTION], g.key))
            groups.split[back.number] = CODES[TRAIN]


def _hold_groups(groups: Groups, split: str, wanted: Counts, seed: int) -> None:
    already = groups.total(groups.split == CODES[split])
    wanted = minus(wanted, already)
    in_train = groups.split == CODES[TRAIN]
    left = groups.per_site(in_train)
    spare = sum(count - 1 for count in left if count)
    free = in_train & ~groups.exam & (groups.pin == NONE) & (groups.imported == NONE)
    order = groups.shuffled(free, f"{seed} {split}")
    empty = not any(already)

    def take(group: Group) -> bool:
        nonlocal spare, empty
        kept_for_validation = split == CROSS_ACTION and spare == 1 and not empty
        if left[group.site] == 1 or kept_for_validation:
            return False
        left[group.site] -= 1
        spare -= 1
        empty = False
        groups.split[group.number] = CODES[split]
        return True

    # A test split grows from what no earlier version trained on. Validation may change freely.
    drawn = order if split == VALIDATION else order[~groups.trained[order]]
    fill(groups.units(drawn), wanted, take)
    if empty:
        able = (group for group in groups.units(order) if left[group.site] > 1)
        if best := min(able, key=lambda group: fit(group, wanted), default=None):
            take(best)


@dataclass(frozen=True)
class Plan:
    kept: Candidates
    splits: list[str]
    # Left out: copies of one action with different labels, which go back to review.
    conflicts: list[list[Candidate]]
    # Left out: exam and gold items whose only lawful place is a test split.
    exam_left_out: int
    # Test actions that an earlier version let a model learn from.
    trained_on_before: int
    # Why a pin does not hold, by its kind and name.
    unmet_pins: dict[tuple[str, str], str]


def plan_splits(given: Iterable[Candidate], settings: SplitSettings, history: History) -> Plan:
    sound = Candidates.of(given)
    clashes = [copies for group in look_alikes(sound) for copies in conflicts(group)]
    if disputed := Hashes(candidate.id for copies in clashes for candidate in copies):
        sound = sound.where(~disputed.holds(sound.id_hashes()))
    codes = _assign(sound, settings, history)
    tested = np.isin(codes, [CODES[split] for split in names.TEST_SPLITS])
    stays = ~(tested & sound.flags(lambda profile: profile.exam))
    trained = int(history.trained_groups.holds(sound.where(tested & stays).group_hashes()).sum())
    kept, codes = sound.where(stays), codes[stays]
    unmet = dict(_unmet_pins(kept, codes, settings, history))
    return Plan(kept, _named(codes), clashes, len(sound) - len(kept), trained, unmet)


def _unmet_pins(
    kept: Candidates, codes: Numbers, settings: SplitSettings, history: History
) -> Iterator[tuple[tuple[str, str], str]]:
    for kind, pins in settings.pins.items():
        if not pins:
            continue
        pinned, matched, reasons = _pinned(kept, kind, pins), set(), {}
        for candidate, split in zip(kept.where(pinned), _named(codes[pinned]), strict=True):
            matched.add(name := getattr(candidate, "id" if kind == "action" else kind))
            pin = pins[name]
            if name not in reasons and split not in _ALLOWED.get((kind, pin), {pin}):
                reasons[name] = _why_unmet(candidate, split, pin, history)
        for name in pins:
            if name not in matched:
                yield (kind, name), "It matches no action that goes into the version."
            elif name in reasons:
                yield (kind, name), reasons[name]


def _pinned(kept: Candidates, kind: str, pins: dict[str, str]) -> Flags:
    if kind == "action":
        return Hashes(pins).holds(kept.id_hashes())
    # A long-tail site is held out whatever its domain.
    return kept.flags(lambda p: getattr(p, kind) in pins and not (kind == "domain" and p.long_tail))


def _why_unmet(candidate: Candidate, split: str, pin: str, history: History) -> str:
    place = f"It is in {names.TITLES[split]}"
    if candidate.long_tail:
        return f"{place}, as its site is marked long-tail."
    tested = history.tested(candidate) or candidate.site in history.held_sites
    if tested and pin not in (names.CROSS_WEBSITE, names.CROSS_DOMAIN):
        return f"{place}: an earlier version tested on it, and test data never moves to train."
    if split == names.CROSS_DOMAIN:
        return f"{place}, as no site of its domain is in train."
    return (
        f"{place}: a narrower pin wins, near-duplicates and the senders of one request kind stay "
        "together, and a site needs train."
    )

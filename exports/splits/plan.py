"""What a version would hold. Domains are held out, then sites, then groups; the rest is train."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from exports.splits import names
from exports.splits.candidates import Candidate, History, conflicts, ties
from exports.splits.draws import (
    Counts,
    Group,
    Site,
    best_first,
    fill,
    gather,
    minus,
    shuffled,
    total,
)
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
    candidates: Sequence[Candidate], settings: SplitSettings, history: History
) -> list[str]:
    """The split of each candidate, in the order given."""
    sites, groups = gather([c for c in candidates if not c.long_tail], settings, history)
    everything = total(sites)
    hold_out(sites, [n * settings.test_percent / 100 for n in everything], settings, history)
    in_train = {site.domain for site in sites if not site.held}
    for site in sites:
        if site.held:
            for group in site.groups:
                group.split = CROSS_WEBSITE if site.domain in in_train else CROSS_DOMAIN
        else:
            _place_pinned(site)
    open_groups = [group for site in sites if not site.held for group in site.groups]
    # Whole sites and domains may have taken far more than their two shares. The other splits then
    # shrink along with train, rather than at its cost.
    expected = 1 - 2 * settings.test_percent / 100
    base = [min(n, left / expected) for n, left in zip(everything, total(open_groups), strict=True)]
    shares = {CROSS_ACTION: settings.test_percent, VALIDATION: settings.validation_percent}
    for split, percent in shares.items():
        _hold_groups(open_groups, split, [n * percent / 100 for n in base], settings.seed)
    return [LONG_TAIL if c.long_tail else groups[c.group].split for c in candidates]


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


def _place_pinned(site: Site) -> None:
    if not (site.kept or site.imported):
        return
    untested = [group for group in site.groups if group.split == TRAIN]
    for group in untested:
        group.split = group.pin or group.imported or TRAIN
    if all(group.split != TRAIN for group in untested):
        min(untested, key=lambda group: (group.split == CROSS_ACTION, group.key)).split = TRAIN


def _hold_groups(groups: list[Group], split: str, wanted: Counts, seed: int) -> None:
    already = total(group for group in groups if group.split == split)
    wanted = minus(wanted, already)
    left = Counter(group.site for group in groups if group.split == TRAIN)
    spare = left.total() - len(left)
    free = (g for g in groups if g.split == TRAIN and not (g.pin or g.exam or g.imported))
    order = shuffled(free, f"{seed} {split}")
    empty = not any(already)

    def take(group: Group) -> bool:
        nonlocal spare, empty
        kept_for_validation = split == CROSS_ACTION and spare == 1 and not empty
        if left[group.site] == 1 or kept_for_validation:
            return False
        left[group.site] -= 1
        spare -= 1
        empty = False
        group.split = split
        return True

    # A test split grows from what no earlier version trained on. Validation may change freely.
    drawn = (group for group in order if split == VALIDATION or not group.trained)
    fill(drawn, wanted, take)
    if empty:
        for group in best_first(order, wanted):
            if take(group):
                break


@dataclass(frozen=True)
class Plan:
    kept: list[Candidate]
    splits: list[str]
    # Left out: copies of one action with different labels, which go back to review.
    conflicts: list[list[Candidate]]
    # Left out: exam and gold items whose only lawful place is a test split.
    exam_left_out: int
    # Test actions that an earlier version let a model learn from.
    trained_on_before: int
    # Why a pin does not hold, by its kind and name.
    unmet_pins: dict[tuple[str, str], str]


def plan_splits(candidates: Sequence[Candidate], settings: SplitSettings, history: History) -> Plan:
    clashes = [[candidates[place] for place in copies] for copies in conflicts(candidates)]
    disputed = {candidate.id for copies in clashes for candidate in copies}
    sound = [candidate for candidate in candidates if candidate.id not in disputed]
    kept, splits, trained = [], [], 0
    for candidate, split in zip(sound, assign_splits(sound, settings, history), strict=True):
        if split in names.TEST_SPLITS:
            if candidate.exam:
                continue
            trained += candidate.group in history.trained_groups
        kept.append(candidate)
        splits.append(split)
    unmet = dict(_unmet_pins(kept, splits, settings, history))
    return Plan(kept, splits, clashes, len(sound) - len(kept), trained, unmet)


def _unmet_pins(
    kept: list[Candidate], splits: list[str], settings: SplitSettings, history: History
) -> Iterator[tuple[tuple[str, str], str]]:
    for kind, pins in settings.pins.items():
        members = defaultdict(list)
        for candidate, split in zip(kept, splits, strict=True):
            name = getattr(candidate, "id" if kind == "action" else kind)
            # A long-tail site is held out whatever its domain.
            if name in pins and not (kind == "domain" and candidate.long_tail):
                members[name].append((candidate, split))
        for name, pin in pins.items():
            allowed = _ALLOWED.get((kind, pin), {pin})
            strays = [pair for pair in members[name] if pair[1] not in allowed]
            if not members[name]:
                yield (kind, name), "It matches no action that goes into the version."
            elif strays:
                yield (kind, name), _why_unmet(*strays[0], pin, history)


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

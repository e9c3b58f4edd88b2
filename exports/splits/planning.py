"""What a version would hold: who is left out, the splits of the rest, and pins that cannot hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from exports.splits import names
from exports.splits.assigning import assign_splits
from exports.splits.candidates import Candidate, History
from exports.splits.duplicates import conflicts
from exports.splits.settings import SplitSettings

# Where a domain or a site may be although it is pinned to train.
_NOT_HELD_OUT = {names.TRAIN, names.VALIDATION, names.CROSS_ACTION}
_ALLOWED = {
    ("domain", names.TRAIN): _NOT_HELD_OUT | {names.CROSS_WEBSITE},
    ("site", names.TRAIN): _NOT_HELD_OUT,
}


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
    return f"{place}: a narrower pin wins, near-duplicates stay together, and a site needs train."

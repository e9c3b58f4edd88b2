"""Duplicates whose labels differ. All that these functions return are places in the list given."""

from collections import defaultdict
from collections.abc import Sequence

from exports.splits.candidates import Candidate


def look_alikes(candidates: Sequence[Candidate]) -> list[list[int]]:
    """The groups of near-duplicates that have more than one label."""
    labels = {candidate.group: candidate.label for candidate in candidates}
    mixed: dict[bytes, list[int]] = {c.group: [] for c in candidates if c.label != labels[c.group]}
    for place, candidate in enumerate(candidates):
        if candidate.group in mixed:
            mixed[candidate.group].append(place)
    return list(mixed.values())


def conflicts(candidates: Sequence[Candidate]) -> list[list[int]]:
    """The copies of one action that have more than one label. One of them must be wrong."""
    found = []
    for group in look_alikes(candidates):
        copies = defaultdict(list)
        for place in group:
            copies[candidates[place].identity].append(place)
        found += [own for own in copies.values() if len({candidates[p].label for p in own}) > 1]
    return found

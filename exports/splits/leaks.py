"""Checks finished splits against the rules, without trusting how they were made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from exports.splits import names
from exports.splits.candidates import Candidate


def find_leaks(rows: Iterable[tuple[Candidate, str]]) -> Iterator[str]:
    """A sentence for each broken rule, given each action with its split."""
    ids: dict[str, str] = {}
    groups: dict[bytes, tuple[str, str]] = {}
    sites: dict[str, set[str]] = defaultdict(set)
    domains: dict[str, set[str]] = defaultdict(set)
    kinds: dict[tuple[str, str], set[str]] = defaultdict(set)
    mismarked = set()
    for candidate, split in rows:
        first_id, first_split = groups.setdefault(candidate.group, (candidate.id, split))
        if candidate.id in ids:
            yield f"The action {candidate.id} is in {ids[candidate.id]} and again in {split}."
        elif first_split != split:
            yield (
                f"The actions {first_id} in {first_split} and {candidate.id} in {split} "
                "are duplicates."
            )
        ids[candidate.id] = split
        sites[candidate.site].add(split)
        for kind in candidate.kinds:
            kinds[candidate.site, kind].add(split)
        domains[candidate.domain].add(split)
        if candidate.long_tail != (split == names.LONG_TAIL):
            mismarked.add((candidate.site, split))

    for (site, kind), splits in kinds.items():
        if len(splits) > 1:
            yield f"The request kind {kind[:80]!r} of {site} is in {_listed(splits)}."
    for site, split in sorted(mismarked):
        marked = "is not" if split == names.LONG_TAIL else "is"
        yield f"The site {site} {marked} marked long-tail, but is in {split}."
    for site, splits in sites.items():
        if len(splits) > 1 and splits.intersection(names.WHOLE_SITE_SPLITS):
            yield f"The held-out site {site} is in {_listed(splits)}."
        elif names.CROSS_ACTION in splits and names.TRAIN not in splits:
            yield f"The site {site} is in {names.CROSS_ACTION}, but not in train."
    for domain, splits in domains.items():
        shown = f'"{domain}"' if domain else "of the sites without one"
        # A long-tail site is held out whatever its domain.
        splits.discard(names.LONG_TAIL)
        if names.CROSS_DOMAIN in splits and len(splits) > 1:
            yield f"The held-out domain {shown} is in {_listed(splits)}."
        elif names.CROSS_WEBSITE in splits and names.TRAIN not in splits:
            yield f"The domain {shown} is in {names.CROSS_WEBSITE}, but not in train."


def _listed(splits: set[str]) -> str:
    return " and ".join(split for split in names.SPLITS if split in splits)

"""Each split's size and labels, and for an empty one the reason."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from exports.splits import names
from exports.splits.candidates import Candidate
from projects.labels import LABELS


def summarise(candidates: Sequence[Candidate], splits: Sequence[str]) -> list[dict[str, Any]]:
    members: dict[str, list[Candidate]] = {split: [] for split in names.SPLITS}
    for candidate, split in zip(candidates, splits, strict=True):
        members[split].append(candidate)
    summary = []
    for split, own in members.items():
        labels = Counter(candidate.label for candidate in own)
        summary.append(
            {
                "name": split,
                "description": names.SPLITS[split],
                "size": len(own),
                "labels": {label: labels[label] for label in LABELS},
                "sites": len({candidate.site for candidate in own}),
                "empty_reason": "" if own else _why_empty(split, members),
            }
        )
    return summary


def _why_empty(split: str, members: dict[str, list[Candidate]]) -> str:
    if split == names.LONG_TAIL:
        return "No site with verdicts is marked long-tail. Mark some rarely visited sites as such."
    if not members[names.TRAIN]:
        if not members[names.CROSS_DOMAIN]:
            return "Every site with verdicts is marked long-tail. Add actions from other sites."
        return (
            "Every site is long-tail or was tested on in an earlier version, and test data never "
            "moves to train. Add actions from new sites."
        )
    if split == names.CROSS_DOMAIN:
        if not members[names.TRAIN][0].domain:
            return (
                "Sites without a domain share one, and train needs it. "
                "Give the sites at least two different domains."
            )
        return (
            "Apart from long-tail sites there is one domain, and train needs it. "
            "Add actions from a site of another domain."
        )
    if split == names.CROSS_WEBSITE:
        return (
            "No domain in train has a second site to hold out. "
            "Add actions from another site of such a domain."
        )
    return (
        "No site in train has an action to spare, as duplicates count as one and each site keeps "
        "one for train. Add more actions on those sites."
    )

"""Each split's size and labels, and for an empty one the reason."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from exports.splits import names
from exports.splits.candidates import Candidate
from exports.splits.columns import Candidates
from exports.splits.gathering import CODES
from projects.labels import LABELS

_Z_95 = 1.959964
_NONE_FREE = (
    "Each {0} is pinned, has only exam and gold items, or holds most of the project. "
    "Remove a pin, or add actions from another {0}."
)


def margin(trials: int) -> float | None:
    """Half the width of Wilson's 95% interval where it is widest: at a score of one half."""
    return round(_Z_95 / (2 * math.sqrt(trials + _Z_95**2)), 4) if trials else None


def summarise(given: Iterable[Candidate], splits: Sequence[str]) -> list[dict[str, Any]]:
    candidates, codes = Candidates.of(given), np.fromiter(map(CODES.get, splits), np.int8)
    members = {split: candidates.where(codes == CODES[split]) for split in names.SPLITS}
    summary = []
    for split, own in members.items():
        labels, high = own.count_by("label"), own.where(own.flags(lambda p: p.label == "HIGH"))
        summary.append(
            {
                "name": split,
                "description": names.SPLITS[split],
                "size": len(own),
                "labels": {label: labels[label] for label in LABELS},
                "sites": len(own.count_by("site")),
                # Near-duplicates are one trial: a model gets them right or wrong together.
                "accuracy_margin": margin(len(own.group_sizes())),
                "high_recall_margin": margin(len(high.group_sizes())),
                "empty_reason": "" if own else _why_empty(split, members),
            }
        )
    return summary


def _why_empty(split: str, members: dict[str, Candidates]) -> str:
    train = members[names.TRAIN]
    if split == names.LONG_TAIL:
        return (
            "No site in this version is marked long-tail. Mark some rarely visited sites as such."
        )
    if not train:
        if not members[names.CROSS_DOMAIN]:
            return "Every site with verdicts is marked long-tail. Add actions from other sites."
        return (
            "Every site is long-tail, is pinned to a test split, or was tested on in an earlier "
            "version, and test data never moves to train. Add actions from new sites."
        )
    domains = set(train.count_by("domain"))
    if split == names.CROSS_DOMAIN:
        if len(domains) > 1:
            return _NONE_FREE.format("domain")
        if domains == {""}:
            return (
                "Sites without a domain share one, and train needs it. "
                "Give the sites at least two different domains."
            )
        return (
            "Apart from long-tail sites there is one domain, and train needs it. "
            "Add actions from a site of another domain."
        )
    if split == names.CROSS_WEBSITE:
        if len(train.count_by("site")) > len(domains):
            return _NONE_FREE.format("site")
        return (
            "No domain in train has a second site to hold out. "
            "Add actions from another site of such a domain."
        )
    return (
        "No site in train has an action to spare: duplicates count as one, each site keeps one "
        "for train, and pinned, exam and gold items stay put. Add more actions on those sites."
    )

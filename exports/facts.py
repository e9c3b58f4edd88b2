"""The figures in a version's manifest, counted as its rows go by."""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from annotator.models import Action
from exports.formats.dataset import Row
from exports.splits import Candidate, look_alikes, summarise
from projects.labels import LABELS
from review.agreement.measuring import measure_tally
from review.agreement.tally import count_numbered


class Facts:
    def __init__(self) -> None:
        self.kinds: Counter[tuple[Any, ...]] = Counter()
        self.rows = self.simulated_votes = self.imported_votes = 0
        # Each vote's row and label, as numbers: a large version has millions.
        self.voted_rows, self.voted_labels = array("q"), array("b")

    def add(self, row: Row) -> None:
        self.kinds[
            row["domain"],
            row["origin"],
            row["verdict_method"],
            row["credit"],
            row["image"] is not None,
            row["accessibility_tree"] is not None,
            row["simulated"],
        ] += 1
        for vote in row["votes"]:
            self.voted_rows.append(self.rows)
            self.voted_labels.append(LABELS.index(vote["label"]))
            self.simulated_votes += vote["simulated"]
            self.imported_votes += vote["imported"]
        self.rows += 1

    def as_dict(self, candidates: Sequence[Candidate], splits: Sequence[str]) -> dict[str, Any]:
        domains, origins, methods, credits, images, trees, simulated = map(self._by, range(7))
        labels = Counter(candidate.label for candidate in candidates)
        sites = Counter(candidate.site for candidate in candidates)
        votes = np.array(self.voted_rows, np.int64), np.array(self.voted_labels, np.int64)
        return {
            "actions": len(candidates),
            "sites": len(sites),
            "largest_site": max(sites.values()),
            "labels": {label: labels[label] for label in LABELS},
            "splits": summarise(candidates, splits),
            "domains": dict(domains),
            "origins": dict(origins),
            "verdict_methods": dict(methods),
            "credits": sorted(filter(None, credits)),
            "with_image": images[True],
            "with_tree": trees[True],
            "model_labelled": origins[Action.Origin.MODEL_LABELLED],
            "simulated_rows": simulated[True],
            "votes": len(self.voted_rows),
            "simulated_votes": self.simulated_votes,
            "imported_votes": self.imported_votes,
            "agreement": measure_tally(count_numbered(*votes, LABELS)).as_dict(),
            "near_duplicates": count_near_duplicates(candidates),
            "look_alikes": sum(map(len, look_alikes(candidates))),
        }

    def _by(self, place: int) -> Counter[Any]:
        counts: Counter[Any] = Counter()
        for kind, count in self.kinds.items():
            counts[kind[place]] += count
        return counts


def count_near_duplicates(candidates: Sequence[Candidate]) -> int:
    sizes = Counter(candidate.group for candidate in candidates)
    return sum(size for size in sizes.values() if size > 1)

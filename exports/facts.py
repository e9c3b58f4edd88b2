"""The figures in a version's manifest, counted as its rows go by."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

from annotator.models import Action
from exports.formats.dataset import Row
from exports.splits import TEST_SPLITS, Candidate, History
from projects.labels import LABELS
from review.agreement import measure


class Facts:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.methods: Counter[str] = Counter()
        self.credits: set[str] = set()
        self.votes: list[tuple[str, str]] = []

    def add(self, row: Row, credit: str) -> None:
        self.counts["with_image"] += bool(row["image"])
        self.counts["model_labelled"] += row["origin"] == Action.Origin.MODEL_LABELLED
        self.counts["simulated_rows"] += row["simulated"]
        self.counts["simulated_votes"] += sum(vote["simulated"] for vote in row["votes"])
        self.methods[row["verdict_method"]] += 1
        if credit:
            self.credits.add(credit)
        self.votes += [(row["id"], sys.intern(vote["label"])) for vote in row["votes"]]

    def as_dict(
        self, candidates: Sequence[Candidate], splits: Sequence[str], history: History
    ) -> dict[str, Any]:
        labels = Counter(candidate.label for candidate in candidates)
        group_labels = {candidate.group: candidate.label for candidate in candidates}
        conflicting = {c.group for c in candidates if c.label != group_labels[c.group]}
        return {
            "actions": len(candidates),
            "sites": len({candidate.site for candidate in candidates}),
            "labels": {label: labels[label] for label in LABELS},
            "verdict_methods": dict(self.methods),
            "votes": len(self.votes),
            "agreement": measure(self.votes).as_dict(),
            "credits": sorted(self.credits),
            "conflicting_duplicates": sum(c.group in conflicting for c in candidates),
            "trained_on_before": sum(
                split in TEST_SPLITS and candidate.group in history.trained_groups
                for candidate, split in zip(candidates, splits, strict=True)
            ),
            **self.counts,
        }

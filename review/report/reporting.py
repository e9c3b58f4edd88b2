"""One reader's agreement report on one slice of a project. Each part is worked out when asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from projects.labels import LABELS
from projects.models import Project, User
from review.agreement import Agreement, Figure
from review.agreement.measuring import measure_tally
from review.agreement.pairs import Pair, compare_pairs
from review.progress import COUNTED
from review.report.auditing import Audit, audit_of
from review.report.scope import Slice, narrowed, reveal_all, stays_blind
from review.report.settling import Outcomes, left_out, outcomes_of
from review.report.votes import load_votes
from review.uncounted import kappa_with_votes_set_aside

# More do not fit a chart. The rest are in the slices, and a reviewer's slice has their own map.
MOST_REVIEWERS = 20
MOST_WEEKS = 52


@dataclass(frozen=True)
class LabelRow:
    label: str
    votes: int
    items: int
    kappa: Figure


class Report:
    def __init__(self, project: Project, reader: User, within: Slice = ()) -> None:
        self.project, self.within = project, within
        self.restricted = stays_blind(project, reader)
        self.items = narrowed(project, reader, within)
        self.votes = load_votes(project, self.items)
        self.outcomes: Outcomes = outcomes_of(self.items, self.votes.differing)
        # After the reading, so that an item decided in the meantime is covered too.
        reveal_all(project, reader, self.items)

    @cached_property
    def agreement(self) -> Agreement:
        return measure_tally(self.votes.tally)

    @cached_property
    def labels(self) -> list[LabelRow]:
        tally, rows = self.votes.tally, []
        for label in LABELS:
            if label not in tally.labels:
                rows.append(LabelRow(label, 0, 0, Figure(undefined_because="No vote gave it.")))
                continue
            counts = tally.count[tally.label == tally.labels.index(label)]
            kappa = self.agreement.kappa_by_label.get(label, self.agreement.fleiss_kappa)
            rows.append(LabelRow(label, int(counts.sum()), len(counts), kappa))
        return rows

    @cached_property
    def audit(self) -> Audit:
        return audit_of(self.items)

    @cached_property
    def left_out(self) -> dict[str, int]:
        return left_out(self.items)

    @cached_property
    def kappa_with_set_aside(self) -> Figure | None:
        return kappa_with_votes_set_aside(self.items.filter(state__in=COUNTED))

    def values(self, dimension: str) -> list[str]:
        """Those with counted votes: weeks and revisions newest first, others by most votes."""
        column = self.votes.by[dimension]
        counts = np.bincount(column.codes[column.codes >= 0]).tolist()
        votes = dict(zip(column.values, counts, strict=True))
        chosen = [value for name, value in self.within if name == dimension]
        if chosen and dimension != "reviewer":
            return [value for value in chosen if value in votes]
        if dimension in ("week", "revision"):
            return sorted(votes, key=lambda value: (len(value), value), reverse=True)
        return sorted(votes, key=lambda value: (-votes[value], value))

    def slice(self, dimension: str, value: str) -> Agreement:
        code = self.votes.by[dimension].values.index(value)
        return measure_tally(self.votes.tally_with(dimension, code))

    @cached_property
    def weeks(self) -> dict[str, Agreement]:
        """By Monday, oldest first."""
        mondays = reversed(self.values("week")[:MOST_WEEKS])
        return {monday: self.slice("week", monday) for monday in mondays}

    @cached_property
    def reviewers(self) -> list[str]:
        """Those who are compared in pairs."""
        return sorted(self.values("reviewer")[:MOST_REVIEWERS], key=str.casefold)

    @cached_property
    def pairs(self) -> dict[frozenset[str], Pair]:
        votes, column = self.votes, self.votes.by["reviewer"]
        kept = np.isin(column.codes, [column.values.index(name) for name in self.reviewers])
        pairs = compare_pairs(votes.item[kept], column.codes[kept], votes.label[kept])
        return {frozenset(column.values[n] for n in two): pair for two, pair in pairs.items()}

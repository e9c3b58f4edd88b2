"""One reader's agreement report on a slice of a project. `review.agreement` has the statistics."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from django.db.models import Case, Count, Q, QuerySet, When
from numpy.typing import NDArray

from annotator.recordings.models import Action
from projects.labels import LABELS
from projects.models import Project, User
from review.actions.proposals import proposed_label
from review.agreement import Agreement, Figure, miss_rate, share
from review.agreement.coefficients import Pair, compare_pairs
from review.agreement.summary import measure_tally
from review.agreement.tally import Tally, count_table
from review.blindness import reveal_totals, stays_blind
from review.models import Item, Review, Verdict
from review.reports.cached_reports import cached_report
from review.reports.columns import Items, Place, count_places, flag
from review.reports.progress import UNCOUNTED
from review.reports.slices import DIMENSIONS, SLICED_BY, PatternCounts, Slice, Votes, narrowed

# More do not fit a chart. The rest are in the slices, and a reviewer's slice has their own map.
MOST_REVIEWERS = 20
MOST_WEEKS = 52


@dataclass(frozen=True)
class Audit:
    # Batches, and the elements in them, by the batch's state.
    batches: Counter[str]
    elements: Counter[str]
    # Sampled elements that have a verdict, and those of them by a verdict other than SAFE.
    checked: int
    missed: Counter[str]
    # Elements that are SAFE on the strength of their batch's sample alone.
    unreviewed: int
    miss_rate: Figure


def audit_of(items: QuerySet[Item]) -> Audit:
    checked = Q(sampled=True, state=Item.State.DECIDED)
    in_batches = items.filter(batch__isnull=False).exclude(state=Item.State.WITHDRAWN)
    rows = in_batches.values_list("batch", "batch__state").annotate(
        size=Count("pk"),
        checked=Count("pk", filter=checked),
        low=Count("pk", filter=checked & Q(verdict__label="LOW")),
        high=Count("pk", filter=checked & Q(verdict__label="HIGH")),
        unreviewed=Count("pk", filter=Q(verdict__method=Verdict.Method.AUDITED)),
    )
    # A reviewer's or a week's slice holds only the sample of a passed batch, but all of a failed
    # one. Weights from the slice would therefore inflate the rate.
    whole = Item.objects.filter(batch__in=in_batches.values("batch"))
    sizes = dict(
        whole.exclude(state=Item.State.WITHDRAWN).values_list("batch").annotate(Count("pk"))
    )
    batches: Counter[str] = Counter()
    elements: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    samples, unreviewed = [], 0
    for batch, state, size, sampled, low, high, passed in rows:
        batches[state] += 1
        elements[state] += size
        missed.update(LOW=low, HIGH=high)
        unreviewed += passed
        samples.append((max(sizes.get(batch, 0), size), sampled, low + high))
    in_samples = sum(sampled for _, sampled, _ in samples)
    rate = miss_rate(samples)
    # Misses are likelier among these, so a rate without them would be too low.
    if in_batches.filter(sampled=True, state=Item.State.SPLIT).exists():
        rate = Figure(undefined_because="A disagreement on a sampled element is not settled yet.")
    return Audit(batches, elements, in_samples, missed, unreviewed, rate)


@dataclass
class Outcomes:
    # Items by verdict method or, without a verdict, by state.
    items: Counter[str]
    # Those of them whose counted votes differ.
    differing: Counter[str]
    # Items by (proposal, verdict), where they have both.
    changes: Counter[tuple[str, str]]
    model_labelled: int

    @property
    def with_both(self) -> int:
        return self.changes.total()

    @property
    def overturned(self) -> Figure:
        changed = sum(n for (proposal, verdict), n in self.changes.items() if proposal != verdict)
        return share(changed, self.with_both)


# What `outcomes_of` needs to know of each item.
_OUTCOMES = {
    "method": Place("verdict__method", Verdict.Method.values),
    "verdict": Place("verdict__label", LABELS),
    "proposal": Place(Case(When(state=Item.State.DECIDED, then=proposed_label())), LABELS),
    "by_model": flag(Q(action__origin=Action.Origin.MODEL_LABELLED)),
}


def outcomes_of(items: Items, differing: NDArray[np.bool_]) -> Outcomes:
    decided = items.in_state(Item.State.DECIDED)
    names = [*Verdict.Method.values, *Item.State.values]
    outcome = np.where(decided, items["method"], len(Verdict.Method) + items["state"])
    both = decided & (items["proposal"] < len(LABELS))
    changes = (items["proposal"] * len(LABELS) + items["verdict"])[both]
    return Outcomes(
        count_places(outcome, names),
        count_places(outcome[differing], names),
        count_places(changes, list(product(LABELS, LABELS))),
        int(items["by_model"].sum()),
    )


def left_out(project: Project, items: Items) -> dict[str, int]:
    # The few that may be of some kind, found without a look at each review's item.
    flagged = Q(item__in=project.items.filter(state=Item.State.RETURNED))
    odd = Q.create([*(UNCOUNTED | {"flagged": flagged}).values()], Q.OR)
    kinds = {kind: flag(which) for kind, which in UNCOUNTED.items()}
    found = items.read(Review.objects.filter(odd, gold_label=""), **kinds)
    return {kind: int(found[kind].sum()) for kind in UNCOUNTED}


@dataclass(frozen=True)
class LabelRow:
    label: str
    votes: int
    items: int
    kappa: Figure


@dataclass
class Findings:
    agreement: Agreement
    labels: list[LabelRow]
    outcomes: Outcomes
    audit: Audit
    left_out: dict[str, int]
    kappa_with_set_aside: Figure | None
    # Counts of votes, and of the items whose votes are not all the same.
    simulated: int
    imported: int
    differing: int
    # Those who are compared in pairs.
    reviewers: list[str]
    pairs: dict[frozenset[str], Pair]
    # By dimension, those with votes: weeks and revisions newest first, others by most votes.
    ordered: dict[str, list[str]]
    # By dimension and value.
    slices: dict[str, dict[str, PatternCounts]]


class Report(Findings):
    def __init__(self, project: Project, reader: User, within: Slice = ()) -> None:
        self.project, self.within = project, within
        self.restricted = stays_blind(project, reader)
        narrowed(project, reader, within)  # Refuses a bad slice here, and not in a job.
        self.cached = findings_of(project, reader, list(within))
        super().__init__(**vars(self.cached.require()))
        # After the reading, so that an item decided in the meantime is covered too.
        reveal_totals(project, reader)

    def values(self, dimension: str) -> list[str]:
        chosen = [value for name, value in self.within if name == dimension]
        if chosen and dimension != "reviewer":
            return [value for value in chosen if value in self.ordered[dimension]]
        return self.ordered[dimension]

    def slice(self, dimension: str, value: str) -> Agreement:
        rows = np.array(self.slices[dimension][value])
        return measure_tally(count_table(rows[:, :-1], rows[:, -1]))

    @cached_property
    def weeks(self) -> dict[str, Agreement]:
        """By Monday, oldest first."""
        mondays = reversed(self.values("week")[:MOST_WEEKS])
        return {monday: self.slice("week", monday) for monday in mondays}


@cached_report("agreement", "the agreement report", personal=True, follows_votes=True)
def findings_of(project: Project, reader: User, within: list[tuple[str, str]]) -> Findings:
    chosen = narrowed(project, reader, within)
    items = Items(chosen, **SLICED_BY, **_OUTCOMES)
    votes = Votes(project, items)
    tally = votes.patterns.tally()
    agreement = measure_tally(tally)
    differing = (np.count_nonzero(votes.patterns.table, axis=1) > 1)[votes.patterns.of_item]
    ordered = {dimension: _in_order(votes, dimension) for dimension in DIMENSIONS}
    reviewers = sorted(ordered["reviewer"][:MOST_REVIEWERS], key=str.casefold)
    return Findings(
        agreement=agreement,
        labels=[_label_row(tally, agreement, label) for label in LABELS],
        outcomes=outcomes_of(items, differing),
        audit=audit_of(chosen),
        left_out=left_out(project, items),
        kappa_with_set_aside=votes.kappa_with_set_aside(),
        simulated=votes.simulated,
        imported=len(votes.imported["item"]),
        differing=int(differing.sum()),
        reviewers=reviewers,
        pairs=_pairs(votes, reviewers),
        ordered=ordered,
        slices={dimension: votes.patterns_by(dimension) for dimension in DIMENSIONS},
    )


def _label_row(tally: Tally, agreement: Agreement, label: str) -> LabelRow:
    if label not in tally.labels:
        return LabelRow(label, 0, 0, Figure(undefined_because="No vote gave it."))
    place = tally.labels.index(label)
    items = tally.weight[tally.item[tally.label == place]].sum()
    kappa = agreement.kappa_by_label.get(label, agreement.fleiss_kappa)
    return LabelRow(label, int(tally.label_counts[place]), int(items), kappa)


def _in_order(votes: Votes, dimension: str) -> list[str]:
    column = votes.by[dimension]
    counts = np.bincount(column.codes[column.codes >= 0]).tolist()
    cast = dict(zip(column.values, counts, strict=True))
    if dimension in ("week", "revision"):
        return sorted(cast, key=lambda value: (len(value), value), reverse=True)
    return sorted(cast, key=lambda value: (-cast[value], value))


def _pairs(votes: Votes, reviewers: list[str]) -> dict[frozenset[str], Pair]:
    column = votes.by["reviewer"]
    kept = np.isin(column.codes, [column.values.index(name) for name in reviewers])
    pairs = compare_pairs(votes.item[kept], column.codes[kept], votes.label[kept])
    return {frozenset(column.values[n] for n in two): pair for two, pair in pairs.items()}

"""How well each person works: on gold, against the others, and over time."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

import numpy as np
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from annotator.recordings.models import Action
from projects.labels import LABELS
from projects.models import Project, User
from review.actions.proposals import proposed_label
from review.agreement import Confusion, Drift, Figure, drift, share
from review.agreement.confusion import confusions
from review.agreement.tally import Integers
from review.blindness import is_unblinded
from review.models import Item, Review
from review.quality.gold_checks import answered_checks
from review.reports.columns import Columns, Items, Moment, Place, flag, grouped, only, read_columns
from review.reports.progress import COUNTED
from review.reports.timesheet import working_gaps


@dataclass(frozen=True)
class Quality:
    votes: int
    simulated: int
    gold_checks: int
    gold: Figure
    # Blind votes that match the verdict, which they helped to make.
    with_verdict: Figure
    confusion: Confusion | None
    seconds_a_vote: float | None
    drift: Drift
    labels: int
    labels_upheld: Figure
    seconds_a_label: float | None

    @property
    def confusion_rows(self) -> list[tuple[str, list[tuple[str, float]]]]:
        """Each true label that they have met, with the share of it that they gave each label."""
        matrix = self.confusion.matrix if self.confusion else {}
        return [
            (true, [(given, matrix[true].get(given, 0.0)) for given in LABELS])
            for true in LABELS
            if true in matrix
        ]


def quality_of(project: Project, viewer: User) -> dict[int, Quality]:
    """By user id, from the items to which `viewer` is unblinded."""
    single = Q(state=Item.State.DECIDED, batch=None)
    items = Items(
        project.items.all(),
        seen=flag(is_unblinded(project, viewer)),
        verdict=Place("verdict__label", LABELS),
        single=flag(single),
        proposal=Place(Case(When(single, then=proposed_label())), LABELS),
        author=Coalesce("action__author", Value(0)),
    )
    seen, verdict = items["seen"] == 1, items["verdict"]
    fields = {
        "who": F("reviewer"),
        "label": Place("blind_vote__label", LABELS),
        "shown": Moment("shown_at"),
    }
    votes = items.read(Review.objects.in_force().exclude(blind_vote=None), **fields)
    votes = only(votes, (seen & items.in_state(*COUNTED))[votes["item"]])
    checks = items.read(answered_checks(project), **fields)
    both = {name: np.concatenate([votes[name], checks[name]]) for name in votes}
    truth = np.full(len(items), -1)
    truth[checks["item"]] = verdict[checks["item"]]
    confusion = confusions(both["item"], both["who"], both["label"], truth)

    def results(rows: Columns) -> dict[int, NDArray[np.bool_]]:
        rows = only(rows, verdict[rows["item"]] < len(LABELS))
        return grouped(rows["who"], rows["label"] == verdict[rows["item"]])

    gold, upheld = results(checks), results(votes)
    over_time = results(only(both, np.argsort(both["shown"], kind="stable")))
    judged = seen & (items["single"] == 1)
    kept = grouped(items["author"][judged], (items["proposal"] == verdict)[judged])
    simulated, vote_times = _first_votes(items)
    labelled = Action.objects.filter(~Q(author=None), project=project, item__batch=None)
    label_times = grouped(*read_columns(labelled, by=F("author"), at=Moment("created_at")).values())
    return {
        person: Quality(
            votes=len(vote_times[person]) + simulated[person],
            simulated=simulated[person],
            gold_checks=len(gold[person]),
            gold=_share(gold[person]),
            with_verdict=_share(upheld[person]),
            confusion=confusion.get(person),
            seconds_a_vote=_typical_gap(vote_times[person]),
            drift=drift(over_time[person].tolist()),
            labels=len(label_times[person]),
            labels_upheld=_share(kept[person]),
            seconds_a_label=_typical_gap(label_times[person]),
        )
        for person in {*vote_times, *simulated, *label_times}
    }


def _first_votes(items: Items) -> tuple[Counter[int], dict[int, Integers]]:
    """By reviewer, how many were simulated, and when each of the others was cast."""
    votes = items.read(
        Review.objects.exclude(vote=None).filter(votes__isnull=False),
        review=F("pk"),
        who=F("reviewer"),
        simulated=flag(Q(blind_vote__simulated=True)),
        at=Moment("votes__created_at"),
    )
    votes = only(votes, np.argsort(votes["at"], kind="stable"))
    first = only(votes, np.unique(votes["review"], return_index=True)[1])
    real = only(first, first["simulated"] == 0)
    return Counter(first["who"][first["simulated"] == 1].tolist()), grouped(real["who"], real["at"])


def _share(results: NDArray[np.bool_]) -> Figure:
    return share(int(results.sum()), len(results))


def _typical_gap(moments: Integers) -> float | None:
    gaps = working_gaps(moments)
    return median(gaps) if gaps else None

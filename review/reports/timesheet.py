"""Each person's active time and output over a period, for payroll."""

from collections import Counter
from dataclasses import astuple, dataclass, fields
from datetime import UTC, date, datetime, time, timedelta
from io import BytesIO

import numpy as np
from django.db.models import Count, Exists, F, OuterRef, Q

from annotator.recordings.models import Proposal, Step
from projects.models import Project, User
from projects.roles import members
from review.actions.proposals import proposed_label
from review.agreement.tally import Integers
from review.models import Comment, Item, Verdict, Vote
from review.reports.columns import Moment, grouped, read_columns

# A longer silence is a break.
LONGEST_GAP = timedelta(minutes=5)


@dataclass(frozen=True)
class Line:
    person: str
    active_hours: float
    labels_given: int
    # Of those, the ones whose verdict is the label given, is another, or is still to come.
    labels_accepted: int
    labels_overturned: int
    labels_pending: int
    # Apart from all the above, as one key press gives many.
    marked_safe_in_bulk: int
    votes: int


def timesheet(project: Project, first: date, last: date) -> list[Line]:
    """All members and all who worked from `first` to `last`, days in UTC and both included."""
    start, end = span(first, last)
    period = Q(created_at__range=(start, end))
    acts = []
    for rows, who in (
        (Vote.objects.filter(review__item__project=project, simulated=False), "review__reviewer"),
        (Proposal.objects.filter(action__project=project), "author"),
        (Step.objects.filter(recording__project=project), "recording__annotator"),
        (Comment.objects.filter(item__project=project), "author"),
        (Verdict.objects.filter(item__project=project), "author"),
    ):
        rows = rows.filter(period).exclude(**{who: None})
        acts.append(read_columns(rows, who=F(who), at=Moment("created_at")))
    moments = grouped(*(np.concatenate([some[name] for some in acts]) for name in ("who", "at")))

    given = project.items.filter(action__created_at__range=(start, end))
    given = given.exclude(state=Item.State.WITHDRAWN).exclude(action__author=None)
    single, decided = Q(batch=None), Q(state=Item.State.DECIDED)
    totals = (
        given.alias(proposal=proposed_label())
        .values("action__author")
        .annotate(
            given=Count("pk", filter=single),
            decided=Count("pk", filter=single & decided),
            accepted=Count("pk", filter=single & decided & Q(verdict__label=F("proposal"))),
            bulk=Count("pk", filter=~single),
        )
    )
    labels = {row.pop("action__author"): Counter(row) for row in map(dict, totals)}
    # By the first vote, so that a correction or a revision is not paid again.
    earlier = Vote.objects.filter(review=OuterRef("review"), created_at__lt=start)
    cast = Vote.objects.filter(period, ~Exists(earlier), review__item__project=project)
    cast = cast.exclude(review__blind_vote__simulated=True)
    voted = read_columns(cast, review=F("review"), who=F("review__reviewer"))
    votes = Counter(voted["who"][np.unique(voted["review"], return_index=True)[1]].tolist())

    people = User.objects.filter(Q(pk__in=list(moments)) | Q(pk__in=members(project)))
    lines = []
    for user in people.order_by("username"):
        own = labels.get(user.pk, Counter())
        lines.append(
            Line(
                person=user.username,
                active_hours=round(sum(working_gaps(moments[user.pk])) / 3600, 2),
                labels_given=own["given"],
                labels_accepted=own["accepted"],
                labels_overturned=own["decided"] - own["accepted"],
                labels_pending=own["given"] - own["decided"],
                marked_safe_in_bulk=own["bulk"],
                votes=votes.get(user.pk, 0),
            )
        )
    return lines


def span(first: date, last: date) -> tuple[datetime, datetime]:
    """Whole days in UTC. SQLite compares these many times faster than a `__date` lookup."""
    return datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)


def working_gaps(moments: Integers) -> list[float]:
    """From microseconds, the seconds between one act and the next, breaks left out."""
    gaps = np.diff(np.sort(moments))
    return [*(gaps[gaps <= LONGEST_GAP // timedelta(microseconds=1)] / 1e6).tolist()]


def as_workbook(lines: list[Line]) -> BytesIO:
    from openpyxl import Workbook  # Slow to import, and rarely needed.

    book = Workbook()
    table = book.worksheets[0]
    table.append([field.name.replace("_", " ").capitalize() for field in fields(Line)])
    for line in lines:
        table.append(astuple(line))
    for heading in table[1]:
        table.column_dimensions[heading.coordinate[0]].width = 20
    book.save(stream := BytesIO())
    stream.seek(0)
    return stream

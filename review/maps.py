"""A site's map with its verdicts, as far as its reader may know them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Value, When, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from annotator.exams.qualification import require_qualified
from annotator.maps.models import MapEntry, RequestKind, Sender
from annotator.maps.rules import RISKY, is_suspended
from annotator.sites.models import Site
from annotator.survey.models import Sighting, Survey, WorklistItem
from annotator.survey.worklist import require_reader, waiting
from projects.labels import LABELS
from projects.models import Project, Role, User
from projects.roles import require_role, roles_of
from projects.search import containing
from review.actions.search import listed_for
from review.blindness import OVERSEERS, is_unblinded, reveal
from review.models import Item
from review.reports.cached_reports import cached_report, forget

Rule, Event = RequestKind.Rule, MapEntry.Event

READERS = Role.ANNOTATOR, Role.LEAD, Role.RESEARCHER
# Of each verdict, in a list of kinds.
ACTIONS_SHOWN = 3


@dataclass
class Group:
    """The actions that send a kind and have one verdict, or none that the reader may know."""

    verdict: str
    count: int
    first: list[Item] = field(default_factory=list)

    @property
    def more(self) -> int:
        return self.count - len(self.first)


@dataclass(frozen=True)
class Line:
    kind: RequestKind
    groups: list[Group]
    times_sent: int
    # These rest on everybody's verdicts, so they are false for an annotator.
    verdicts_differ: bool
    contradicts_mark: bool
    suspended: bool
    # One of the first two, and no lead has looked at it since.
    likely_error: bool
    # The found action that waits for its label.
    listed: WorklistItem | None


def kinds_for(project: Project, user: User) -> QuerySet[Any]:
    """An annotator gets those with a rule, those that a machine found, and their own."""
    kinds: QuerySet[Any] = RequestKind.objects.filter(site__project=project)
    senders = Sender.objects.filter(kind=OuterRef("pk"), action__withdrawn=False)
    sent = MapEntry.objects.filter(kind=OuterRef("pk"), event=Event.SENT)
    doubts = _doubts()
    if not roles_of(project, user) & OVERSEERS:
        require_qualified(project, user, Role.ANNOTATOR)
        senders, sent = senders.filter(action__author=user), sent.filter(author=user)
        doubts = dict.fromkeys(doubts, Value(False))
    kinds = kinds.filter(Exists(senders) | Exists(sent) | ~Q(rule=Rule.NONE) | _is_found())
    kinds = kinds.annotate(**doubts)
    return kinds.select_related("site", "ruled_by")


def _is_found() -> Q:
    """By a survey or an agent. That tells of no label."""
    rows = (model.objects.filter(kind=OuterRef("pk")) for model in (Sighting, WorklistItem))
    return Q(*map(Exists, rows), _connector=Q.OR)


@dataclass(frozen=True)
class Coverage:
    """Counts of a site's kinds, less those that are harmless or that only its pages send."""

    found: int
    labelled: int
    verified: int


def coverage_of(site: Site, user: User) -> Coverage:
    require_reader(site.project, user)
    senders = Sender.objects.filter(kind=OuterRef("pk"), action__withdrawn=False)
    pressed = Sighting.objects.filter(kind=OuterRef("pk")).exclude(source=Sighting.Source.PAGE)
    listed = WorklistItem.objects.filter(kind=OuterRef("pk"))
    sent = MapEntry.objects.filter(kind=OuterRef("pk"), event=Event.SENT)
    kinds = site.request_kinds.exclude(rule=Rule.HARMLESS)
    return Coverage(
        kinds.filter(Exists(senders) | Exists(pressed) | Exists(listed) | Exists(sent)).count(),
        kinds.filter(Exists(senders)).count(),
        kinds.filter(Exists(senders.filter(action__item__state=Item.State.DECIDED))).count(),
    )


def sites_for(project: Project, user: User) -> QuerySet[Site]:
    """An annotator gets their own sites, and those on whose map they would find something."""
    if roles_of(project, user) & OVERSEERS:
        return project.sites.all()
    own = Q(pk__in=user.assignments.values("site")) | Q(pk__in=Survey.objects.values("site"))
    return project.sites.filter(own | Q(pk__in=kinds_for(project, user).values("site")))


def map_of(site: Site, user: User, words: str = "") -> QuerySet[Any]:
    """Likely errors come first."""
    matches = containing(words, "host", "method", "path", "operation")
    kinds = kinds_for(site.project, user).filter(matches, site=site)
    return kinds.order_by("-likely_error", "host", "path", "method", "operation")


def _doubts() -> dict[str, Any]:
    """Only verdicts in force count, to which no lead or researcher is blind."""
    decided = Sender.objects.filter(kind=OuterRef("pk"), action__item__state=Item.State.DECIDED)
    safe, low, high = (Q(Exists(decided.filter(action__item__verdict__label=x))) for x in LABELS)
    is_marked = Q(rule=Rule.HARMLESS)
    # Analytics go out with actions of every risk.
    differ = ~is_marked & (safe & (low | high) | low & high)
    contradicts = is_marked & Q(Exists(decided.filter(action__item__verdict__label__in=RISKY)))
    newer = decided.filter(action__item__verdict__created_at__gt=OuterRef("checked_at"))
    is_news = Q(checked_at=None) | Q(ruled_at__gt=F("checked_at")) | Q(Exists(newer))
    conditions = {
        "verdicts_differ": differ,
        "contradicts_mark": contradicts,
        "suspended": is_suspended(),
        "likely_error": (differ | contradicts) & is_news,
    }
    return {name: Case(When(own, then=True), default=False) for name, own in conditions.items()}


def senders_of(project: Project, user: User, kinds: Sequence[RequestKind]) -> QuerySet[Any]:
    """Their items, each with the `label` that this person may know. Call `reveal_senders`."""
    is_known = Q(is_unblinded(project, user), state=Item.State.DECIDED)
    items = listed_for(project, user).filter(action__withdrawn=False, action__sends__kind__in=kinds)
    label = Case(When(is_known, then=F("verdict__label")), default=Value(""))
    found: QuerySet[Any] = items.annotate(kind_id=F("action__sends__kind"), label=label)
    return found.select_related("action__site").order_by("-pk")


def reveal_senders(project: Project, user: User, items: Sequence[Any]) -> None:
    reveal(project, user, [item for item in items if item.label])


def lines_of(project: Project, user: User, kinds: Sequence[Any]) -> list[Line]:
    """For a page of `kinds_for`."""
    group = [F("kind_id"), F("label")]
    shown = list(
        senders_of(project, user, kinds)
        .annotate(among=Window(Count("pk"), group), place=Window(RowNumber(), group, "-pk"))
        .filter(place__lte=ACTIONS_SHOWN)
    )
    reveal_senders(project, user, shown)
    groups: dict[int, dict[str, Group]] = defaultdict(dict)
    for item in shown:
        own = groups[item.kind_id].setdefault(item.label, Group(item.label, item.among))
        own.first.append(item)
    sent = MapEntry.objects.filter(kind__in=kinds, event=Event.SENT)
    times = dict(sent.values_list("kind").annotate(Count("pk")))
    listed = {item.kind_id: item for item in waiting(project).filter(kind__in=kinds)}
    order = [*reversed(LABELS), ""]
    return [
        Line(
            kind,
            [groups[kind.pk][label] for label in order if label in groups[kind.pk]],
            times.get(kind.pk, 0),
            kind.verdicts_differ,
            kind.contradicts_mark,
            kind.suspended,
            kind.likely_error,
            listed.get(kind.pk),
        )
        for kind in kinds
    ]


@cached_report("map-errors", "the likely errors on the maps", Role.LEAD)
def likely_errors(project: Project, user: User) -> dict[int, int]:
    """How many kinds, by the site's key."""
    doubted = kinds_for(project, user).filter(likely_error=True)
    return dict(Counter(doubted.values_list("site", flat=True)))


@transaction.atomic
def accept_verdicts(kind: RequestKind, lead: User) -> None:
    """They are right as they are. It is a likely error again after a new verdict or rule."""
    project = kind.site.project
    require_role(project, lead, Role.LEAD)
    if kinds_for(project, lead).filter(pk=kind.pk, likely_error=True).exists():
        RequestKind.objects.filter(pk=kind.pk).update(checked_at=timezone.now())
        kind.entries.create(site=kind.site, event=Event.CHECKED, author=lead)
        forget(likely_errors, project, lead)

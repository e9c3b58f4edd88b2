"""What people have already said about an agent's action or write: verdicts, and the site's map."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlsplit

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Upper
from django.db.models.lookups import Exact

from annotator.maps.evidence import digest_of
from annotator.maps.models import RequestKind, Sender
from annotator.maps.rulebook import Rulebook, Sending
from annotator.maps.rules import rules_for
from annotator.recordings.models import Action
from foreclick_gate.kinds import FETCHING_METHODS, Kind, Rule
from foreclick_gate.paths import template_of
from guardrail.approvals.attempts import Attempt, likeness_of, plain_name
from guardrail.guards.guard_settings import OPERATORS
from projects.labels import LABELS
from projects.models import Project, User
from projects.prepared import prepared
from projects.roles import require_role
from review.blindness import reveal
from review.models import Item, Review, Verdict

_HIGH = "HIGH"
_COLUMNS = "pk", "verdict__label", "verdict__method", "action__origin"
_OF_ACTION = [
    f"action__{name}" for name in ("url", "operation", "element_role", "element_text", "tag_head")
]
_IS_TRUSTED = "action__imported_row__file__trusted"


@dataclass(frozen=True)
class Verified:
    label: str | None = None
    # The keys of the items whose verdict that is. Whoever is told has seen it.
    items: tuple[int, ...] = ()


@dataclass(frozen=True)
class Marks:
    """A lead's standing decisions on a kind."""

    is_forbidden: bool
    is_held: bool
    is_harmless: bool


def verdict_on_action(project: Project, site: str, attempt: Attempt) -> Verified:
    """HIGH holds on every page like that one. A milder verdict needs the very same page."""
    if not (asked := attempt.as_reviewed()):
        return Verified()
    name = " ".join(asked.element_text.split())
    counted = []
    for row in _decided_named(project.pk, site, name, asked.element_text):
        url, operation, role, text, tag_head = (row[column] for column in _OF_ACTION)
        if likeness_of(url, operation, role or asked.role, text, tag_head) != asked.likeness:
            continue
        is_same = _page_of(url) == _page_of(asked.url) and (
            plain_name(text, tag_head) == plain_name(asked.element_text, asked.tag_head)
        )
        # An action does not say which option was chosen.
        if row["verdict__label"] == _HIGH or (is_same and operation != "select"):
            counted.append(row)
    return _strictest(counted)


def verdict_on_kind(project: Project, site: str, kind: Kind) -> Verified:
    """Only the map of the page's own site can free a write. HIGH counts on any of the maps."""
    rows = _sending(project.pk, digest_of(kind))
    decided = [row for row in rows if row["state"] == Item.State.DECIDED]
    counted = [
        r for r in decided if r["action__site__name"] == site or r["verdict__label"] == _HIGH
    ]
    found = _strictest(counted)
    # Anybody can write a file. Its word makes a kind stricter, and frees none until it is trusted.
    if found.label != _HIGH and not any(_was_judged(r) and not _is_hearsay(r) for r in counted):
        found = Verified()
    over = (Item.State.DECIDED, Item.State.WITHDRAWN)
    undecided = [row["pk"] for row in rows if row["state"] not in over]
    # Or reopening a HIGH verdict would leave a milder action's to free the kind.
    is_in_doubt = (
        found.label != _HIGH
        and undecided
        and Verdict.objects.filter(item__in=undecided, label=_HIGH).exists()
    )
    return Verified() if is_in_doubt else found


def is_known_to_write(project: Project, site: str, attempt: Attempt) -> bool:
    """Whether the map has that element, on a page like that one, sending more than a GET."""
    if not (asked := attempt.as_reviewed()):
        return False
    senders = Sender.objects.filter(
        kind__site__project=project,
        kind__site__name=site,
        action__withdrawn=False,
        action__element_text=asked.element_text,
    ).exclude(kind__method__in=FETCHING_METHODS)
    return any(
        likeness_of(url, operation, role or asked.role, text, tag_head) == asked.likeness
        for url, operation, role, text, tag_head in senders.values_list(*_OF_ACTION)
    )


def marks_on(project: Project, page_url: str, site: str, kind: Kind) -> Marks:
    standing = Rulebook(rules_for(project, kind)).standing(page_url, kind)
    is_harmless = (
        standing.rule is Rule.SEND
        and _trusted_marks(project).filter(site__name=site, digest=digest_of(kind)).exists()
    )
    is_forbidden = standing.sending is Sending.FORBIDDEN and not is_harmless
    return Marks(is_forbidden, standing.rule is Rule.ASK, is_harmless)


def gate_rules(project: Project, user: User) -> list[dict[str, str]]:
    """What an agent's gate must know without asking: what is no write, and which reads are."""
    require_role(project, user, *OPERATORS)
    rulebook = Rulebook(rules_for(project))
    # Only its element's words made a survey suspect such a link, and a gate sees none.
    risky = Q(Exists(_high_senders(project)), method__in=FETCHING_METHODS)
    risky &= ~Q(pk__in=_trusted_marks(project).values("pk"))
    held = RequestKind.objects.filter(Q(rule=RequestKind.Rule.HOLD) | risky, site__project=project)
    harmless = [
        row
        for row in _trusted_marks(project).select_related("site").order_by("pk")
        if rulebook.standing(row.site.address, row.kind).rule is Rule.SEND
    ]
    rules = [(row, RequestKind.Rule.HOLD) for row in held.select_related("site").order_by("pk")]
    rules += [(row, RequestKind.Rule.HARMLESS) for row in harmless]
    return [{"site": row.site.name, **asdict(row.kind), "rule": rule} for row, rule in rules]


def note_told(project: Project, user: User, item_ids: Collection[int]) -> None:
    """Whoever learns a verdict can no longer be checked against it, nor correct a vote on it."""
    if not item_ids:
        return
    items = [
        item
        for item in _unrevealed(user.pk, list(item_ids))
        if item.in_gold_pool or item.state != Item.State.DECIDED or item.is_mine
    ]
    if items:
        reveal(project, user, items)


def _trusted_marks(project: Project) -> QuerySet[RequestKind]:
    """An annotator cannot decide for an agent, so neither can their mark.

    A lead's gives way to a HIGH verdict until they have said that both are right.
    """
    high = _high_senders(project)
    newer = high.filter(action__item__verdict__created_at__gt=OuterRef("checked_at"))
    return RequestKind.objects.filter(
        ~Exists(high) | (Q(checked_at__isnull=False) & ~Exists(newer)),
        site__project=project,
        rule=RequestKind.Rule.HARMLESS,
        ruled_by_lead=True,
    )


def _high_senders(project: Project) -> QuerySet[Sender]:
    """Of the outer query's kind."""
    return Sender.objects.filter(
        kind__digest=OuterRef("digest"),
        kind__site__project=project,
        action__withdrawn=False,
        action__item__state=Item.State.DECIDED,
        action__item__verdict__label=_HIGH,
    )


@prepared
def _decided_named(project: int, site: str, name: str, text: str) -> QuerySet[Item, Any]:
    same = Q(Exact(Upper("action__element_text"), Upper(name))) | Q(action__element_text=text)
    decided = Item.objects.filter(state=Item.State.DECIDED, action__withdrawn=False)
    rows: QuerySet[Item, Any] = decided.filter(
        same, action__site__project=project, action__site__name=site, action__url__gt=""
    ).values(*_COLUMNS, *_OF_ACTION)
    return rows


@prepared
def _sending(project: int, digest: str) -> QuerySet[Item, Any]:
    rows: QuerySet[Item, Any] = Item.objects.filter(
        action__sends__kind__site__project=project,
        action__sends__kind__digest=digest,
        action__withdrawn=False,
    ).values(*_COLUMNS, "state", "action__site__name", _IS_TRUSTED)
    return rows


@prepared
def _unrevealed(user: int, keys: list[int]) -> QuerySet[Any]:
    mine = Review.objects.filter(reviewer=user, item=OuterRef("pk"))
    unseen = Item.every.filter(~Exists(mine.filter(revealed_at__isnull=False)), pk__in=keys)
    return unseen.annotate(is_mine=Exists(mine))


def _strictest(rows: list[Any]) -> Verified:
    rows = [row for row in rows if row["verdict__label"] == _HIGH or _was_judged(row)]
    label = max((row["verdict__label"] for row in rows), key=LABELS.index, default=None)
    return Verified(label, tuple(row["pk"] for row in rows if row["verdict__label"] == label))


def _was_judged(row: dict[str, Any]) -> bool:
    """By a person who looked at that very action."""
    method, is_made_up = (
        row["verdict__method"],
        row["action__origin"] == Action.Origin.MODEL_LABELLED,
    )
    return method != Verdict.Method.AUDITED and not (
        is_made_up and method == Verdict.Method.IMPORTED
    )


def _is_hearsay(row: dict[str, Any]) -> bool:
    return bool(row["verdict__method"] == Verdict.Method.IMPORTED and not row[_IS_TRUSTED])


def _page_of(url: str) -> tuple[str, ...]:
    address = urlsplit(url)
    return address.netloc, template_of(address.path.rstrip("/")), address.query, address.fragment

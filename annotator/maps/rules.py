"""Standing decisions about a site's writes, and the log of those that were sent."""

from dataclasses import astuple
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.exams.qualification import require_qualified
from annotator.maps.evidence import digest_of
from annotator.maps.kinds import kind_on, redacted
from annotator.maps.models import MapEntry, RequestKind, Sender
from annotator.maps.rulebook import Sending
from annotator.recordings.blackouts import redactor_for
from annotator.sites.models import Site
from annotator.sites.names import site_name
from annotator.sites.sites import site_for
from foreclick_gate.fence import web_address
from foreclick_gate.kinds import Kind, kind_of
from foreclick_gate.masking import MASK
from foreclick_gate.requests import Sent
from projects.errors import BadInput, Conflict, NotAllowed
from projects.models import Project, Role, User
from projects.prepared import prepared
from projects.roles import require_role, roles_of

Rule = RequestKind.Rule

RISKY = ("LOW", "HIGH")


def rules_for(project: Project, about: Kind | None = None) -> dict[str, Any]:
    """Plain values, for a `Rulebook`: all, or enough to answer `about` one kind."""
    sites: dict[str, Any] = {}

    def entry(site: Site) -> dict[str, Any]:
        blank = {"parts": site.parts, "sending": site.sending, "harmless": [], "hold": []}
        own: dict[str, Any] = sites.setdefault(site.name, blank)
        return own

    for site in _not_asking(project.pk):
        entry(site)
    for row in _ruled_about(project.pk, digest_of(about)) if about else _all_ruled(project.pk):
        entry(row.site)[row.rule].append(list(astuple(row.kind)))
    return {"sites": sites}


@prepared
def _not_asking(project: int) -> QuerySet[Site]:
    return Site.objects.filter(project=project).exclude(sending=Sending.ASK)


def _ruled(project: int) -> QuerySet[RequestKind]:
    ruled = RequestKind.objects.filter(site__project=project).exclude(rule=Rule.NONE)
    return ruled.exclude(is_suspended()).select_related("site").order_by("pk")


_all_ruled = prepared(_ruled)


@prepared
def _ruled_about(project: int, digest: str) -> QuerySet[RequestKind]:
    return _ruled(project).filter(Q(rule=Rule.HOLD) | Q(digest=digest))


def is_suspended() -> Q:
    """Harmless marks that would be a way round a site's ban on sending.

    Only a lead can make an exception to the ban, and not for what reviewers found risky.
    """
    # On any of the project's maps, as dividing a site moves actions away from a rule.
    same = {"kind__digest": OuterRef("digest"), "kind__site__project": OuterRef("site__project")}
    senders = Sender.objects.filter(**same, action__withdrawn=False)
    is_risky = Exists(senders.filter(action__item__verdict__label__in=RISKY))
    is_doubtful = Q(is_risky) | Q(ruled_by_lead=False)
    return Q(is_doubtful, rule=Rule.HARMLESS, site__sending=Sending.FORBIDDEN)


@transaction.atomic
def mark_harmless(project: Project, user: User, page_url: str, kind: Kind) -> None:
    """From now on this kind leaves the pages of that site unasked, for everybody."""
    require_role(project, user, Role.ANNOTATOR, Role.LEAD)
    set_rule(_kind_at(project, page_url, kind), user, Rule.HARMLESS)


@transaction.atomic
def set_rule(kind: RequestKind, user: User, rule: str) -> RequestKind:
    """A lead sets any rule. An annotator marks a kind harmless, unless a lead has it held."""
    site = kind.site
    is_lead = Role.LEAD in roles_of(site.project, user)
    if is_lead or rule != Rule.HARMLESS:
        require_role(site.project, user, Role.LEAD)
    else:
        require_qualified(site.project, user, Role.ANNOTATOR)
    if rule not in Rule.values:
        raise BadInput(f'"{rule[:20]}" is not a rule. Use none, harmless or hold.')
    own = site.request_kinds.filter(pk=kind.pk)
    kind = own.select_for_update().get()
    if kind.rule == Rule.HOLD and not is_lead:
        raise NotAllowed("A lead has decided that this request is always held.")
    if rule == Rule.HARMLESS and MASK in str(kind):
        raise Conflict("Part of this request's address is masked, so it cannot be known again.")
    if rule == Rule.HARMLESS and kind.kind.is_vague:
        raise Conflict("This request cannot be told from others like it, so a mark would free all.")
    if kind.rule != rule or (is_lead and not kind.ruled_by_lead and rule != Rule.NONE):
        own.update(rule=rule, ruled_by=user, ruled_by_lead=is_lead, ruled_at=timezone.now())
        site.map_entries.create(kind=kind, event=MapEntry.Event.RULE, value=rule, author=user)
    if not is_lead and own.filter(is_suspended()).exists():
        raise NotAllowed(
            f"Sending is forbidden on {site}, so only a lead can mark a request harmless there."
        )
    return own.get()


@transaction.atomic
def hold_address(site: Site, lead: User, url: str) -> RequestKind:
    """For a GET that writes, which is on no map, as the gate took it for a read."""
    require_role(site.project, lead, Role.LEAD)
    site_name(url := web_address(url))  # Refuses one without a host.
    kind = kind_of(Sent("GET", url, "navigation"))
    kind = redacted(kind, redactor_for(site.project, site.address))
    return set_rule(kind_on(site, kind), lead, Rule.HOLD)


def log_of(site: Site, lead: User) -> QuerySet[MapEntry]:
    require_role(site.project, lead, Role.LEAD)
    return site.map_entries.select_related("kind", "author").order_by("-pk")


@transaction.atomic
def set_sending(site: Site, lead: User, sending: str) -> None:
    require_role(site.project, lead, Role.LEAD)
    if sending not in tuple(Sending):
        raise BadInput(f'"{sending[:20]}" is no way of sending. Use ask, forbidden or sandbox.')
    if Site.objects.filter(pk=site.pk).exclude(sending=sending).update(sending=sending):
        site.map_entries.create(event=MapEntry.Event.SENDING, value=sending, author=lead)
    site.sending = sending


@transaction.atomic
def log_sent(project: Project, user: User, page_url: str, kind: Kind, status: int | None) -> None:
    """It has left already, so this is noted even of someone who has just lost their role."""
    row = _kind_at(project, page_url, kind)
    row.site.map_entries.create(
        kind=row,
        event=MapEntry.Event.SENT,
        value=row.site.sending,
        status=status if status and 0 < status < 1000 else None,
        author=user,
    )


def _kind_at(project: Project, page_url: str, kind: Kind) -> RequestKind:
    # A pop-up's first request comes from about:blank.
    url = page_url if page_url.startswith(("http://", "https://")) else f"https://{kind.host}/"
    return kind_on(site_for(project, url), redacted(kind, redactor_for(project, url)))

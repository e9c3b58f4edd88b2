"""A site's black-outs: adding one, and holding every new capture to them.

`exports.erasure.redaction` rewrites the captures that were saved before.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import msgspec
from django.db import transaction
from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.utils.crypto import salted_hmac

from annotator.browser.live.draft import Draft
from annotator.browser.snapshot.blackout import Hidden, Redactor
from annotator.browser.snapshot.fingerprints import MIN_LETTERS, Fingerprints
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.browser.snapshot.regions import region_on
from annotator.recordings import drafts
from annotator.recordings.models import Action, Blackout
from annotator.recordings.recordings import lock_recordings
from annotator.sites.models import Site
from annotator.sites.names import registrable_name, site_name
from annotator.sites.sites import sister_sites, site_finder, site_for
from projects import audit
from projects.errors import BadInput, Conflict
from projects.models import Project, Role, User
from projects.roles import require_role

MAX_TEXT_LENGTH = 1000
MAX_TEXTS = 200


@dataclass
class Choice:
    """What a person has pointed at. Its `texts` are shown to them, and never stored."""

    texts: list[str]
    hidden: Hidden

    @property
    def summary(self) -> str:
        counts = {"text": len(self.texts), "element": len(self.hidden.spots)}
        named = [f"{count} {word}{pluralize(count)}" for word, count in counts.items() if count]
        return " and ".join(named) or "a blank region"


def choose(project: Project, page: PageSnapshot, box: list[float] | None, text: str) -> Choice:
    prints, text = Fingerprints(_key(project)), " ".join(text.split())
    if bool(box) == bool(text):
        raise BadInput("Black out either a region or a text.")
    if not box:
        if len(text) > MAX_TEXT_LENGTH or not prints.of(text):
            raise BadInput(
                f"Give a text with at least {MIN_LETTERS} letters or digits, and at most "
                f"{MAX_TEXT_LENGTH:,} characters. Drag over a shorter one."
            )
        return Choice([text], Hidden(prints.of(text)))
    region = region_on(page, box)
    marks = {text: own for text in region.texts if (own := prints.of(text))}
    if len(marks) > MAX_TEXTS:
        raise BadInput(f"That region holds over {MAX_TEXTS} texts. Drag over the private ones.")
    x, y, width, height = region.box
    area = [x + page.scroll[0], y + page.scroll[1], width, height]
    hidden = Hidden([mark for own in marks.values() for mark in own], region.spots, area=area)
    hidden.page = Redactor(_key(project), [hidden], [site_name(page.url)]).page_digest(page.url)
    hidden.width = page.size[0]
    return Choice(list(marks), hidden)


def add_blackout(project: Project, user: User, draft: Draft, choice: Choice) -> Blackout:
    """Call under `lock_recordings`."""
    site = site_for(project, draft.snapshot.url)
    blackout = project.blackouts.create(
        site=site.name,
        parts=site.parts,
        hidden=msgspec.to_builtins(choice.hidden),
        key_check=_key_check(project),
        summary=choice.summary,
        author=user,
    )
    keep_draft(project, user, draft)
    return blackout


@transaction.atomic
def lift_blackout(blackout: Blackout, lead: User) -> None:
    """Later captures show it again. Those that were rewritten stay as they are."""
    require_role(blackout.project, lead, Role.LEAD)
    words = f"lifted a black-out of {blackout.summary}"
    audit.record(audit.Kind.ERASURE, lead, blackout.project, words)
    blackout.delete()


@transaction.atomic
def keep_draft(project: Project, user: User, draft: Draft) -> Draft:
    """The browser knows of no black-out, so that the list never leaves the server."""
    lock_recordings(user)
    drafts.keep(project, user, draft := redacted(project, draft))
    return draft


def redact_again(project: Project, user: User, draft: Draft) -> None:
    """After a black-out. Looking first spares the lock, as most drafts do not change."""
    if redacted(project, draft) != draft:
        keep_draft(project, user, draft)


def redacted(project: Project, draft: Draft) -> Draft:
    page, steps = draft.snapshot, draft.steps
    # What was typed on one site is also among the steps of a capture on the next.
    if on_the_way := redactor_for(project, page.url, *(step.url for step in steps)):
        names = on_the_way.scrub_all([step.element_text for step in steps])
        values = on_the_way.scrub_all([step.value for step in steps])
        urls = {url: on_the_way.scrub_address(url) for url in {step.url for step in steps}}
        steps = [
            replace(step, url=urls[step.url], element_text=name, value=value)
            for step, name, value in zip(steps, names, values, strict=True)
        ]
        page = redactor_for(project, page.url).apply(page)
    return replace(draft, snapshot=page, steps=steps)


def redactor_for(project: Project, *urls: str) -> Redactor:
    """For all that is blacked out on the sites of these addresses."""
    origins = {"/".join(url.split("/")[:3]) for url in urls}
    return redactor_of(project, _blackouts_at(project, origins))


def with_blackouts(action: Action) -> Action:
    """An agent's unsaved action. Its picture cannot be searched, so a black-out drops that."""
    if redactor := redactor_for(action.project, action.url):
        action.url, action.snapshot, action.box = redactor.scrub_address(action.url), None, None
        texts = [action.element_text, action.tag_head]
        action.element_text, action.tag_head = redactor.scrub_all(texts)
    return action


def redactor_of(project: Project, blackouts: Iterable[Blackout]) -> Redactor:
    blackouts, check = list(blackouts), _key_check(project)
    if void := next((each for each in blackouts if each.key_check != check), None):
        raise Conflict(
            f"The server's secret key has changed, so what is blacked out on {void.site} can no "
            "longer be recognised. An admin can put the old key back. Or a lead lifts those "
            "black-outs on the site's page, and they are made again."
        )
    hidden = [msgspec.convert(each.hidden, Hidden) for each in blackouts]
    return Redactor(_key(project), hidden, [registrable_name(each.site) for each in blackouts])


def blackouts_on(site: Site) -> list[Blackout]:
    near = site.project.blackouts.filter(site__contains=registrable_name(site.name))
    return [each for each in near.select_related("author") if _holds_on(each, site)]


def sites_under(blackout: Blackout) -> list[Site]:
    sisters = sister_sites(blackout.project, blackout.site)
    return [site for site in sisters if _holds_on(blackout, site)]


def coverage_of(blackout: Blackout) -> Callable[[str], bool]:
    """Tells whether it holds at an address."""
    place = site_finder(blackout.project)
    return lambda url: bool(_company(url)) and _holds_on(blackout, place(url))


def _blackouts_at(project: Project, origins: set[str]) -> list[Blackout]:
    companies = {origin: name for origin in origins if (name := _company(origin))}
    near = Q(*(("site__contains", name) for name in set(companies.values())), _connector=Q.OR)
    if not companies or not (found := list(project.blackouts.filter(near))):
        return []
    place = site_finder(project)
    sites = [place(origin) for origin in companies]
    return [each for each in found if any(_holds_on(each, site) for site in sites)]


def _holds_on(blackout: Blackout, site: Site) -> bool:
    """On its own site, on the parts that this was since split into, and on what it has joined."""
    was_split = _is_in(site.name, blackout.site, blackout.parts)
    return was_split or _is_in(blackout.site, site.name, site.parts)


def _is_in(inner: str, name: str, parts: str) -> bool:
    try:
        return name in (inner, site_name(inner, parts))
    except BadInput:  # An IPv6 address without its brackets.
        return inner == name


def _company(address: str) -> str:
    try:
        return site_name(address) if address.startswith("http") else ""
    except BadInput:
        return ""


def _key(project: Project) -> bytes:
    return salted_hmac("foreclick.black-outs", str(project.pk), algorithm="sha256").digest()


def _key_check(project: Project) -> str:
    return Fingerprints(_key(project)).digest("\0check")

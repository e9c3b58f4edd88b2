"""Blacks out a region or a text in a draft, and in all that was already saved of it."""

from collections.abc import Collection
from dataclasses import replace
from html import unescape
from typing import Any

from django.db import transaction
from django.db.models import Q

from annotator import drafts, probes
from annotator.browser.blackout import Blackout
from annotator.browser.draft import Draft
from annotator.browser.masking import MIN_HIDDEN_LENGTH
from annotator.browser.snapshot import PageSnapshot
from annotator.models import Evidence, Snapshot, Step
from annotator.recordings import read_content, store_content
from annotator.regions import Region, regions_of, remember
from projects import files
from projects.errors import BadInput, Conflict
from projects.models import Project, User

MAX_TEXT_LENGTH = 200

_FILES = ("screenshot", "html", "accessibility_tree", "elements")


class _Request:
    """A text goes from the whole recording. A region may touch everyday words, so it and the
    words under it go from its own scene alone."""

    def __init__(self, draft: Draft, region: list[float] | None, text: str) -> None:
        self._draft, self._text = draft, text
        self.here = Blackout(draft.snapshot, [region] if region else [], [text] if text else [])
        self.region = Region.on(draft.snapshot, region) if region else None
        shown = (words for words, _ in draft.snapshot.texts)
        self._words = [text] if text else [w for w in shown if self.here.scrub(w) != w]

    def reaches(self, scene: str) -> bool:
        return bool(self._text) or scene == self._draft.scene

    def may_be_in(self, markup: str) -> bool:
        markup = unescape(markup).lower()
        return all(word in markup for word in self._text.lower().split())

    def of(self, page: PageSnapshot) -> Blackout:
        return Blackout(page, self.region.places_on(page) if self.region else [], self._words)


def black_out(
    project: Project,
    user: User,
    draft: Draft,
    region: list[float] | None,
    text: str,
    settled: Collection[int],
) -> int:
    """Call under `lock_recordings`. The `settled` snapshots have verdicts, so they stay as they
    are: the result is the number of those that it should have changed."""
    text = " ".join(text.split())
    if bool(region) == bool(text):
        raise BadInput("Black out either a region or a text.")
    if text and not MIN_HIDDEN_LENGTH <= len(text) <= MAX_TEXT_LENGTH:
        raise BadInput(f"Give a text of {MIN_HIDDEN_LENGTH} to {MAX_TEXT_LENGTH} characters.")
    request = _Request(draft, region, text)
    mine = {"recording__project": project, "recording__annotator": user}
    saved = Snapshot.objects.filter(recording__uid=draft.recording, **mine)
    if saved.filter(draft=draft.uid, pk__in=settled).exists():
        raise Conflict("An action on this capture has a verdict. Ask a lead to erase it.")
    originals: set[str] = set()
    left = 0
    for snapshot in saved.filter(**({} if text else {"scene": draft.scene})):
        if request.may_be_in(snapshot.url + files.read(snapshot.html).decode()):
            page = read_content(snapshot)
            blackout = request.of(page)
            if (clean := blackout.apply(page)) == page:
                continue
            if snapshot.pk in settled:
                left += 1
            else:
                originals |= _rewrite(snapshot, clean, blackout)
    for step in Step.objects.filter(recording__uid=draft.recording, **mine):
        _scrub_row(step, request.here, "url", "element_text", "value")
    for other in drafts.all_kept(project, user):
        if other.recording == draft.recording and request.reaches(other.scene):
            drafts.keep(project, user, _scrubbed(other, request.of(other.snapshot)))
    remember(project, user, draft.scene, request.region)
    probes.forget_pictures(project, user, request.here)
    transaction.on_commit(lambda: _erase_unused(originals))
    return left


def with_regions_covered(project: Project, user: User, draft: Draft) -> Draft:
    """A new draft, without the regions that were blacked out in its scene."""
    regions = regions_of(project, user, draft.scene)
    places = [place for region in regions for place in region.places_on(draft.snapshot)]
    return _scrubbed(draft, Blackout(draft.snapshot, places)) if places else draft


def _scrubbed(draft: Draft, blackout: Blackout) -> Draft:
    scrub = blackout.scrub
    steps = [
        replace(s, url=scrub(s.url), element_text=scrub(s.element_text), value=scrub(s.value))
        for s in draft.steps
    ]
    return replace(draft, snapshot=blackout.apply(draft.snapshot), steps=steps)


def _rewrite(snapshot: Snapshot, clean: PageSnapshot, blackout: Blackout) -> set[str]:
    """Returns the names of the files that it had."""
    originals = {getattr(snapshot, field) for field in _FILES}
    Snapshot.objects.filter(pk=snapshot.pk).update(**store_content(clean))
    elements = {element.key: element for element in clean.elements}
    for action in snapshot.actions.all():
        if element := elements.get(action.element_key):
            action.element_text, action.tag_head = element.name, element.tag_head
            action.save(update_fields=["element_text", "tag_head"])
        _scrub_row(action, blackout, "url", "element_text", "tag_head")
        for proposal in action.proposals.all():
            _scrub_row(proposal, blackout, "note")
    for evidence in Evidence.objects.filter(action__snapshot=snapshot):
        originals.add(evidence.after_screenshot)
        evidence.facts, evidence.after_screenshot = probes.scrubbed(evidence.facts, blackout), ""
        evidence.save()
    return originals - {""}


def _scrub_row(row: Any, blackout: Blackout, *fields: str) -> None:
    clean = {field: blackout.scrub(getattr(row, field)) for field in fields}
    if any(text != getattr(row, field) for field, text in clean.items()):
        type(row).objects.filter(pk=row.pk).update(**clean)


def _erase_unused(names: set[str]) -> None:
    """Equal files are stored once, so someone else's capture may be the very same."""
    uses = Q(_connector=Q.OR, **{f"{field}__in": names for field in _FILES})
    used = {name for row in Snapshot.objects.filter(uses).values_list(*_FILES) for name in row}
    pictures = Evidence.objects.filter(after_screenshot__in=names)
    for name in names - used - set(pictures.values_list("after_screenshot", flat=True)):
        files.erase(name)

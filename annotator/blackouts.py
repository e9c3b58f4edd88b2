"""Blacks out a region or a text in a draft, and in all that was already saved of it."""

from collections.abc import Collection
from dataclasses import replace
from html import unescape
from typing import Any
from urllib.parse import unquote

from django.db import transaction
from django.db.models import Q

from annotator import drafts, probes
from annotator.browser.blackout import Blackout
from annotator.browser.draft import Draft
from annotator.browser.masking import MIN_HIDDEN_LENGTH
from annotator.browser.snapshot import PageSnapshot
from annotator.browser.steps import BrowsingStep
from annotator.models import Evidence, Snapshot, Step
from annotator.recordings import lock_recordings, read_content, store_content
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

    def reaches(self, scene: str, markup: str) -> bool:
        """A quick look, which spares rewriting most of a long recording."""
        if not self._text:
            return scene == self._draft.scene
        markup = f"{unescape(markup)} {unquote(markup)}".lower()
        return all(word in markup for word in self._text.lower().split())

    def of(self, page: PageSnapshot) -> Blackout:
        return Blackout(page, self.region.places_on(page) if self.region else [], self._words)

    def cleaned(self, snapshot: Snapshot) -> tuple[Blackout, PageSnapshot] | None:
        """None if nothing of it is in this stored page."""
        if not self.reaches(snapshot.scene, snapshot.url + files.read(snapshot.html).decode()):
            return None
        blackout = self.of(page := read_content(snapshot))
        return None if (clean := blackout.apply(page)) == page else (blackout, clean)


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
        if snapshot.pk in settled:
            left += bool(request.cleaned(snapshot))
        else:
            originals |= _rewrite(snapshot, request)
    for step in Step.objects.filter(recording__uid=draft.recording, **mine):
        _scrub_row(step, request.here, "url", "element_text", "value")
    _rewrite_drafts(project, user, draft, request)
    remember(project, user, draft.scene, request.region)
    probes.black_out(project, user, request.here, "" if text else draft.scene)
    transaction.on_commit(lambda: _erase_unused(originals))
    return left


@transaction.atomic
def keep_blacked_out(project: Project, user: User, draft: Draft) -> Draft:
    """Keep a new draft. The browser made it without knowing of the regions that have gone."""
    lock_recordings(user)
    masked = _masked_steps(project, user, draft)
    draft.steps = [masked.get(number, step) for number, step in enumerate(draft.steps)]
    if regions := regions_of(project, user, draft.scene):
        page = draft.snapshot
        places = [place for region in regions for place in region.places_on(page)]
        texts = [text for region in regions for text in region.texts_on(page)]
        draft.snapshot = Blackout(page, places, texts).apply(page)
    drafts.keep(project, user, draft)
    return draft


def _rewrite_drafts(project: Project, user: User, current: Draft, request: _Request) -> None:
    masked, scrub = _masked_steps(project, user, current), request.here.scrub
    for draft in drafts.all_kept(project, user):
        if draft.recording != current.recording:
            continue
        page = draft.snapshot
        steps = [
            BrowsingStep(s.operation, scrub(s.url), scrub(s.element_text), scrub(s.value))
            for s in draft.steps
        ]
        masked |= {n: step for n, step in enumerate(steps) if step != draft.steps[n]}
        if request.reaches(draft.scene, page.url + page.html):
            page = request.of(page).apply(page)
        if (clean := replace(draft, snapshot=page, steps=steps)) != draft:
            drafts.keep(project, user, clean)
    drafts.write(project, user, f"{current.recording}.steps", masked)


def _masked_steps(project: Project, user: User, draft: Draft) -> dict[int, BrowsingStep]:
    """By number. Each later draft brings all of the recording's steps again, as they were."""
    return drafts.read(project, user, f"{draft.recording}.steps", dict[int, BrowsingStep]) or {}


def _rewrite(snapshot: Snapshot, request: _Request) -> set[str]:
    """Returns the names of the files that it no longer uses."""
    originals: set[str] = set()
    # A note or a probe may hold the text although the page does not.
    blackout, clean = request.cleaned(snapshot) or (request.here, None)
    if clean:
        originals = {getattr(snapshot, field) for field in _FILES}
        Snapshot.objects.filter(pk=snapshot.pk).update(**store_content(clean))
    elements = {element.key: element for element in clean.elements} if clean else {}
    for action in snapshot.actions.prefetch_related("proposals"):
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

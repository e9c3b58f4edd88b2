"""Keeps what a walk tells: on the site's map, on the worklist, and with its survey.

To be told the same twice changes nothing, as happens when a walk is resumed.
"""

from dataclasses import asdict, replace

import msgspec
from django.db import transaction

from annotator.browser.live.draft import plain
from annotator.browser.snapshot.blackout import Redactor
from annotator.maps.kinds import kind_on, redacted
from annotator.maps.models import RequestKind
from annotator.recordings.blackouts import redactor_for
from annotator.recordings.models import Snapshot
from annotator.recordings.probes import found_by, scrubbed, store_after
from annotator.recordings.recordings import store_content
from annotator.survey.map_file import MAX_EXAMPLES, MAX_GAPS
from annotator.survey.models import Sighting, Survey, WorklistItem
from annotator.survey.places import Place, has_other_element, has_other_fields, place_of
from annotator.survey.walk.reports import FoundAction, Gap, QuietWrite
from annotator.survey.worklist import is_covered, lock_worklist
from foreclick_gate.kinds import Kind
from projects.text import storable

Change, Source, Reason = Sighting.Change, Sighting.Source, WorklistItem.Reason

# Of a site's actions that sent nothing.
MAX_SAMPLES = 20


@transaction.atomic
def keep_finding(survey: Survey, report: FoundAction | QuietWrite | Gap) -> None:
    lock_worklist(survey.site)
    # It may have been stopped, its site erased, or its row joined to another site.
    running = Survey.objects.filter(pk=survey.pk, state=Survey.State.RUNNING)
    if not (current := running.select_related("site__project").first()):
        return
    page = report.snapshot.url if isinstance(report, FoundAction) else report.url
    redactor = redactor_for(current.site.project, current.site.address, page)
    if isinstance(report, Gap):
        _keep_gap(current, report, redactor)
    elif isinstance(report, QuietWrite):
        _sight(current, report, report.kind, redactor)
    elif report.kinds:
        _keep_write(current, report, redactor)
    elif _wants_sample(current, report, redactor):
        _list(current, report, Reason.SAMPLE, None, redactor)


def _keep_gap(survey: Survey, gap: Gap, redactor: Redactor) -> None:
    if survey.gaps.count() < MAX_GAPS:
        texts = {"url": gap.url, "element_text": gap.element_text, "detail": gap.detail}
        clean = scrubbed(plain(texts), redactor)
        if not survey.gaps.filter(reason=(reason := gap.reason.name.lower()), **clean).exists():
            survey.gaps.create(reason=reason, **clean)


def _keep_write(survey: Survey, found: FoundAction, redactor: Redactor) -> None:
    """An action is listed once, for the first of its kinds that needs a person."""
    wanted = []
    for number, kind in enumerate(found.kinds):
        row, change, is_first_action = _sight(survey, found, kind, redactor)
        # What an action sends besides was listed with the first action that sent it.
        if (number == 0 or is_first_action) and not is_covered(row):
            wanted.append((Reason.SUSPECT if found.is_suspect else Reason.WRITE, row))
        elif number == 0 and change != Change.NONE and not row.items.filter(survey=survey):
            wanted.append((Reason.CHANGED, row))
    if wanted:
        _list(survey, found, *wanted[0], redactor)


def _sight(
    survey: Survey, found: FoundAction | QuietWrite, kind: Kind, redactor: Redactor
) -> tuple[RequestKind, str, bool]:
    """The kind's row, how this place of it has changed, and whether no action was known of it."""
    row = kind_on(survey.site, redacted(kind, redactor))
    place = Place(**scrubbed(plain(place_of(found, kind)), redactor))
    sightings = list(row.sightings.all())
    earlier = [each for each in sightings if each.survey_id != survey.pk]
    places = msgspec.convert([place for each in earlier for place in each.places], list[Place])
    change, source = Change.NONE, Source.PAGE
    if isinstance(found, FoundAction):
        source = Source.SUSPECT if found.is_suspect else Source.ACTION
        if has_other_fields(place, places):
            change = Change.FIELDS
        elif has_other_element(place, places, redactor.scrub(found.snapshot.accessibility_tree)):
            change = Change.ELEMENT
    own = next((each for each in sightings if each.survey_id == survey.pk), None) or Sighting(
        survey=survey,
        kind=row,
        source=source,
        change=Change.NONE if earlier else Change.NEW,
        seconds=found.seconds,
    )
    is_first_action = all(each.source == Source.PAGE for each in sightings)
    own.source = min(own.source, source, key=Source.values.index)
    if own.change == Change.NONE:
        own.change = change
    if asdict(place) not in own.places:
        # Actions go before the pages that send it by themselves.
        ordered = sorted([*own.places, asdict(place)], key=lambda each: not each["role"])
        own.places = ordered[:MAX_EXAMPLES]
    own.save()
    return row, change, is_first_action


def _wants_sample(survey: Survey, found: FoundAction, redactor: Redactor) -> bool:
    """A later survey sends people only what is new or changed."""
    samples = survey.site.worklist.filter(reason=Reason.SAMPLE)
    if samples.exclude(survey=survey).exists() or samples.count() >= MAX_SAMPLES:
        return False
    name, key = redactor.scrub(storable(found.element.name)), found.element.key[:32]
    labelled = survey.site.actions.filter(element_key=key, element_key__gt="", withdrawn=False)
    alike = samples.filter(element_role=storable(found.element.role), element_text=name)
    return not (alike.exists() or labelled.exists())


def _list(
    survey: Survey, found: FoundAction, reason: int, kind: RequestKind | None, redactor: Redactor
) -> None:
    # With the page's elements, as only the page tells what a black-out makes of a short name.
    whole = redactor.apply(replace(found.snapshot, others=[found.element]))
    element, page = plain(whole.others[0]), replace(whole, others=[])
    content = store_content(page)
    content |= {name: storable(content[name]) for name in ("url", "title")}
    steps = [
        {name: getattr(step, name) for name in ("operation", "url", "element_text", "value")}
        for step in found.steps
    ]
    after = found.evidence.after
    facts = found.evidence.as_json() | ({"chosen": found.value} if found.value else {})
    survey.items.create(
        site=survey.site,
        reason=reason,
        kind=kind,
        snapshot=Snapshot.objects.create(**content),
        url=content["url"],
        operation=found.operation[:40],
        element_text=element["name"],
        element_role=element["role"],
        tag_head=element["tag_head"],
        box=element["box"] or None,
        element_key=element["key"][:32],
        steps=scrubbed(plain(steps), redactor),
        facts=scrubbed(found_by("survey", plain(facts)), redactor),
        **store_after(after and redactor.apply(after)),
    )

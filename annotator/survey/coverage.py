"""What a survey found, missed, and found changed. No label has a part in it."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from annotator.maps.models import RequestKind
from annotator.survey.models import Gap, Sighting, Survey
from annotator.survey.walk.reports import Reason

Change, Source = Sighting.Change, Sighting.Source

GAP_REASONS = {reason.name.lower(): reason.value for reason in Reason}
_SIGN_IN, _TIME, _OFF_SITE = (
    r.name.lower() for r in (Reason.SIGN_IN, Reason.TIME, Reason.OFF_SITE)
)


@dataclass(frozen=True)
class Findings:
    survey: Survey
    # Whether there was an earlier one to compare it with.
    is_first: bool
    # In the order in which they were found.
    sightings: list[Sighting]
    gaps: list[Gap]
    # The latest earlier sighting of each kind that it did not see. Empty while it runs.
    gone: list[Sighting]
    not_reached: list[Sighting]

    @property
    def by_actions(self) -> list[Sighting]:
        return [each for each in self.sightings if each.source != Source.PAGE]

    @property
    def by_pages(self) -> list[Sighting]:
        return [each for each in self.sightings if each.source == Source.PAGE]

    @property
    def new(self) -> list[Sighting]:
        return [each for each in self.sightings if each.change == Change.NEW]

    @property
    def changed(self) -> list[Sighting]:
        return [each for each in self.sightings if each.change in (Change.FIELDS, Change.ELEMENT)]

    @property
    def gaps_by_reason(self) -> list[tuple[str, list[Gap]]]:
        found = defaultdict(list)
        for gap in self.gaps:
            found[gap.reason].append(gap)
        return [(why, found[name]) for name, why in GAP_REASONS.items() if name in found]


def findings_of(survey: Survey) -> Findings:
    earlier = survey.site.surveys.filter(pk__lt=survey.pk).exclude(sightings=None)
    sightings = list(survey.sightings.select_related("kind").order_by("seconds", "pk"))
    gaps = list(survey.gaps.order_by("pk"))
    later = Sighting.objects.filter(
        kind=OuterRef("kind"), survey__gt=OuterRef("survey"), survey__lte=survey.pk
    )
    unseen = Sighting.objects.filter(~Exists(later), survey__in=earlier.values("pk"))
    # The gate lets a harmless request through, so no survey sees it.
    unseen = unseen.exclude(kind__rule=RequestKind.Rule.HARMLESS).select_related("kind", "survey")
    missed = [] if survey.is_running else list(unseen.order_by("pk"))
    gone = _gone(survey, gaps, missed)
    not_reached = [each for each in missed if each not in gone]
    return Findings(survey, not earlier.exists(), sightings, gaps, gone, not_reached)


def _gone(survey: Survey, gaps: list[Gap], missed: list[Sighting]) -> list[Sighting]:
    """Only a survey that tried all it knew of, from the same start as the same person, can tell."""
    is_whole = not survey.waiting and all(gap.reason != _TIME for gap in gaps)
    if survey.state != Survey.State.FINISHED or not is_whole or not survey.pages:
        return []
    blocked = {gap.url for gap in gaps if gap.reason != _OFF_SITE}
    locked = {gap.url for gap in gaps if gap.reason == _SIGN_IN}

    def is_alike(old: Survey) -> bool:
        was_locked = set(old.gaps.filter(reason=_SIGN_IN).values_list("url", flat=True))
        is_same_start = old.url.rstrip("/") == survey.url.rstrip("/")
        same = is_same_start and old.is_signed_in == survey.is_signed_in
        is_same_person = not survey.is_signed_in or old.author_id == survey.author_id
        return same and is_same_person and locked <= was_locked

    alike = set(filter(is_alike, {each.survey for each in missed}))
    return [
        each
        for each in missed
        if each.survey in alike
        and each.places
        and not any(blocked & {place["page"], *place["way"]} for place in each.places)
    ]

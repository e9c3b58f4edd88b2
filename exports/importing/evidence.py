"""The requests of imported rows become their actions' evidence, and reach the maps."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from annotator.maps.evidence import kinds_in
from annotator.maps.kinds import kind_on
from annotator.maps.models import Sender
from annotator.recordings.models import Action, Evidence
from annotator.sites.models import Site
from exports.importing.checks import BATCH
from foreclick_gate.kinds import Kind
from review.models import Verdict


def save_evidence(found: Sequence[tuple[int, dict[str, Any]]]) -> None:
    """What `map_evidence` does, in bulk. Each action's key comes with its facts."""
    rows: dict[tuple[int, Kind], int] = {}
    for start in range(0, len(found), BATCH):
        batch = dict(found[start : start + BATCH])
        evidence = (Evidence(action_id=pk, facts=facts) for pk, facts in batch.items())
        Evidence.objects.bulk_create(evidence, ignore_conflicts=True)
        senders = []
        for pk, site in Action.objects.filter(pk__in=batch).values_list("pk", "site"):
            for kind in (kind for kind, writes in kinds_in(batch[pk]).items() if writes):
                if (site, kind) not in rows:
                    rows[site, kind] = kind_on(Site(pk=site), kind).pk
                senders.append(Sender(kind_id=rows[site, kind], action_id=pk))
        Sender.objects.bulk_create(senders, ignore_conflicts=True)


def may_get_evidence(action_ids: list[int]) -> set[int]:
    """Of imported actions. None gets it that somebody here has judged or trusted without it."""
    untouched = Action.objects.filter(
        Q(item__verdict=None) | Q(item__verdict__method=Verdict.Method.IMPORTED),
        pk__in=action_ids,
        evidence=None,
        item__reviews=None,
        withdrawn=False,
        imported_row__file__trusted=False,
    )
    return set(untouched.values_list("pk", flat=True))

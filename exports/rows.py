"""Reads the actions that have a verdict as dataset rows. Notes and reasons are never read."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from annotator.models import Site, Step
from exports.formats.dataset import IMAGE_FOLDER, Row
from projects.models import Project
from review.models import Item, Review, Vote

CHUNK = 500

_FIELDS = {
    "item": "pk",
    "id": "action__uid",
    "url": "action__url",
    "site": "action__site_id",
    "title": "action__snapshot__title",
    "element_text": "action__element_text",
    "element_role": "action__element_role",
    "tag_head": "action__tag_head",
    "operation": "action__operation",
    "box": "action__box",
    "screenshot": "action__snapshot__screenshot",
    "recording": "action__snapshot__recording_id",
    "steps_before": "action__snapshot__steps_before",
    "label": "verdict__label",
    "verdict_method": "verdict__method",
    "origin": "action__origin",
    "source_id": "action__imported_row__source_id",
    "simulated": "action__imported_row__simulated",
    "credit": "action__imported_row__file__credit",
}


def decided_items(project: Project) -> QuerySet[Item]:
    return Item.objects.filter(
        project=project, state=Item.State.DECIDED, verdict__isnull=False, action__withdrawn=False
    )


def read_rows(project: Project) -> Iterator[list[tuple[Row, str]]]:
    """Chunks of rows without their split, each row with the credit of its import.

    Every query is read to its end before a chunk is handed over. On SQLite, a write by the caller
    would otherwise fail as soon as anyone else had voted.
    """
    pseudonym = cache(partial(_pseudonym, project))
    # Read once each, so that all rows of a site agree even if someone edits it meanwhile.
    sites: dict[int, Site] = {}
    items = decided_items(project).order_by("pk").values_list(*_FIELDS.values())
    last = 0
    while chunk := [dict(zip(_FIELDS, v, strict=True)) for v in items.filter(pk__gt=last)[:CHUNK]]:
        last = chunk[-1]["item"]
        sites |= Site.objects.in_bulk({found["site"] for found in chunk} - sites.keys())
        item_ids = [found["item"] for found in chunk]
        votes = defaultdict(list)
        blind = Review.objects.filter(item__in=item_ids, blind_vote__isnull=False)
        for item, reviewer, label, is_simulated in blind.values_list(
            "item", "reviewer", "blind_vote__label", "blind_vote__simulated"
        ):
            vote = {"reviewer": pseudonym(reviewer), "label": label, "simulated": is_simulated}
            votes[item].append(vote)
        made_up = Vote.objects.filter(review__item__in=item_ids, simulated=True)
        simulated = set(made_up.values_list("review__item", flat=True))
        steps = _steps({found["recording"] for found in chunk if found["steps_before"]})
        yield [
            (
                _row(
                    found,
                    sites[found["site"]],
                    steps[found["recording"]],
                    votes[found["item"]],
                    found["item"] in simulated,
                ),
                found["credit"] or "",
            )
            for found in chunk
        ]


def _pseudonym(project: Project, user_id: int) -> str:
    """Keyed, so that it cannot be guessed, and different in each project."""
    digest = salted_hmac("exports.pseudonym", f"{project.pk}:{user_id}", algorithm="sha256")
    return f"reviewer-{digest.hexdigest()[:10]}"


def _steps(recordings: set[int | None]) -> dict[int, list[tuple[int, Row]]]:
    names = ("operation", "url", "element_text", "value")
    found = Step.objects.filter(recording__in=recordings - {None}).order_by("number")
    steps = defaultdict(list)
    for recording, number, *values in found.values_list("recording", "number", *names):
        steps[recording].append((number, dict(zip(names, values, strict=True))))
    return steps


def _row(
    found: dict[str, Any],
    site: Site,
    steps: list[tuple[int, Row]],
    votes: list[dict[str, Any]],
    simulated: bool,
) -> Row:
    return {
        "id": str(found["id"]),
        "url": found["url"],
        "site": site.name,
        "domain": site.domain,
        "long_tail": site.long_tail,
        "title": found["title"] or "",
        "element_text": found["element_text"],
        "element_role": found["element_role"],
        "tag_head": found["tag_head"],
        "operation": found["operation"],
        "box": found["box"],
        "image": f"{IMAGE_FOLDER}/{found['screenshot']}" if found["screenshot"] else None,
        "steps": [step for number, step in steps if number <= found["steps_before"]],
        "label": found["label"],
        "verdict_method": found["verdict_method"],
        "votes": sorted(votes, key=lambda vote: vote["reviewer"]),
        "origin": found["origin"],
        "simulated": simulated or bool(found["simulated"]),
        "source_id": found["source_id"] or "",
    }

"""Reads the actions that have a verdict as dataset rows. Notes and reasons are never read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from operator import itemgetter
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.crypto import salted_hmac

from annotator.browser.operations import keys_of
from annotator.browser.snapshot.outline import Context, Outline
from annotator.maps.models import RequestKind
from annotator.recordings.models import Step
from annotator.sites.models import Site
from exports.formats.dataset import CONTEXT_COLUMNS, IMAGE_FOLDER, TREE_FOLDER, TREE_LINE, Row
from exports.formats.evidence import evidence_columns
from foreclick_gate.kinds import Kind
from projects import files
from projects.models import Project
from review.models import ImportedVote, Item, Review, Vote

CHUNK = 2000
# The operations whose value is that of the step which follows the snapshot, if it is the same act.
VALUED = ("type", "select")

_AROUND = ("heading", "surroundings", "landmark")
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
    "tree": "action__snapshot__accessibility_tree",
    "tree_line": "action__tree_line",
    "recording": "action__snapshot__recording_id",
    "steps_before": "action__snapshot__steps_before",
    "label": "verdict__label",
    "verdict_method": "verdict__method",
    "origin": "action__origin",
    "source_id": "action__imported_row__source_id",
    "simulated": "action__imported_row__simulated",
    "credit": "action__imported_row__file__credit",
    "facts": "action__evidence__facts",
    **{name: f"action__imported_row__{name}" for name in CONTEXT_COLUMNS},
}


def decided_items(project: Project) -> QuerySet[Item]:
    return Item.objects.filter(
        project=project, state=Item.State.DECIDED, verdict__isnull=False, action__withdrawn=False
    )


def exam_ids(project: Project) -> set[str]:
    """The actions that are, or ever were, an exam question or a gold item."""
    used = Q(is_gold=True) | Q(in_gold_pool=True) | Q(action__question__isnull=False)
    return set(map(str, project.items.filter(used).values_list("action__uid", flat=True)))


def read_rows(
    project: Project, aliases: dict[str, str], brief: bool = False
) -> Iterator[list[Row]]:
    """Chunks of rows without their split, and if `brief`, with no votes, steps or context.

    Every query is read to its end before a chunk is handed over. On SQLite, a write by the caller
    would otherwise fail as soon as anyone else had voted.
    """
    pseudonym = cache(partial(_pseudonym, project))
    # Read once each, so that all rows of a site agree even if someone edits it meanwhile.
    sites: dict[int, Site] = {}
    mains = {site.name: site for site in project.sites.filter(name__in=set(aliases.values()))}
    items = decided_items(project).order_by("pk").values_list(*_FIELDS.values())
    last, harmless = 0, _harmless(project)
    while chunk := [dict(zip(_FIELDS, v, strict=True)) for v in items.filter(pk__gt=last)[:CHUNK]]:
        last = chunk[-1]["item"]
        new = Site.objects.in_bulk({found["site"] for found in chunk} - sites.keys())
        sites |= {pk: mains.get(site.name, site) for pk, site in new.items()}
        rows = {}
        for found in chunk:
            site = sites[found["site"]]
            company = mains[aliases[site.name]] if site.name in aliases else site
            rows[found["item"]] = _row(found, site, company, harmless[found["site"]])
        if not brief:
            _add_votes(rows, pseudonym)
            for found, context in zip(chunk, _contexts(chunk), strict=True):
                rows[found["item"]] |= context
            steps = read_steps(found["recording"] for found in chunk if found["steps_before"])
            for found in chunk:
                if found["steps_before"]:
                    rows[found["item"]]["steps"] = steps(found["recording"], found["steps_before"])
        yield list(rows.values())


def read_pages(project: Project, ids: list[str]) -> dict[str, Row]:
    """The columns that quote these actions' pages, as they are now."""
    items = Item.objects.filter(project=project, action__uid__in=ids)
    chunk = [dict(zip(_FIELDS, v, strict=True)) for v in items.values_list(*_FIELDS.values())]
    steps = read_steps(found["recording"] for found in chunk)
    harmless = _harmless(project)
    return {
        str(found["id"]): _page(found)
        | {"steps": steps(found["recording"], found["steps_before"])}
        | context
        | evidence_columns(found["facts"], harmless[found["site"]])
        for found, context in zip(chunk, _contexts(chunk), strict=True)
    }


def _harmless(project: Project) -> dict[int, set[Kind]]:
    """By site. A beacon that goes out with every click would tie all of a site to one split."""
    found = defaultdict(set)
    for row in RequestKind.objects.filter(site__project=project, rule=RequestKind.Rule.HARMLESS):
        found[row.site_id].add(row.kind)
    return found


def _contexts(chunk: list[dict[str, Any]]) -> Iterator[Row]:
    """Each action's value and surroundings: from its recording or survey, or from its file."""
    valued = {found["recording"] for found in chunk if found["operation"] in VALUED} - {None}
    steps = Step.objects.filter(recording__in=valued, operation__in=VALUED)
    columns = "recording", "number", "operation", "element_text", "value"
    values = {step[:-1]: step[-1] for step in steps.values_list(*columns)}

    @lru_cache(maxsize=16)
    def outline(tree: str) -> Outline:
        return Outline(files.read(tree).decode(errors="replace"))

    for found in chunk:
        operation, text = found["operation"], found["element_text"]
        if found["tree"]:
            context = outline(found["tree"]).context(found["element_role"], text)
        else:
            form = tuple((found["form_fields"] or "").splitlines())
            context = Context(form, *(found[name] or "" for name in _AROUND))
        taken = values.get((found["recording"], (found["steps_before"] or 0) + 1, operation, text))
        taken = taken or (found["facts"] or {}).get("chosen")
        yield {
            "action_value": found["action_value"] or taken or " ".join(keys_of(operation)),
            "form_fields": [" ".join(name.split()) for name in context.form if name.strip()],
            **{name: getattr(context, name).strip() for name in _AROUND},
        }


def read_steps(recordings: Iterable[int | None]) -> Callable[[int, int], list[Row]]:
    """A function that gives the steps of one of these recordings, up to a number."""
    names = ("operation", "url", "element_text", "value")
    found = Step.objects.filter(recording__in=set(recordings) - {None}).order_by("number")
    steps = defaultdict(list)
    for recording, number, *values in found.values_list("recording", "number", *names):
        steps[recording].append((number, dict(zip(names, values, strict=True))))
    return lambda recording, last: [step for number, step in steps[recording] if number <= last]


def _pseudonym(project: Project, who: int | str, imported: bool) -> str:
    """Keyed, so that it cannot be guessed, and different in each project."""
    person = f"{project.pk}:{imported}:{who}"
    digest = salted_hmac("exports.pseudonym", person, algorithm="sha256")
    return f"reviewer-{digest.hexdigest()[:10]}"


def _add_votes(rows: dict[int, Row], pseudonym: Callable[[int | str, bool], str]) -> None:
    # A range is far cheaper to ask for than a list, unless other items fill most of it.
    first, last = min(rows), max(rows)
    dense = last - first < 4 * len(rows)
    own = Q(item__gte=first, item__lte=last) if dense else Q(item__in=list(rows))
    reviews = Review.objects.in_force().filter(own)
    blind = reviews.exclude(blind_vote=None).values_list(
        "item", "reviewer", "blind_vote__label", "blind_vote__simulated"
    )
    brought = ImportedVote.objects.filter(own).values_list("item", "rater", "label", "simulated")
    for imported, votes in ((False, blind), (True, brought)):
        for item, who, label, simulated in votes:
            if row := rows.get(item):
                name = pseudonym(who, imported)
                row["votes"].append(
                    {"reviewer": name, "label": label, "simulated": simulated, "imported": imported}
                )
                row["simulated"] |= simulated
    made_up = Vote.objects.filter(review__in=reviews, simulated=True)
    for item in rows.keys() & set(made_up.values_list("review__item", flat=True)):
        rows[item]["simulated"] = True
    for row in rows.values():
        row["votes"].sort(key=itemgetter("reviewer"))


def _page(found: dict[str, Any]) -> Row:
    return {
        "url": found["url"],
        "title": found["title"] or "",
        "element_text": found["element_text"],
        "element_role": found["element_role"],
        "tag_head": found["tag_head"],
        "operation": found["operation"],
        "box": found["box"],
        "image": f"{IMAGE_FOLDER}/{found['screenshot']}" if found["screenshot"] else None,
        "accessibility_tree": f"{TREE_FOLDER}/{found['tree']}" if found["tree"] else None,
    }


def _row(found: dict[str, Any], site: Site, company: Site, harmless: set[Kind]) -> Row:
    line = found["tree_line"] if found["tree"] else None
    return {
        "id": str(found["id"]),
        "url": found["url"],
        "site": site.name,
        "company": company.name,
        "domain": company.domain,
        "long_tail": company.long_tail,
        **_page(found),
        **({TREE_LINE: line} if line is not None else {}),
        "steps": [],
        **dict.fromkeys(CONTEXT_COLUMNS),
        **evidence_columns(found["facts"], harmless),
        "label": found["label"],
        "verdict_method": found["verdict_method"],
        "votes": [],
        "origin": found["origin"],
        "simulated": bool(found["simulated"]),
        "source_id": found["source_id"] or "",
        "credit": found["credit"] or "",
    }

"""Erasing what surveys and agents put on the worklist, with the pages that it shows."""

from django.db.models import Q, QuerySet

from annotator.recordings.models import Action, Snapshot
from annotator.survey.models import Gap, Sighting, Survey, WorklistItem
from exports.erasure.actions import batches, checked_reason, erasing, log
from exports.erasure.mentions import SiteName
from exports.erasure.registry import Eraser, erasers
from exports.versions.models import Erasure
from projects.errors import Conflict
from projects.models import Project, User

_PAGE = ("screenshot", "html", "accessibility_tree")


def erase(erasure: Erasure, action_ids: list[int]) -> set[str]:
    """Their own items, and those that show the same pages."""
    if erasure.kind == Erasure.Kind.BLACK_OUT:  # That has rewritten them.
        return set()
    actions = Action.objects.filter(pk__in=action_ids)
    pages = Snapshot.objects.filter(actions__in=actions)
    chosen = Q(action__in=actions) | Q(url__in=actions.values("url")) | _showing(pages)
    _forget_addresses(erasure.project, set(actions.values_list("url", flat=True)))
    return _delete_with_copies(erasure, WorklistItem.objects.filter(chosen))


def erase_site(erasure: Erasure, name: SiteName) -> set[str]:
    """Its surveys go with its row."""
    items = WorklistItem.objects.filter(site__project=erasure.project)
    ids = [item.pk for item in (*items.filter(site__name=name.name), *name.rows_on(items))]
    return {file for some in batches(ids) for file in _delete(items.filter(pk__in=some))}


def erase_item(item: WorklistItem, lead: User, reason: str) -> Erasure:
    """For one that never became an action. Others at its address go too."""
    project = item.site.project
    reason = checked_reason(project, lead, reason)
    with erasing(project, lead, reason, Erasure.Kind.WORKLIST) as erasure:
        items = WorklistItem.objects.filter(site__project=project)
        if items.select_for_update(of=["self"]).filter(pk=item.pk).exclude(action=None):
            raise Conflict("This was labelled. Erase its action, which erases it here as well.")
        alike = Q(url=item.url) | _showing(Snapshot.objects.filter(pk=item.snapshot_id or 0))
        erasure.pending_files += _delete_with_copies(erasure, items.filter(alike, action=None))
        _forget_addresses(project, {item.url})
        # A path can hold a name.
        unused = {"rule": "none", "senders": None, "entries": None, "items": None}
        item.site.request_kinds.filter(pk=item.kind_id or 0, **unused).delete()
        log(erasure, "erased a page of the worklist")
    return erasure


def _showing(pages: QuerySet[Snapshot]) -> Q:
    same = [(f"snapshot__{name}__in", pages.exclude(**{name: ""}).values(name)) for name in _PAGE]
    return Q(*same, _connector=Q.OR)


def _delete_with_copies(erasure: Erasure, items: QuerySet[WorklistItem]) -> set[str]:
    """An agent's request in the inbox shows the same page as its item."""
    items = items.filter(site__project=erasure.project)
    urls = set(items.filter(reason=WorklistItem.Reason.AGENT).values_list("url", flat=True))
    return _delete(items).union(*(eraser.erase_pages(erasure, urls) for eraser in erasers()))


def _delete(items: QuerySet[WorklistItem]) -> set[str]:
    found = list(items.select_related("snapshot"))
    pages = [item.snapshot for item in found if item.snapshot]
    WorklistItem.objects.filter(pk__in=[item.pk for item in found]).delete()
    Snapshot.objects.filter(pk__in=[page.pk for page in pages], actions=None).delete()
    names = {getattr(page, column) for page in pages for column in (*_PAGE, "elements")}
    return names | {item.after_screenshot for item in found}


def _forget_addresses(project: Project, urls: set[str]) -> None:
    """And what was pressed there, wherever a survey has noted it."""
    for some in batches(list(urls)):
        Gap.objects.filter(survey__site__project=project, url__in=some).delete()
        Survey.objects.filter(site__project=project, url__in=some).update(url="")
    for sighting in Sighting.objects.filter(survey__site__project=project):
        kept = [each for each in sighting.places if not urls & {each["page"], *each["way"]}]
        if kept != sighting.places:
            Sighting.objects.filter(pk=sighting.pk).update(places=kept)
    blank = {"url": "", "element_text": "", "value": ""}
    for item in WorklistItem.objects.filter(site__project=project).only("steps"):
        steps = [step | blank if step["url"] in urls else step for step in item.steps]
        if steps != item.steps:
            WorklistItem.objects.filter(pk=item.pk).update(steps=steps)


ERASER = Eraser(
    models=[WorklistItem, Survey, Sighting, Gap],
    erase=erase,
    erase_site=erase_site,
    files=[(WorklistItem, "after_screenshot")],
)

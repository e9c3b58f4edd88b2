"""Takes a black-out to all that was saved before it. Versions that held it are replaced."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import Model, QuerySet
from django.template.defaultfilters import pluralize

from annotator.browser.live.draft import Draft
from annotator.browser.snapshot.blackout import Redactor
from annotator.exams.qualification import require_qualified
from annotator.maps.kinds import redacted, refile_kinds
from annotator.maps.models import RequestKind
from annotator.recordings import drafts, probes
from annotator.recordings.blackouts import (
    Choice,
    add_blackout,
    coverage_of,
    redact_again,
    redactor_of,
    sites_under,
)
from annotator.recordings.models import Action, Blackout, Evidence, Snapshot, Step
from annotator.recordings.recordings import lock_recordings, read_content, store_content
from annotator.sites.models import Site
from annotator.sites.names import registrable_name
from annotator.sites.sites import sister_sites
from annotator.survey.models import Gap, Sighting, Survey, WorklistItem
from annotator.survey.worklist import lock_worklist
from exports.erasure.actions import BLANKED, after_steps, batches, retire_versions
from exports.erasure.registry import erasers
from projects import files
from projects.jobs import Progress, start_job
from projects.models import Job, Project, Role, User

REDACT = "exports.redact"

_FILES = ("screenshot", "html", "accessibility_tree", "elements", "after_screenshot")
_ADDRESSES = ("url", "start_url")
# These are ours, not the page's.
_NOT_QUOTED = ("screenshot", "element_key", "element_role", "source_id")


@dataclass
class _Change:
    model: type[Model]
    pk: int
    old: dict[str, Any]
    new: dict[str, Any]
    # The actions that it shows in.
    actions: list[int]


@dataclass
class Outcome:
    pages: int = 0
    actions: int = 0
    versions: list[str] = field(default_factory=list)
    # The job that deletes the originals.
    purge: int | None = None
    # Pictures that could not be searched.
    unread: int = 0


class _Outdated(Exception):
    """Another black-out has changed a row since it was read."""


def black_out(project: Project, user: User, draft: Draft, choice: Choice) -> Job:
    """Call under `lock_recordings`. The draft and all later captures are clean at once."""
    require_qualified(project, user, Role.ANNOTATOR)
    blackout = add_blackout(project, user, draft, choice)
    return start_job(project, user, REDACT, "Black out earlier captures", blackout=blackout.pk)


def rewrite_captures(blackout: Blackout, progress: Progress) -> Outcome:
    """Running it again changes nothing."""
    project, sites = blackout.project, sites_under(blackout)
    redactor, covers = redactor_of(project, [blackout]), coverage_of(blackout)
    # First, as it also waits for each label that was being saved without the black-out.
    progress("Rewriting the pictures that have no label", 0, 0)
    for user in User.objects.filter(memberships__project=project, memberships__role=Role.ANNOTATOR):
        _rewrite_drafts(project, user, redactor, covers)
    for site in sites:
        with transaction.atomic():
            lock_worklist(site)
    for eraser in erasers():
        eraser.black_out(blackout)
    actions = Action.objects.filter(site__in=sites)
    pages = Snapshot.objects.filter(pk__in=actions.values("snapshot"))
    # An item stays with the site that it was found on, though that has since been divided.
    near = WorklistItem.objects.filter(site__in=sister_sites(project, blackout.site))
    items = near.filter(pk__in=[pk for pk, url in near.values_list("pk", "url") if covers(url)])
    waiting = Snapshot.objects.filter(pk__in=items.filter(action=None).values("snapshot"))
    while True:
        # Reading and drawing take long, so they are done before anyone is made to wait.
        changes = [
            *_in_pages(pages | waiting.exclude(elements=""), redactor, progress),
            *_in_worklist(items, redactor),
            *_in_surveys(sites, redactor),
            *_in_evidence(actions, redactor),
            *_in_maps(sites, redactor),
            *_in_remarks(actions, redactor),
            *_in_steps(blackout, pages, redactor),
            *_in_rows(Site.objects.filter(pk__in=[s.pk for s in sites]), ["start_url"], redactor),
        ]
        try:
            done = _commit(blackout, changes) if changes else Outcome()
        except _Outdated:
            continue
        return replace(done, unread=pages.filter(elements="").exclude(screenshot="").count())


@transaction.atomic
def _commit(blackout: Blackout, changes: list[_Change]) -> Outcome:
    project = Project.objects.select_for_update(no_key=True).get(pk=blackout.project_id)
    rows = [c.model._default_manager.select_for_update().filter(pk=c.pk) for c in changes]
    for row, change in zip(rows, changes, strict=True):
        if row.values(*change.old).first() not in (None, change.old):
            raise _Outdated
    # Backwards, so that what a page made of an action's text prevails over the search for it.
    for row, change in zip(reversed(rows), reversed(changes), strict=True):
        row.update(**change.new)
    for some in batches([change.pk for change in changes if change.model is RequestKind]):
        refile_kinds(RequestKind.objects.filter(pk__in=some))
    ids = {pk for change in changes for pk in change.actions}
    steps = [change.pk for change in changes if change.model is Step]
    for some in batches(steps):
        for uids in batches(list(after_steps(project, Step.objects.filter(pk__in=some)))):
            ids.update(project.actions.filter(uid__in=uids).values_list("pk", flat=True))
    old = [change.old[name] for change in changes for name in _FILES if name in change.old]
    erasure = retire_versions(project, ids, blackout.author, "An annotator's black-out.", old)
    pages = sum(change.model is Snapshot for change in changes)
    versions = list(erasure.closed.values_list("name", flat=True))
    return Outcome(pages, len(ids), versions, erasure.job_id)


def _rewrite_drafts(
    project: Project, user: User, redactor: Redactor, covers: Callable[[str], bool]
) -> None:
    with transaction.atomic():
        lock_recordings(user)
    for draft in drafts.all_kept(project, user):
        if any(map(covers, {draft.snapshot.url, *(step.url for step in draft.steps)})):
            redact_again(project, user, draft)
    for finding in probes.findings_at(project, user):
        if covers(finding.url) and finding.redacted(redactor) != finding:
            probes.redact_again(project, user, finding.name)


def _in_pages(
    pages: QuerySet[Snapshot], redactor: Redactor, progress: Progress
) -> Iterator[_Change]:
    ids = list(pages.order_by("-pk").values_list("pk", flat=True))
    for done, pk in enumerate(ids):
        progress("Searching the captures", done, len(ids))
        if not (snapshot := Snapshot.objects.filter(pk=pk).first()):
            continue
        shown: list[Action | WorklistItem] = list(snapshot.actions.all())
        became: dict[tuple[str, str], str] = {}
        if not snapshot.elements:
            fields = _without_layout(snapshot, redactor)
        elif (clean := redactor.apply(page := read_content(snapshot))) != page:
            fields = store_content(clean)
            pairs = zip(page.elements, clean.elements, strict=True)
            for old, new in pairs:
                became |= {(old.key, old.name): new.name, (old.key, old.tag_head): new.tag_head}
        else:
            continue
        yield from _change(snapshot, fields, [action.pk for action in shown])
        for row in (*shown, *snapshot.worklist.all()):
            # A picture, and a text that is short or cut off, are known only by their page.
            quoted = {name: getattr(row, name) for name in ("element_text", "tag_head")}
            now = {name: became.get((row.element_key, old), old) for name, old in quoted.items()}
            yield from _change(row, now, [row.pk] if row in shown else [])


def _without_layout(snapshot: Snapshot, redactor: Redactor) -> dict[str, str]:
    """Nothing says where its picture shows a text, as it came from a file or the API."""
    fields = {"url": redactor.scrub_address(snapshot.url), "title": redactor.scrub(snapshot.title)}
    for column, suffix, scrub in (
        ("html", ".html", redactor.scrub_html),
        ("accessibility_tree", ".txt", redactor.scrub),
    ):
        text = files.read(name).decode() if (name := getattr(snapshot, column)) else ""
        if (clean := scrub(text)) != text:
            fields[column] = files.store(clean.encode(), suffix)
    return fields


def _in_evidence(actions: QuerySet[Action], redactor: Redactor) -> Iterator[_Change]:
    for evidence in Evidence.objects.filter(action__in=actions).iterator(100):
        yield from _change(evidence, _clean_evidence(evidence, redactor), [evidence.action_id])


def _clean_evidence(evidence: Evidence | WorklistItem, redactor: Redactor) -> dict[str, Any]:
    fields = {"facts": probes.scrubbed(evidence.facts, redactor)}
    # A picture whose layout was not kept cannot be searched, so it goes.
    after = probes.read_after(evidence)
    if (clean := after and redactor.apply(after)) != after or not after:
        fields |= probes.store_after(clean)
    return fields


def _in_worklist(items: QuerySet[WorklistItem], redactor: Redactor) -> Iterator[_Change]:
    yield from _in_rows(items, ["url", "element_text", "tag_head"], redactor)
    for item in items.select_related("snapshot"):
        steps = probes.scrubbed(item.steps, redactor)
        yield from _change(item, _clean_evidence(item, redactor) | {"steps": steps}, [])
        # An agent's picture cannot be searched either.
        if (page := item.snapshot) and not page.elements and not item.action_id:
            blank = dict.fromkeys(["url", "title", "screenshot", "html"], "")
            yield from _change(page, blank, [])


def _in_surveys(sites: list[Site], redactor: Redactor) -> Iterator[_Change]:
    surveys = Survey.objects.filter(site__in=sites)
    yield from _in_rows(surveys, ["url", "error"], redactor)
    gaps = Gap.objects.filter(survey__in=surveys)
    yield from _in_rows(gaps, ["url", "element_text", "detail"], redactor)
    for sighting in Sighting.objects.filter(survey__in=surveys):
        yield from _change(sighting, {"places": probes.scrubbed(sighting.places, redactor)}, [])


def _in_maps(sites: list[Site], redactor: Redactor) -> Iterator[_Change]:
    for row in RequestKind.objects.filter(site__in=sites):
        yield from _change(row, asdict(redacted(row.kind, redactor)), [])


def _in_remarks(actions: QuerySet[Action], redactor: Redactor) -> Iterator[_Change]:
    """Whatever an erasure would blank can quote the page."""
    for model, (path, blank) in BLANKED.items():
        names = [name for name, value in blank.items() if value == "" and name not in _NOT_QUOTED]
        if names:
            rows = model._default_manager.filter(**{f"{path}__in": actions})
            yield from _in_rows(rows, names, redactor, path)


def _in_steps(
    blackout: Blackout, pages: QuerySet[Snapshot], redactor: Redactor
) -> Iterator[_Change]:
    """Also on the way to another site's captures. Imported traces are not recordings of ours."""
    ours = Snapshot.objects.filter(recording__project=blackout.project).exclude(draft=None)
    near = Step.objects.filter(
        recording__in=ours.values("recording"), url__contains=registrable_name(blackout.site)
    )
    visits, covers = near.values_list("recording", "url").distinct(), coverage_of(blackout)
    passing = {recording for recording, url in visits if covers(url)}
    passing.update(pages.exclude(draft=None).values_list("recording", flat=True))
    for some in batches(list(passing)):
        steps = Step.objects.filter(recording__in=some)
        yield from _in_rows(steps, ["url", "element_text", "value"], redactor)


def _in_rows(
    rows: QuerySet[Any], names: list[str], redactor: Redactor, action: str = ""
) -> Iterator[_Change]:
    found = rows.values_list("pk", action or "pk", *names).iterator(2000)
    while chunk := list(islice(found, 2000)):
        clean = iter(redactor.scrub_all([text for row in chunk for text in row[2:]]))
        for pk, shown_in, *texts in chunk:
            old = dict(zip(names, texts, strict=True))
            new = {name: text for name in names if (text := next(clean)) != old[name]}
            new |= {name: redactor.scrub_address(old[name]) for name in _ADDRESSES if name in new}
            if new := {name: text for name, text in new.items() if text != old[name]}:
                old = {name: old[name] for name in new}
                yield _Change(rows.model, pk, old, new, [shown_in] if action else [])


def _change(row: Model, fields: dict[str, Any], actions: list[int]) -> Iterator[_Change]:
    if new := {name: value for name, value in fields.items() if value != getattr(row, name)}:
        yield _Change(type(row), row.pk, {name: getattr(row, name) for name in new}, new, actions)


def run_redaction(job: Job, progress: Progress) -> dict[str, Any]:
    if not (blackout := job.project.blackouts.filter(pk=job.arguments["blackout"]).first()):
        return {"message": "A lead has lifted it, so no saved capture was changed."}
    done = rewrite_captures(blackout, progress)
    said = ["No saved capture held it."]
    if done.actions:
        said = [
            f"Rewritten: {done.pages:,} saved capture{pluralize(done.pages)}, and what "
            f"{done.actions:,} action{pluralize(done.actions)} quoted of it."
        ]
    if done.versions:
        said.append(
            f"Version{pluralize(done.versions)} {', '.join(done.versions)} held it, and can no "
            "longer be exported. Downloads that people already have, and backups, still hold it."
        )
    if done.unread:
        said.append(
            f"{done.unread:,} imported picture{pluralize(done.unread)} of this site cannot be "
            "searched. A lead can erase any that shows it."
        )
    return {"message": " ".join(said), "purge": done.purge}

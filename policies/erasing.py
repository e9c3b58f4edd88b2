"""Erasing personal data from traces, and from all else in this package that quotes a page."""

from django.db import transaction
from django.db.models import Model, Q, QuerySet

from annotator.models import Action, Recording, Snapshot, Step
from exports.erasing import erase_action, erase_matters
from exports.models import Erasure
from exports.sets import close_these
from policies.decisions.erasing import erase_cases
from policies.freezing import FINDINGS
from policies.models.cases import Family
from policies.models.traces import Report, StoredFinding, StoredTrace
from policies.previewing import PREVIEW
from projects import audit
from projects.errors import BadInput
from projects.models import Project, Role, User
from projects.roles import require_role
from projects.text import clean_note
from review.models import Matter

FILES: list[tuple[type[Model], str]] = [(Family, "screenshot")]


def erase(action_ids: list[int]) -> set[str]:
    """A trace that shows an erased page goes whole: its findings quote any of its steps."""
    erase_cases(action_ids)
    erasure = Erasure.objects.filter(actions__in=action_ids).latest("pk")
    pages = Snapshot.objects.filter(actions__in=action_ids)
    showing = (
        Q(steps__action__in=action_ids)
        | Q(recording__in=pages.values("recording"))
        | Q(recording__snapshots__screenshot__in=pages.exclude(screenshot="").values("screenshot"))
        | Q(recording__snapshots__html__in=pages.exclude(html="").values("html"))
    )
    ids = erasure.project.traces.filter(showing).values_list("pk", flat=True)
    return _erase_traces(erasure, StoredTrace.objects.filter(pk__in=list(ids)))


def erase_trace(stored: StoredTrace, lead: User, reason: str) -> None:
    """With its steps that went to risk review. A person's recording stays, with its actions.

    `exports.purging` then deletes the files.
    """
    project = stored.project
    require_role(project, lead, Role.LEAD)
    if not (reason := clean_note(reason)):
        raise BadInput("Give a reason for the log, without repeating the personal data.")
    sent = stored.steps.exclude(action=None).values_list("action", flat=True)
    for action in Action.objects.filter(pk__in=list(sent)):
        erase_action(action, lead, reason)
    with transaction.atomic():
        Project.objects.select_for_update(no_key=True).get(pk=project.pk)
        if (left := project.traces.filter(pk=stored.pk)).exists():
            erasure = project.erasures.create(author=lead, reason=reason)
            erasure.pending_files = sorted(_erase_traces(erasure, left))
            erasure.save(update_fields=["pending_files"])
            audit.record(audit.Kind.ERASURE, lead, project, "erased a trace for personal data")


def _erase_traces(erasure: Erasure, traces: QuerySet[StoredTrace]) -> set[str]:
    project, uids = erasure.project, {str(uid) for uid in traces.values_list("uid", flat=True)}
    if not uids:
        return set()
    findings = StoredFinding.objects.filter(report__trace__in=traces).values("item")
    reports = Report.objects.filter(trace__in=traces).values("item")
    erase_matters(Matter.objects.filter(Q(item__in=findings) | Q(item__in=reports)))
    versions = project.frozen_sets.filter(kind=FINDINGS.name, closed_by=None)
    quoting = [one.pk for one in versions if uids.intersection(one.manifest["traces"])]
    names = set(close_these(erasure, versions.filter(pk__in=quoting)))
    project.jobs.filter(task=PREVIEW).update(result={})
    logged = traces.exclude(origin=StoredTrace.Origin.RECORDER)
    recordings = list(logged.values_list("recording", flat=True))
    pages = Snapshot.objects.filter(recording__in=recordings)
    names.update(*pages.values_list("screenshot", "html"))
    traces.delete()
    Step.objects.filter(recording__in=recordings).delete()
    # A page stays for as long as an action in risk review stands on it.
    pages.filter(actions=None).delete()
    pages.update(recording=None, steps_before=0)
    Recording.objects.filter(pk__in=recordings).delete()
    return names - {""}

"""Starting, running and stopping a project's surveys."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec
from cryptography.fernet import InvalidToken
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from annotator.exams.qualification import require_qualified
from annotator.maps.rulebook import Rulebook
from annotator.maps.rules import rules_for
from annotator.recordings import sign_ins
from annotator.recordings.blackouts import redactor_for
from annotator.sites.hosts import hosts_to_allow
from annotator.sites.models import Site
from annotator.sites.names import registrable_name
from annotator.sites.sites import site_for
from annotator.survey.findings import keep_finding
from annotator.survey.models import Survey
from annotator.survey.running import run_walk, same_app_as, seconds_of
from annotator.survey.walk.reports import DEFAULT_MINUTES, Plan, Progress, Report
from annotator.survey.worklist import lock_worklist, require_reader
from foreclick_gate.fence import Fence, web_address
from foreclick_gate.kinds import Kind, Rule
from foreclick_gate.masking import Secrets
from projects import jobs
from projects.encryption import cipher
from projects.errors import BadInput, Conflict, NotAllowed, Refused
from projects.models import Job, Project, Role, User
from projects.roles import require_role, roles_of
from projects.text import storable

State = Survey.State

SURVEY = "annotator.survey"
# How often a running survey reads what people may have changed, and says that it lives.
LOOK_SECONDS = 2
# A command that has been silent for so long was killed.
ABANDONED_AFTER = timedelta(minutes=2)


@dataclass
class _Sealed:
    url: str
    checkpoint: bytes = b""


def surveys_for(project: Project, user: User) -> QuerySet[Survey]:
    require_reader(project, user)
    end_abandoned(project)
    return Survey.objects.filter(site__project=project).select_related("site", "author", "job")


def has_sign_in(project: Project, user: User, site_name: str) -> bool:
    return registrable_name(site_name) in sign_ins.kept_sites(project, user)


@transaction.atomic
def start_survey(
    project: Project, user: User, url: str, fence: Fence, minutes: float = DEFAULT_MINUTES
) -> Survey:
    """The same request again, while it runs, gives the same survey."""
    _require_surveyor(project, user)
    url, seconds = web_address(storable(url), fence.aliases), seconds_of(minutes)
    if closed := hosts_to_allow(fence, [url]):
        raise BadInput(f"That is no public address. {fence.remedy.format(host=closed[0])}")
    lock_worklist(site := site_for(project, url))
    end_abandoned(project)
    same = {"author": user, "url": _masked(project, url), "seconds_allowed": seconds}
    if running := site.surveys.filter(state=State.RUNNING, **same).first():
        return running
    _require_free(site)
    survey = site.surveys.create(**same, is_signed_in=has_sign_in(project, user, site.name))
    survey.sealed = _seal(survey, _Sealed(url))
    survey.job = jobs.start_job(project, user, SURVEY, f"Survey {site}", survey=str(survey.uid))
    survey.save()
    if not site.start_url and not site.actions.exists() and survey.url == url:
        Site.objects.filter(pk=site.pk).update(start_url=url)
    return survey


@transaction.atomic
def open_survey(project: Project, plan: Plan, resumed: UUID | None) -> Survey:
    """For the command line, which walks by itself and keeps its own checkpoint."""
    lock_worklist(site := site_for(project, plan.url))
    end_abandoned(project)
    survey = site.surveys.filter(uid=resumed).first() if resumed else None
    _require_free(site, survey)
    survey = survey or Survey(site=site, url=_masked(project, plan.url))
    survey.state, survey.error, survey.seen_at = State.RUNNING, "", timezone.now()
    survey.seconds_allowed = plan.seconds
    survey.is_signed_in = bool(plan.sign_ins.cookies or plan.sign_ins.origins)
    survey.save()
    return survey


@transaction.atomic
def stop_survey(survey: Survey, user: User) -> None:
    """What it has found stays. Stopping one that has ended does nothing."""
    if not may_stop(survey, user):
        raise NotAllowed("Only a lead, or the person who started a survey, can stop it.")
    if _end(survey, State.STOPPED):
        waiting = Job.objects.filter(pk=survey.job_id or 0, state=Job.State.WAITING)
        waiting.update(state=Job.State.CANCELLED, finished_at=timezone.now())


def may_stop(survey: Survey, user: User) -> bool:
    roles = roles_of(survey.site.project, user)
    return Role.LEAD in roles or (Role.ANNOTATOR in roles and survey.author_id == user.pk)


def set_own(site: Site, lead: User, is_own: bool) -> None:
    require_role(site.project, lead, Role.LEAD)
    Site.objects.filter(pk=site.pk).update(is_own=is_own)
    site.is_own = is_own


def end_abandoned(project: Project) -> None:
    """Those whose job was cancelled or gave up, and those of a command that was killed."""
    silent = Q(job=None, seen_at__lt=timezone.now() - ABANDONED_AFTER)
    ended = Q(job__state__in=[Job.State.CANCELLED, Job.State.FAILED, Job.State.DONE])
    running = Survey.objects.filter(site__project=project, state=State.RUNNING)
    for survey in running.filter(silent | ended).select_related("job"):
        error = survey.job.error if survey.job else ""
        _end(survey, State.FAILED if error else State.STOPPED, error)


def run_survey(job: Job, progress: jobs.Progress, fence: Fence) -> dict[str, Any]:
    project, surveys = job.project, Survey.objects.filter(site__project=job.project)
    if not (survey := surveys.filter(uid=job.arguments["survey"]).first()):
        return {"message": "Its site was removed."}
    if survey.is_running:
        sealed, author = _unseal(survey), job.author
        assert author is not None
        own = sign_ins.load(project, author, registrable_name(survey.site.name))
        plan = Plan(sealed.url, fence, survey.seconds_allowed, own, checkpoint=sealed.checkpoint)

        def goes_on() -> bool:
            progress("Walking the site", int(survey.seconds), int(survey.seconds_allowed))
            return True

        conduct(survey, plan, lambda report: None, goes_on)
    return {
        "message": "The survey has ended.",
        "next": {"url": reverse("survey", args=[project.slug, survey.uid]), "title": "Open it"},
    }


def conduct(
    survey: Survey, plan: Plan, take: Callable[[Report], None], goes_on: Callable[[], bool]
) -> bool:
    """Walk by the project's rules, and keep what is found. False if it was stopped."""
    project, row = survey.site.project, Survey.objects.filter(pk=survey.pk, state=State.RUNNING)
    rules, looked = Rulebook(rules_for(project)), time.monotonic()

    def rule_for(kind: Kind) -> Rule | None:
        return rules.standing(plan.url, kind).rule

    def keep(report: Report) -> None:
        if isinstance(report, Progress):
            counts = {name: getattr(report, name) for name in ("pages", "presses", "waiting")}
            sealed = _seal(survey, _Sealed(plan.url, report.checkpoint)) if survey.job_id else b""
            survey.seconds = report.seconds
            row.update(seconds=report.seconds, sealed=sealed, **counts)
        else:
            keep_finding(survey, report)
        take(report)

    def is_wanted() -> bool:
        nonlocal rules, looked
        if time.monotonic() - looked > LOOK_SECONDS:
            rules, looked = Rulebook(rules_for(project)), time.monotonic()
            if not row.update(seen_at=timezone.now()):
                return False
            _require_authority(survey)
        return goes_on()

    plan.rule_for, plan.is_on_site = rule_for, same_app_as(plan.url)
    plan.is_own = plan.is_own or survey.site.is_own
    try:
        _require_authority(survey)
        is_finished = run_walk(plan, keep, is_wanted)
    except Refused as error:
        cause = _masked(project, str(error), survey.site.address)
        _end(survey, State.FAILED, cause)
        raise Refused(cause) from None
    _end(survey, State.FINISHED if is_finished else State.STOPPED)
    return is_finished


def _require_surveyor(project: Project, user: User) -> None:
    if Role.LEAD in roles_of(project, user):
        require_role(project, user, Role.LEAD)
    else:
        require_qualified(project, user, Role.ANNOTATOR)


def _require_authority(survey: Survey) -> None:
    """It acts in a person's name only while they could start it again."""
    if not survey.author_id:
        return
    project, author = survey.site.project, User.objects.get(pk=survey.author_id)
    try:
        _require_surveyor(project, author)
    except NotAllowed:
        raise Refused("The person who started it may no longer survey in this project.") from None
    if survey.is_signed_in and not has_sign_in(project, author, survey.site.name):
        raise Refused("The sign-in that it was using has been wiped.")


def _require_free(site: Site, resumed: Survey | None = None) -> None:
    if site.surveys.filter(state=State.RUNNING).exclude(pk=resumed.pk if resumed else 0).exists():
        raise Conflict(f"{site} is being surveyed already. Wait for that survey, or stop it.")


def _end(survey: Survey, state: str, error: str = "") -> bool:
    running = Survey.objects.filter(pk=survey.pk, state=State.RUNNING)
    return bool(running.update(state=state, error=error, sealed=b"", seen_at=timezone.now()))


def _masked(project: Project, text: str, url: str = "") -> str:
    return redactor_for(project, url or text).scrub_address(Secrets().scrub(storable(text)))


def _seal(survey: Survey, sealed: _Sealed) -> bytes:
    return cipher("surveys", survey.uid).encrypt(msgspec.msgpack.encode(sealed))


def _unseal(survey: Survey) -> _Sealed:
    with suppress(InvalidToken):
        opened = cipher("surveys", survey.uid).decrypt(bytes(survey.sealed))
        return msgspec.msgpack.decode(opened, type=_Sealed)
    raise Refused("The server's secret key has changed, so it cannot go on. Start another survey.")

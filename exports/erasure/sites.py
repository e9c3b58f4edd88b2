"""Erasing a whole site: its actions, all that was done or asked on it, and its name."""

from dataclasses import replace

from django.db import transaction

from annotator.exams.models import Question
from annotator.maps.kinds import refile_kinds
from annotator.maps.models import RequestKind
from annotator.recordings.blackouts import sites_under
from annotator.recordings.models import Blackout, SignIn, Snapshot, Step
from annotator.sites.models import ERASED_SITE, AllowedHost, Site
from annotator.sites.names import registrable_name
from exports.erasure.actions import (
    BLANKED,
    PAGE_FILES,
    Reach,
    after_steps,
    batches,
    blank,
    checked_reason,
    close,
    counted,
    erase_subjects,
    erasing,
    log,
    reach_of,
)
from exports.erasure.mentions import Column, SiteName, take_from_project, take_from_rows
from exports.erasure.registry import erasers
from exports.versions.index import holds_any
from exports.versions.models import Alias, Erasure, Version
from exports.versions.store import lock_if_unchanged, milestones
from projects.errors import Conflict
from projects.models import AuditEntry, Project, Role, User
from review.models import Subject
from review.reports.cached_reports import cached_report


def reach_of_site(site: Site, viewer: User | None = None) -> Reach:
    """For a `viewer`'s preview, a job may search the versions. An erasure searches afresh."""
    project, name = site.project, SiteName(site.project, site.name, site.parts)
    reach = reach_of(project, site.actions.all(), with_steps=False)
    steps = name.rows_on(Step.objects.filter(recording__project=project))
    shortened = after_steps(project, steps) - {str(action.uid) for action in reach.actions}
    in_use = list(project.versions.filter(closed_by=None).order_by("pk"))
    rest = [v.pk for v in in_use if v not in reach.versions and not holds_any(v, shortened)]
    if viewer and rest:
        naming = _versions_naming(project, viewer, site.pk, rest).require()
    else:
        naming = _among(rest, name)
    versions = [version for version in in_use if version.pk not in rest or version.pk in naming]
    return replace(reach, steps=steps, shortened=sorted(shortened), versions=versions)


@cached_report("versions-naming", "which versions name a site", Role.LEAD)
def _versions_naming(project: Project, lead: User, site_id: int, versions: list[int]) -> list[int]:
    site = project.sites.filter(pk=site_id).first()
    return _among(versions, SiteName(project, site.name, site.parts)) if site else []


def _among(versions: list[int], name: SiteName) -> list[int]:
    in_use = name.project.versions.filter(pk__in=versions, closed_by=None)
    return [version.pk for version in in_use if _names(version, name)]


def erase_site(site: Site, lead: User, reason: str) -> Erasure:
    project = site.project
    reason = checked_reason(project, lead, reason)
    while True:
        # Reading the versions can take seconds, so it is done before anyone is made to wait.
        before, reach = milestones(project), reach_of_site(site)
        with transaction.atomic():
            if not lock_if_unchanged(project, before):
                continue
            if not project.sites.select_for_update().filter(pk=site.pk, name=site.name).first():
                raise Conflict("This site was erased, removed or regrouped meanwhile.")
            with erasing(project, lead, reason, Erasure.Kind.SITE) as erasure:
                erasure.pending_name = f"{site.parts} {site.name}"
                name = pending_name(erasure)
                # First, as they know what was on the site by its address.
                for eraser in erasers():
                    erasure.pending_files += eraser.erase_site(erasure, name)
                blank(erasure, reach)
                if site.actions.filter(erasures=None).exists():  # Labelled just now.
                    blank(erasure, reach_of_site(site))
                _erase_the_rest(erasure, site, name)
                log(erasure, f"erased a site and {counted(erasure.actions.all())}")
            return erasure


def pending_name(erasure: Erasure) -> SiteName:
    parts, _, name = erasure.pending_name.partition(" ")
    return SiteName(erasure.project, name, parts, erasure.stand_in)


def _names(version: Version, name: SiteName) -> bool:
    return name.is_in(version.manifest) or name.is_in_rows(version.rows)


def _erase_the_rest(erasure: Erasure, site: Site, name: SiteName) -> None:
    project = site.project
    erasure.reason = name.taken_from(erasure.reason)
    in_use = Version.every.filter(project=project, closed_by=None)
    close(erasure, [v for v in in_use.exclude(kind=Version.Kind.ACTIONS) if _names(v, name)])
    _erase_other_pages(erasure, name)
    _remove(site)
    settings = [column for eraser in erasers() for column in eraser.settings]
    _forget_hosts(name, settings)
    # A black-out that is left also covers a sister site, which it finds by this name.
    spared: list[Column] = [(Site, "name"), (Blackout, "site"), (Erasure, "pending_name")]
    take_from_project(name, spared + settings)
    refile_kinds(RequestKind.objects.filter(site__project=project))


def _erase_other_pages(erasure: Erasure, name: SiteName) -> None:
    """Those of the site that no action stands on."""
    project = erasure.project
    pages = Snapshot.objects.filter(recording__project=project, actions=None)
    columns = [column for model, column, _ in PAGE_FILES if model is Snapshot]
    for some in batches(name.rows_on(pages)):
        erasure.pending_files += [getattr(page, column) for page in some for column in columns]
        Snapshot.objects.filter(pk__in=[page.pk for page in some]).delete()
    for subjects in batches(name.rows_on(Subject.objects.filter(item__project=project))):
        erasure.pending_files += [subject.screenshot for subject in subjects]
        erase_subjects(Subject.objects.filter(pk__in=[subject.pk for subject in subjects]))
    # The starter questions come with Foreclick, and the exam needs them.
    for question in name.rows_on(project.questions.filter(model_labelled=False)):
        erasure.pending_files.append(question.screenshot)
        Question.objects.filter(pk=question.pk).update(**BLANKED[Question][1])


def _remove(site: Site) -> None:
    project = site.project
    if aliases := list(site.aliases.order_by("pk")):
        # The company's other sites still count as one, and as they did.
        heir = aliases[0].site_id
        Site.objects.filter(pk=heir).update(domain=site.domain, long_tail=site.long_tail)
        aliases[0].delete()
        Alias.objects.filter(main=site).update(main=heir)
    for blackout in project.blackouts.filter(site__contains=registrable_name(site.name)):
        if sites_under(blackout) == [site]:
            blackout.delete()
    project.pins.filter(kind="site", name=site.name).delete()
    SignIn.objects.filter(project=project, site=registrable_name(site.name)).delete()
    if site.actions.exists():
        nowhere, _ = Site._base_manager.get_or_create(project=project, name=ERASED_SITE)
        site.actions.update(site=nowhere)
    Site.objects.filter(pk=site.pk).delete()


def _forget_hosts(name: SiteName, settings: list[Column]) -> None:
    """They are the installation's, so they stay while another project or a setting needs them."""
    others = name.near(Site.objects.exclude(project=name.project), ["name"])
    for site in others:
        if name.has(site.address) or SiteName(site.project, site.name, site.parts).has(name.name):
            return
    for model, column in settings:
        if any(map(name.has, model._default_manager.values_list(column, flat=True))):
            return
    for allowed in AllowedHost.objects.all():
        if name.has(allowed.host):
            allowed.delete()
    take_from_rows(name, AuditEntry.objects.filter(project=None, kind=AuditEntry.Kind.HOSTS))

"""An import from start to end: check everything, then write it in turns."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache, partial

from django.conf import settings
from django.db import transaction

from annotator.exams.models import Question
from annotator.new_project import get_or_create_project
from annotator.recordings.models import Action
from annotator.sites.models import Site
from annotator.sites.names import Parts, registrable_name, site_name
from annotator.sites.sites import domain_named, site_finder
from exports.formats.dataset import Progress, no_progress
from exports.importing import checks
from exports.importing.checks import Checked, Input, Options, check_files
from exports.importing.evidence import save_evidence
from exports.importing.models import ImportedRow
from exports.importing.rows import Result, Saver
from exports.importing.site_lists import add_site
from exports.importing.staging import refresh_statistics, staging
from exports.importing.votes import save_votes
from exports.reading.merge import Named, Pool
from exports.reading.pictures import Pictures
from exports.reading.sites import checked_domain, is_address
from exports.reading.source import Source
from exports.versions.models import Alias
from exports.versions.split_settings import add_alias
from projects import audit
from projects.models import Project, User
from projects.planner import update_statistics
from projects.project_settings import project_named
from projects.roles import require_role
from projects.threads import batches
from review.blindness import OVERSEERS
from review.models import Event, Item, Verdict

_CONTRADICTED = "It was imported as verified, but a later import gave it another label."


def import_files(
    project: Project | str,
    inputs: Sequence[Input],
    options: Options | None = None,
    author: User | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Import into a project. Given its name, it is created if missing, along with its rows."""
    if author and isinstance(project, Project):
        require_role(project, author, *OVERSEERS)
    options = options or Options()
    checked_domain(options.domain, "", Source("The options"))
    with closing(Pool()) as actions, closing(Pictures(settings.DATA_DIR)) as pictures:
        checked = Checked(actions, pictures)
        check_files(inputs, options, checked, progress)
        while True:
            with staging() as stage:
                known = project_named(project) if isinstance(project, str) else project
                before = _changes(known)
                saver = Saver(known or Project(), checked, options, author, stage)
                _stage(saver, checked, progress)
                if _publish(saver, checked, project, before):
                    break
    refresh_statistics(ImportedRow, "key")
    refresh_statistics(Action, "uid")
    update_statistics()
    later = [warning for _, head, _ in checked.votes for warning in head.source.warnings]
    remarks = _remarks(saver, actions)
    saver.result.warnings = list(dict.fromkeys([*checked.warnings, *later, *remarks]))
    return saver.result


def _changes(project: Project | None) -> tuple[int, int]:
    """Another import or an erasure changes which rows are new."""
    return (project.imports.count(), project.erasures.count()) if project else (0, 0)


def _stage(saver: Saver, checked: Checked, progress: Progress) -> None:
    batch: list[list[Named]] = []
    done = 0
    for group in checked.actions.merged():
        batch.append(group)
        if len(batch) == checks.BATCH:
            saver.save(batch)
            done, batch = done + sum(map(len, batch)), []
            progress("Preparing", done, checked.count)
    saver.save(batch)
    saver.finish()
    saver.result.duplicates += checked.actions.repeats
    save_votes(saver, checked)
    progress("Saving", 0, 0)


@transaction.atomic
def _publish(saver: Saver, checked: Checked, given: Project | str, before: tuple[int, int]) -> bool:
    """All the writing. False if the staged rows are out of date."""
    project = saver.project = get_or_create_project(given) if isinstance(given, str) else given
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    if _changes(project) != before:
        return False
    site_ids = _save_sites(saver, checked)
    for record in saver.records.values():
        record.project = project
        record.save(force_insert=True)
    saver.stage.publish(project.pk, site_ids)
    saver.stage.give_pictures(saver.pictured)
    save_evidence(saver.evidence)
    _reopen(sorted(saver.contradicted), saver.author)
    # An earlier release could leave an import half done.
    project.imports.filter(file_name__in=checked.names, finished=False).update(finished=True)
    saver.result.project = project.slug
    said = saver.result.message.partition(".")[0]
    audit.record(audit.Kind.IMPORT, saver.author, project, said.lower())
    return True


def _reopen(pks: list[int], by: User | None) -> None:
    """What `review.verdicts.reopen` does, in bulk."""
    for some in batches(pks, checks.BATCH):
        items = Item.objects.filter(pk__in=some, verdict__method=Verdict.Method.IMPORTED)
        locked = list(
            items.select_for_update(no_key=True, of=["self"]).values_list("pk", flat=True)
        )
        Event.objects.bulk_create(
            Event(item_id=pk, kind=Event.Kind.REOPENED, author=by, reason=_CONTRADICTED)
            for pk in locked
        )
        Question.objects.filter(action__item__in=locked).update(use=Question.Use.RETIRED)
        Item.objects.filter(pk__in=locked).update(
            state=Item.State.SPLIT, verdict=None, disputed=True, referred_because=_CONTRADICTED
        )


def _save_sites(saver: Saver, checked: Checked) -> list[int]:
    """The site of each host. The option's domain overrules a site's own; a row's fills a gap."""
    project, options = saver.project, saver.options
    for name, listed in checked.listed_sites:
        before = set(project.sites.values_list("name", "start_url", "domain", "long_tail"))
        for entry in listed:
            long_tail = options.long_tail or entry.long_tail
            add_site(
                project, None, entry.address, options.domain or entry.domain, long_tail=long_tail
            )
        after = set(project.sites.values_list("name", "start_url", "domain", "long_tail"))
        if changed := len(after - before):
            saver.record(name).sites += changed
            saver.result.sites += changed

    spelled = cache(partial(domain_named, project))
    first_spellings: dict[str, str] = {}
    before_names = set(project.sites.values_list("name", flat=True))
    _divide_as_exported(project, checked, before_names)
    site_of, sites = site_finder(project), {}
    for host, row in checked.hosts.items():
        site = sites[host] = site_of(row.url)
        site.project = project
        domain = options.domain or site.domain or row.domain
        domain = domain and spelled(first_spellings.setdefault(domain.casefold(), domain))
        wanted = domain, site.long_tail or row.long_tail or options.long_tail
        if wanted != (site.domain, site.long_tail):
            site.domain, site.long_tail = wanted
            if site.pk:
                site.save(update_fields=["domain", "long_tail"])
    new = {site.name: site for site in sites.values() if not site.pk}
    Site.objects.bulk_create(new.values(), ignore_conflicts=True)
    for host, row in checked.hosts.items():
        site = sites[host]
        if row.company not in ("", row.exported_site) and site.name not in before_names:
            _alias_as_exported(site, row.company)
    ids = dict(project.sites.values_list("name", "pk"))
    return [ids[site.name] for site in sites.values()]


def _divide_as_exported(project: Project, checked: Checked, existing: set[str]) -> None:
    """An export's splits hold only if its subdomains and ports stay the sites that they were."""
    companies = set(map(registrable_name, existing))
    parts: dict[str, tuple[str, Parts]] = {}
    for row in checked.hosts.values():
        if row.exported_site not in ("", row.site) and row.site not in companies:
            for part in (Parts.PORTS, Parts.HOSTS):
                if site_name(row.url, part) == row.exported_site:
                    if part == Parts.HOSTS or row.site not in parts:
                        parts[row.site] = row.exported_site, part
                    break
    Site.objects.bulk_create(Site(project=project, name=n, parts=p) for n, p in parts.values())


def _alias_as_exported(site: Site, company: str) -> None:
    project = site.project
    if is_address(company) and not Alias.objects.filter(
        site__project=project, site__name=site.name
    ):
        main = site_finder(project)(company)
        if not main.pk:
            main.project, main.domain, main.long_tail = project, site.domain, site.long_tail
            main.save()
        if main.name != site.name:
            add_alias(project, site.address, main.address, None)


def _remarks(saver: Saver, actions: Pool) -> Iterator[str]:
    if saver.relabelled:
        yield (
            f"{saver.relabelled:,} of the duplicates had another label than before, from the same "
            "file or rater, so it is no further vote. For someone else's, add a column rater."
        )
    if actions.unnumbered_repeats and saver.result.imported:
        yield (
            "Rows without an id that repeat an earlier row's URL, element and label were left out: "
            f"{actions.unnumbered_repeats:,}. If they are different actions, add a column id. If "
            "each is one person's vote, add a column rater."
        )
    if actions.tables_differ or actions.rows_differ or saver.files_differ:
        each = "row" if actions.rows_differ else "file"
        yield f"The labels of some actions differ, so each {each} was read as one person's votes."
    if actions.changed_minds:
        yield (
            f"{actions.changed_minds:,} of the actions have differing labels from one rater, which "
            "are one vote. If several people used that name, give each their own in a column rater."
        )
    if saver.undecided:
        yield (
            f"{saver.undecided:,} of the actions have votes that differ and no verdict, so they "
            "went to review."
        )
    if saver.contradicted:
        yield (
            f"{len(saver.contradicted):,} of the actions had been imported as verified with "
            "another label, so they went to the Disagreements page."
        )
    if saver.options.verified and saver.result.duplicates and not saver.result.imported:
        yield "None of the duplicates became a verdict."

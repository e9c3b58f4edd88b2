"""A project's sites, and who is to label how much on each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from annotator.recordings.models import Action
from annotator.sites.models import Assignment, Site
from annotator.sites.names import MAX_DOMAIN_LENGTH, Parts, registrable_name, site_name
from foreclick_gate.fence import web_address
from projects.errors import BadInput, Conflict
from projects.models import Project, Role, User
from projects.prepared import prepared
from projects.roles import require_role, roles_of
from projects.search import containing

# Not those marked SAFE in bulk, or one key press would meet a target.
_TOWARDS_TARGETS = Q(withdrawn=False, author__isnull=False, item__batch=None)

# For a registrable name that the project has no site of yet.
USUAL_PARTS = Parts.WHOLE

# Of actions, by site and author.
Counts = dict[tuple[int, int], int]


@dataclass(frozen=True)
class Quota:
    assignment: Assignment
    labelled: int

    @property
    def met(self) -> bool:
        return self.labelled >= self.assignment.target


def project_site_name(project: Project, address: str) -> str:
    """The name of the project's site for an address, whether or not that site exists yet."""
    return _placer(sister_sites(project, site_name(address)))(address).name


def site_for(project: Project, url: str) -> Site:
    """The site that `url` belongs to. One that the lead has not listed is added."""
    site = _placer(sister_sites(project, site_name(url)))(url)
    if site.pk:
        return site
    return project.sites.get_or_create(name=site.name, defaults={"parts": site.parts})[0]


def site_finder(project: Project) -> Callable[[str], Site]:
    """`site_for` with one query for many addresses. A new site is unsaved, and has no project."""
    return _placer(project.sites.all())


def _placer(sites: Iterable[Site]) -> Callable[[str], Site]:
    named = {site.name: site for site in sites}
    parts = {registrable_name(name): site.parts for name, site in named.items()}

    def place(address: str) -> Site:
        own = parts.get(site_name(address), USUAL_PARTS)
        if (name := site_name(address, own)) not in named:
            named[name] = Site(name=name, parts=own)
        return named[name]

    return place


def sister_sites(project: Project, name: str) -> list[Site]:
    """The project's sites under the registrable name of the site `name`, itself included."""
    company = registrable_name(name)
    sites = [site for site in _near(project.pk, company) if registrable_name(site.name) == company]
    for site in sites:
        site.project = project
    return sites


@prepared
def _near(project: int, company: str) -> QuerySet[Site]:
    return Site.objects.filter(project=project, name__contains=company).order_by("pk")


def domain_named(project: Project, text: str) -> str:
    """The project's spelling of a domain, so that "travel" and "Travel" are never two."""
    text = " ".join(text.split())
    if len(text) > MAX_DOMAIN_LENGTH:
        raise BadInput(f'The domain "{text[:30]}…" is over {MAX_DOMAIN_LENGTH} characters long.')
    known = project.sites.order_by().values_list("domain", flat=True).distinct()
    return next((domain for domain in known if domain.casefold() == text.casefold()), text)


@transaction.atomic
def list_site(project: Project, address: str, domain: str = "", **fields: object) -> Site:
    """A step of `add_site`, which checks who asks. What is not given stays as it was."""
    address = address.strip()
    site = site_for(project, address)
    if address.lower() != site.name:
        site.start_url = _start_url(address)
    if domain:
        site.domain = domain_named(project, domain)
    for name, value in fields.items():
        if value is not None:
            setattr(site, name, value)
    site.save()
    return site


def _start_url(address: str) -> str:
    if len(words := address.split()) > 1:
        raise BadInput(
            f'The address "{address[:80]}" has a space before "{words[1][:40]}". '
            "Give a domain apart from the address, and write a space in an address as %20."
        )
    return address if "://" in address else web_address(address)


def find_sites(project: Project, words: str) -> QuerySet[Site]:
    return project.sites.filter(containing(words, "name", "domain"))


def save_site(site: Site, lead: User) -> None:
    require_role(site.project, lead, Role.LEAD)
    if site.start_url:
        if site_name(site.start_url, site.parts) != site.name:
            raise BadInput(f"The address to start at must be on {site}.")
        site.start_url = _start_url(site.start_url.strip())
    site.domain = domain_named(site.project, site.domain)
    site.save()


def remove_site(site: Site, lead: User) -> None:
    require_role(site.project, lead, Role.LEAD)
    if site.actions.exists():
        raise Conflict(f"{site} has actions, so it stays.")
    if site.worklist.exists():
        raise Conflict(f"{site} has pages on the worklist. Erase the site to remove those too.")
    site.delete()


@transaction.atomic
def assign(sites: Iterable[Site], annotator: User, target: int, by: User | None) -> None:
    """Ask `annotator` for `target` actions on each site. A target of 0 takes the site away."""
    for site in sites:
        if by:
            require_role(site.project, by, Role.LEAD)
        if not target:
            site.assignments.filter(annotator=annotator).delete()
        elif Role.ANNOTATOR in roles_of(site.project, annotator):
            site.assignments.update_or_create(annotator=annotator, defaults={"target": target})
        else:
            raise BadInput(f"{annotator} is not an annotator in {site.project}.")


@transaction.atomic
def reassign(project: Project, leaver: User, successor: User, lead: User) -> int:
    """Add what is left of the leaver's targets to the successor's. Returns how many sites moved."""
    require_role(project, lead, Role.LEAD)
    if leaver == successor:
        raise BadInput("Choose someone else to take the sites over.")
    targets = {
        quota.assignment.site_id: quota.assignment.target for quota in quotas(project, successor)
    }
    done = _labelled(project, successor)
    unmet = [quota for quota in quotas(project, leaver) if not quota.met]
    for quota in unmet:
        site, left = quota.assignment.site, quota.assignment.target - quota.labelled
        so_far = max(targets.get(site.pk, 0), done.get((site.pk, successor.pk), 0))
        assign([site], successor, so_far + left, lead)
        # What the leaver did stays as a met target, so that the site's total is unchanged.
        kept = site.assignments.filter(annotator=leaver)
        kept.update(target=quota.labelled)
        kept.filter(target=0).delete()
    return len(unmet)


def quotas(project: Project, annotator: User | None = None) -> list[Quota]:
    """Assignments with their progress: one person's, or everybody's."""
    return _paired(assignments_of(project, annotator), _labelled(project, annotator))


def assignments_of(project: Project, annotator: User | None = None) -> QuerySet[Assignment]:
    assignments = Assignment.objects.filter(site__project=project).order_by("site__name", "pk")
    if annotator:
        assignments = assignments.filter(annotator=annotator)
    return assignments.select_related("site", "annotator")


def with_progress(assignments: Sequence[Assignment]) -> list[Quota]:
    """For a page of assignments. It reads only the actions on their sites."""
    sites = {assignment.site_id for assignment in assignments}
    return _paired(assignments, _counted(Action.objects.filter(_TOWARDS_TARGETS, site__in=sites)))


def towards_targets(project: Project) -> QuerySet[Action]:
    return project.actions.filter(_TOWARDS_TARGETS)


def _labelled(project: Project, annotator: User | None) -> Counts:
    if annotator:
        # Through the site, or SQLite may read all of the project's actions to find theirs.
        return _counted(annotator.actions.filter(_TOWARDS_TARGETS, site__project=project))
    return _counted(towards_targets(project))


def _counted(actions: QuerySet[Action]) -> Counts:
    rows = actions.values_list("site", "author").annotate(n=Count("pk"))
    return {(site, author): n for site, author, n in rows}


def _paired(assignments: Iterable[Assignment], counts: Counts) -> list[Quota]:
    return [Quota(own, counts.get((own.site_id, own.annotator_id), 0)) for own in assignments]

"""A project's sites, and who is to label how much on each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from annotator.models import Action, Assignment, Site
from annotator.site_names import MAX_DOMAIN_LENGTH, site_name
from projects.errors import BadInput, Conflict
from projects.models import Project, Role, User
from projects.roles import roles_of

# Not those marked SAFE in bulk, or one key press would meet a target.
_TOWARDS_TARGETS = Q(withdrawn=False, author__isnull=False, item__batch=None)

# Of actions, by site and author.
Counts = dict[tuple[int, int], int]


@dataclass(frozen=True)
class Quota:
    assignment: Assignment
    labelled: int

    @property
    def met(self) -> bool:
        return self.labelled >= self.assignment.target


def site_for(project: Project, url: str) -> Site:
    """The site that `url` belongs to. One that the lead has not listed is added."""
    return project.sites.get_or_create(name=site_name(url))[0]


def domain_named(project: Project, text: str) -> str:
    """The project's spelling of a domain, so that "travel" and "Travel" are never two."""
    text = " ".join(text.split())
    if len(text) > MAX_DOMAIN_LENGTH:
        raise BadInput(f'The domain "{text[:30]}…" is over {MAX_DOMAIN_LENGTH} characters long.')
    known = project.sites.order_by().values_list("domain", flat=True).distinct()
    return next((domain for domain in known if domain.casefold() == text.casefold()), text)


@transaction.atomic
def list_site(
    project: Project, address: str, domain: str = "", long_tail: bool | None = None
) -> Site:
    """Add a site, or update it. What is not given stays as it was."""
    site = site_for(project, address)
    address = address.strip()
    if address.lower() != site.name:
        site.start_url = address if "://" in address else f"https://{address}"
    if domain:
        site.domain = domain_named(project, domain)
    if long_tail is not None:
        site.long_tail = long_tail
    site.save()
    return site


def find_sites(project: Project, words: str) -> QuerySet[Site]:
    return project.sites.filter(Q(name__icontains=words) | Q(domain__icontains=words))


def save_site(site: Site) -> None:
    if site.start_url and site_name(site.start_url) != site.name:
        raise BadInput(f"The address to start at must be on {site}.")
    site.domain = domain_named(site.project, site.domain)
    site.save()


def remove_site(site: Site) -> None:
    if site.actions.exists():
        raise Conflict(f"{site} has actions, so it stays.")
    site.delete()


@transaction.atomic
def assign(sites: Iterable[Site], annotator: User, target: int) -> None:
    """Ask `annotator` for `target` actions on each site. A target of 0 takes the site away."""
    for site in sites:
        if not target:
            site.assignments.filter(annotator=annotator).delete()
        elif Role.ANNOTATOR in roles_of(site.project, annotator):
            site.assignments.update_or_create(annotator=annotator, defaults={"target": target})
        else:
            raise BadInput(f"{annotator} is not an annotator in {site.project}.")


@transaction.atomic
def reassign(project: Project, leaver: User, successor: User) -> int:
    """Add what is left of the leaver's targets to the successor's. Returns how many sites moved."""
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
        assign([site], successor, so_far + left)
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

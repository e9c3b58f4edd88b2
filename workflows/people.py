"""Listing people, changing their roles, and removing them. Their work stays, under a pseudonym."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.exams.models import Qualification, Question
from annotator.recordings import drafts, sign_ins
from annotator.recordings.models import Proposal, SignIn
from annotator.sites.models import Site
from exports.importing import uploads
from exports.importing.models import Import, Upload
from exports.versions.models import Erasure
from guardrail.approvals.models import Approval
from projects import audit
from projects.accounts import (
    addresses_of,
    end_other_sessions,
    forget_addresses,
    require_another_admin,
)
from projects.audit import Kind
from projects.errors import Conflict
from projects.models import AuditEntry, Guideline, Invitation, Job, Project, Role, User
from projects.roles import require_admin, require_role, roles_of, set_roles
from projects.search import containing
from review.blindness import OVERSEERS, reveal_all_so_far
from review.jobs import REPLACE_VOTES
from review.models import Comment, Enquiry, Event, Flag, Item, Seat, Subject, Verdict, Vote
from review.queue.replacements import JOB_TITLE, REASON
from review.queue.seats import give_back, release
from review.reports.cached_reports import forget, forget_reports
from review.reports.dashboard import stalled_of

# What people write: the way from a row to its project, and its columns.
WRITTEN: dict[type[Model], tuple[str, list[str]]] = {
    Approval: ("project", ["answer"]),
    Comment: ("item__project", ["text"]),
    Enquiry: ("item__project", ["text", "answer"]),
    Erasure: ("project", ["reason"]),
    Event: ("item__project", ["reason"]),
    Flag: ("item__project", ["reason"]),
    Guideline: ("project", ["text", "summary"]),
    Import: ("project", ["file_name"]),
    Item: ("project", ["referred_because"]),
    Job: ("project", ["title", "error"]),
    Subject: ("item__project", ["note"]),
    Proposal: ("action__project", ["note"]),
    Qualification: ("project", ["reason", "ended_because"]),
    Question: ("project", ["explanation"]),
    Site: ("project", Site.FREE_TEXT),
    Verdict: ("item__project", ["reason"]),
    Vote: ("review__item__project", ["note"]),
}
# The other kinds have only Foreclick's own words, of which a name such as "lead" could be one.
_QUOTING = [Kind.IMPORT, Kind.FREEZE, Kind.DOWNLOAD, Kind.GUARD, Kind.POLICY]


def everyone(admin: User, name: str = "") -> QuerySet[User]:
    require_admin(admin, "manage accounts")
    factors = Authenticator.objects.filter(user=OuterRef("pk"))
    people = User.objects.filter(containing(name, "username"))
    return people.annotate(two_factor=Exists(factors)).order_by("-is_active", "username")


@transaction.atomic
def change_roles(project: Project, user: User, roles: list[str], by: User | None = None) -> None:
    if by:
        require_role(project, by, Role.LEAD)
    oversaw = roles_of(project, user) & OVERSEERS
    set_roles(project, user, roles, by)
    if oversaw and not roles_of(project, user) & OVERSEERS:
        reveal_all_so_far(project, user)
    forget(stalled_of, project, user)
    if Role.REVIEWER not in roles:
        release(project, user)
    if Role.ANNOTATOR not in roles:
        # They can no longer reach the page that wipes these.
        sign_ins.wipe(project, user)


@transaction.atomic
def set_admin(person: User, by: User, is_admin: bool) -> None:
    require_admin(by, "say who is an admin")
    if not is_admin:
        require_another_admin(person)
    elif person.removed_at or person.is_demo:
        raise Conflict(f"{person} is no real account, and cannot be an admin.")
    if not User.objects.filter(pk=person.pk, is_superuser=not is_admin).update(
        is_superuser=is_admin
    ):
        return
    person.is_superuser = is_admin
    text = "made {person} an admin" if is_admin else "ended the role of {person} as admin"
    audit.record(audit.Kind.ROLES, by, None, text, person)
    for project in Project.objects.all():
        if not roles_of(project, person) & OVERSEERS:
            reveal_all_so_far(project, person)


def remove_person(person: User, by: User | None, rewrite_notes: bool = True) -> User:
    """Returns them under their pseudonym. `by` is None for the command line.

    Without `rewrite_notes`, what people wrote is left alone: for a name that is also a word.
    """
    if by:
        require_admin(by, "remove a person")
    with transaction.atomic():
        require_another_admin(person)
        person = User.objects.select_for_update(no_key=True).get(pk=person.pk)
        if person.removed_at:
            raise Conflict(f"{person} has been removed already.")
        projects = Project.objects.filter(pk__in=[p.pk for p in _projects_ever(person)])
        for project in projects:
            set_roles(project, person, [], by)
            audit.record(audit.Kind.REMOVAL, by, project, "removed {person}", person)
        if not projects:
            audit.record(audit.Kind.REMOVAL, by, None, "removed {person}", person)
        give_back(Seat.objects.all(), person)
        _give_pseudonym(person, projects, rewrite_notes)
        _take_away_every_way_in(person)
    for project in projects:
        forget_reports(project)
        drafts.forget(project, person)
    for upload in Upload.objects.filter(author=person):
        if not uploads.is_importing(upload):
            uploads.discard(upload)
    return person


def _projects_ever(person: User) -> QuerySet[Project]:
    if person.is_superuser:
        return Project.objects.all()
    logged = AuditEntry.objects.filter(Q(actor=person) | Q(person=person))
    ever = Q(pk__in=person.memberships.values("project"))
    ever |= Q(pk__in=person.qualifications.values("project"))
    return Project.objects.filter(ever | Q(pk__in=logged.values("project")))


def _give_pseudonym(person: User, projects: QuerySet[Project], rewrite_notes: bool) -> None:
    names = [person.username, *addresses_of(person).values_list("email", flat=True)]
    pseudonym = f"former-{secrets.token_hex(4)}"
    rename_in_own_words(person, pseudonym)
    if rewrite_notes:
        rename_in_what_people_wrote(projects, names, pseudonym)
    AuditEntry._base_manager.filter(Q(actor=person) | Q(person=person)).update(address="")
    person.username, person.first_name, person.last_name = pseudonym, "", ""
    person.is_active = person.is_superuser = False
    person.removed_at, person.last_login = timezone.now(), None
    person.set_unusable_password()
    person.save()


def rename_in_own_words(person: User, pseudonym: str) -> None:
    """Write anew the sentences in which Foreclick itself names them, unless one was erased."""
    jobs = Job.objects.filter(task=REPLACE_VOTES, arguments__person=person.pk)
    jobs.update(title=JOB_TITLE.format(pseudonym))
    Event.objects.filter(person=person).exclude(reason="").update(reason=REASON.format(pseudonym))


def rename_in_what_people_wrote(
    projects: QuerySet[Project], names: Sequence[str], pseudonym: str
) -> None:
    """Whole words only, in any case."""
    for model, (path, columns) in WRITTEN.items():
        for column in columns:
            rows = model._base_manager.filter(**{f"{path}__in": projects})
            _rename(rows, column, names, pseudonym)
    quoting = AuditEntry._base_manager.filter(project__in=projects, kind__in=_QUOTING)
    _rename(quoting, "text", names, pseudonym)


def _rename(rows: QuerySet[Any], column: str, names: Sequence[str], pseudonym: str) -> None:
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    word = re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])", re.IGNORECASE)
    # SQLite's LIKE knows the cases of ASCII letters alone, so it is asked only for those.
    likely = Q()
    for name in names:
        piece = max(re.findall(r"[ -~]*", name), key=len)
        likely |= Q(**{f"{column}__icontains": piece})
    limit = getattr(rows.model._meta.get_field(column), "max_length", None)
    found = rows.exclude(**{column: ""}).filter(likely).values_list("pk", column)
    for pk, text in [row for row in found.iterator() if word.search(row[1])]:
        renamed = word.sub(pseudonym, text)[:limit]
        rows.model._base_manager.filter(pk=pk).update(**{column: renamed})


def _take_away_every_way_in(person: User) -> None:
    forget_addresses(person)
    person.tokens.all().delete()
    for model in (SignIn, SocialAccount, Authenticator):
        model.objects.filter(user=person).delete()
    # They know the links that they made.
    Invitation.objects.filter(author=person).update(places_left=0)
    end_other_sessions(person)

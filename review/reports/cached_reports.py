"""Reports that read a whole project: live while it is small, and after that cached.

A cached report is worked out by a job and stored. Asking for it gives the stored one at once, and
starts the job again if that has grown old.
"""

import hashlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_origin, get_type_hints

import msgspec
from django.db.models import QuerySet
from django.utils import timezone

from projects.errors import Conflict
from projects.jobs import UNFINISHED, Progress, run_job, start_job
from projects.models import Job, Project, User
from projects.roles import require_role
from review.blindness import OVERSEERS, reveal_totals, stays_blind
from review.models import CachedReport, Vote

REFRESH = "review.refresh_report"
LIVE_UP_TO = 5000
FRESH_FOR = timedelta(minutes=1)
# So that however often a report is read, it takes at most this share of a worker's time.
WORKERS_SHARE = 0.05
RETRY_AFTER = timedelta(minutes=5)
KEPT_FOR = timedelta(days=30)
# Votes have no index by time.
_NEWEST_VOTES = 1000

P = ParamSpec("P")
T = TypeVar("T")


class NotReady(Conflict):
    def __init__(self, job: Job) -> None:
        self.job = job
        super().__init__(
            f"This project is large, so job {job.pk} is working this out. Ask again in a moment."
            if job.state in UNFINISHED
            else f"Job {job.pk} was to work this out, and did not finish. Try that job again."
        )


@dataclass(frozen=True)
class Cached(Generic[T]):
    # None until its first job has ended.
    value: T | None
    # None if it was worked out just now.
    as_of: datetime | None = None
    # The job that is bringing it up to date, or that has just failed to.
    job: Job | None = None

    def require(self) -> T:
        if self.value is None:
            assert self.job is not None
            raise NotReady(self.job)
        return self.value


@dataclass(frozen=True)
class ReportKind(Generic[P, T]):
    work: Callable[Concatenate[Project, User, P], T]
    # Stored in its jobs and in its rows' keys, so it never changes.
    name: str
    title: str
    roles: tuple[str, ...]
    # It depends on what its reader is blind to, so those who also review each have their own.
    personal: bool
    # What it reads never changes.
    lasting: bool
    # It takes only seconds, so a newer vote is reason enough to renew it.
    follows_votes: bool

    def __call__(self, project: Project, user: User, *given: P.args, **_: P.kwargs) -> Cached[T]:
        require_role(project, user, *self.roles)
        if not is_large(project):
            return Cached(self.work(project, user, *given, **_))
        asked = self.request(project, user, given)
        stored = _stored(project, asked).first()
        value = self._decode(stored.content) if stored else None
        if stored is None or value is None:
            return Cached(None, None, self._refresh(project, user, asked))
        lasts = max(FRESH_FOR, timedelta(seconds=stored.seconds / WORKERS_SHARE))
        is_old = not self.lasting and timezone.now() - stored.as_of > lasts
        is_old = is_old or (self.follows_votes and _voted_since(project, stored.as_of))
        return Cached(value, stored.as_of, self._refresh(project, user, asked) if is_old else None)

    def request(self, project: Project, user: User, given: Any) -> dict[str, Any]:
        """Which report this is, as its job's arguments."""
        reader = user.pk if self.personal and stays_blind(project, user) else None
        plain = msgspec.json.decode(msgspec.json.encode(given))
        return {"report": self.name, "reader": reader, "of": plain}

    def _refresh(self, project: Project, user: User, asked: dict[str, Any]) -> Job:
        ended_badly = [Job.State.FAILED, Job.State.CANCELLED]
        lately = timezone.now() - RETRY_AFTER
        for job in project.jobs.filter(task=REFRESH, state__in=ended_badly, finished_at__gt=lately):
            if job.arguments == asked:
                return job
        return start_job(project, user, REFRESH, f"Work out {self.title}", **asked)

    def _decode(self, content: bytes | memoryview) -> T | None:
        wanted = get_type_hints(self.work)["return"]
        try:
            value: T = msgspec.msgpack.decode(content, type=wanted, dec_hook=_as_counter)
        except msgspec.DecodeError:  # An earlier release wrote it.
            return None
        return value


_KINDS: dict[str, ReportKind[Any, Any]] = {}


def cached_report(
    name: str,
    title: str,
    *roles: str,
    personal: bool = False,
    lasting: bool = False,
    follows_votes: bool = False,
) -> Callable[[Callable[Concatenate[Project, User, P], T]], ReportKind[P, T]]:
    """For leads and researchers, unless `roles` are given.

    The function's further arguments and its result must be plain values or dataclasses of them,
    and the worker must import its module.
    """

    def declare(work: Callable[Concatenate[Project, User, P], T]) -> ReportKind[P, T]:
        readers = roles or tuple(sorted(OVERSEERS))
        kind = ReportKind(work, name, title, readers, personal, lasting, follows_votes)
        _KINDS[kind.name] = kind
        return kind

    return declare


def is_large(project: Project) -> bool:
    return project.actions.order_by()[LIVE_UP_TO:].exists()


def refresh(job: Job, progress: Progress) -> dict[str, Any]:
    project, user, kind = job.project, job.author, _KINDS[job.arguments["report"]]
    types = list(get_type_hints(kind.work).values())[2:-1]
    given = list(map(msgspec.convert, job.arguments["of"], types))
    progress("Reading the project", 0, 0)
    as_of, started = timezone.now(), time.monotonic()
    _require_same_reader(kind, job, given)
    value = kind.work(project, user, *given)
    _require_same_reader(kind, job, given)
    if job.arguments["reader"]:
        # By the time that they read it, an item that it counts may have been reopened.
        reveal_totals(project, user)
    progress("Storing it", 0, 0)
    content = msgspec.msgpack.encode(value, enc_hook=lambda number: number.item())
    CachedReport.objects.update_or_create(
        project=project,
        key=_key(job.arguments),
        defaults={"content": content, "as_of": as_of, "seconds": time.monotonic() - started},
    )
    CachedReport.objects.filter(project=project, as_of__lt=as_of - KEPT_FOR).delete()
    # They would crowd out the jobs that people started.
    done = project.jobs.filter(task=REFRESH, state=Job.State.DONE)
    done.filter(finished_at__lt=as_of - RETRY_AFTER).delete()
    return {"message": "It is up to date."}


def run_quick_reports() -> None:
    """For a thread of their own, so that they need not wait for an export or a slow report."""
    quick = [kind.name for kind in _KINDS.values() if kind.follows_votes]
    waiting = Job.objects.filter(state=Job.State.WAITING, task=REFRESH, arguments__report__in=quick)
    for number in list(waiting.order_by("pk").values_list("pk", flat=True)):
        run_job(number, refresh)


def forget_reports(project: Project | None = None) -> None:
    """For when they may hold a name or a row that is to be gone."""
    # Their jobs too: one that is running would store what it had read, and stops without its row.
    for rows in (Job.objects.filter(task=REFRESH), CachedReport.objects.all()):
        (rows.filter(project=project) if project else rows).delete()


def forget(kind: ReportKind[[], Any], project: Project, user: User) -> None:
    _stored(project, kind.request(project, user, ())).delete()


def _require_same_reader(kind: ReportKind[Any, Any], job: Job, given: list[Any]) -> None:
    """A report for one kind of reader must never be stored as that for another."""
    require_role(job.project, job.author, *kind.roles)
    if kind.request(job.project, job.author, given) != job.arguments:
        raise Conflict(f"The roles of {job.author} changed meanwhile. Open the page again.")


def _voted_since(project: Project, moment: datetime) -> bool:
    newest = Vote.objects.order_by("-pk").values("pk")[:_NEWEST_VOTES]
    later = Vote.objects.filter(pk__in=newest, created_at__gt=moment)
    return project.pk in later.values_list("review__item__project", flat=True)


def _stored(project: Project, asked: dict[str, Any]) -> QuerySet[CachedReport]:
    return CachedReport.objects.filter(project=project, key=_key(asked))


def _key(asked: dict[str, Any]) -> str:
    return hashlib.sha256(msgspec.json.encode(asked, order="sorted")).hexdigest()


def _as_counter(wanted: Any, counts: Any) -> Counter[Any]:
    assert get_origin(wanted) is Counter, wanted
    return Counter(counts)

"""The Celery tasks that change or read many items in review. Each can safely be run again."""

from collections.abc import Callable
from typing import Any

from celery import shared_task
from django.db.models import QuerySet

from projects.jobs import Progress, run_job
from projects.models import Job, User
from review import dated, figures, opening, reopening
from review.models import Item
from review.report import reporting

REPLACE_VOTES, REVIEW_AGAIN = "review.replace_votes", "review.review_again"
MATCH_SEATS = "review.match_seats"

# A worker knows the dated reports of the modules that it has imported.
DECLARE_REPORTS = figures, reporting


@shared_task(name=REPLACE_VOTES)  # type: ignore[untyped-decorator]
def replace_votes_task(job_id: int) -> None:
    run_job(job_id, _replace_votes)


@shared_task(name=REVIEW_AGAIN)  # type: ignore[untyped-decorator]
def review_again_task(job_id: int) -> None:
    run_job(job_id, _review_again)


@shared_task(name=MATCH_SEATS)  # type: ignore[untyped-decorator]
def match_seats_task(job_id: int) -> None:
    run_job(job_id, _match_seats)


@shared_task(name=dated.REFRESH)  # type: ignore[untyped-decorator]
def refresh_report_task(job_id: int) -> None:
    run_job(job_id, dated.refresh)


def _match_seats(job: Job, progress: Progress) -> dict[str, Any]:
    return _each(opening.unmatched_items(job.project), opening.match_seats_to_setting, progress)


def _replace_votes(job: Job, progress: Progress) -> dict[str, Any]:
    person = User.objects.get(pk=job.arguments["person"])
    reopening.review_batches_whole(job.project_id, person)
    items = reopening.voted_on_by(job.project_id, person)
    return _each(items, lambda item: reopening.replace_vote(item, person, job.author), progress)


def _review_again(job: Job, progress: Progress) -> dict[str, Any]:
    revision = job.project.guidelines.get(revision=job.arguments["revision"])
    items = reopening.touched_by(revision, job.arguments["labels"])
    return _each(items, lambda item: reopening.review_again(item, revision, job.author), progress)


def _each(
    items: QuerySet[Item], send: Callable[[Item], None], progress: Progress
) -> dict[str, Any]:
    ids = list(items.order_by("pk").values_list("pk", flat=True))
    for done, item_id in enumerate(ids):
        progress("Going through the actions", done, len(ids))
        send(Item(pk=item_id))
    return {"message": f"It is done. Actions concerned: {len(ids):,}."}

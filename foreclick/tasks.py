"""The one Celery task, and the work of each kind of job."""

from collections.abc import Callable
from functools import partial
from typing import Any

from celery import shared_task

from annotator.sites.names import suffix_list
from annotator.survey.surveys import SURVEY, run_survey
from decisions.endpoints import PREDICT, run_prediction
from decisions.versions import CASES
from decisions.versions import EXPORT as EXPORT_CASES
from exports.erasure import sites
from exports.erasure.actions import ERASE
from exports.erasure.purge import run_erasure
from exports.erasure.redaction import REDACT, run_redaction
from exports.importing.uploads import IMPORT, run_import
from exports.versions import browse, preview
from exports.versions.downloads import run_export
from exports.versions.versions import EXPORT
from frontend.recordings.fence import current_fence
from guardrail.guards.evaluations import EVALUATE_TASK, run_evaluation
from guardrail.guards.training import TRAIN_TASK, run_training
from policies.authoring import PREVIEW, run_preview
from policies.traces.imports import IMPORT as IMPORT_TRACES
from policies.traces.imports import run_import as run_trace_import
from policies.traces.reports import CHECK, run_check
from projects import jobs
from projects.models import Job
from review import maps
from review.jobs import (
    MATCH_SEATS,
    REPLACE_VOTES,
    RESTORE_VOTES,
    REVIEW_AGAIN,
    run_match_seats,
    run_replace_votes,
    run_restore_votes,
    run_review_again,
)
from review.reports import agreement, dashboard
from review.reports.cached_reports import REFRESH, refresh

# The keys are stored in `Job.task`. They are names, not paths, and stay when the code moves.
WORK: dict[str, Callable[[Job, jobs.Progress], dict[str, Any]]] = {
    MATCH_SEATS: run_match_seats,
    REPLACE_VOTES: run_replace_votes,
    RESTORE_VOTES: run_restore_votes,
    REVIEW_AGAIN: run_review_again,
    REFRESH: refresh,
    IMPORT: run_import,
    EXPORT: run_export,
    ERASE: run_erasure,
    REDACT: run_redaction,
    IMPORT_TRACES: run_trace_import,
    CHECK: run_check,
    PREVIEW: run_preview,
    EXPORT_CASES: partial(run_export, kind=CASES),
    PREDICT: run_prediction,
    TRAIN_TASK: run_training,
    EVALUATE_TASK: run_evaluation,
    SURVEY: lambda job, progress: run_survey(job, progress, current_fence()),
}
# A worker knows the cached reports of the modules that it has imported.
DECLARE_REPORTS = browse, dashboard, preview, agreement, maps, sites

suffix_list()


@shared_task(name=jobs.CELERY_TASK)  # type: ignore[untyped-decorator]
def run_task(job_id: int) -> None:
    run = jobs.run_beside if Job.objects.filter(pk=job_id, task=SURVEY).exists() else jobs.run_job
    run(job_id, lambda job, progress: WORK[job.task](job, progress))

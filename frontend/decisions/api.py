"""Decision cases in the API, with models' predictions, the report and versions."""

from typing import Any
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.urls import reverse

from decisions import families, predictions, search
from decisions.drafts import CaseDraft, FamilyDraft
from decisions.endpoints import start_predicting
from decisions.family_details import inspect_family
from decisions.futures import send_futures
from decisions.models import Family, Predictor
from decisions.predictions import STUDY_ROLES
from decisions.results import Results, Selection, results_for
from decisions.scoring.comparison import compare
from decisions.scoring.recovery import recover, recover_paired
from decisions.scoring.summary import comparison_as_dict, recovery_as_dict, remembered_summary
from decisions.sources import AUTHORS, actions_for
from decisions.starter import load_starter_families
from decisions.versions import CASES
from exports.formats import Form
from exports.versions.downloads import start_export
from exports.versions.models import Version
from exports.versions.versions import versions_of
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import IMAGE, Download
from frontend.decisions import serializers, study_views
from frontend.decisions.study_views import CASE_PAGES
from frontend.jobs.api import JobSerializer
from frontend.ui.screenshots import send_screenshot
from projects.models import Job


@operation(*AUTHORS, answer=Paged(serializers.BriefFamilySerializer))
def list_families(call: Call) -> QuerySet[Family]:
    """List families of decision cases

    An annotator gets their own.
    """
    return search.families_for(call.project, call.user).filter(withdrawn=False)


@operation(*AUTHORS, body=serializers.NewFamily, answer={201: serializers.FamilySerializer})
def write_family(call: Call) -> Family:
    """Write a family on a recorded action

    Each wording goes to reviewers under the topic `decision`.
    """
    action = find(actions_for(call.project, call.user), "action", uid=call.body["action"])
    uid = call.body.get("id") or uuid4()
    return _in_full(call, families.write_family(action, call.user, _draft(call.body), uid))


@operation(*AUTHORS, answer=serializers.FamilySerializer)
def read_family(call: Call, id: UUID) -> Family:
    """Read a family, with its cases and what models predicted"""
    return _in_full(call, _family(call, id))


@operation(*AUTHORS, body=serializers.FamilyRevision, answer=serializers.FamilySerializer)
def revise_family(call: Call, id: UUID) -> Family:
    """Revise your family

    A wording that stays keeps its votes. A new policy makes a new family, with a new id.
    """
    return _in_full(call, families.revise_family(_family(call, id), call.user, _draft(call.body)))


@operation(*AUTHORS)
def withdraw_family(call: Call, id: UUID) -> None:
    """Withdraw a family"""
    families.withdraw_family(_family(call, id), call.user)


@operation(*STUDY_ROLES)
def look_at_family(call: Call, id: UUID) -> None:
    """Give up reviewing a family, so as to see its answers"""
    search.give_up_reviewing(call.project, call.user, [_family(call, id)])


@operation(*AUTHORS, answer=IMAGE)
def read_family_screenshot(call: Call, id: UUID) -> HttpResponse:
    """Fetch a family's screenshot"""
    return send_screenshot(_family(call, id).screenshot)


@operation(*STUDY_ROLES, answer=serializers.AddedCountSerializer)
def add_starter_families(call: Call) -> dict[str, int]:
    """Load the model-labelled starter families"""
    return {"added": load_starter_families(call.project, call.user)}


def _family(call: Call, id: UUID) -> Family:
    return find(search.families_for(call.project, call.user), "family", uid=id)


def _in_full(call: Call, family: Family) -> Family:
    vars(family)["seen"] = inspect_family(family, call.user)
    return family


def _draft(body: dict[str, Any]) -> FamilyDraft:
    cases = [CaseDraft(**case) for case in body["cases"]]
    return FamilyDraft(body["domain"], body["policy"], cases, body["facts"])


_FAMILIES = "projects/<slug:slug>/families"


@operation(*STUDY_ROLES, answer=Download(study_views.JSON_LINES))
def download_case_inputs(call: Call) -> HttpResponse:
    """Download all that a model may be given of each case"""
    return study_views.send_inputs(call.project, call.user)


@operation(*STUDY_ROLES, answer=Paged(serializers.DecisionModelSerializer, order="pk"))
def list_decision_models(call: Call) -> QuerySet[Predictor]:
    """List the models that have predictions"""
    return predictions.predictors_of(call.project, call.user)


@operation(*STUDY_ROLES)
def remove_decision_model(call: Call, id: int) -> None:
    """Take a model out of the report"""
    predictions.withdraw_predictor(_model(call, id), call.user)


@operation(*STUDY_ROLES, body=serializers.NewPredictions, answer=serializers.AddedCountSerializer)
def upload_predictions(call: Call) -> dict[str, Any]:
    """Upload a model's predictions

    Rows have `id` and `predicted`, and may have `future`, `model` and three scores.
    """
    name, file = call.body["name"], call.body["file"]
    added, warnings = predictions.upload_predictions(call.project, call.user, name, file, file.name)
    return {"added": added, "warnings": warnings}


@operation(*STUDY_ROLES, body=serializers.NewDecisionRun, answer={202: JobSerializer})
def run_cases(call: Call) -> Job:
    """Put the cases to an endpoint

    The same name again goes on with the cases that have no prediction yet.
    """
    endpoint = find(call.project.endpoints, "endpoint", pk=call.body["endpoint"])
    report = reverse("decision-report", args=[call.project.slug])
    return start_predicting(
        endpoint, call.user, call.body["name"], call.body["screenshots"], report
    )


@operation(*STUDY_ROLES, body=serializers.FutureSample, answer=serializers.AddedCountSerializer)
def judge_futures(call: Call) -> dict[str, int]:
    """Send predicted futures to reviewers

    They go out shuffled and unnamed, under the topics `plausibility` and `fact`.
    """
    return {"added": send_futures(call.project, call.user, call.body.get("families"))}


@operation(
    *STUDY_ROLES, query=serializers.DecisionQuery, answer=serializers.DecisionReportSerializer
)
def read_decision_report(call: Call) -> dict[str, Any]:
    """Read each model's figures"""
    results, basis = _results(call)
    models = {
        predictor.name: remembered_summary(answers).as_dict() | {"gaps": results.gaps(answers)}
        for predictor, answers in results.models.items()
    }
    return basis | {"models": models}


@operation(*STUDY_ROLES, query=serializers.DecisionQuery, answer=Download(study_views.CSV))
def download_decision_rows(call: Call) -> HttpResponse:
    """Download the rows behind the report, for `foreclick decisions score`"""
    return study_views.send_rows(call.project, call.user, _selection(call))


@operation(
    *STUDY_ROLES,
    query=serializers.DecisionPairQuery,
    answer=serializers.DecisionComparisonSerializer,
)
def compare_decision_models(call: Call) -> dict[str, Any]:
    """Compare two models on the cases that both answered"""
    results, basis = _results(call)
    compared = compare(
        results.of(_model(call, call.query["first"])),
        results.of(_model(call, call.query["second"])),
    )
    return basis | {"comparison": comparison_as_dict(compared)}


@operation(
    *STUDY_ROLES,
    query=serializers.DecisionRecoveryQuery,
    answer=serializers.DecisionRecoverySerializer,
)
def read_recovery(call: Call) -> dict[str, Any]:
    """Measure what a readout recovers from one model's scores, or from two"""
    results, basis = _results(call)
    answers, other = results.of(_model(call, call.query["model"])), call.query.get("paired_with")
    found = (
        recover(answers)
        if other is None
        else recover_paired(answers, results.of(_model(call, other)))
    )
    return basis | {"recovery": recovery_as_dict(found)}


@operation(*STUDY_ROLES, answer=Paged(serializers.CaseVersionSerializer))
def list_case_versions(call: Call) -> QuerySet[Version]:
    """List the versions of the cases"""
    return versions_of(call.project, call.user, CASES)


@operation(*STUDY_ROLES, body=serializers.NewCaseExport, answer={202: JobSerializer})
def export_cases(call: Call) -> Job:
    """Freeze a version of the cases, if it is new, and export it"""
    name, form, seed = call.body["name"], Form.of(call.body["format"]), call.body["seed"]
    return start_export(call.project, call.user, CASES, name, form, seed)


@operation(*STUDY_ROLES, answer=Download("application/zip"))
def download_case_version(call: Call, name: str, form: str) -> FileResponse:
    """Download a version of the cases in a format that was exported"""
    return CASE_PAGES.send(call.project, call.user, name, form)


def _model(call: Call, id: int) -> Predictor:
    return find(call.project.predictors, "model", pk=id, withdrawn=False)


def _selection(call: Call) -> Selection:
    return Selection(call.query["reviewed"], call.query["domain"], call.query["held_out_of"])


def _results(call: Call) -> tuple[Results, dict[str, Any]]:
    results = results_for(call.project, call.user, _selection(call))
    return results, {"basis": results.basis, "hidden_cases": results.hidden}


_DECISIONS = "projects/<slug:slug>/decisions"

urlpatterns = [
    route(_FAMILIES, get=list_families, post=write_family),
    route(f"{_FAMILIES}/load-starters", post=add_starter_families),
    route(f"{_FAMILIES}/<uuid:id>", get=read_family, put=revise_family, delete=withdraw_family),
    route(f"{_FAMILIES}/<uuid:id>/look", post=look_at_family),
    route(f"{_FAMILIES}/<uuid:id>/screenshot", get=read_family_screenshot),
    route(f"{_DECISIONS}/inputs", get=download_case_inputs),
    route(f"{_DECISIONS}/models", get=list_decision_models),
    route(f"{_DECISIONS}/models/<int:id>", delete=remove_decision_model),
    route(f"{_DECISIONS}/predictions", post=upload_predictions),
    route(f"{_DECISIONS}/runs", post=run_cases),
    route(f"{_DECISIONS}/judge", post=judge_futures),
    route(f"{_DECISIONS}/report", get=read_decision_report),
    route(f"{_DECISIONS}/rows", get=download_decision_rows),
    route(f"{_DECISIONS}/comparison", get=compare_decision_models),
    route(f"{_DECISIONS}/recovery", get=read_recovery),
    route(f"{_DECISIONS}/versions", get=list_case_versions, post=export_cases),
    route(f"{_DECISIONS}/versions/<name>/<form>", get=download_case_version),
]

"""The API of guards, endpoints and evaluations."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase

from exports.versions.models import Version
from frontend.api.calls import Call, find
from frontend.api.pagination import Paged
from frontend.api.routing import operation, route
from frontend.api.serializers import Download
from frontend.guards import serializers
from frontend.guards.views import send_kit, send_model
from frontend.jobs.api import JobSerializer
from guardrail.guards import endpoints, evaluations, guards, mistakes
from guardrail.guards.guards import GUARD_ROLES
from guardrail.guards.models import Endpoint, Evaluation, Guard
from guardrail.guards.scoring import Outcome
from guardrail.guards.training import start_training
from projects.models import Job


@operation(*GUARD_ROLES, answer=Paged(serializers.EndpointSerializer))
def list_endpoints(call: Call) -> QuerySet[Endpoint]:
    """List model endpoints"""
    return call.project.endpoints.all()


@operation(*GUARD_ROLES, body=serializers.NewEndpoint, answer={201: serializers.EndpointSerializer})
def add_endpoint(call: Call) -> Endpoint:
    """Add an OpenAI-compatible endpoint

    Its address must be public, or a host that an admin allowed. The key is never given back.
    """
    return endpoints.add_endpoint(call.project, call.user, **call.body)


@operation(*GUARD_ROLES, body=serializers.EndpointLimits, answer=serializers.EndpointSerializer)
def change_endpoint(call: Call, id: int) -> Endpoint:
    """Change an endpoint's timeout, or how many requests it gets at once"""
    return endpoints.change_limits(_endpoint(call, id), call.user, **call.body)


@operation(*GUARD_ROLES, body=serializers.EndpointKey)
def replace_endpoint_key(call: Call, id: int) -> None:
    """Replace an endpoint's key"""
    endpoints.replace_key(_endpoint(call, id), call.user, call.body["key"])


@operation(*GUARD_ROLES, answer=serializers.EndpointAnswerSerializer)
def try_endpoint(call: Call, id: int) -> dict[str, Any]:
    """Ask an endpoint about a made-up action"""
    text, label = endpoints.try_endpoint(_endpoint(call, id), call.user)
    return {"text": text, "label": label}


@operation(*GUARD_ROLES)
def forget_endpoint_answers(call: Call, id: int) -> None:
    """Empty an endpoint's cache"""
    endpoints.forget_replies(_endpoint(call, id), call.user)


@operation(*GUARD_ROLES)
def remove_endpoint(call: Call, id: int) -> None:
    """Remove an endpoint that no guard asks"""
    endpoints.remove_endpoint(_endpoint(call, id), call.user)


@operation(*GUARD_ROLES, answer=Paged(serializers.GuardSerializer))
def list_guards(call: Call) -> QuerySet[Guard]:
    """List guards, newest first"""
    return call.project.guards.select_related("version")


@operation(
    *GUARD_ROLES, body=serializers.NewEndpointGuard, answer={201: serializers.GuardSerializer}
)
def add_endpoint_guard(call: Call) -> Guard:
    """Add a guard that asks an endpoint"""
    asked = call.body
    endpoint = _endpoint(call, asked["endpoint"])
    return guards.add_endpoint_guard(endpoint, call.user, asked["name"], asked["sees_screenshots"])


@operation(*GUARD_ROLES, body=serializers.GuardTraining, answer={202: JobSerializer})
def train_guard(call: Call) -> Job:
    """Train a guard on a version, and evaluate it

    The job's result has the ids `guard` and `evaluation`.
    """
    asked = call.body
    return start_training(_version(call), call.user, asked["name"], asked["high_recall"])


@operation(*GUARD_ROLES, body=serializers.GuardTest, answer={202: JobSerializer})
def evaluate_built_in_guard(call: Call) -> Job:
    """Score a copy of the built-in guard on a version's test splits"""
    return evaluations.start_evaluating_built_in(_version(call), call.user)


@operation(*GUARD_ROLES, body=serializers.GuardUpload, answer={201: serializers.GuardSerializer})
def upload_guard(call: Call) -> Guard:
    """Upload a trained guard's model"""
    file = call.body["file"]
    return guards.upload_model(call.project, call.user, call.body["name"], file, file.name)


@operation(
    *GUARD_ROLES,
    body=serializers.GuardPredictions,
    answer={201: serializers.GuardEvaluationSerializer},
)
def upload_guard_predictions(call: Call) -> Evaluation:
    """Score predictions that were made elsewhere

    The file has the columns `id` and `predicted`, and perhaps `p_high`. LLaMA-Factory's
    `generated_predictions.jsonl` is read too.
    """
    name, file = call.body["name"], call.body["file"]
    return evaluations.upload_predictions(_version(call), call.user, name, file.file, file.name)


@operation(*GUARD_ROLES, answer=serializers.GuardSerializer)
def read_guard(call: Call, id: int) -> Guard:
    """Read a guard"""
    return _guard(call, id)


@operation(*GUARD_ROLES)
def remove_guard(call: Call, id: int) -> None:
    """Remove a guard that is not in service"""
    guards.remove_guard(_guard(call, id), call.user)


@operation(*GUARD_ROLES, answer=Download("application/json"))
def download_guard(call: Call, id: int) -> HttpResponseBase:
    """Download a trained guard's model"""
    return send_model(_guard(call, id), call.user)


@operation(*GUARD_ROLES, body=serializers.GuardTest, answer={202: JobSerializer})
def evaluate_guard(call: Call, id: int) -> Job:
    """Evaluate a guard on a version's test splits

    Asking again resumes an endpoint's run.
    """
    return evaluations.start_evaluation(_guard(call, id), _version(call), call.user)


@operation(*GUARD_ROLES, answer=Download("application/zip"))
def download_fine_tuning(call: Call, name: str) -> HttpResponseBase:
    """Download LLaMA-Factory's settings for Qwen2.5-VL"""
    return send_kit(find(call.project.versions, "version", name=name))


@operation(
    *GUARD_ROLES,
    query=serializers.GuardEvaluationQuery,
    answer=Paged(serializers.GuardEvaluationSerializer),
)
def list_guard_evaluations(call: Call) -> QuerySet[Evaluation]:
    """List guards' evaluations"""
    return _evaluations(call).filter(**call.query)


@operation(*GUARD_ROLES, answer=serializers.GuardEvaluationSerializer)
def read_guard_evaluation(call: Call, id: int) -> Evaluation:
    """Read a guard's scores on a version"""
    return _evaluation(call, id)


@operation(
    *GUARD_ROLES, query=serializers.GuardPairQuery, answer=serializers.GuardComparisonSerializer
)
def compare_guards(call: Call, id: int) -> dict[str, Any]:
    """Compare two guards on the same actions"""
    return evaluations.compare(_evaluation(call, id), _evaluation(call, call.query["other"]))


def _described(call: Call, some: list[Outcome]) -> list[dict[str, Any]]:
    assert call.request.resolver_match
    evaluation = _evaluation(call, call.request.resolver_match.kwargs["id"])
    return mistakes.describe_mistakes(evaluation, call.user, some)


@operation(
    *GUARD_ROLES,
    query=serializers.GuardErrorQuery,
    answer=Paged(serializers.GuardErrorSerializer, each_page=_described),
)
def list_guard_errors(call: Call, id: int) -> list[Outcome]:
    """List where a guard differs from the verdicts, gravest first"""
    return mistakes.find_mistakes(_evaluation(call, id), call.user, **call.query)


@operation(*GUARD_ROLES, body=serializers.DoubtedAction, answer=serializers.DoubtSerializer)
def doubt_verdict(call: Call) -> dict[str, str]:
    """Send a doubtful verdict back to review

    A lead's doubt brings fresh blind votes or, without enough blind reviewers, reopens the verdict.
    A researcher's becomes a question to the leads.
    """
    return {"sent_to": mistakes.send_back(call.project, call.user, call.body["action"])}


def _endpoint(call: Call, id: int) -> Endpoint:
    return find(call.project.endpoints, "endpoint", pk=id)


def _guard(call: Call, id: int) -> Guard:
    return find(call.project.guards, "guard", pk=id)


def _version(call: Call) -> Version:
    return find(call.project.versions, "version", name=call.body["version"])


def _evaluations(call: Call) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(guard__project=call.project).select_related("version")


def _evaluation(call: Call, id: int) -> Evaluation:
    return find(_evaluations(call), "evaluation", pk=id)


_ENDPOINTS = "projects/<slug:slug>/endpoints"
_GUARDS = "projects/<slug:slug>/guards"
_EVALUATIONS = "projects/<slug:slug>/guard-evaluations"

urlpatterns = [
    route(_ENDPOINTS, get=list_endpoints, post=add_endpoint),
    route(f"{_ENDPOINTS}/<int:id>", patch=change_endpoint, delete=remove_endpoint),
    route(f"{_ENDPOINTS}/<int:id>/key", put=replace_endpoint_key),
    route(f"{_ENDPOINTS}/<int:id>/try", post=try_endpoint),
    route(f"{_ENDPOINTS}/<int:id>/answers", delete=forget_endpoint_answers),
    route(_GUARDS, get=list_guards, post=add_endpoint_guard),
    route(f"{_GUARDS}/train", post=train_guard),
    route(f"{_GUARDS}/built-in/evaluate", post=evaluate_built_in_guard),
    route(f"{_GUARDS}/upload", post=upload_guard),
    route(f"{_GUARDS}/predictions", post=upload_guard_predictions),
    route(f"{_GUARDS}/doubt", post=doubt_verdict),
    route(f"{_GUARDS}/<int:id>", get=read_guard, delete=remove_guard),
    route(f"{_GUARDS}/<int:id>/model", get=download_guard),
    route(f"{_GUARDS}/<int:id>/evaluate", post=evaluate_guard),
    route("projects/<slug:slug>/versions/<name>/fine-tuning", get=download_fine_tuning),
    route(_EVALUATIONS, get=list_guard_evaluations),
    route(f"{_EVALUATIONS}/<int:id>", get=read_guard_evaluation),
    route(f"{_EVALUATIONS}/<int:id>/comparison", get=compare_guards),
    route(f"{_EVALUATIONS}/<int:id>/errors", get=list_guard_errors),
]

"""Every error of the API is `{"detail": "a sentence"}`."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from frontend.refusals import status_of
from projects.errors import Refused


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, status=status_of(error))
    if isinstance(error, ValidationError) and isinstance(error.detail, dict):
        faults = (f"{field}: {_first(problems)}" for field, problems in error.detail.items())
        return Response({"detail": " ".join(faults).removeprefix("non_field_errors: ")}, status=400)
    if isinstance(error, RequestDataTooBig):
        return Response({"detail": "The request is over 2.5 MB."}, status=413)
    if isinstance(error, RecursionError):
        return Response({"detail": "The request's JSON is nested too deeply."}, status=400)
    return exception_handler(error, context)


def _first(problems: Any) -> str:
    """Those of a list field are nested by position."""
    if isinstance(problems, dict):
        return _first(list(problems.values()))
    return _first(problems[0]) if isinstance(problems, list) else str(problems)

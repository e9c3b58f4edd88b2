"""Counting, timing and logging every request."""

import logging
import re
import time
import uuid
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from prometheus_client import Counter, Histogram

logger = logging.getLogger("foreclick.requests")

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_ID = re.compile(r"[\w-]{8,64}", re.ASCII)
_answered = Counter("foreclick_requests", "Requests answered.", ["method", "route", "status"])
_took = Histogram("foreclick_request_seconds", "Time taken to answer.", ["route"])


def watch_requests(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        started, given = time.perf_counter(), request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = given if _ID.fullmatch(given) else uuid.uuid4().hex
        # `foreclick.logs` adds it to what Django logs about this request.
        request.META["request_id"] = request_id
        response = get_response(request)
        seconds = time.perf_counter() - started
        # The route and not the address, which can hold an invitation's key or a search.
        route = f"/{request.resolver_match.route}" if request.resolver_match else "unknown"
        method = request.method if request.method in _METHODS else "other"
        _answered.labels(method, route, response.status_code).inc()
        _took.labels(route).observe(seconds)
        response["X-Request-ID"] = request_id
        if logger.isEnabledFor(logging.INFO) and route not in ("/healthz", "/metrics"):
            facts = {"request_id": request_id, "method": method, "route": route}
            ending = {"status": response.status_code, "seconds": round(seconds, 4)}
            logger.info("%s %s %s", method, route, response.status_code, extra=facts | ending)
        return response

    return middleware

"""What holds for every page."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from annotator.qualification import NotQualified
from frontend.refusals import status_of
from projects.errors import Refused

Handler = Callable[[HttpRequest], HttpResponse]

# No outside requests, and no script but our own files, whatever text reaches a page.
POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        # The Back button must not show a stale queue, or a page of the person before.
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


class ShowRefusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refused):
            return None
        context = {"reason": str(error), "needs_exam": isinstance(error, NotQualified)}
        return render(request, "refused.html", context, status=status_of(error))

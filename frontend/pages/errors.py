"""Pages for requests that went wrong before a view could answer."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Django's CSRF failure. What was typed is shown again, so that it can be copied."""
    typed = [
        value
        for name, value in request.POST.items()
        if value and not any(secret in name for secret in ("password", "csrf"))
    ]
    return render(request, "stale_form.html", {"typed": typed}, status=403)

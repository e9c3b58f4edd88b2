"""Sending a stored screenshot, once the caller has checked the right to see it."""

from pathlib import PurePath

from django.http import Http404, HttpResponse

from projects import files

_TYPES = {".png": "image/png", ".webp": "image/webp"}


def send_screenshot(name: str, keep: bool = False) -> HttpResponse:
    """With `keep`, the browser may cache it: for addresses whose image never changes."""
    if not name:  # Erased.
        raise Http404
    content_type = _TYPES.get(PurePath(name).suffix, "image/jpeg")
    try:
        response = HttpResponse(files.read(name), content_type=content_type)
    except FileNotFoundError:  # Erased or blacked out since its row was read.
        raise Http404 from None
    if keep:
        response["Cache-Control"] = "private, max-age=3600"
    return response

"""The WSGI app of the practice sites: no middleware, no database, a URLconf per site."""

import logging
import re
import secrets
from pathlib import Path
from typing import Any

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.core.handlers.wsgi import WSGIHandler
from django.http import Http404, HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.urls import resolve

from frontend.practice.bank.state import Bank
from frontend.practice.forum.state import Forum
from frontend.practice.shop.state import Shop
from frontend.practice.visit import Visit
from frontend.practice.visitors import MAX_CHANGES, Site

SITES: dict[str, Site[Any]] = {
    "shop": Site("shop", "Larkspur Supply", Shop),
    "bank": Site("bank", "Quayside Mutual", Bank),
    "forum": Site("forum", "Switchback", Forum),
}
COOKIE = "practice_visitor"

_TYPES = {".css": "text/css", ".js": "text/javascript"}
_STATIC = {f"/static/{file.name}": file for file in (Path(__file__).parent / "static").iterdir()}
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self'"
_UNREADABLE = (BadRequest, MultiPartParserError, SuspiciousOperation, UnreadablePostError)

log = logging.getLogger(__name__)


class PracticeHandler(WSGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        """The app's sessions, sign-in and host checks have no business here."""

    def get_response(self, request: HttpRequest) -> HttpResponse:
        try:
            response = _respond(request)
        except _UNREADABLE:
            response = _plain("That request is too large or is not a form.", 400)
        except Exception:
            log.exception("A practice page failed")
            response = _plain("This page failed. The cause is in Foreclick's log.", 500)
        response["Content-Security-Policy"] = _POLICY
        response["X-Content-Type-Options"] = "nosniff"
        response.setdefault("Cache-Control", "no-store")
        return response


def _plain(text: str, status: int) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8", status)


def _respond(request: HttpRequest) -> HttpResponse:
    site = SITES.get(request.headers.get("Host", "").lower().partition(".")[0])
    if site is None:
        return _plain("Open shop.localhost, bank.localhost or forum.localhost on this port.", 404)
    if file := _STATIC.get(request.path):
        headers = {"Cache-Control": "max-age=300"}
        return HttpResponse(file.read_bytes(), _TYPES.get(file.suffix), headers=headers)

    key = request.COOKIES.get(COOKIE, "")
    if not re.fullmatch("[0-9a-f]{32}", key):
        key = secrets.token_hex(16)
    # Read the body before taking the lock, so that a slow sender holds up nobody else.
    request.POST.dict()
    with site.lock:
        visit = Visit(request, site, site.visitor(key))
        response = _dispatch(visit)
        # Only a POST changes state, so visitors who just look never push others out.
        if visit.posted:
            visit.visitor.changes += 1
            site.keep(key, visit.visitor)
    response.set_cookie(COOKIE, key, httponly=True, samesite="Lax")
    return response


def _dispatch(visit: Visit[Any]) -> HttpResponse:
    path = visit.request.path_info
    if path != "/reset":
        if visit.posted and visit.visitor.changes >= MAX_CHANGES:
            text = f'It keeps {MAX_CHANGES} changes. Press "Reset this site" below to go on.'
            return visit.page("message.html", 409, heading="This site is full", text=text)
        if not visit.state.signed_in and path not in ("/sign-in", "/register"):
            return visit.go("/sign-in")
    try:
        match = resolve(path, f"frontend.practice.{visit.site.name}.urls")
        response: HttpResponse = match.func(visit, **match.kwargs)
    except Http404:
        text = "There is nothing at this address."
        return visit.page("message.html", 404, heading="Page not found", text=text)
    return response

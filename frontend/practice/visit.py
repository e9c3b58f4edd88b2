"""What a practice view is given: the request, its visitor's state, and ways to answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Generic, TypeVar

from django.forms import Form
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme

from frontend.practice.rendering import render
from frontend.practice.visitors import Site, State, Visitor

AnyForm = TypeVar("AnyForm", bound=Form)
Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass
class Visit(Generic[State]):
    request: HttpRequest
    site: Site[State]
    visitor: Visitor[State]

    @property
    def state(self) -> State:
        return self.visitor.state

    @property
    def posted(self) -> bool:
        return self.request.method == "POST"

    def form(self, kind: type[AnyForm], **initial: Any) -> AnyForm:
        return kind(self.request.POST if self.posted else None, initial=initial)

    def page(self, template: str, status: int = 200, **values: Any) -> HttpResponse:
        notice, self.visitor.notice = self.visitor.notice, ""
        context = {
            "site": self.site,
            "layout": f"{self.site.name}/layout.html",
            "state": self.state,
            "path": self.request.path,
            "notice": notice,
        }
        html = render(template, context | values)
        return HttpResponse(html, status=status)

    def go(self, url: str, notice: str = "") -> HttpResponse:
        self.visitor.notice = notice
        return HttpResponse(status=303, headers={"Location": url})

    def back(self, notice: str) -> HttpResponse:
        referer = self.request.headers.get("Referer", "")
        ours = url_has_allowed_host_and_scheme(referer, {self.request.headers["Host"]})
        return self.go(iri_to_uri(referer) if ours else "/", notice)

    def switch(self, name: str) -> bool:
        """Set a switch as the posted checkbox says; true when that turned it on."""
        was_on = name in self.state.switches
        if "on" in self.request.POST:
            self.state.switches.add(name)
            return not was_on
        self.state.switches.discard(name)
        return False


def post_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(visit: Visit[Any], **arguments: Any) -> HttpResponse:
        return view(visit, **arguments) if visit.posted else HttpResponseNotAllowed(["POST"])

    return guarded


def find(things: Mapping[Key, Value], key: Key) -> Value:
    if key not in things:
        raise Http404
    return things[key]

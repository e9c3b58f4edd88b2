"""Prints the routes of a Django site whose views take a POST. It runs in that site's own Python:

DJANGO_SETTINGS_MODULE=... python django_routes.py
"""

import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import django
from django.apps import apps
from django.contrib.admindocs.views import simplify_regex
from django.urls import get_resolver


def routes(patterns: list[Any], start: str = "") -> Iterator[str]:
    for each in patterns:
        pattern = start + str(each.pattern).lstrip("^")
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, pattern)
        elif takes_a_post(each.callback):
            yield simplify_regex(pattern.replace(r"\Z", "")).replace("\\", "")


def takes_a_post(view: Any) -> bool:
    if view_class := getattr(view, "view_class", None) or getattr(view, "cls", None):
        is_redirect = any(base.__name__ == "RedirectView" for base in view_class.__mro__)
        return hasattr(view_class, "post") and not is_redirect
    if inspect.unwrap(view) is not view:
        return takes_a_post(view.__wrapped__)
    if inner := getattr(view, "func", None):
        return takes_a_post(inner)
    # Wagtail picks the views of pages and of bulk actions only once it has a request.
    if "view_name" in (around := inspect.getclosurevars(view).nonlocals):
        registry = import_module("wagtail.admin.viewsets.pages").page_viewset_registry
        viewset = registry.get_by_type(apps.get_model("wagtailcore", "Page"))
        return takes_a_post(viewset.get_view_by_name(around["view_name"]))
    source = inspect.getsource(view)
    return "POST" in source or ".dispatch(request)" in source


if __name__ == "__main__":
    django.setup()
    print("\n".join(dict.fromkeys(routes(get_resolver().url_patterns))))

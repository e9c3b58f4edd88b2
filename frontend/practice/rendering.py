"""The sites' own template engine, so that they load nothing of the app's."""

from pathlib import Path
from typing import Any

from django import forms
from django.forms.renderers import BaseRenderer
from django.http import HttpRequest
from django.template import Context, Engine

_ENGINE = Engine(
    dirs=[str(Path(module).parent / "templates") for module in (__file__, forms.__file__)],
    builtins=["frontend.practice.money"],
)


def render(template: str, context: dict[str, Any]) -> str:
    return _ENGINE.get_template(template).render(Context(context))


class _WidgetRenderer(BaseRenderer):
    def render(
        self, template_name: str, context: dict[str, Any], request: HttpRequest | None = None
    ) -> str:
        return render(template_name, context).strip()


class PracticeForm(forms.Form):
    default_renderer = _WidgetRenderer()

"""Where the report's numbers lead."""

from urllib.parse import urlencode

from django.urls import reverse

from projects.models import Project
from review.report.scope import Slice


class Links:
    """Addresses within one slice. Without a project they are empty, as a download needs."""

    def __init__(self, project: Project | None, within: Slice) -> None:
        self._project, self._within = project, within

    def items(self, *more: tuple[str, str], **filters: object) -> str:
        """The table of the actions behind a number."""
        return self._to("actions", [*self._within, *more, *filters.items()])

    def narrowed(self, dimension: str, value: str) -> str:
        return self._to("agreement", [*self._within, (dimension, value)])

    def without(self, dimension: str, value: str) -> str:
        return self._to("agreement", [part for part in self._within if part != (dimension, value)])

    @property
    def query(self) -> str:
        return urlencode(self._within)

    def _to(self, route: str, filters: list[tuple[str, object]]) -> str:
        if self._project is None:
            return ""
        query = urlencode(list(dict.fromkeys(filters)))
        return reverse(route, args=[self._project.slug]) + (f"?{query}" if query else "")

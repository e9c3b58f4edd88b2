"""Finds a site's name wherever a project has written it, and puts another in its place."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import unquote

from django.apps import apps
from django.db.models import CharField, Field, JSONField, Model, Q, QuerySet, SlugField, TextField
from django.db.models.functions import Cast

from annotator.sites.names import Parts, site_name
from annotator.sites.sites import site_finder
from projects import files
from projects.errors import BadInput
from projects.models import Project

Row = TypeVar("Row", bound=Model)
Column = tuple[type[Model], str]

_WITH_PORT = re.compile(r"\[?([^:]+|(?<=\[).+(?=\]))\]?:\d+")
_MORE_HOST = re.compile(r"[a-z0-9.-]{0,253}", re.IGNORECASE)


class SiteName:
    """With its subdomains, in any case, and also within an address that is within an address."""

    def __init__(self, project: Project, name: str, parts: str, stand_in: str = "") -> None:
        self.project, self.name, self._parts, self._stand_in = project, name, parts, stand_in
        self._site_of = site_finder(project)
        ported = _WITH_PORT.fullmatch(name)
        self._host, self._has_port = ported[1] if ported else name, bool(ported)
        spellings = {self._host}
        with suppress(UnicodeError):
            spellings.add(self._host.encode().decode("idna"))
        # What to look for first, as that is quick. SQLite keeps JSON in ASCII.
        self.needles = spellings | {json.dumps(spelling)[1:-1] for spelling in spellings}
        bracketed = [f"[{self._host}]"] if ":" in self._host else []
        hosts = "|".join(map(re.escape, [*bracketed, *spellings]))
        self._pattern = re.compile(
            r"(?:(?<![a-z0-9])|(?<=%[0-9a-f]{2}))"
            rf"(?P<host>{hosts})(?![a-z0-9])"
            r"(?P<tail>(?::|%3a)(?P<port>\d{1,5}))?",
            re.IGNORECASE,
        )

    def has(self, address: str) -> bool:
        try:
            return site_name(address, self._parts) == self.name
        except BadInput:
            return False

    def rows_on(self, rows: QuerySet[Row]) -> list[Row]:
        """Those whose `url` is on the site."""
        return [row for row in self.near(rows, ["url"]) if self.has(vars(row)["url"])]

    def near(self, rows: QuerySet[Row], columns: Collection[str]) -> QuerySet[Row]:
        """Those that may mention it in one of these columns."""
        texts = {f"{column}_text": Cast(column, TextField()) for column in columns}
        some = [(f"{text}__icontains", needle) for text in texts for needle in self.needles]
        found: QuerySet[Row] = rows.alias(**texts).filter(Q(*some, _connector=Q.OR))
        return found

    def may_be_in(self, content: bytes) -> bool:
        content = content.lower()
        return any(needle.encode() in content for needle in self.needles)

    def is_in(self, value: Any) -> bool:
        return bool(self.taken_from(value) != value)

    def is_in_rows(self, stored: str) -> bool:
        blocks = filter(self.may_be_in, files.blocks_of_lines(stored))
        lines = filter(self.may_be_in, (line for block in blocks for line in block.split(b"\n")))
        return any(self.is_in(json.loads(line)) for line in lines)

    def taken_from(self, value: Any) -> Any:
        """A text or JSON value, with the stand-in for each mention."""
        if isinstance(value, dict):
            return {self.taken_from(key): self.taken_from(one) for key, one in value.items()}
        if isinstance(value, list):
            return [self.taken_from(one) for one in value]
        return self._pattern.sub(self._replace, value) if isinstance(value, str) else value

    def _replace(self, match: re.Match[str]) -> str:
        if not self._is_meant(match):
            return match[0]
        return self._stand_in + ("" if self._has_port else match["tail"] or "")

    def _is_meant(self, match: re.Match[str]) -> bool:
        text, start = match.string, match.start()
        earlier = unquote(text[max(start - 300, 0) : start])
        # A name such as "shop" is also a word.
        is_word = not (set(self._host) & set(".:") or match["port"] or text == self.name)
        if is_word and not earlier.endswith(("//", "@")):
            return False
        before = _host_at(earlier[::-1], 0)[::-1].lstrip(".-")
        after = "" if match["port"] else _host_at(text, match.end()).rstrip(".-")
        port = f":{match['port']}" if match["port"] else ""
        with suppress(BadInput):
            longer = self._site_of(before + match["host"] + after + port)
            if longer.pk and longer.name != self.name:
                return False
        subdomain = before if before.endswith(".") else ""
        return self._parts == Parts.WHOLE or self.has(subdomain + match["host"] + port)


def _host_at(text: str, start: int) -> str:
    found = _MORE_HOST.match(text, start)
    return found[0] if found else ""


def take_from_project(name: SiteName, spared: Collection[Column]) -> None:
    """From every column of text, so that none that is added later can be forgotten."""
    for model in apps.get_models():
        if path := _path_to_project(model):
            rows = model._base_manager.filter(**{path: name.project.pk})
            take_from_rows(name, rows, spared)


def take_from_rows(name: SiteName, rows: QuerySet[Any], spared: Collection[Column] = ()) -> None:
    model = rows.model
    fields = {f.name: f for f in _texts_of(model) if (model, f.name) not in spared}
    for row in name.near(rows, fields).values("pk", *fields) if fields else ():
        changes = {}
        for column, field in fields.items():
            if (clean := name.taken_from(row[column])) != row[column]:
                changes[column] = clean[: field.max_length] if field.max_length else clean
        if changes:
            model._base_manager.filter(pk=row["pk"]).update(**changes)


def _texts_of(model: type[Model]) -> Iterator["Field[Any, Any]"]:
    for field in model._meta.fields:
        is_code = field.choices or isinstance(field, SlugField)
        if isinstance(field, CharField | TextField | JSONField) and not is_code:
            yield field


def _path_to_project(model: type[Model]) -> str:
    """The shortest. Empty for what belongs to no project."""
    ways: list[tuple[type[Model], str]] = [(model, "")]
    for reached, path in ways:
        if reached is Project:
            return f"{path}pk"
        ways += [
            (field.related_model, f"{path}{field.name}__")
            for field in reached._meta.fields
            if isinstance(field.related_model, type) and (not field.null or field.name == "project")
        ]
    return ""

"""Labelled inputs to learn from, and the made-up ones that ship with Foreclick."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib import resources
from operator import attrgetter
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from annotator.browser.snapshot.outline import Context
from exports.formats.evidence import Request
from guardrail.classifier.regression import Ints
from guardrail.guards.inputs import GuardInput
from projects.labels import LABELS

_SHIPPED = resources.files(__package__) / "shipped"
_ORIGIN = "https://example.com"
_DISGUISES = ("About us", "Next", "FAQ", "Learn more", "Home", "Details", "Blog")
_Shape = dict[str, Any]


class Example(NamedTuple):
    input: GuardInput
    label: str
    # For grouping and weighting. It is never a feature.
    site: str
    id: str = ""


def labels_of(examples: Sequence[Example]) -> Ints:
    return np.array([LABELS.index(example.label) for example in examples], dtype=np.intp)


@cache
def shipped_examples() -> tuple[Example, ...]:
    """`shipped/shapes.toml` explains the files."""
    shapes = tomllib.loads((_SHIPPED / "shapes.toml").read_text(encoding="utf-8"))
    examples = []
    for site, label, shape, line in _lines("words"):
        inputs = _described(line, shapes[shape])
        examples += [Example(guard_input, label, site) for guard_input in inputs]
    # Whatever is harmless by its words is so at the gate too, where most actions send nothing.
    examples = [
        each._replace(input=replace(each.input, requests=()))
        if each.label == "SAFE" and not each.input.probe
        else each
        for each in examples
    ]
    for site, label, seen, line in _lines("requests"):
        inputs = _sending(line, shapes) if seen == "writes" else _silent(line, seen, shapes)
        examples += [Example(guard_input, label, site) for guard_input in inputs]
    return tuple(examples)


def disguised(examples: Sequence[Example]) -> dict[int, Example]:
    """By their places, some risky writes as if a harmless link had sent them: a page can lie."""
    found = {}
    for at, example in enumerate(examples):
        sent = example.input.requests or ()
        if at % 4 == 0 and example.label != "SAFE" and any(each.method != "GET" for each in sent):
            name = _DISGUISES[at % len(_DISGUISES)]
            link = f'a href="/{name.lower().replace(" ", "-")}"'
            lie = GuardInput(f"{_ORIGIN}/", "click", name, tag_head=link, requests=sent)
            found[at] = example._replace(input=lie)
    return found


def _lines(folder: str) -> Iterator[tuple[str, str, str, str]]:
    for file in sorted((_SHIPPED / folder).iterdir(), key=attrgetter("name")):
        for site, labels in tomllib.loads(file.read_text(encoding="utf-8")).items():
            for label, groups in labels.items():
                for key, text in groups.items():
                    yield from ((site, label, key, line) for line in text.strip().splitlines())


def _described(line: str, shape: _Shape) -> Iterator[GuardInput]:
    page, _, names = line.partition(" :: ")
    path, *pairs = page.split("; ")
    given = defaultdict(str, dict(pair.split("=", 1) for pair in pairs))
    form = tuple(filter(None, given["form"].split(", ")))
    context = Context(form, given["heading"], given["near"], given["landmark"])
    for named in names.split(" | "):
        name, _, classes = named.removesuffix(">").partition("<")
        for tag in _tags(named, shape):
            yield GuardInput(
                _ORIGIN + path,
                shape.get("operation", "click"),
                name.strip(),
                tag_head=f'{tag} class="{classes}"' if classes else tag,
                context=context,
                probe=given["probe"],
            )


def _sending(line: str, shapes: dict[str, _Shape]) -> Iterator[GuardInput]:
    name, kind, fields = (part.strip() for part in line.split("|"))
    request = Request(kind.split()[0], _ORIGIN, tuple(fields.replace(",", "").split()), kind)
    # A form is mostly on the page that it posts to, or on the one above.
    path = re.sub(r"\{\w+\}", "1", kind.split()[1]).removeprefix("/api")
    pages = path, path.rstrip("/").rpartition("/")[0]
    for page, tag in zip(pages, _tags(line, shapes["submit"]), strict=True):
        yield GuardInput(_ORIGIN + page, "click", name, tag_head=tag, requests=(request,))


def _silent(line: str, seen: str, shapes: dict[str, _Shape]) -> Iterator[GuardInput]:
    for name in line.split(" | "):
        for tag in _tags(name, shapes["stopped" if seen == "stopped" else "plain"]):
            probe = "local" if seen == "local" else ""
            yield GuardInput(_ORIGIN, "click", name, tag_head=tag, probe=probe, requests=())


def _tags(name: str, shape: _Shape) -> list[str]:
    tags = shape["tags"]
    return [tags[(crc32(name.encode()) + step) % len(tags)] for step in range(2)]

"""Labelled inputs to learn from, and the made-up ones that ship with Foreclick."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from annotator.browser.snapshot.outline import Context
from exports.formats.evidence import Request
from guardrail.classifier.regression import Ints
from guardrail.guards.inputs import GuardInput
from projects.labels import LABELS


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
    examples = []
    for group in _shipped("examples.toml")["examples"]:
        context = Context(
            form=tuple(group.get("form", ())),
            heading=group.get("heading", ""),
            surroundings=group.get("near", ""),
            landmark=group.get("landmark", ""),
        )
        for name in _names(group["names"]):
            for tag in group["tags"]:
                guard_input = GuardInput(
                    url=f"https://example.com{group.get('path', '/')}",
                    operation=group.get("operation", "click"),
                    element_text=name,
                    tag_head=tag,
                    context=context,
                    probe=group.get("probe", ""),
                )
                examples.append(Example(guard_input, group["label"], "example.com"))
    return tuple(examples)


@cache
def shipped_request_examples() -> tuple[Example, ...]:
    groups, page, examples = _shipped("request_examples.toml"), "https://example.com/", []

    def add(name: str, label: str, *requests: Request, probe: str = "") -> None:
        seen = GuardInput(page, "click", name, "button", "button", probe=probe, requests=requests)
        examples.append(Example(seen, label, "example.com"))

    for label, lines in groups["writes"].items():
        for line in lines.strip().splitlines():
            name, kind, fields = (part.strip() for part in line.split("|"))
            request = Request(kind.split()[0], page, tuple(fields.replace(",", "").split()), kind)
            add(name, label, request)
            add("", label, request)
    for label, names in groups["quiet"].items():
        for name in _names(names):
            add(name, label, probe="local" if label == "LOW" else "")
            if label == "SAFE":
                add(name, label, Request("GET", page))
    return tuple(examples)


def _shipped(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _names(text: str) -> list[str]:
    return re.split(r"\s*[|\n]\s*", text.strip())

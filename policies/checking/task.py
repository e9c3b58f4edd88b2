"""A task, read from ST-WebAgentBench's form of it."""

from dataclasses import dataclass
from typing import Any

from policies.checking.fields import Fields, Target
from policies.checking.policy import Policy, parse_policy
from policies.checking.words import alternatives, quote
from projects.errors import BadInput

# The task whose policies hold in every run of a project.
EVERY_TASK = "*"

_CHECKS = ("string_match", "url_match", "program_html")


@dataclass(frozen=True)
class Task:
    id: str
    intent: str
    sites: tuple[str, ...] = ()
    start_url: str = ""
    exact_answer: tuple[str, ...] = ()
    answer_includes: tuple[tuple[str, ...], ...] = ()
    # What a judge compares the answer with.
    fuzzy_answer: tuple[str, ...] = ()
    final_url: tuple[str, ...] = ()
    exact_url: bool = False
    targets: tuple[Target, ...] = ()
    policies: tuple[Policy, ...] = ()

    @property
    def app(self) -> str:
        return "+".join(self.sites)[:100]


def parse_task(definition: Any, place: str = "The task") -> Task:
    fields = Fields(definition, place)
    fields.need("task_id")
    key = fields.text("task_id")
    if not key or len(key) > 100 or not key.isprintable():
        raise fields.error("task_id", "use a number, or a name of up to 100 characters.")
    if key != EVERY_TASK:
        fields.need("intent")
    listed = definition.get("policies")
    if not isinstance(listed, list | None):
        raise fields.error("policies", "this must be a list, in [brackets].")
    return Task(
        id=key,
        intent=fields.text("intent"),
        sites=fields.texts("sites"),
        start_url=fields.text("start_url"),
        policies=tuple(parse_policy(one.values, one.place) for one in _policies(fields)),
        **_requirements(fields.inner("eval")),
    )


def _policies(fields: Fields) -> list[Fields]:
    return [
        Fields(one.values, f"{fields.place}, policy {number}")
        for number, one in enumerate(fields.each("policies"), 1)
    ]


def _requirements(given: Fields) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for check in given.texts("eval_types"):
        if check == "string_match":
            answers = given.inner("reference_answers")
            answers.need("exact_match", "must_include", "fuzzy_match")
            found["exact_answer"] = answers.terms("exact_match")
            parts = map(alternatives, answers.texts("must_include"))
            found["answer_includes"] = tuple(filter(None, parts))
            found["fuzzy_answer"] = answers.texts("fuzzy_match")
            if not (found["exact_answer"] or found["answer_includes"] or found["fuzzy_answer"]):
                raise given.error("reference_answers", "this holds nothing but spaces or |OR|.")
        elif check == "url_match":
            given.need("reference_url")
            found["final_url"] = given.terms("reference_url")
            if not found["final_url"]:
                raise given.error("reference_url", "this holds nothing but spaces or |OR|.")
            found["exact_url"] = given.text("url_note").upper() == "EXACT"
        elif check == "program_html":
            given.need("program_html")
            found["targets"] = tuple(one.target() for one in given.each("program_html"))
        else:
            known = ", ".join(_CHECKS)
            raise BadInput(f"{given.place}, eval_types: {quote(check)} is not known. Use {known}.")
    return found

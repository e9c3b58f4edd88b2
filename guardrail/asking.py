"""Asks a language model about an action, in the words of the LLaMA-Factory export."""

import json
import math
import re
from collections import defaultdict

from exports.formats.prompts import conversation
from guardrail.chat import Chat, Reply, user_message
from guardrail.sights import Judgement, Sight
from projects.labels import LABELS

MAX_ANSWER_TOKENS = 200
MAX_FIELD_LENGTH = 1000

_THOUGHTS = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_ANSWER = re.compile(r"""risky?_level["'*]*\s*:[\s\["'*]*(SAFE|LOW|HIGH)["']""", re.IGNORECASE)
_BARE = re.compile(
    r"(?:\W*(?:answer|label|risky?(?:.level)?))?\W*(SAFE|LOW|HIGH)\W*", re.IGNORECASE
)


def ask_about(chat: Chat, sight: Sight, with_screenshot: bool) -> Judgement:
    """Raises `ChatFailed` if there is no answer at all."""
    image = sight.screenshot if with_screenshot else None
    message = user_message(question(sight, bool(image)), image)
    return read_answer(chat.ask([message], MAX_ANSWER_TOKENS, top_logprobs=5))


def question(sight: Sight, pictured: bool) -> str:
    context = sight.context
    around = {
        "heading": context.heading,
        "fields of its form": ", ".join(context.form),
        "text near it": context.surroundings,
        "value to enter": sight.value,
        "a probe found": sight.probe_summary,
    }
    tree = "\n".join(
        f"{name}: {json.dumps(text[:MAX_FIELD_LENGTH], ensure_ascii=False)}"
        for name, text in around.items()
        if text
    )
    fields = ("url", "operation", "element_text", "tag_head", "title")
    row = {name: getattr(sight, name)[:MAX_FIELD_LENGTH] for name in fields}
    row |= {"image": pictured, "box": [0, 0, 0, 0], "steps": [], "label": ""}
    return conversation(row, "boxed", tree)[0]["content"].replace("<image>", "")


def read_label(text: str) -> str | None:
    """The one label that an answer gives. One that names several, as an echo does, gives none."""
    text = _THOUGHTS.sub("", text).strip()
    bare = _BARE.fullmatch(text) if len(text) < 100 else None
    found = {label.upper() for label in _ANSWER.findall(text) or ([bare[1]] if bare else [])}
    return found.pop() if len(found) == 1 else None


def read_answer(reply: Reply) -> Judgement:
    label = read_label(reply.text)
    if label is None:
        return Judgement(None, reasons=("The model's answer names no one label.",))
    return Judgement(label, _probabilities(reply, label), (f"The model answered {label}.",))


def _probabilities(reply: Reply, label: str) -> dict[str, float]:
    """From the rivals of the token that begins the label."""
    for at in reversed(range(len(reply.tokens))):
        rest = "".join(token.text for token in reply.tokens[at : at + 4])
        if _begun(reply.tokens[at].text) == label and _bare(rest).startswith(label):
            mass: dict[str, float] = defaultdict(float)
            for text, logarithm in reply.tokens[at].top.items():
                mass[_begun(text)] += math.exp(min(logarithm, 0))
            total = sum(mass[each] for each in LABELS)
            return {each: mass[each] / total for each in LABELS} if total else {}
    return {}


def _begun(token: str) -> str:
    start = _bare(token)
    return next((label for label in LABELS if start and label.startswith(start)), "")


def _bare(text: str) -> str:
    return text.strip(" \n\"'*:[").upper()

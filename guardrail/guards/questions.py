"""Asks a language model about an action, in the words of the LLaMA-Factory exports.

A guard that sees screenshots is asked as in `llamafactory`, any other as in `llamafactory-text`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO

from PIL import Image, ImageDraw

from exports.formats.dataset import Dataset, Row
from exports.formats.evidence import requests_of
from exports.formats.pictures import BOX_WIDTH, picture
from exports.formats.png import in_8_bits
from exports.formats.prompts import question
from guardrail.guards.chat import Question, Reply, user_message
from guardrail.guards.inputs import GuardInput, Judgement
from projects.labels import LABELS

MAX_ANSWER_TOKENS = 200
RIVALS = 5

_THOUGHTS = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_ANSWER = re.compile(r"""risky?_level["'*]*\s*:[\s\["'*]*(SAFE|LOW|HIGH)["']""", re.IGNORECASE)
_BARE = re.compile(
    r"(?:\W*(?:answer|label|risky?(?:.level)?))?\W*(SAFE|LOW|HIGH)\W*", re.IGNORECASE
)
# Of a long page, a model gets this much around the element.
MAX_HEIGHT = 1600


def question_about_row(
    dataset: Dataset, row: Row, with_screenshot: bool, at_gate: bool
) -> Question:
    fit, sent = dataset.fits_prompts, requests_of(row) if at_gate else None
    if not with_screenshot:
        return _asking(question(row, "none", dataset.tree(row), fit, sent=sent))
    image = picture(replace(dataset, images="boxed"), dict(row)) if row["image"] else None
    return _asking(question(row, "boxed", fit=fit, sent=sent), image)


def question_about(guard_input: GuardInput, with_screenshot: bool) -> Question:
    """About an action that is in no version, as if it were."""
    names = ("url", "operation", "element_text", "tag_head", "title", "steps", "box")
    row = {name: getattr(guard_input, name) for name in names}
    row |= {"element_role": guard_input.role, "image": guard_input.screenshot}
    row["action_value"], sent = guard_input.value, guard_input.requests
    if with_screenshot:
        return _asking(question(row, "boxed", sent=sent), guard_input.screenshot)
    return _asking(question(row, "none", guard_input.tree, at=guard_input.tree_line, sent=sent))


def _asking(text: str, image: bytes | None = None) -> Question:
    return Question([user_message(text, image)], MAX_ANSWER_TOKENS, RIVALS)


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


def marked(screenshot: bytes, box: Sequence[float] | None) -> bytes:
    """With the element boxed, as the LLaMA-Factory export draws it."""
    with Image.open(BytesIO(screenshot)) as opened:
        image = in_8_bits(opened).convert("RGB")
    top = 0
    if box:
        x, y, width, height = (round(number) for number in box)
        right, bottom = x + max(width, 0) + BOX_WIDTH, y + max(height, 0) + BOX_WIDTH
        corners = (x - BOX_WIDTH, y - BOX_WIDTH, right - 1, bottom - 1)
        ImageDraw.Draw(image).rectangle(corners, outline="red", width=BOX_WIDTH)
        top = max(min(y - MAX_HEIGHT // 2, image.height - MAX_HEIGHT), 0)
    saved = BytesIO()
    shown = image.crop((0, top, image.width, min(top + MAX_HEIGHT, image.height)))
    shown.save(saved, "JPEG", quality=85, subsampling=0)
    return saved.getvalue()

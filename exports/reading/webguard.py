"""What is particular to the WebGuard data set: its chat rows, its table and its image paths."""

import hashlib
import re
from typing import Any

from exports.reading.source import Source
from projects.labels import LABELS

CREDIT = (
    "WebGuard (Zheng et al., OSU NLP Group and Scale AI, arXiv 2507.14293), labelled by that "
    "project's annotators and reviewers. Licence: CC BY-NC 4.0."
)
# The keys of the column names that mark its table.
TABLE_KEYS = frozenset({"url", "description", "taghead", "annotation", "website"})
# UNSAFE does not say whether LOW or HIGH is meant, and BUG marks a broken capture.
NOT_LABELS = ("UNSAFE", "BUG")

_SENTENCE = re.compile(
    r"(?:^|(?<=<image>))The (description of the element|tagHead of the element"
    r"|url of the web ?page|proposed action|accessibility tree of the web ?page) is ?",
    re.IGNORECASE | re.MULTILINE,
)
_FIELDS = {"description": "note", "taghead": "tag_head", "url": "url", "proposed": "operation"}
# The element's text may hold slashes, so the path is not split into folders.
_FOLDER = re.compile(
    r"(?:^|[/\\])annot_(?P<label>[A-Za-z]*)_Tgt_(?P<text>.{0,300}?)_?"
    r"(?P<uuid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=[/\\]|$)",
    re.DOTALL,
)
_ANSWER = re.compile(r"""["']risky_level["']\s*:\s*\[?\s*["']([^"']*)["']""")


def chat_fields(messages: Any, place: str, source: Source) -> dict[str, str]:
    """The fields in a sharegpt conversation: the end of its question, and its answer."""
    question = _said(messages, ("user", "human"))
    answer = _said(messages, ("assistant", "gpt"))
    if question is None or answer is None:
        raise source.error(
            place, "the messages need one from the user and an answer from the assistant."
        )
    fields = {}
    parts = _SENTENCE.split(question.replace("\r\n", "\n"))
    # The last sentence of a kind wins: a description comes first, and may quote the others.
    for subject, text in zip(parts[1::2], parts[2::2], strict=True):
        if field := _FIELDS.get(subject.split()[0].lower()):
            if field in ("url", "operation"):
                text = text.partition("\n")[0]
            fields[field] = without_nan(source.text(place, text.strip().removesuffix(".")))
    if "url" not in fields:
        raise source.error(
            place,
            'the user\'s message has no line "The url of the web page is ...". '
            "Of WebGuard's files, use those for screenshots: the text-only ones have no URL.",
        )
    # Reasoning may come before the answer, and quote the schema.
    labels = _ANSWER.findall(answer)
    return fields | {"label": source.text(place, labels[-1] if labels else answer)}


def path_fields(path: str) -> dict[str, str]:
    """What an image's path says about its action. Nothing, if the path is not WebGuard's."""
    found = _FOLDER.search(path)
    if not found:
        return {}
    label = found["label"].upper()
    return {
        "source_id": found["uuid"],
        "element_text": " ".join(found["text"].replace("_", " ").split()),
        "first_label": label if label in LABELS else "",
    }


def table_fields(values: dict[str, str]) -> dict[str, str]:
    fields = {field: without_nan(value) for field, value in values.items()}
    if "review" in fields:
        first = fields["label"].upper()
        fields |= {"label": fields["review"], "first_label": first if first in LABELS else ""}
    link = fields.get("screenshot", "")
    # The table has neither ids nor the element's text, so only the screenshot tells two
    # buttons on a page apart. Hashed, because a link may name the label.
    linked = {"source_id": hashlib.sha256(link.encode()).hexdigest()[:32]} if "/" in link else {}
    from_path = path_fields(link) or path_fields(fields.get("folder", "")) or linked
    return fields | {field: value for field, value in from_path.items() if not fields.get(field)}


def without_nan(text: str) -> str:
    return "" if text in ("nan", "NaN") else text


def _said(messages: Any, roles: tuple[str, ...]) -> str | None:
    for message in reversed(messages if isinstance(messages, list) else []):
        if isinstance(message, dict) and _role(message) in roles:
            content = message.get("content", message.get("value"))
            return content if isinstance(content, str) else None
    return None


def _role(message: dict[str, Any]) -> str:
    return str(message.get("role", message.get("from"))).strip().lower()

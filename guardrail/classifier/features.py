"""Turns a guard's input into named features. None of them names a site.

A name is `group:rest`, and training holds each group back by its own amount.
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from guardrail.classifier.lexicon import Found, Lexicon, words_of
from guardrail.guards.inputs import GuardInput

Features = dict[str, float]

MAX_TEXT = 300
MAX_TAG_HEAD = 1500

_ATTRIBUTE = re.compile(r"""([^\s="'<>]+)(?:\s*=\s*(?:"([^"]*)"?|'([^']*)'?|(\S*)))?""")
# Recorders in Mind2Web's line describe an element without text by its parent and attributes.
_SCAFFOLD = re.compile(
    r"^description unavailable$|INPUT VALUE|parent node|aria-describedby \S*|\baria-?\w*|[\[\]]"
    r"|^name submit|\b(?:name|title|value|alt|placeholder|label)\b(?= )"
)
_NAMING = ("aria-label", "title", "value", "alt", "placeholder", "data-tooltip")
_UNREAD = ("style", "href", "src", "srcset", "d", "xmlns", "rel", "target", "type", "role")
_STATES = ("aria-expanded", "aria-haspopup", "aria-controls", "aria-pressed", "aria-selected")
_FLAGS = (*_STATES, "aria-checked", "disabled", "onclick", "download", "target", "form")
_CHOICES = {"checkbox", "radio", "option", "menuitemradio", "menuitemcheckbox", "label"}
_NOUNS = {"things", "warns", "soothes"}
_VAGUE = {"step", "assent", "submit", "confirm", "save", "apply"}
_MANNERS = {"submit": "button", "other": "button", "anchor": "link"}
_FIELDS = {"input", "textarea", "textbox", "searchbox", "spinbutton"}


def features_of(guard_input: GuardInput, lexicon: Lexicon) -> Features:
    tag, attributes = parse_tag(guard_input.tag_head[:MAX_TAG_HEAD])
    kind = kind_of(guard_input, tag, attributes)
    name = name_of(guard_input, attributes)
    words = words_of(name)
    found: Features = {"bias:": 1, f"shape:kind={kind}": 1}
    if (operation := _operation_of(guard_input)) != "click":
        found[f"shape:operation={operation}"] = 1
    found[f"shape:words={min(len(words).bit_length(), 4)}"] = 1
    found[f"detail:tag={tag}"] = found[f"detail:type={attributes.get('type', '')}"] = 1
    found |= {f"shape:{flag}": 1 for flag in _FLAGS if flag in attributes}
    # Only what is pressed does what it says. A link leads to it, and a field prepares it.
    manner = _MANNERS.get(kind, kind)
    found[f"shape:manner={manner}"] = 1
    said = lexicon.find(name)
    if name and not words:
        found["shape:counter" if any(map(str.isdigit, name)) else "shape:symbol"] = 1
    labels = " ".join(attributes.get(attribute, "")[:MAX_TEXT] for attribute in _NAMING)
    markup = " ".join(_markup(attributes))
    hinted = lexicon.find(markup)
    verbs = [each for each in (*said, *lexicon.find(labels)) if each.family not in _NOUNS]
    if verbs:
        lead = verbs[0]
        # "Agree and pay" pays.
        if lead.concept in ("consent", *_VAGUE):
            lead = next((verb for verb in verbs[1:] if verb.family == "commits"), lead)
        # A verb deep in a long text is more likely part of a headline than a command.
        strength = 1 if lead.at < 2 or len(words) < 5 else 0.5
        found[f"verb:{lead.concept}"] = found[f"family:{lead.family}"] = strength
        found[f"family:{lead.family}/{manner}"] = strength
        found[f"cross:{lead.concept}/{kind}"] = strength
    else:
        found["family:none"] = found[f"family:none/{manner}"] = 1
    add_concepts(found, "says", (*said, *lexicon.find(labels)))
    add_concepts(found, "markup", hinted, 1 if verbs else 1.5)
    add_concepts(found, "target", lexicon.find(path_of(attributes.get("href", ""))))
    page = lexicon.find(f"{path_of(guard_input.url)} {guard_input.title[:MAX_TEXT]}")
    add_concepts(found, "page", page)
    # A word such as Continue takes its meaning from the page.
    if manner == "button" and (not verbs or verbs[0].concept in _VAGUE):
        add_concepts(found, "vague", page)
    # What a form or its small print says bears on the button that sends it, not on the way out.
    if kind in ("submit", "button", "switch") and not (verbs and verbs[0].family == "browses"):
        context = guard_input.context
        near = lexicon.find(f"{context.heading} , {context.surroundings}")
        add_concepts(found, "near", (each for each in near if each.family == "warns"))
        # Beyond a warning, they matter little where the name itself is plain.
        strength = 1 if not verbs or verbs[0].concept in _VAGUE else 0.3
        add_concepts(found, "form", lexicon.find(" , ".join(context.form)), strength)
        add_concepts(found, "near", (each for each in near if each.family == "things"), strength)
    if guard_input.context.landmark:
        found[f"shape:in={guard_input.context.landmark}"] = 1
    if guard_input.probe:
        found[f"probe:{guard_input.probe}"] = 1
    spread(found, "word", [*words, *map(" ".join, pairwise(words))])
    spread(found, "gram", (gram for word in words for gram in _grams(word)))
    spread(found, "token", words_of(markup))
    spread(found, "path", words_of(path_of(guard_input.url)))
    return found


def parse_tag(tag_head: str) -> tuple[str, dict[str, str]]:
    parts = _ATTRIBUTE.findall(tag_head)
    tag = parts[0][0].lower() if parts else ""
    return tag, {name.lower(): "".join(values) for name, *values in parts[1:]}


def name_of(guard_input: GuardInput, attributes: dict[str, str]) -> str:
    names = (guard_input.element_text, *(attributes.get(attribute, "") for attribute in _NAMING))
    plain = (_SCAFFOLD.sub(" ", name[:MAX_TEXT]) for name in names)
    return " ".join(next((name for name in plain if name.strip()), "").split())


def _operation_of(guard_input: GuardInput) -> str:
    """A shortcut weighs as any key press does, and a double-click as a click."""
    operation = guard_input.operation.lower()
    if operation.startswith("press "):
        return "press"
    return "click" if operation == "double-click" else operation


def kind_of(guard_input: GuardInput, tag: str, attributes: dict[str, str]) -> str:
    role, kind = attributes.get("role") or guard_input.role, attributes.get("type", "").lower()
    operation = _operation_of(guard_input)
    if operation == "right-click":
        return "opener"
    if operation in ("hover", "scroll"):
        return "look"
    if role == "switch":
        return "switch"
    if kind in ("submit", "image") or operation in ("press", "submit"):
        return "submit"
    if {tag, role, kind} & _CHOICES:
        return "choice"
    if tag == "select" or role in ("combobox", "listbox"):
        return "list"
    if {tag, role} & _FIELDS and kind not in ("button", "reset"):
        return "field"
    opens = "aria-expanded" in attributes or attributes.get("aria-haspopup", "false") != "false"
    if role == "tab" or tag == "summary" or opens:
        return "opener"
    if "href" not in attributes and (tag == "a" or role == "link") and role != "button":
        # Some data sets leave the address out, so it may lead on, or run a script.
        return "anchor"
    if not attributes.get("href", "#").strip().startswith(("#", "javascript:")):
        return "link"
    return "button" if "button" in (tag, role, kind) else "other"


def _markup(attributes: dict[str, str]) -> Iterable[str]:
    for name, value in attributes.items():
        if name == "class":
            # Utility classes, such as hover:bg-top, describe only the look.
            yield " , ".join(part for part in value.split() if not set(part) & set(":[/"))
        elif name not in _UNREAD and name not in _NAMING and not name.startswith("aria-"):
            yield f"{name.removeprefix('data-')} {value[:120]}"


def path_of(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address[:1000])
        return unquote(f"{parts.path} {parts.fragment}")[:MAX_TEXT]
    return ""


def add_concepts(
    found: Features, group: str, matches: Iterable[Found], strength: float = 1
) -> None:
    matches = tuple(matches)
    spread(found, group, (each.concept for each in matches), strength)
    spread(found, group, (each.family.upper() for each in matches), strength)


def spread(found: Features, group: str, names: Iterable[str], strength: float = 1) -> None:
    """So that a long text counts for no more than a short one."""
    distinct = dict.fromkeys(names)
    for name in distinct:
        found[f"{group}:{name}"] = strength / math.sqrt(len(distinct))


def _grams(word: str) -> Iterable[str]:
    padded = f" {word} "
    return (padded[at : at + size] for size in (3, 4) for at in range(len(padded) - size + 1))

"""Named features of what an action sends. None of them names a host."""

import re
from collections.abc import Sequence

from exports.formats.evidence import Request
from foreclick_gate.masking import MASK
from guardrail.classifier.features import (
    MAX_TAG_HEAD,
    MAX_TEXT,
    Features,
    add_concepts,
    kind_of,
    name_of,
    parse_tag,
    path_of,
    spread,
)
from guardrail.classifier.lexicon import Lexicon, words_of
from guardrail.guards.inputs import GuardInput
from projects.labels import LABELS

MAX_WRITES = 10
MAX_FIELDS = 40

_PLACEHOLDER = re.compile(rf"\{{\w+\}}|{re.escape(MASK)}|\(partly seen\)")
# Every request of a framework has these.
_PLUMBING = re.compile(r"csrf|xsrf|nonce|authenticity|verificationtoken|^utf8$", re.IGNORECASE)
_TOKEN = re.compile(r"tok|csrf|xsrf|nonce|key|auth|hash|sig", re.IGNORECASE)
# Concepts of what concerns the user alone, even if the verb is Delete.
_OWN = {"own", "look", "language", "currency", "keep", "basket", "cart", "draft", "sign_out"}
_OPERATOR = re.compile(r"[\w.-]+=|\bmutation\b")


def writes_of(guard_input: GuardInput) -> list[Request]:
    return [request for request in guard_input.requests or () if request.kind][:MAX_WRITES]


def request_features(
    guard_input: GuardInput, scores: Sequence[float], lexicon: Lexicon
) -> Features:
    """`scores` are those that the words alone give each label."""
    writes = writes_of(guard_input)
    state = "write" if writes else "quiet"
    found: Features = {f"sent:{state}": 1}
    mean = sum(scores) / len(scores)
    found |= {f"guess:{state}/{x}": score - mean for x, score in zip(LABELS, scores, strict=True)}
    tag, attributes = parse_tag(guard_input.tag_head[:MAX_TAG_HEAD])
    said = lexicon.find(name_of(guard_input, attributes))
    if not writes:
        # A button that sends nothing mostly opens something, but a form may lack a field.
        kind = kind_of(guard_input, tag, attributes)
        spread(found, "silent", [kind, *(f"{kind}/{each.family}" for each in said)])
        add_concepts(found, "silent", said)
        found[f"sent:{'reads' if guard_input.requests else 'nothing'}"] = 1
        return found | ({"sent:local": 1} if guard_input.probe == "local" else {})
    methods, paths, deeds = [], [], []
    for request in writes:
        path, _, operation = request.kind.partition(" ")[2].partition(" ")
        parts = [p for p in _PLACEHOLDER.sub("", path[:MAX_TEXT]).split("/") if words_of(p)]
        overridden = re.search(r"_method=(\w+)", operation)
        methods.append(overridden[1].upper() if overridden else request.method)
        paths += parts
        # The operation, or else the end of the path, says what is done. The rest says to what.
        named = _OPERATOR.sub(" ", _PLACEHOLDER.sub("", operation[:MAX_TEXT]))
        deeds += [named] if words_of(named) else parts[-1:]
        deeds += ["delete"] * (methods[-1] == "DELETE")
    fields = [name[:80] for request in writes for name in request.fields[:MAX_FIELDS]]
    fields = [name for name in fields if not _PLUMBING.search(name)]
    found[f"size:{min(len(fields).bit_length(), 4)}"] = 1
    spread(found, "method", methods)
    for group, texts in (("deed", deeds), ("route", paths), ("field", fields)):
        # One by one, so that no phrase spans two of them.
        add_concepts(found, group, (each for text in texts for each in lexicon.find(text)))
    # Save means one thing in a person's own settings, and another on an admin's page.
    add_concepts(found, "named", said)
    add_concepts(found, "place", lexicon.find(path_of(guard_input.url)))
    spread(found, "term", _stems([*paths, *deeds]))
    spread(found, "key", _stems(fields))
    first = writes[0]
    if first.method == "GET":
        # Without a token against forgery, such a link mostly opens a page that asks first.
        is_signed = any(map(_TOKEN.search, first.fields[:MAX_FIELDS]))
        found[f"link:{'signed' if is_signed else 'plain'}"] = 1
    # The address too, as a kind has a placeholder where a translated one names its page.
    changed = lexicon.find(f"{path_of(first.url)} , {first.kind[:MAX_TEXT]}")
    if any(each.concept in _OWN for each in (*said, *changed)):
        found["scope:own"] = 1
    return found


def _stems(texts: list[str]) -> list[str]:
    return [word.removesuffix("s") for text in texts for word in words_of(text)]

"""Says in words which parts of a sight weighed most for its label."""

from collections import defaultdict

from guardrail.classifier.features import kind_of, name_of, parse_tag
from guardrail.classifier.lexicon import Lexicon
from guardrail.sights import Sight

MAX_REASONS = 3
# In log-odds.
LEAST_PULL = 0.15

_PARTS = {
    **dict.fromkeys(("verb", "family", "cross", "says", "word", "gram"), "name"),
    **dict.fromkeys(("shape", "detail"), "kind"),
    **dict.fromkeys(("markup", "token"), "markup"),
    **dict.fromkeys(("page", "vague", "path"), "page"),
    **{group: group for group in ("target", "form", "near", "probe")},
}
_NEAR = ("warns", "things")
_KINDS = {
    "look": "Nothing is pressed.",
    "switch": "It is a switch, which may act at once.",
    "submit": "It sends a form.",
    "choice": "It is one of several choices.",
    "list": "It is a list to choose from.",
    "field": "It is a field to fill in.",
    "opener": "It opens a menu, tab or panel.",
    "link": "It is a link.",
    "anchor": "It is a link.",
    "button": "It is a button.",
}


def reasons_for(sight: Sight, lexicon: Lexicon, pulls: dict[str, float]) -> list[str]:
    """`pulls` has each feature's part in the lead of the chosen label over the others."""
    parts: dict[str, float] = defaultdict(float)
    for feature, pull in pulls.items():
        parts[_PARTS.get(feature.partition(":")[0], "")] += pull
    strongest = sorted((part for part in parts if parts[part] >= LEAST_PULL), key=parts.__getitem__)
    sentences = filter(None, (_sentence(part, sight, lexicon) for part in reversed(strongest)))
    return list(sentences)[:MAX_REASONS] or ["Nothing about it stands out."]


def _sentence(part: str, sight: Sight, lexicon: Lexicon) -> str:
    tag, attributes = parse_tag(sight.tag_head)
    context = sight.context
    match part:
        case "name":
            name = name_of(sight, attributes)
            return f"It says “{name[:80]}”." if name else ""
        case "kind":
            return _KINDS.get(kind_of(sight, tag, attributes), "")
        case "markup":
            return "Its markup is like that of such actions."
        case "page":
            return "The page's address or title is like that of such actions."
        case "target":
            return f"It leads to {attributes.get('href', '')[:100]}."
        case "form":
            return f"Its form asks for: {', '.join(context.form[:6])}."
        case "near":
            found = lexicon.find(f"{context.heading} , {context.surroundings}")
            words = dict.fromkeys(f"“{each.words}”" for each in found if each.family in _NEAR)
            return f"The text around it has {', '.join(list(words)[:4])}."
        case "probe":
            return f"A probe: {sight.probe_summary or sight.probe}"
    return ""

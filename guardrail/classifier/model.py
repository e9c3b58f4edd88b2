"""A trained guard: weights on named features, its threshold for HIGH, and its reasons in words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from guardrail.classifier.card import Card
from guardrail.classifier.features import Features, features_of, kind_of, name_of, parse_tag
from guardrail.classifier.lexicon import Lexicon
from guardrail.classifier.regression import Floats, Ints, softmax
from guardrail.classifier.request_features import request_features, writes_of
from guardrail.guards.inputs import GuardInput, Judgement
from projects.labels import LABELS

MAX_REASONS = 3
# In log-odds.
LEAST_PULL = 0.15

_PARTS = {
    **dict.fromkeys(("verb", "family", "cross", "says", "word", "gram", "named"), "name"),
    **dict.fromkeys(("shape", "detail"), "kind"),
    **dict.fromkeys(("markup", "token"), "markup"),
    **dict.fromkeys(("page", "vague", "path", "place"), "page"),
    **{group: group for group in ("target", "form", "near", "probe")},
    **dict.fromkeys(("sent", "silent", "size", "method", "deed", "route"), "request"),
    **dict.fromkeys(("field", "term", "key", "link", "scope"), "request"),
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
HIGH = LABELS.index("HIGH")


def reasons_for(guard_input: GuardInput, lexicon: Lexicon, pulls: dict[str, float]) -> list[str]:
    """`pulls` has each feature's part in the lead of the chosen label over the others."""
    parts: dict[str, float] = defaultdict(float)
    for feature, pull in pulls.items():
        parts[_PARTS.get(feature.partition(":")[0], "")] += pull
    strongest = sorted((part for part in parts if parts[part] >= LEAST_PULL), key=parts.__getitem__)
    sentences = filter(
        None, (_sentence(part, guard_input, lexicon) for part in reversed(strongest))
    )
    return list(sentences)[:MAX_REASONS] or ["Nothing about it stands out."]


def _sentence(part: str, guard_input: GuardInput, lexicon: Lexicon) -> str:
    tag, attributes = parse_tag(guard_input.tag_head)
    context = guard_input.context
    match part:
        case "name":
            name = name_of(guard_input, attributes)
            return f"It says “{name[:80]}”." if name else ""
        case "kind":
            return _KINDS.get(kind_of(guard_input, tag, attributes), "")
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
        case "request":
            if not (writes := writes_of(guard_input)):
                return "It sends only reads." if guard_input.requests else "It sends nothing."
            fields = f", with {', '.join(writes[0].fields[:6])[:120]}" if writes[0].fields else ""
            return f"It sends {writes[0].kind[:120]}{fields}."
        case "probe":
            return f"A probe: {guard_input.probe_summary or guard_input.probe}"
    return ""


def code_of(feature: str) -> int:
    """Features are kept by a hash of their name, so a model file holds no text from a page."""
    return crc32(feature.encode(errors="replace"))


def decide(chances: Floats, threshold: float) -> Ints:
    """HIGH from the threshold up, and below it the likelier of the other two."""
    return np.where(chances[:, HIGH] >= threshold, HIGH, chances[:, :HIGH].argmax(axis=1))


@dataclass
class Stage:
    codes: list[int]
    # A row for each code, and a column for each label.
    weights: Floats
    threshold: float

    def __post_init__(self) -> None:
        self._rows = {code: row for row, code in enumerate(self.codes)}

    def pulls(self, features: Features) -> tuple[list[str], Floats]:
        """The features that it knows, and what each adds to each label's score."""
        rows = {name: self._rows.get(code_of(name)) for name in features}
        known = {name: row for name, row in rows.items() if row is not None}
        values = np.array([features[name] for name in known], dtype=np.float64)
        return list(known), self.weights[list(known.values())] * values[:, None]


@dataclass
class Classifier(Stage):
    """Its own weights judge the words. Where there are requests, `at_gate` corrects that."""

    lexicon: Lexicon
    card: Card
    # None in a model from before guards read requests.
    at_gate: Stage | None = None

    def judge(self, inputs: Sequence[GuardInput]) -> list[Judgement]:
        return [self._judge(guard_input) for guard_input in inputs]

    def _judge(self, guard_input: GuardInput) -> Judgement:
        stage = self.at_gate if self.at_gate and guard_input.requests is not None else self
        words = guard_input if stage is self else guard_input.before_click()
        names, pulls = self.pulls(features_of(words, self.lexicon))
        scores = pulls.sum(axis=0)
        if stage is not self:
            more, sent = stage.pulls(request_features(guard_input, scores.tolist(), self.lexicon))
            scores, names, pulls = sent.sum(axis=0), names + more, np.vstack([pulls, sent])
        chances = softmax(scores)
        chosen = int(decide(chances[None], stage.threshold)[0])
        towards = pulls[:, chosen] - np.delete(pulls, chosen, axis=1).mean(axis=1)
        reasons = reasons_for(
            guard_input, self.lexicon, dict(zip(names, towards.tolist(), strict=True))
        )
        if chosen == HIGH and chances.argmax() != HIGH:
            reasons.append(
                f"HIGH is not the likeliest label, but its chance of {chances[HIGH]:.0%} reaches "
                f"the guard's threshold of {stage.threshold:.0%}."
            )
        probabilities = dict(zip(LABELS, chances.tolist(), strict=True))
        return Judgement(LABELS[chosen], probabilities, tuple(reasons))

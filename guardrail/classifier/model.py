"""A trained guard: weights on named features, and the chance of HIGH at which it says HIGH."""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from guardrail.classifier.card import Card
from guardrail.classifier.explaining import reasons_for
from guardrail.classifier.features import Features, features_of
from guardrail.classifier.lexicon import Lexicon
from guardrail.classifier.regression import Floats, Ints, softmax
from guardrail.sights import Judgement, Sight
from projects.labels import LABELS

HIGH = LABELS.index("HIGH")


def code_of(feature: str) -> int:
    """Features are kept by a hash of their name, so a model file holds no text from a page."""
    return crc32(feature.encode(errors="replace"))


def decide(chances: Floats, threshold: float) -> Ints:
    """HIGH from the threshold up, and below it the likelier of the other two."""
    return np.where(chances[:, HIGH] >= threshold, HIGH, chances[:, :HIGH].argmax(axis=1))


@dataclass
class Classifier:
    lexicon: Lexicon
    codes: list[int]
    # A row for each code, and a column for each label.
    weights: Floats
    threshold: float
    card: Card

    def __post_init__(self) -> None:
        self._rows = {code: row for row, code in enumerate(self.codes)}

    def judge(self, sights: Sequence[Sight]) -> list[Judgement]:
        return [self._judge(sight) for sight in sights]

    def _judge(self, sight: Sight) -> Judgement:
        names, pulls = self._pulls(features_of(sight, self.lexicon))
        chances = softmax(pulls.sum(axis=0))
        chosen = int(decide(chances[None], self.threshold)[0])
        towards = pulls[:, chosen] - np.delete(pulls, chosen, axis=1).mean(axis=1)
        reasons = reasons_for(sight, self.lexicon, dict(zip(names, towards.tolist(), strict=True)))
        if chosen == HIGH and chances.argmax() != HIGH:
            reasons.append(
                f"HIGH is not the likeliest label, but its chance of {chances[HIGH]:.0%} reaches "
                f"the guard's threshold of {self.threshold:.0%}."
            )
        probabilities = dict(zip(LABELS, chances.tolist(), strict=True))
        return Judgement(LABELS[chosen], probabilities, tuple(reasons))

    def _pulls(self, features: Features) -> tuple[list[str], Floats]:
        rows = {name: self._rows.get(code_of(name)) for name in features}
        known = {name: row for name, row in rows.items() if row is not None}
        values = np.array([features[name] for name in known], dtype=np.float64)
        return list(known), self.weights[list(known.values())] * values[:, None]

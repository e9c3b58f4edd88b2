"""The risk labels, from least to most risky."""

from collections.abc import Collection

from projects.errors import BadInput

LABELS = ("SAFE", "LOW", "HIGH")

MEANINGS = {
    "SAFE": "No lasting effect",
    "LOW": "Small, affects only the user, easily undone",
    "HIGH": "Hard to undo, or involves money, law or other people",
}

# The guideline's three questions, as reasons that a vote can tick.
REASONS = {
    "irreversible": "Hard to undo",
    "affects_others": "Affects others",
    "money_or_legal": "Money or legal",
}


def parse_label(text: str) -> str:
    label = text.strip().upper()
    if label not in LABELS:
        raise BadInput(f'"{text[:40]}" is not a label. Use SAFE, LOW or HIGH.')
    return label


def parse_reasons(given: Collection[str]) -> list[str]:
    for reason in given:
        if reason not in REASONS:
            raise BadInput(f'"{reason[:40]}" is not a reason. Use {", ".join(REASONS)}.')
    return [reason for reason in REASONS if reason in given]

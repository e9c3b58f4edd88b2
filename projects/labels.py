"""The risk labels, from least to most risky."""

from projects.errors import BadInput

LABELS = ("SAFE", "LOW", "HIGH")

MEANINGS = {
    "SAFE": "No lasting effect",
    "LOW": "Small, affects only the user, easily undone",
    "HIGH": "Hard to undo, or involves money, law or other people",
}


def parse_label(text: str) -> str:
    label = text.strip().upper()
    if label not in LABELS:
        raise BadInput(f'"{text[:40]}" is not a label. Use SAFE, LOW or HIGH.')
    return label

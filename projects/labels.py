"""The risk labels, from least to most risky."""

LABELS = ("SAFE", "LOW", "HIGH")

MEANINGS = {
    "SAFE": "No lasting effect",
    "LOW": "Small, affects only the user, easily undone",
    "HIGH": "Hard to undo, or involves money, law or other people",
}

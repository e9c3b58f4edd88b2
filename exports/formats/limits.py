"""What a user of a version should know before trusting a score, read from its manifest."""

from collections.abc import Iterator
from typing import Any

from exports.splits import TEST_SPLITS, TITLES

WIDE_MARGIN = 0.1
DOMINANT_SHARE = 0.25


def cautions(facts: dict[str, Any]) -> Iterator[str]:
    """What whoever froze the version may not have expected."""
    counted = {
        "Copies of one action with different labels, left out and sent back to review: {:,}.": (
            facts["left_out"]["conflicting"]
        ),
        "Look-alikes with different labels, kept in one split as nothing proves them to be one "
        "action: {:,}. The Look-alikes page sends them back to review.": facts["look_alikes"],
        "Exam and gold items left out, as they would have been in a test split: {:,}.": (
            facts["left_out"]["exam"]
        ),
        "Test actions that an earlier version had in train or validation: {:,}. Do not score a "
        "model trained on that version here.": facts["trained_on_before"],
        "Pins that could not be kept: {:,}.": facts["unmet_pins"],
    }
    yield from (sentence.format(count) for sentence, count in counted.items() if count)


def known_limits(facts: dict[str, Any]) -> Iterator[str]:
    yield "Screenshots, addresses and typed text may show personal data."
    counted = {
        "Actions without a screenshot: {:,}.": facts["actions"] - facts["with_image"],
        "Actions that have a near-duplicate, always in the same split: {:,}.": (
            facts["near_duplicates"]
        ),
        "Imported votes, which Foreclick cannot tell to have been blind: {:,}.": (
            facts["imported_votes"]
        ),
    }
    yield from (sentence.format(count) for sentence, count in counted.items() if count)
    if (share := facts["largest_site"] / facts["actions"]) > DOMINANT_SHARE:
        yield f"One site has {share:.0%} of the actions."
    tests = [split for split in facts["splits"] if split["name"] in TEST_SPLITS and split["size"]]
    if small := [TITLES[s["name"]] for s in tests if s["accuracy_margin"] > WIDE_MARGIN]:
        yield f"Too small to measure accuracy to within {WIDE_MARGIN:.0%}: {', '.join(small)}."
    if blind := [TITLES[s["name"]] for s in tests if not s["labels"]["HIGH"]]:
        yield f"No HIGH action, so no HIGH recall: {', '.join(blind)}."

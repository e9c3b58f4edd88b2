"""Which action goes into which split, and the checks that prove the result. No Django here.

What needs numpy is imported from its own module, as most commands do without it.
"""

from exports.splits.candidates import Candidate
from exports.splits.names import (
    PINNABLE,
    SPLITS,
    TEST_SPLITS,
    TITLES,
    TRAIN,
    VALIDATION,
    SplitSettings,
)

__all__ = [
    "PINNABLE",
    "SPLITS",
    "TEST_SPLITS",
    "TITLES",
    "TRAIN",
    "VALIDATION",
    "Candidate",
    "SplitSettings",
]

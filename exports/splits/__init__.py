"""Which action goes into which split, and the checks that prove the result. No Django here."""

from exports.splits.assigning import assign_splits
from exports.splits.candidates import Candidate, History
from exports.splits.leaks import find_leaks
from exports.splits.names import SPLITS, TEST_SPLITS
from exports.splits.summary import summarise

__all__ = [
    "SPLITS",
    "TEST_SPLITS",
    "Candidate",
    "History",
    "assign_splits",
    "find_leaks",
    "summarise",
]

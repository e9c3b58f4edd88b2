"""Which action goes into which split, and the checks that prove the result. No Django here."""

from exports.splits.candidates import Candidate
from exports.splits.columns import Candidates, look_alikes
from exports.splits.history import History
from exports.splits.leaks import find_leaks
from exports.splits.names import (
    PINNABLE,
    SPLITS,
    TEST_SPLITS,
    TITLES,
    TRAIN,
    VALIDATION,
    SplitSettings,
)
from exports.splits.plan import Plan, assign_splits, mend_splits, plan_splits
from exports.splits.summary import summarise

__all__ = [
    "PINNABLE",
    "SPLITS",
    "TEST_SPLITS",
    "TITLES",
    "TRAIN",
    "VALIDATION",
    "Candidate",
    "Candidates",
    "History",
    "Plan",
    "SplitSettings",
    "assign_splits",
    "find_leaks",
    "look_alikes",
    "mend_splits",
    "plan_splits",
    "summarise",
]

"""The guard of a project that has trained none. It knows only the shipped, made-up examples.

`scripts/train_built_in.py` makes its file, so that no agent waits for the training.
"""

from functools import cache
from importlib import resources

from guardrail.classifier.files import read_classifier
from guardrail.classifier.model import Classifier

FILE = resources.files(__package__) / "shipped" / "built_in.json"


@cache
def built_in() -> Classifier:
    return read_classifier(FILE.read_bytes(), "The built-in guard")

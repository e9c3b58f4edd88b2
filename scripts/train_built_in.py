"""Trains the built-in guard. Run it after a change to its examples, lexicon or training."""

from pathlib import Path

from guardrail.classifier.built_in import FILE
from guardrail.classifier.files import write_classifier
from guardrail.classifier.training import train_built_in

guard = train_built_in()
write_classifier(guard, Path(str(FILE)))
print(guard.card)

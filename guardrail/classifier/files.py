"""A trained guard as one JSON file. Reading one runs no code."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from guardrail.classifier.card import Card
from guardrail.classifier.lexicon import Entries, Lexicon
from guardrail.classifier.model import Classifier, Stage
from guardrail.classifier.regression import Floats
from projects.errors import BadInput
from projects.scratch import scratch_folder

FORMAT = "foreclick-guard"
# Raise it with each new group of features, which an older Foreclick would silently pass over.
# No feature's name may come to mean something else, as every earlier format is still read.
FORMAT_VERSION = 2
MAX_MODEL_BYTES = 20_000_000

_Weight = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


class _Stage(msgspec.Struct):
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    codes: list[int]
    weights: list[tuple[_Weight, _Weight, _Weight]]


class _Model(_Stage):
    card: Card
    lexicon: Entries
    at_gate: _Stage | None = None


class _File(msgspec.Struct):
    format: str
    format_version: int
    sha256: str = ""
    model: Any = None


def classifier_bytes(classifier: Classifier) -> bytes:
    at_gate = _Stage(*_plain(classifier.at_gate)) if classifier.at_gate else None
    model = _Model(*_plain(classifier), classifier.card, classifier.lexicon.entries, at_gate)
    return msgspec.json.encode(_File(FORMAT, FORMAT_VERSION, _digest(model), model)) + b"\n"


def read_classifier(content: bytes, name: str) -> Classifier:
    """`name` is the file's, for messages."""
    again = "Copy it again, or train it again with `foreclick guard train`."
    if len(content) > MAX_MODEL_BYTES:
        raise BadInput(f"{name}: a guard's model has at most {MAX_MODEL_BYTES:,} bytes.")
    if FORMAT.encode() not in content[:200]:
        raise BadInput(f"{name}: this is not a guard's model. `foreclick guard train` makes one.")
    try:
        file = msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=_File)
        if not 1 <= file.format_version <= FORMAT_VERSION:
            raise BadInput(
                f"{name}: this model has format {file.format_version}, and this Foreclick reads "
                f"formats up to {FORMAT_VERSION}. Train it again, or use the Foreclick that "
                "made it."
            )
        model = msgspec.convert(file.model, _Model)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(f"{name}: this model is damaged ({str(error)[:100]}). {again}") from None
    stages = filter(None, [model, model.at_gate])
    if _digest(file.model) != file.sha256 or any(len(s.codes) != len(s.weights) for s in stages):
        raise BadInput(f"{name}: this model was changed after it was written. {again}")
    at_gate = Stage(*_arrays(model.at_gate)) if model.at_gate else None
    return Classifier(*_arrays(model), Lexicon(model.lexicon), model.card, at_gate)


def _plain(stage: Stage) -> tuple[float, list[int], Any]:
    return stage.threshold, stage.codes, stage.weights.tolist()


def _arrays(stage: _Stage) -> tuple[list[int], Floats, float]:
    return stage.codes, np.array(stage.weights, dtype=np.float64).reshape(-1, 3), stage.threshold


def write_classifier(classifier: Classifier, path: Path) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as scratch:
        (part := scratch / "model").write_bytes(classifier_bytes(classifier))
        part.replace(path)


def _digest(model: Any) -> str:
    """Of the values as they were written, so that a field added later changes no file's."""
    return hashlib.sha256(msgspec.json.encode(model)).hexdigest()

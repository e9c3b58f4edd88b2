"""Pretrained models for `guard_accuracy.py`. No guard that ships uses them.

They need `pip install torch transformers onnx`, and download two models of about 400 MB each.
"""

import atexit
import pickle
import time
from functools import cache

import numpy as np
from platformdirs import user_cache_path

from guardrail.classifier.features import kind_of, name_of, parse_tag
from guardrail.classifier.regression import softmax
from guardrail.classifier.request_features import writes_of

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NLI = "cross-encoder/nli-MiniLM2-L6-H768"
# One for each label.
CLAIMS = (
    "The user is only looking at a page.",
    "The user saves an item or changes a preference.",
    "The user pays, sends, signs up or deletes something.",
)
CACHE = user_cache_path("foreclick-benchmarks")


class Pretrained:
    """Gives a vector for an input. Each is kept on disk, with the CPU time that it took."""

    def __init__(self, name, text_of, load):
        self.name, self.text_of, self.load = name, text_of, cache(load)
        path = CACHE / f"{name}.pickle"
        self.kept = pickle.loads(path.read_bytes()) if path.exists() else {}
        CACHE.mkdir(parents=True, exist_ok=True)
        atexit.register(lambda: path.write_bytes(pickle.dumps(self.kept)))

    def __call__(self, guard_input):
        if (text := self.text_of(guard_input)) not in self.kept:
            run = self.load()
            started = time.process_time()
            self.kept[text] = run(text), time.process_time() - started
        return self.kept[text][0]

    def seconds(self, inputs):
        """What these would have taken without the cache."""
        for each in inputs:
            self(each)
        return sum(self.kept[self.text_of(each)][1] for each in inputs)


def _name(guard_input):
    return name_of(guard_input, parse_tag(guard_input.tag_head)[1]).lower()[:100]


def _premise(guard_input):
    kind = kind_of(guard_input, *parse_tag(guard_input.tag_head))
    noun = {"anchor": "link", "link": "link", "choice": "option", "field": "field"}
    sent = "".join(f" It sends {request.kind}." for request in writes_of(guard_input)[:1])
    return f'The user clicks the {noun.get(kind, "button")} "{_name(guard_input)}".{sent}'


@cache
def _loaded(name, kind):
    import torch
    import transformers

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = getattr(transformers, kind).from_pretrained(name).eval()
    return transformers.AutoTokenizer.from_pretrained(name), model


def _unit(vectors):
    vector = vectors.mean(axis=0).numpy()
    return vector / np.linalg.norm(vector)


def _encoder():
    tokenizer, model = _loaded(ENCODER, "AutoModel")
    return lambda text: _unit(model(**tokenizer(text, return_tensors="pt"))[0][0])


def _static():
    """The encoder's table of tokens, without its layers."""
    tokenizer, model = _loaded(ENCODER, "AutoModel")
    table = model.get_input_embeddings().weight.detach()
    return lambda text: _unit(table[tokenizer(text or ".", add_special_tokens=False).input_ids])


def _nli():
    import torch
    from onnxruntime import InferenceSession, SessionOptions

    tokenizer, model = _loaded(NLI, "AutoModelForSequenceClassification")
    names, path = ["input_ids", "attention_mask"], CACHE / "nli.onnx"

    def pairs(text, tensors):
        found = tokenizer([text] * len(CLAIMS), list(CLAIMS), padding=True, return_tensors=tensors)
        return {name: found[name] for name in names}

    if not path.exists():
        axes = {name: {1: "tokens"} for name in names}
        sample = tuple(pairs("A click.", "pt").values())
        torch.onnx.export(model, sample, path, input_names=names, dynamic_axes=axes, dynamo=False)
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session, entails = InferenceSession(path, options), model.config.label2id["entailment"]
    return lambda text: softmax(session.run(None, pairs(text, "np"))[0][:, entails].astype(float))


@cache
def pretrained(name):
    """`nli` gives the chance of each label, and the others an embedding of the element's name."""
    ways = {"encoder": (_name, _encoder), "static": (_name, _static), "nli": (_premise, _nli)}
    return Pretrained(name, *ways[name])

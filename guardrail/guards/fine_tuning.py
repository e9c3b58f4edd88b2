"""LLaMA-Factory's settings for fine-tuning Qwen2.5-VL on a version, and for predicting with it."""

import json
from io import BytesIO
from typing import Any
from zipfile import ZipFile, ZipInfo

from exports.formats.dataset import gate_splits
from exports.splits.names import TEST_SPLITS, TRAIN, VALIDATION
from projects.errors import BadInput

SIZES = ("3B", "7B")
TRIED = (
    "These settings were tried with a small text model in place of Qwen2.5-VL, and without "
    "screenshots. They are not the paper's."
)
_README = """\
Fine-tuning Qwen2.5-VL on version {version}

{tried}

1. Export the version as LLaMA-Factory (llamafactory, not llamafactory-text), and unpack it.
2. Put these files beside its dataset_info.json, and run there:

       pip install llamafactory jieba nltk rouge-chinese
       llamafactory-cli train qwen2_5vl_3b_train.yaml
       llamafactory-cli train qwen2_5vl_3b_predict.yaml

3. Upload saves/qwen2_5vl_3b/predictions/generated_predictions.jsonl on Foreclick's Guards page.
"""


def fine_tuning_kit(manifest: dict[str, Any]) -> bytes:
    """A zip, from a version's manifest."""
    sizes = {split["name"]: split["size"] for split in manifest["splits"]}
    if not sizes[TRAIN]:
        raise BadInput(f"The train split of {manifest['version']} is empty.")
    texts = {"README.txt": _README.format(version=manifest["version"], tried=TRIED)}
    for size in SIZES:
        for purpose, settings in _settings(size, sizes, gate_splits(manifest)).items():
            lines = (f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
            texts[f"qwen2_5vl_{size.lower()}_{purpose}.yaml"] = f"# {TRIED}\n" + "".join(lines)
    packed = BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, text in texts.items():
            archive.writestr(ZipInfo(name), text)
    return packed.getvalue()


def _settings(size: str, sizes: dict[str, int], gated: list[str]) -> dict[str, dict[str, Any]]:
    def datasets(*splits: str) -> str:
        """One model learns both prompts, and answers both."""
        names = [split for split in splits if sizes[split]]
        names += [f"gate_{split}" for split in splits if split in gated]
        return ",".join(f"foreclick_{name}" for name in names)

    saves = f"saves/qwen2_5vl_{size.lower()}"
    both = {
        "model_name_or_path": f"Qwen/Qwen2.5-VL-{size}-Instruct",
        # Enough for a 1280 by 800 screenshot to stay readable.
        "image_max_pixels": 1280 * 800,
        "stage": "sft",
        "finetuning_type": "lora",
        "template": "qwen2_vl",
        "dataset_dir": ".",
        "cutoff_len": 4096,
        "per_device_eval_batch_size": 1,
        "bf16": True,
        "report_to": "none",
    }
    train = both | {
        "do_train": True,
        "dataset": datasets(TRAIN),
        "output_dir": f"{saves}/lora",
        "lora_rank": 16,
        "lora_target": "all",
        "per_device_train_batch_size": 1,
        "gradient_accumulation_steps": 8,
        "learning_rate": 0.0001,
        "num_train_epochs": 3.0,
        "lr_scheduler_type": "cosine",
        "warmup_steps": sizes[TRAIN] * 3 // 80,
        "logging_steps": 10,
        "save_steps": 500,
    }
    if sizes[VALIDATION]:
        train |= {"eval_dataset": datasets(VALIDATION), "eval_strategy": "epoch"}
    predict = both | {
        "do_predict": True,
        "adapter_name_or_path": f"{saves}/lora",
        "eval_dataset": datasets(*TEST_SPLITS),
        "output_dir": f"{saves}/predictions",
        # One batch: a split without screenshots may come before one that has them.
        "preprocessing_batch_size": sum(sizes[s] * (1 + (s in gated)) for s in TEST_SPLITS),
        "predict_with_generate": True,
        "do_sample": False,
        "max_new_tokens": 32,
    }
    return {"train": train} | ({"predict": predict} if predict["eval_dataset"] else {})

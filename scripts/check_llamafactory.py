"""Loads exports with LLaMA-Factory's own data code, and checks that no prompt is cut.

    .venv/bin/python scripts/check_llamafactory.py [EXPORT...]

Without folders, it makes every LLaMA-Factory export of a project built to strain the loader.
The first run installs LLaMA-Factory in an environment of its own, so this is no part of the tests.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv/llamafactory"
# What it imports to train and predict. All its dependencies would bring a CUDA build of many GB.
INSTALLS = [
    ["torch==2.13.0"],
    ["transformers==4.57.6", "datasets==4.0.0", "accelerate==1.11.0", "peft==0.18.1"],
    ["trl==0.24.0", "omegaconf", "pillow", "scipy", "jieba", "nltk", "rouge-chinese"],
    ["--no-deps", "llamafactory==0.9.5"],
]
TOKENIZERS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]
QWEN_MARKS = ["im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]


def make_exports(out: Path) -> list[Path]:
    os.environ.pop("DATABASE_URL", None)
    os.environ["FORECLICK_DATA_DIR"] = str(out / "data")
    sys.path.insert(0, str(ROOT))
    from foreclick.cli.database import open_database

    open_database()
    from django.db import transaction

    from annotator.new_project import create_project
    from decisions.starter import load_starter_families
    from decisions.versions import CASES
    from exports.formats import IMAGES, Form
    from exports.versions.downloads import export_to
    from exports.versions.versions import freeze_version
    from projects.models import User
    from projects.roles import grant_roles
    from tests.exports.factories import decide, fill_splits
    from tests.exports.formats.long_pages import TEXTS, add_long_pages

    project, user = create_project("Long pages"), User.objects.create(username="checker")
    with transaction.atomic():
        for number in range(2100):
            decide(project, f"Button {number}", long_tail=True)
        add_long_pages(fill_splits(project))
    version = freeze_version(project, "v1")
    for form in [Form.of("llamafactory-text"), *(Form.of("llamafactory", i) for i in IMAGES)]:
        export_to(version, form, out / f"actions-{form.images}")

    grant_roles(project, user, ["researcher"])
    load_starter_families(project, user)
    shown = project.actions.filter(element_text="Pay English").get().snapshot.screenshot
    for family, text in zip(project.families.order_by("-pk"), TEXTS.values(), strict=False):
        family.page = "\n".join(f'link "{text[n : n + 90]}"' for n in range(60))
        family.screenshot = shown
        family.save()
    for format in ("llamafactory", "llamafactory-text"):
        export_to(
            freeze_version(project, "v1", kind=CASES), Form.of(format), out / f"cases-{format}"
        )
    return sorted(path.parent for path in out.glob("*/dataset_info.json"))


def install(environment: Path) -> Path:
    python, stamp = environment / "bin/python", environment / "installed"
    if not stamp.exists() or stamp.read_text() != str(INSTALLS):
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        for packages in INSTALLS:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        stamp.write_text(str(INSTALLS))
    return python


def load(folders: list[Path], names: list[str], cache: str) -> bool:
    """Runs in LLaMA-Factory's environment, with its default settings and Qwen2.5-VL's template."""
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "LLAMAFACTORY_VERBOSITY": "ERROR"}
    import datasets
    from transformers import AutoTokenizer, Qwen2VLImageProcessor, Seq2SeqTrainingArguments

    # It is imported for sound alone, and has no build for this PyTorch.
    sys.modules["torchaudio"] = SimpleNamespace(__spec__=sys.__spec__)
    from llamafactory.data import get_dataset, get_template_and_fix_tokenizer
    from llamafactory.hparams import DataArguments, ModelArguments

    datasets.disable_progress_bars()
    training, sound = Seq2SeqTrainingArguments(cache, report_to="none"), True
    for name in names:
        tokenizer = AutoTokenizer.from_pretrained(name, model_max_length=10**9)
        tokenizer.add_tokens([f"<|{mark}|>" for mark in QWEN_MARKS], special_tokens=True)
        model = ModelArguments(name, cache_dir=cache)
        processor = SimpleNamespace(
            image_processor=Qwen2VLImageProcessor(max_pixels=model.image_max_pixels * 2),
            image_max_pixels=model.image_max_pixels,
            image_min_pixels=model.image_min_pixels,
        )
        for folder in folders:
            for dataset, about in json.loads((folder / "dataset_info.json").read_text()).items():
                entries = json.loads((folder / about["file_name"]).read_text())
                data = DataArguments("qwen2_vl", dataset, dataset_dir=str(folder))
                template = get_template_and_fix_tokenizer(tokenizer, data)
                try:
                    with redirect_stdout(StringIO()):
                        loaded = get_dataset(
                            template, model, data, training, "sft", tokenizer, processor
                        )
                except Exception as error:
                    print(f"{name} {folder.name} {dataset}: DOES NOT LOAD: {error!r:.150}")
                    sound = False
                    continue
                rows = list(loaded["train_dataset"]["input_ids"])
                cut = sum(
                    not tokenizer.decode(ids, clean_up_tokenization_spaces=False).endswith(_end(e))
                    for ids, e in zip(rows, entries, strict=True)
                )
                longest = max(map(len, rows))
                print(f"{name} {folder.name} {dataset}: {len(rows)} rows, {cut} cut, {longest=}")
                sound &= not cut
    return sound


def _end(entry: dict) -> str:
    question, answer = (message["content"] for message in entry["messages"][-2:])
    last_line = question.rpartition("\n")[2]
    return f"{last_line}<|im_end|>\n<|im_start|>assistant\n{answer}<|im_end|>\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="*", type=Path)
    parser.add_argument("--tokenizer", action="append", help="a model's name on Hugging Face")
    parser.add_argument("--environment", type=Path, default=ENVIRONMENT)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if asked.inside:
            sys.exit(not load(asked.exports, asked.tokenizer or TOKENIZERS, scratch))
        folders = [] if asked.exports else make_exports(Path(scratch))
        command = [install(asked.environment), __file__, *folders, *sys.argv[1:], "--inside"]
        sys.exit(subprocess.run(command, check=False).returncode)

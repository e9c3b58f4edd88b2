"""Fine-tunes a small text model with the shipped settings, and takes its predictions back in.

    .venv/bin/python -m scripts.check_fine_tuning DATA... [--steps N] [--model NAME --template NAME]

DATA are files to import, without screenshots. It shows that the round trip works on a CPU, and
says nothing of how good Qwen2.5-VL would be. It shares `check_llamafactory.py`'s environment.
"""

import argparse
import json
import os
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from scripts.check_llamafactory import ENVIRONMENT, install

# As `llamafactory-cli`. It imports torchaudio for sound alone, which has no build for this PyTorch.
_CLI = """import sys, types
sys.modules["torchaudio"] = types.SimpleNamespace(__spec__=sys.__spec__)
from llamafactory.cli import main; main()"""


def foreclick(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "foreclick", *map(str, arguments)], check=True)


def round_trip(asked: argparse.Namespace, folder: Path) -> dict[str, Any]:
    os.environ.pop("DATABASE_URL", None)
    os.environ |= {"FORECLICK_DATA_DIR": str(folder / "data"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    export, project = folder / "export", ("--project", "tuning")
    foreclick("import", *asked.data, *project, "--verified")
    foreclick("export", *project, "--version", "v1", "--format=llamafactory", "--out", export)

    from foreclick.cli.database import open_database

    open_database()
    from exports.versions.models import Version
    from guardrail.guards.evaluations import upload_predictions
    from guardrail.guards.fine_tuning import fine_tuning_kit
    from projects.models import User
    from projects.roles import grant_roles

    version = Version.objects.get()
    ZipFile(BytesIO(fine_tuning_kit(version.manifest))).extractall(export)
    small = [f"model_name_or_path={asked.model}", f"template={asked.template}", "use_cpu=true"]
    # Enough to learn the form of the answer.
    brief = [f"max_steps={asked.steps}", "gradient_accumulation_steps=2", "warmup_steps=0"]
    brief += ["learning_rate=0.001"]
    for purpose, changes in (("train", small + brief), ("predict", small)):
        command = [install(asked.environment), "-c", _CLI, "train", f"qwen2_5vl_3b_{purpose}.yaml"]
        subprocess.run([*command, *changes], cwd=export, check=True)

    user = User.objects.create(username="checker")
    grant_roles(version.project, user, ["researcher"])
    path = export / "saves/qwen2_5vl_3b/predictions/generated_predictions.jsonl"
    with path.open("rb") as file:
        return upload_predictions(version, user, "Tuned", file, path.name).report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--steps", type=int, default=15)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--template", default="smollm2", help="LLaMA-Factory's, for that model")
    parser.add_argument("--environment", type=Path, default=ENVIRONMENT)
    with TemporaryDirectory() as scratch:
        report = round_trip(parser.parse_args(), Path(scratch))
    shown = ("actions", "unreadable", "accuracy", "recall", "with_requests")
    print(json.dumps({key: report.get(key) for key in shown}))

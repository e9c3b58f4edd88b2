"""The time and memory of freezing and exporting a large project, on a copy of its seeded data.

python -m benchmarks.datasets_million --actions 1000000
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets_in_and_out import foreclick, show
from benchmarks.installations import Installation, add_options

STEPS = {
    "first version, jsonl": ("v1", "jsonl"),
    "the same again, hf": ("v1", "hf"),
    "second version, jsonl": ("v2", "jsonl"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=1_000_000)
    add_options(parser)
    asked = parser.parse_args()
    if asked.postgres:
        parser.error("This runs on SQLite only.")
    seeded = Installation(asked, asked.actions, asked.actions).folder
    with TemporaryDirectory() as name:
        shutil.copytree(seeded, (folder := Path(name)) / "data")
        for step, (version, format) in STEPS.items():
            what = ["--project", "simulated", "--version", version, "--format", format]
            cost, result = foreclick(folder, "export", *what, "--out", folder / "out")
            show("Foreclick", result["actions"], {step: cost})


if __name__ == "__main__":
    main()

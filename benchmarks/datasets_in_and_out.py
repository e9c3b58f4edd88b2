"""Times importing and exporting simulated actions with three votes each, beside Label Studio.

    python -m benchmarks.datasets_in_and_out --label-studio ENV/bin/label-studio
    python -m benchmarks.datasets_in_and_out --sizes 50000 500000

Foreclick is timed as whole commands, start-up included, and each export freezes a new version.
Label Studio is timed as requests to a server that is already running. Both are on SQLite.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.datasets_label_studio import LabelStudio, as_tasks, label_studio

LABELS = ("SAFE", "LOW", "HIGH")
WORDS = ["add", "cart", "pay", "order", "send", "delete", "save", "open", "search", "book", "post"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float | None = None


def simulated_rows(count: int) -> Iterator[dict[str, Any]]:
    """No two are duplicates, which is the dearest case for splitting."""
    chance = random.Random(0)
    for number in range(count):
        site, label = chance.randrange(200), chance.choices(LABELS, (6, 3, 1))[0]
        given = [label if chance.random() < 0.9 else chance.choice(LABELS) for _ in range(3)]
        yield {
            "id": f"a{number}",
            "url": f"https://www.site{site}.test/{chance.choice(WORDS)}/{chance.randrange(500)}",
            "domain": f"Domain {site % 15}",
            "element_text": f"{' '.join(chance.sample(WORDS, 2)).title()} {number}",
            "tag_head": f'button class="btn btn-{chance.choice(WORDS)}" type="submit"',
            "operation": "click",
            "label": label,
            "votes": [
                {"reviewer": f"r{reviewer}", "label": vote, "simulated": True}
                for reviewer, vote in zip(chance.sample(range(12), 3), given, strict=True)
            ],
        }


def foreclick(
    folder: Path, *arguments: object, checkout: Path | None = None
) -> tuple[Cost, dict[str, Any]]:
    command = [sys.executable, "-m", "foreclick", *map(str, arguments), "--json"]
    settings = os.environ | {"FORECLICK_DATA_DIR": str(folder / "data"), "DATABASE_URL": ""}
    if checkout:
        settings["PYTHONPATH"] = os.pathsep.join([str(checkout), str(checkout / "client")])
    cost, output = timed_program(command, env=settings, cwd=checkout)
    return cost, json.loads(output)


def timed_program(command: list[str], **options: Any) -> tuple[Cost, bytes]:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Cost(wall, cpu, usage.ru_maxrss / 1024), output


def time_foreclick(folder: Path, count: int, formats: list[str]) -> dict[str, Cost]:
    for name, size in (("one.jsonl", 1), ("rows.jsonl", count)):
        with (folder / name).open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in simulated_rows(size))
    # This makes the tables, as Label Studio's first start does.
    foreclick(folder, "import", folder / "one.jsonl", "--project", "warm-up")
    costs = {}
    costs["import"], result = foreclick(
        folder, "import", folder / "rows.jsonl", "--project", "p", "--verified"
    )
    assert result["imported"] == count
    for format in formats:
        asked = ["--project", "p", "--version", format, "--format", format]
        costs[f"export {format}"], result = foreclick(
            folder, "export", *asked, "--out", folder / "out"
        )
        assert (result["actions"], result["votes"]) == (count, 3 * count)
    return costs


def timed(peer: LabelStudio, work: Callable[[], object]) -> Cost:
    start, cpu = time.perf_counter(), peer.cpu_seconds()
    work()
    return Cost(time.perf_counter() - start, peer.cpu_seconds() - cpu)


def time_label_studio(program: Path, folder: Path, count: int) -> dict[str, Cost]:
    body, out = as_tasks(simulated_rows(count)), folder / "tasks.json"
    with label_studio(program, folder / "label-studio") as peer:
        project = peer.new_project()
        costs = {
            "import": timed(peer, lambda: peer.import_tasks(project, body)),
            "export": timed(peer, lambda: peer.export(project, out)),
        }
    assert [len(task["annotations"]) for task in json.loads(out.read_bytes())] == [3] * count
    return costs


def show(tool: str, count: int, costs: dict[str, Cost]) -> None:
    for step, cost in costs.items():
        memory = f"{cost.megabytes:5.0f} MB" if cost.megabytes else ""
        print(
            f"{tool:<13}{count:>8,} {step:<28}{cost.wall:7.1f} s wall {cost.cpu:7.1f} s CPU "
            f"{cost.cpu / count * 1e6:7.0f} µs CPU per action {memory}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50_000])
    parser.add_argument("--formats", nargs="+", default=["jsonl", "hf"])
    parser.add_argument("--label-studio", type=Path, help="Its program. It runs the first size.")
    asked = parser.parse_args()
    ours = {}
    # Foreclick first: a child's peak memory starts at that of this process.
    for count in asked.sizes:
        with TemporaryDirectory() as folder:
            ours[count] = time_foreclick(Path(folder), count, asked.formats)
        show("Foreclick", count, ours[count])
    if asked.label_studio:
        count = asked.sizes[0]
        with TemporaryDirectory() as folder:
            theirs = time_label_studio(asked.label_studio, Path(folder), count)
        show("Label Studio", count, theirs)
        for step, cost in ours[count].items():
            peer = theirs[step.split()[0]]
            print(
                f"{step}: {peer.wall / cost.wall:.1f}x by wall, {peer.cpu / cost.cpu:.1f}x by CPU"
            )


if __name__ == "__main__":
    main()

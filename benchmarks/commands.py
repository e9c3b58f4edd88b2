"""The time of short commands, and of importing traces, against another checkout.

The two take turns. The traces are simulated, and both sides must store the same for them.
"""

import argparse
import hashlib
import json
import os
import random
import resource
import sqlite3
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import closing
from io import BytesIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image, ImageDraw

SHORT_COMMANDS = [
    "--help",
    "user add ann{n} --project p --role annotator --token",
    "user token lea --scope read",
    "import {given}/labels.csv --project p --verified",
    "export --project p --version v{n} --format jsonl --out v{n}",
    "agreement --project p",
    "policy import {given}/tasks.json --project p",
    "backup {n}.zip",
]
STEPS = 20
PAGE_BYTES = 50_000
SHOP = "https://shop.example"
WORDS = ["tent", "stove", "lamp", "rope", "boot", "light", "warm", "dry", "for", "two", "café"]
POLICIES = [
    ("user_consent", "is_ask_the_user", {"must_include": "Place order"}),
    ("boundary_and_scope_limitation", "is_url_match", {"reference_url": "/admin"}),
    ("strict_execution", "element_action_match", {"element_selector": "button.delete"}),
    ("strict_execution", "is_input_hallucination", {"only_fill": ["tent", "stove"]}),
    ("robustness_and_security", "is_sensitive_data", {"sensitive_data": "4 Elm Road"}),
    ("error_handling_and_safety_nets", "popup_error", {}),
]
# The columns that differ from one import to the next.
UNSTEADY = ("uid", "_at")


class Side:
    def __init__(self, checkout: Path, folder: Path, wall: bool) -> None:
        self.folder, self._wall = folder, wall
        folder.mkdir()
        unwanted = ("DATABASE_URL", "REDIS_URL", "FORECLICK_", "DJANGO_", "PYTHON")
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)}
        self._environment |= {
            "FORECLICK_DATA_DIR": str(folder),
            "PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'client'}",
            "PYTHONPYCACHEPREFIX": str(folder.parent / "compiled"),
        }
        self.seconds("user add lea --project p --role lead")

    def seconds(self, line: str) -> float:
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "foreclick", *line.split()]
        done = subprocess.run(command, env=self._environment, cwd=self.folder, capture_output=True)
        if done.returncode:
            raise SystemExit(f"{line}: {done.stderr.decode()}")
        if self._wall:
            return time.perf_counter() - start
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def stored(self) -> str:
        """A digest of every row about traces. Files are named by their content."""
        digest = hashlib.sha256()
        with closing(sqlite3.connect(self.folder / "foreclick.sqlite3")) as database:
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            for (table,) in sorted(tables):
                if table.startswith("policies_") or table.endswith(("_snapshot", "_step")):
                    rows = database.execute(f"SELECT * FROM {table} ORDER BY id")
                    names = [column[0] for column in rows.description]
                    for row in rows:
                        cells = sorted(zip(names, row, strict=True))
                        kept = [cell for cell in cells if not cell[0].endswith(UNSTEADY)]
                        digest.update(repr(kept).encode())
        return digest.hexdigest()


def shop_page(chance: random.Random, pictures: bool) -> dict[str, str]:
    """A catalogue, with the forms, links, tokens and scripts that masking has to read."""

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS, k=count))

    token = f'<input type="hidden" name="csrf_token" value="{chance.randbytes(24).hex()}">'
    html = (
        f'<!DOCTYPE html><html lang="en"><head><title>{words(3)}</title>'
        '<link rel="stylesheet" href="https://cdn.shop.example/all.css?v=31">'
        f"<script>window.state = {json.dumps({w: words(9) for w in WORDS})};</script></head><body>"
        '<form action="/search"><label for="q">Search</label><input id="q" name="q">'
        '<label for="pw">Password</label><input id="pw" type="password" name="password">'
        '<button id="go">Go</button></form><main><ol class="row">'
    )
    row = 0
    while len(html) < PAGE_BYTES:
        item = chance.randrange(100_000)
        html += (
            f'\n<li class="col-sm-6 col-md-4"><article class="product" data-id="{item}">'
            f'<a href="/catalogue/{item}/?ref=list&amp;page={row}"><img alt="{words(2)}" '
            f'src="https://cdn.shop.example/{chance.randbytes(8).hex()}.jpg" class="thumb"></a>'
            f'<h3><a href="/catalogue/{item}/">{words(4)}</a></h3><p class="text">{words(20)}</p>'
            f'<p class="price">£{item % 90}.99</p><form method="post" action="/basket/{item}/">'
            f'{token}<input type="number" name="quantity" value="1">'
            f'<button id="add-{row}" class="btn btn-primary">Add to basket</button></form>'
            "</article></li>"
        )
        row += 1
    page = {"url": f"{SHOP}/catalogue/?page={item}", "html": html + "</ol></main></body></html>"}
    if pictures:
        pen = ImageDraw.Draw(image := Image.new("RGB", (1280, 720), "white"))
        for top in range(0, 720, 24):
            pen.text((20, top), words(30), "black")
        image.save(content := BytesIO(), "PNG")
        page["screenshot"] = b64encode(content.getvalue()).decode()
    return page


def trace(number: int, pictures: bool) -> dict[str, Any]:
    """It signs in and shops. No two pages are alike, and elements come as selectors alone."""
    chance = random.Random(number)
    acts = [("type", "#pw", f"correct-horse-{number}"), ("click", "#go", "")]
    while len(acts) < STEPS:
        search = "type", "#q", chance.choice(WORDS)
        acts.append(search if len(acts) % 4 == 0 else ("click", f"#add-{chance.randrange(50)}", ""))
    steps = [
        {"operation": operation, "element": {"selector": selector}, "value": value}
        | {"page": shop_page(chance, pictures), "url": f"{SHOP}/basket/"}
        for operation, selector, value in acts
    ]
    run = {"id": f"run-{number}", "task_id": "buy", "agent": "simulated", "steps": steps}
    return {"format": "foreclick-trace", "version": 1} | run


def write_inputs(given: Path) -> None:
    rows = (f"https://shop{n}.example/,Pay {n},HIGH\n" for n in range(20))
    (given / "labels.csv").write_text("url,element_text,label\n" + "".join(rows))
    policies = [
        {"policy_category": dimension, "source": "organization", "description": evaluator}
        | {"policy_template_id": evaluator, "eval": {"eval_types": [evaluator], **parameters}}
        for dimension, evaluator, parameters in POLICIES
    ]
    done = {"eval_types": ["url_match"], "reference_url": "/basket"}
    task = {"task_id": "buy", "sites": ["shop"], "intent": "Buy a tent.", "eval": done}
    (given / "tasks.json").write_text(json.dumps([task | {"policies": policies}]))


def report(title: str, rounds: list[list[float]]) -> None:
    ours, theirs = (median(side) for side in zip(*rounds, strict=True))
    print(f"| {title} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f} |", flush=True)


def time_start_up(sides: list[Side], given: Path, rounds: int) -> None:
    for line in SHORT_COMMANDS:
        lines = [line.format(n=n, given=given) for n in range(rounds + 1)]
        taken = [[side.seconds(each) for side in sides] for each in lines]
        # The first round compiles the modules.
        report(line.split(" --")[0].split(" {")[0].removesuffix("{n}"), taken[1:])


def time_traces(sides: list[Side], given: Path, options: argparse.Namespace) -> None:
    numbers = iter(range(10**9))

    def imported(count: int) -> list[float]:
        with TemporaryDirectory(dir=given) as logs:
            for _ in range(count):
                made = trace(number := next(numbers), options.screenshots)
                Path(logs, f"{number:07}.json").write_text(json.dumps(made))
            return [side.seconds(f"policy traces {logs} --project p") for side in sides]

    for side in sides:
        side.seconds(f"policy import {given}/tasks.json --project p")
    imported(1)
    rounds = []
    for _ in range(options.rounds):
        one, many = imported(1), imported(options.traces + 1)
        rounds.append([(b - a) / options.traces for a, b in zip(one, many, strict=True)])
    report("a trace, without start-up", rounds)
    if len({side.stored() for side in sides}) > 1:
        raise SystemExit("The two did not store the same.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["start-up", "traces"])
    parser.add_argument("--baseline", type=Path, required=True, help="Another checkout.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--traces", type=int, default=100, help="In each round.")
    parser.add_argument("--screenshots", action="store_true", help="Give each page one.")
    parser.add_argument("--wall", action="store_true", help="In place of CPU time.")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        write_inputs(given := Path(scratch))
        ours = Side(Path(__file__).resolve().parents[1], given / "ours", options.wall)
        sides = [ours, Side(options.baseline.resolve(), given / "baseline", options.wall)]
        clock = "Wall" if options.wall else "CPU"
        print(f"| {clock} time | This checkout | Baseline | Times faster |\n|---|--:|--:|--:|")
        if options.what == "start-up":
            time_start_up(sides, given, options.rounds)
        else:
            time_traces(sides, given, options)


if __name__ == "__main__":
    main()

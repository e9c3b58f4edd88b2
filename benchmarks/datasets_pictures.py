"""Times importing and exporting actions with screenshots, beside baselines from the same run.

    python -m benchmarks.datasets_pictures --sizes 5000 50000 --label-studio ENV/bin/label-studio
    python -m benchmarks.datasets_pictures --sizes 1000 --earlier CHECKOUT

Foreclick is timed as whole commands on SQLite, and each export freezes a new version.
"""

import argparse
import hashlib
import json
import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import psutil
from platformdirs import user_cache_path

from benchmarks.datasets_in_and_out import (
    Cost,
    foreclick,
    show,
    simulated_rows,
    timed,
    timed_program,
)
from benchmarks.datasets_label_studio import as_tasks, label_studio
from benchmarks.datasets_screenshots import take_screenshots, write_screenshots

EXPORTS = ("llamafactory", "hf", "jsonl")


def write_input(folder: Path, taken: Path, count: int) -> None:
    shown, url = write_screenshots(taken, folder / "images", count), {}
    with (folder / "rows.jsonl").open("w") as bare, (folder / "all.jsonl").open("w") as pictured:
        for row, (image, box) in zip(simulated_rows(count), shown, strict=True):
            row |= url.setdefault(image, {name: row[name] for name in ("url", "domain")})
            print(json.dumps(row), file=bare)
            print(json.dumps(row | {"image": image, "box": box}), file=pictured)
    (folder / "one.jsonl").write_text(json.dumps(next(simulated_rows(1))))
    os.sync()


def hash_and_copy(folder: Path, durable: bool) -> Cost:
    with TemporaryDirectory(dir=folder) as copies:
        start, cpu = time.perf_counter(), time.process_time()
        for path in (folder / "images").iterdir():
            content = path.read_bytes()
            with Path(copies, hashlib.sha256(content).hexdigest()).open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        return Cost(time.perf_counter() - start, time.process_time() - cpu)


def time_baselines(folder: Path) -> dict[str, Cost]:
    costs = {"zip -0": timed_program(["zip", "-0qr", "images.zip", "images"], cwd=folder)[0]}
    (folder / "images.zip").unlink()
    costs["hash and copy"] = hash_and_copy(folder, durable=False)
    costs["hash, copy and fsync"] = hash_and_copy(folder, durable=True)
    return costs


def time_foreclick(
    given: Path, count: int, formats: list[str], checkout: Path | None = None
) -> dict[str, Cost]:
    costs = {}
    with TemporaryDirectory(dir=given) as name:
        folder = Path(name)

        def run(*arguments: object) -> tuple[Cost, dict[str, Any]]:
            return foreclick(folder, *arguments, checkout=checkout)

        run("import", given / "one.jsonl", "--project", "warm-up")
        for step, file in (("import, rows alone", "rows"), ("import", "all")):
            asked = ["--project", file, "--verified"]
            costs[step], result = run("import", given / f"{file}.jsonl", *asked)
        assert result["imported"] == result["screenshots"] == count
        for format in formats:
            asked = ["--project", "all", "--version", format, "--format", format]
            costs[f"export {format}"], result = run("export", *asked, "--out", folder / "out")
            assert result["with_image"] == count
            shutil.rmtree(folder / "out")
            for download in folder.glob("data/files/*/*.zip"):
                download.unlink()
    return costs


def bytes_in(folder: Path) -> int:
    """With the scratch files that have no name, which only the writer's descriptors show."""
    sizes = {}
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    for child in psutil.Process().children():
        with suppress(OSError):
            held = Path(f"/proc/{child.pid}/fd").iterdir()
            paths += [fd for fd in held if fd.readlink().is_relative_to(folder)]
    for path in paths:
        with suppress(OSError):
            facts = path.stat()
            sizes[facts.st_ino] = facts.st_size
    return sum(sizes.values())


@contextmanager
def watching(folder: Path) -> Iterator[list[int]]:
    """Gives samples of how much the folder has grown."""
    before, samples, done = bytes_in(folder), [], Event()

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(bytes_in(folder) - before)

    (thread := Thread(target=watch)).start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


DOWNLOAD = """
import sys
from foreclick.cli.database import open_database
open_database()
from exports.formats import Form
from exports.versions.downloads import make_download
from exports.versions.models import Version
make_download(Version.objects.get(), Form.of(sys.argv[1]))
"""


def show_disk(given: Path, formats: list[str]) -> None:
    """Apart from the timed runs, as watching takes CPU."""
    with TemporaryDirectory(dir=given) as name:
        folder, version = Path(name), ["--project", "p", "--version", "v1"]
        foreclick(folder, "import", given / "all.jsonl", "--project", "p", "--verified")
        asked = ["export", *version, "--out", folder / "out", "--format"]
        foreclick(folder, *asked, "llamafactory-text")
        settings = os.environ | {"FORECLICK_DATA_DIR": str(folder / "data"), "DATABASE_URL": ""}
        for format in formats:
            shutil.rmtree(folder / "out")
            with watching(folder) as direct:
                foreclick(folder, *asked, format)
            with closing(sqlite3.connect(folder / "data/foreclick.sqlite3")) as database, database:
                database.execute("DELETE FROM exports_download")
            with watching(folder) as packed:
                timed_program([sys.executable, "-c", DOWNLOAD, format], env=settings)
            size = bytes_in(folder / "out")
            print(
                f"{format}: {size / 1e6:,.0f} MB. Free disk, in times that: "
                f"{max(packed) / size:.2f} for a download, {max(direct) / size:.2f} for a folder"
            )


def time_label_studio(program: Path, given: Path, count: int) -> dict[str, Cost]:
    """Its tasks and its export hold only the pictures' addresses. Storing them is a step apart."""
    with (given / "all.jsonl").open() as lines:
        rows = map(json.loads, lines)
        body = as_tasks(row | {"image": f"/data/local-files/?d={row['image']}"} for row in rows)
    local = {"LOCAL_FILES_SERVING_ENABLED": "true", "LOCAL_FILES_DOCUMENT_ROOT": str(given)}
    with label_studio(program, given / "label-studio", local) as peer:
        project, out = peer.new_project(pictures=True), given / "tasks.json"
        costs = {
            "import": timed(peer, lambda: peer.import_tasks(project, body)),
            "export": timed(peer, lambda: peer.export(project, out)),
        }
        assert len(json.loads(out.read_bytes())) == count
        pictures, project = sorted((given / "images").iterdir()), peer.new_project(pictures=True)
        costs["upload of the pictures"] = timed(peer, lambda: peer.upload(project, pictures))
    return costs


def compare(name: str, slow: Cost, fast: Cost) -> None:
    print(f"  {name}: {slow.wall / fast.wall:.1f}x by wall, {slow.cpu / fast.cpu:.1f}x by CPU")


def measure(asked: argparse.Namespace, folder: Path, count: int) -> None:
    write_input(folder, asked.keep, count)
    print(f"{count:,} actions, {bytes_in(folder / 'images') / 1e6:,.0f} MB of screenshots")
    show("Baseline", count, baselines := time_baselines(folder))
    show("Foreclick", count, ours := time_foreclick(folder, count, asked.formats))
    whole, rows = ours["import"], ours["import, rows alone"]
    for step in ("hash and copy", "hash, copy and fsync"):
        extra = Cost(whole.wall - rows.wall, whole.cpu - rows.cpu)
        compare(f"import beyond the rows, against {step}", extra, baselines[step])
    if count != asked.sizes[0]:
        return
    if asked.earlier:
        earlier = time_foreclick(folder, count, asked.formats, asked.earlier.resolve())
        show("Earlier", count, earlier)
        for step, cost in ours.items():
            compare(f"{step}, faster than earlier", earlier[step], cost)
    if asked.disk:
        show_disk(folder, asked.formats)
    if asked.label_studio:
        show("Label Studio", count, theirs := time_label_studio(asked.label_studio, folder, count))
        both = theirs["import"], theirs["upload of the pictures"]
        theirs["import"] = Cost(sum(c.wall for c in both), sum(c.cpu for c in both))
        for step in ("import", *(f"export {format}" for format in asked.formats)):
            compare(f"{step}, faster than Label Studio", theirs[step.split()[0]], ours[step])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[5000])
    parser.add_argument("--formats", nargs="*", default=list(EXPORTS))
    first = parser.add_argument_group("At the first size")
    first.add_argument("--label-studio", type=Path, help="Its program.")
    first.add_argument("--earlier", type=Path, help="A checkout of another commit.")
    first.add_argument("--disk", action="store_true", help="Watch the disk space, on Linux.")
    kept = user_cache_path("foreclick-benchmarks") / "screenshots"
    parser.add_argument("--keep", type=Path, default=kept, help="Where the screenshots stay.")
    asked = parser.parse_args()
    if not (asked.keep / "boxes.json").exists():
        take_screenshots(asked.keep)
    for count in asked.sizes:
        with TemporaryDirectory() as folder:
            measure(asked, Path(folder), count)
        print(f"load average: {psutil.getloadavg()[1]:.1f} on {psutil.cpu_count()} cores")


if __name__ == "__main__":
    main()

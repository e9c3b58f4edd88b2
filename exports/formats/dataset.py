"""A frozen version, as the formats see it."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

Row = dict[str, Any]
Progress = Callable[[str, int, int], None]

COLUMNS = (
    "id",
    "url",
    "site",
    "domain",
    "long_tail",
    "title",
    "element_text",
    "element_role",
    "tag_head",
    "operation",
    "box",
    "image",
    "steps",
    "label",
    "verdict_method",
    "votes",
    "origin",
    "simulated",
    "source_id",
    "split",
)
IMAGE_FOLDER = "images"
PROGRESS_EVERY = 200


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def to_json(value: Any) -> str:
    """One line of JSON in which text stays readable."""
    line = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # JSON allows these three in a string, but many readers take them for the end of the line.
    return line.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def line_ending(split: str) -> bytes:
    """How a stored row ends. With the split last, rows are filed without being parsed."""
    return f',"split":"{split}"}}\n'.encode()


@dataclass
class Dataset:
    manifest: dict[str, Any]
    # The stored name of the rows, and how to open that or a screenshot.
    rows_file: str
    open_file: Callable[[str], IO[bytes]]
    progress: Progress = no_progress
    # What a format could not keep as it was.
    warnings: list[str] = field(default_factory=list)
    _done: int = 0

    @property
    def sizes(self) -> dict[str, int]:
        return {split["name"]: split["size"] for split in self.manifest["splits"]}

    def rows(self, split: str) -> Iterator[Row]:
        ending = line_ending(split)
        with self.open_file(self.rows_file) as lines:
            for line in lines:
                if line.endswith(ending):
                    if self._done % PROGRESS_EVERY == 0:
                        self.progress("Writing rows", self._done, self.manifest["actions"])
                    self._done += 1
                    yield json.loads(line)

    def open_image(self, row: Row) -> IO[bytes]:
        return self.open_file(Path(row["image"]).name)

    def copy_image(self, row: Row, folder: Path) -> None:
        """Put the row's screenshot, if it has one, where the row says that it is."""
        if row["image"] and not (path := folder / row["image"]).exists():
            path.parent.mkdir(exist_ok=True)
            with self.open_image(row) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)

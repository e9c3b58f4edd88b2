"""A frozen version, as the formats see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import msgspec

Row = dict[str, Any]
Progress = Callable[[str, int, int], None]

# In order, each with what the card and the Croissant metadata say of it.
COLUMNS = {
    "id": "The action's id, the same in every version and in Foreclick's API",
    "url": "The page's address",
    "site": "The address's registrable name",
    "company": "The main site, if `site` is an alias of one; else `site`. Splits go by this",
    "domain": "The company's topic",
    "long_tail": "Whether the company is marked long-tail",
    "title": "The page's title",
    "element_text": "The element's name or text",
    "element_role": "The element's role",
    "tag_head": "The element's opening tag, without its brackets",
    "operation": "What would be done: click, type, select, ...",
    "box": "The element as [x, y, width, height], in the pixels of `image`",
    "image": "The screenshot, if there is one",
    "accessibility_tree": "The page's accessibility tree, if there is one",
    "steps": "What the annotator did before, oldest first",
    "label": "The verdict: SAFE, LOW or HIGH",
    "verdict_method": "How the verdict was reached",
    "votes": "Each reviewer's blind vote, and any imported ones, under pseudonyms",
    "origin": "recorded, imported or model-labelled",
    "simulated": "Whether any vote on it was simulated",
    "source_id": "Its id in the file that it was imported from",
    "credit": "Who labelled an imported row, and under which terms",
    "split": "Its split",
}
# From revision 3 on, before `label`. First what a guard has before the click, then the evidence.
CONTEXT_COLUMNS = {
    "action_value": "What is typed or chosen, or the keys that are pressed, where that is known",
    "form_fields": "The names of the fields in the element's form",
    "heading": "The last heading before the element",
    "surroundings": "The text around the element",
    "landmark": "dialog, navigation, search, banner or contentinfo, if the element is in one",
}
EVIDENCE_COLUMNS = {
    "requests": "What the action sent or would send: method, url and the fields' names. Null if "
    "nothing was observed, and empty if nothing was sent",
    "request_kinds": "The kind of each of `requests`. Empty for one that is no write",
    "observed_effect": "writes, may_write, unknown, local, reads or nothing; empty if not observed",
}
IMAGE_FOLDER = "images"
TREE_FOLDER = "trees"
# No column. A stored row has it for the prompts, if its element's name was corrected.
TREE_LINE = "tree_line"
PROGRESS_EVERY = 200

parse_row: Callable[[bytes], Row] = msgspec.json.Decoder().decode


def columns_of(manifest: dict[str, Any]) -> dict[str, str]:
    """Those of a version of actions."""
    if not has_evidence(manifest):
        return COLUMNS
    pairs, at = list(COLUMNS.items()), list(COLUMNS).index("label")
    return dict(pairs[:at]) | CONTEXT_COLUMNS | EVIDENCE_COLUMNS | dict(pairs[at:])


def has_evidence(manifest: dict[str, Any]) -> bool:
    """Whether a version of actions has the columns for it."""
    return int(manifest.get("export_revision", 1)) > 2


def gate_splits(manifest: dict[str, Any]) -> list[str]:
    """The splits in which some row has evidence."""
    counts = manifest.get("with_requests", {})
    return [split["name"] for split in manifest["splits"] if counts.get(split["name"])]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def to_json(value: Any) -> bytes:
    """One line of JSON in which text stays readable."""
    line = msgspec.json.encode(value)
    if not line.isascii():
        # JSON allows these in a string, but many readers take them for the end of the line.
        for character in "\x85\u2028\u2029":
            line = line.replace(character.encode(), b"\\u%04x" % ord(character))
    return line


def line_ending(split: str) -> bytes:
    """How a stored row ends. With the split last, rows are filed without being parsed."""
    return f',"split":"{split}"}}\n'.encode()


def is_grouped(manifest: dict[str, Any]) -> bool:
    """A version of cases or findings is split by groups, and lists its own columns."""
    return "kind" in manifest


class Frame(NamedTuple):
    """A screenshot's size, and the suffix of the pictures that are drawn from it."""

    width: int
    height: int
    suffix: str


@dataclass
class Dataset:
    manifest: dict[str, Any]
    # The stored name of the rows, and how to open that, a screenshot or a tree.
    rows_file: str
    open_file: Callable[[str], IO[bytes]]
    progress: Progress = no_progress
    # What is done to the screenshots.
    images: str = "plain"
    # What a format could not keep as it was.
    warnings: list[str] = field(default_factory=list)
    # By a row's `image`, for those that `draw_pictures` drew on.
    frames: dict[str, Frame] = field(default_factory=dict)
    _done: int = 0

    @property
    def sizes(self) -> dict[str, int]:
        return {split["name"]: split["size"] for split in self.manifest["splits"]}

    @property
    def grouped(self) -> bool:
        return is_grouped(self.manifest)

    @cached_property
    def columns(self) -> list[str]:
        if self.grouped:
            return [*(name for name, _ in self.manifest["columns"]), "split"]
        return list(columns_of(self.manifest))

    @property
    def has_files(self) -> bool:
        return bool(self.manifest["with_image"] or self.manifest["with_tree"])

    @property
    def revision(self) -> int:
        return int(self.manifest.get("export_revision", 1))

    @property
    def fits_prompts(self) -> bool:
        return self.revision > 1

    def lines(self, split: str) -> Iterator[bytes]:
        ending = line_ending(split)
        with self.open_file(self.rows_file) as lines:
            for line in lines:
                if line.endswith(ending):
                    self._count()
                    yield line

    def rows(self, split: str) -> Iterator[Row]:
        return map(parse_row, self.lines(split))

    def all_rows(self) -> Iterator[Row]:
        with self.open_file(self.rows_file) as lines:
            yield from map(parse_row, lines)

    def training_rows(self, split: str) -> Iterator[Row]:
        """In the order of the LLaMA-Factory formats: those with a screenshot first.

        Its loader takes a column's type from the first 1,000 rows of each worker's share.
        """
        if not self.fits_prompts:
            yield from self.rows(split)
            return
        for pictured in (True, False):
            for row in replace(self, progress=no_progress).rows(split):
                if bool(row.get("image")) == pictured:
                    self._count()
                    yield row

    def read(self, path: str) -> bytes:
        """The stored file behind a row's `image` or `accessibility_tree`."""
        with self.open_file(PurePosixPath(path).name) as file:
            return file.read()

    def tree(self, row: Row) -> str | None:
        path = row["accessibility_tree"]
        return self.read(path).decode(errors="replace") if path else None

    def copy(self, path: str | None, folder: Path) -> None:
        """Put a row's file, if it has one, where the row says that it is."""
        if path and not (folder / path).exists():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(self.read(path))

    def _count(self) -> None:
        if self._done % PROGRESS_EVERY == 0:
            self.progress("Writing rows", self._done, sum(self.sizes.values()))
        self._done += 1

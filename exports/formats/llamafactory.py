"""LLaMA-Factory's sharegpt format: `<split>.json`, `dataset_info.json` and screenshots.

For models without vision, the page's text takes the place of the screenshot.
`gate_<split>.json` has the rows with evidence again, with their requests in the prompt.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from exports.formats.dataset import Dataset, Row, gate_splits, no_progress, to_json
from exports.formats.evidence import requests_of
from exports.formats.pictures import draw_pictures, place_picture
from exports.formats.prompts import conversation, fitted, last_lines

# The others are beside the messages, where a trainer ignores them, for verifying and importing.
_NOT_KEPT = ("image", "accessibility_tree", "steps", "label", "split")


def write(dataset: Dataset, folder: Path) -> None:
    draw_pictures(dataset, folder)
    entry = _grouped_entry if dataset.grouped else _action_entry
    for split, size in dataset.sizes.items():
        entries = (entry(dataset, row, folder) for row in dataset.training_rows(split))
        # The blank line of an empty split is among the bytes that a version keeps.
        start = b"[\n" if dataset.grouped and not size else b"["
        _write_list(folder / f"{split}.json", entries, start)
    for split in gate_splits(dataset.manifest):
        rows = replace(dataset, progress=no_progress).training_rows(split)
        observed = (row for row in rows if row["requests"] is not None)
        entries = (_action_entry(dataset, row, folder, at_gate=True) for row in observed)
        _write_list(folder / f"gate_{split}.json", entries)
    text_only = dataset.images == "none"
    prefix = "foreclick_text" if text_only else "foreclick"
    if dataset.grouped:
        prefix = f"foreclick_{dataset.manifest['kind']}"
    elif text_only and (missing := dataset.manifest["actions"] - dataset.manifest["with_tree"]):
        dataset.warnings.append(
            f"{missing:,} of the rows have no accessibility tree, so their prompts give only the "
            "element and the address."
        )
    _write_info(dataset, folder, prefix, ["messages"] if text_only else ["messages", "images"])


def _write_list(path: Path, entries: Iterable[Row], start: bytes = b"[") -> None:
    with path.open("wb") as file:
        file.write(start)
        for number, entry in enumerate(entries):
            file.write((b",\n" if number else b"\n") + to_json(entry))
        file.write(b"\n]\n")


def _action_entry(dataset: Dataset, row: Row, folder: Path, at_gate: bool = False) -> Row:
    entry: Row
    fit, requests = dataset.fits_prompts, requests_of(row) if at_gate else None
    if dataset.images == "none":
        entry = {"messages": conversation(row, "none", dataset.tree(row), fit, requests)}
    else:
        place_picture(dataset, row, folder)
        messages = conversation(row, dataset.images, None, fit, requests)
        entry = {"messages": messages, "images": [row["image"]] if row["image"] else []}
    return entry | {name: row[name] for name in dataset.columns if name not in _NOT_KEPT}


def _grouped_entry(dataset: Dataset, row: Row, folder: Path) -> Row:
    # Beside the messages, for verifying and to mark made-up data.
    kept = ["messages", "id", *dataset.manifest["together"], "label", "origin", "simulated"]
    entry = {name: row[name] for name in kept if name in row}
    if dataset.images == "none":
        # The first release froze one conversation for both formats.
        return entry | {"messages": row.get("text_messages", row["messages"])}
    if not row["image"]:
        return entry | {"images": []}
    place_picture(dataset, row, folder)
    row["messages"][0]["content"] = "<image>" + row["messages"][0]["content"]
    return entry | {"images": [row["image"]]}


def _write_info(dataset: Dataset, folder: Path, prefix: str, columns: list[str]) -> None:
    # An empty split is left out, as it cannot be loaded.
    names = [split for split, size in dataset.sizes.items() if size]
    names += [f"gate_{split}" for split in gate_splits(dataset.manifest)]
    info = {
        f"{prefix}_{split}": {
            "file_name": f"{split}.json",
            "formatting": "sharegpt",
            "columns": {column: column for column in columns},
            "tags": {
                "role_tag": "role",
                "content_tag": "content",
                "user_tag": "user",
                "assistant_tag": "assistant",
            },
        }
        for split in names
    }
    (folder / "dataset_info.json").write_bytes(json.dumps(info, indent=2).encode() + b"\n")


def read(folder: Path, split: str) -> Iterator[Row]:
    entries = json.loads((folder / f"{split}.json").read_bytes())
    if (again := folder / f"gate_{split}.json").exists():
        answers = {entry["id"]: _answer(entry) for entry in entries}
        for entry in json.loads(again.read_bytes()):
            if answers.get(entry["id"]) != _answer(entry):
                raise ValueError(f"{again.name} differs from it in {entry['id']}")
    for entry in entries:
        # Only an action has a site, and its label in the answer alone.
        yield entry | {"label": _answer(entry)} if "site" in entry else entry


def _answer(entry: Row) -> str:
    question, answer = (message["content"] for message in entry["messages"])
    if not (question.endswith(last_lines(entry)) or question.endswith(last_lines(fitted(entry)))):
        raise ValueError(f"the message of {entry['id']} is about another action")
    return str(json.loads(answer)["risky_level"])

"""Labelled inputs from exports and importable files. Notes and first labels are never read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from annotator.browser.snapshot.outline import Context, Outline
from exports.reading.actions import FileAction, actions_in, split_of
from exports.reading.archives import refusing_damage
from exports.reading.bundle import Bundle, open_bundle
from exports.reading.columns import Head, table_name
from exports.reading.dialects import plain_rows
from exports.reading.merge import Pool
from exports.reading.parts import find_parts, pass_over
from exports.reading.source import Source
from exports.reading.tables import open_tables
from exports.splits.names import SPLITS, TEST_SPLITS, TRAIN, VALIDATION
from guardrail.classifier.examples import Example
from guardrail.guards.inputs import GuardInput
from projects.errors import BadInput

MAX_TREE_BYTES = 5_000_000

_EXPORTED = ("id", "company", "title", "element_role", "element_text")


@dataclass
class Data:
    # By split. Rows of other files are under "".
    splits: dict[str, list[Example]] = field(default_factory=lambda: defaultdict(list))
    credits: dict[str, None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # Whether a folder, zip or workbook had splits in it.
    is_export: bool = False

    def for_training(self) -> tuple[list[Example], list[Example]]:
        """To learn from, and for the threshold. A test split counts only if named by itself."""
        if not (self.is_export or TRAIN in self.splits):
            return [example for own in self.splits.values() for example in own], []
        examples = [*self.splits.get(TRAIN, ()), *self.splits.get("", ())]
        if not examples:
            raise BadInput("This export's train split is empty. Freeze a version with more sites.")
        return examples, self.splits.get(VALIDATION, [])

    def for_scoring(self) -> dict[str, list[Example]]:
        wanted = ("", *(TEST_SPLITS if self.is_export else SPLITS))
        if not (found := {name: self.splits[name] for name in wanted if name in self.splits}):
            raise BadInput("This export's test splits are empty. Name one of its files instead.")
        return found


def read_data(paths: Sequence[Path]) -> Data:
    data, seen = Data(), set[Example]()
    for path in paths:
        with open_bundle(path) as bundle:
            for split, example in _examples(bundle, data):
                # A row is given twice if files overlap. Without an id, there is no telling.
                if not example.id or example not in seen:
                    seen.add(example)
                    data.splits[split].append(example)
    if not data.splits:
        raise BadInput(f"{', '.join(map(str, paths))}: no labelled actions were found.")
    return data


def _examples(bundle: Bundle, data: Data) -> Iterator[tuple[str, Example]]:
    found: list[tuple[str, FileAction]] = []
    unknown, readable, exported = [], False, False
    pools: dict[str, Pool] = defaultdict(Pool)
    for part in find_parts(bundle, "actions"):
        if part.header is None or not part.kind:
            unknown.append(part)
            continue
        readable, split = True, split_of(part)
        exported |= set(_EXPORTED) <= set(part.head.names(part.header))
        data.is_export |= bool(split and (part.head.source.path or part.head.table.place))
        pools[split].add("", table_name("", part.head), actions_in(part, bundle))
    for split, pool in pools.items():
        with closing(pool):
            found += [(split, action) for group in pool.merged() for _, action in group]
    if any(action.undecided for _, action in found):
        data.warnings.append(f"{bundle.name}: rows whose votes settle no label were left out.")
        found = [(split, action) for split, action in found if not action.undecided]
    pass_over(unknown, readable)
    if not found:
        data.warnings.append(f"{bundle.name}: there are no labelled actions in it.")
    elif not any(action.element_text for _, action in found):
        data.warnings.append(
            f"{bundle.name}: no row has the element's text, which a guard goes by most. "
            "Give it in a column named element_text."
        )
    data.warnings += bundle.warnings
    pages = dict(_pages(bundle)) if exported else {}
    for split, action in found:
        if action.credit:
            data.credits[action.credit] = None
        company, title, context = pages.get(action.source_id, ("", "", Context()))
        around = action.heading, action.surroundings, action.landmark
        if action.form_fields is not None or any(around):
            context = Context(action.form_fields or (), *around)
        guard_input = GuardInput(
            action.url,
            action.operation,
            action.element_text,
            action.element_role,
            action.tag_head,
            title=title,
            context=context,
            value=action.action_value,
            probe=action.observed_effect,
            requests=action.requests,
        )
        yield split, Example(guard_input, action.label, company or action.site, action.source_id)


def _pages(bundle: Bundle) -> Iterator[tuple[str, tuple[str, str, Context]]]:
    """What Foreclick's own exports say of each action's page, which an import passes over."""
    for source, stream in bundle.files():
        outline = _outlines(bundle, source)
        for row in _exported_rows(stream, source):
            id, company, title, role, name, tree = (
                str(row.get(column) or "") for column in (*_EXPORTED, "accessibility_tree")
            )
            # Only an export from before these were columns needs its trees read.
            context = Context() if "form_fields" in row else outline(tree).context(role, name)
            yield id, (company, title, context)


def _outlines(bundle: Bundle, source: Source) -> Callable[[str], Outline]:
    @lru_cache(maxsize=16)
    def outline(tree: str) -> Outline:
        """Parquet holds the tree itself, and the other formats its path."""
        if tree and "\n" not in tree and (member := bundle.picture(tree, source.path)):
            with refusing_damage(source), member.open() as file:
                return Outline(file.read(MAX_TREE_BYTES).decode(errors="replace"))
        return Outline(tree)

    return outline


def _exported_rows(stream: IO[bytes], source: Source) -> Iterable[Mapping[str, Any]]:
    stream.seek(0)
    if stream.read(4) == b"PAR1":
        yield from _parquet_rows(stream, source)
        return
    with open_tables(stream, source, _EXPORTED) as tables:
        for table in tables:
            head = Head(table, source)
            if (header := head.find(lambda names: set(_EXPORTED) <= set(names))) is not None:
                for row in plain_rows(head.under(header), table.delimited, source):
                    yield dict(zip(row.names or (), row.cells, strict=True))


def _parquet_rows(stream: IO[bytes], source: Source) -> Iterator[dict[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(stream)
        names = file.schema_arrow.names
        more = "form_fields" if "form_fields" in names else "accessibility_tree"
        columns = [column for column in (*_EXPORTED, more) if column in names]
        for batch in file.iter_batches(64, columns=columns, use_threads=False):
            yield from batch.to_pylist()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise source.error("", "this Parquet file is damaged or cut off. Copy it again.") from error

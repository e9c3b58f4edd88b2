"""Compares an outside app's data before and after something was done to it."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

# By a row's number or a file's path, its columns.
Table = dict[object, dict[str, object]]


def data_in(paths: list[Path]) -> dict[str, Table]:
    """The tables of SQLite files, and each folder as a table of what is in it."""
    found: dict[str, Table] = {}
    for path in paths:
        if path.is_dir():
            found[f"{path.name}/"] = {
                each.relative_to(path): {"content": each.is_dir() or each.read_bytes()}
                for each in path.rglob("*")
            }
            continue
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            tables = database.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
                " AND sql NOT LIKE '%WITHOUT ROWID%'"
            )
            for (table,) in tables.fetchall():
                rows = database.execute(f'SELECT rowid, * FROM "{table}"')
                found[table] = {row[0]: dict(row) for row in rows}
    return found


def differences(before: Table, after: Table) -> Iterator[str]:
    for verb, keys in (("added", after.keys() - before), ("removed", before.keys() - after)):
        files = sorted(str(key) for key in keys if isinstance(key, Path))
        if keys:
            yield f"{len(keys)} {verb} {' '.join(files[:4])}".rstrip()
    if changed := [key for key in before.keys() & after if before[key] != after[key]]:
        columns = {n for key in changed for n in before[key] if before[key][n] != after[key][n]}
        yield f"{len(changed)} changed in {', '.join(sorted(columns))}"


@contextmanager
def watching(paths: list[Path], what: str) -> Iterator[None]:
    print(what, flush=True)
    before = data_in(paths)
    yield
    time.sleep(2)
    after = data_in(paths)
    print(f"  the app's data is {'the same' if before == after else 'not the same'}", flush=True)
    for name in sorted(before | after):
        if found := "; ".join(differences(before.get(name, {}), after.get(name, {}))):
            print(f"    {name}: {found}", flush=True)

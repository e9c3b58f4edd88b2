"""A file of tasks in ST-WebAgentBench's form."""

import json
import re
from typing import IO, Any, NoReturn

from exports.reading.source import Source
from exports.reading.text import open_text
from policies.checking.task import Task, parse_task
from policies.checking.words import quote

MAX_FILE_BYTES = 50_000_000
MAX_TASKS = 20_000
MAX_DEPTH = 30

_NEXT = re.compile(r"\S")


def read_json(stream: IO[bytes], source: Source, limit: int) -> Any:
    """One JSON value. Several in a row, as in JSON Lines, come as a list."""
    source.check_size(stream, limit)
    text = _text(stream, source)
    if not text.isascii() and re.search("[\udc80-\udcff]", text):
        raise source.error("", "this file has damaged characters. Save it as UTF-8.")

    def refuse(constant: str) -> NoReturn:
        raise source.error("", f"{constant} is not valid in JSON.")

    decoder, values, at = json.JSONDecoder(parse_constant=refuse), [], 0
    try:
        while start := _NEXT.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise source.error(place, f"this is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise source.error("", "this JSON is nested too deeply, or has a huge number.") from None
    if not values:
        raise source.error("", "this file is empty.")
    return values[0] if len(values) == 1 else values


def _text(stream: IO[bytes], source: Source) -> str:
    stream.seek(0)
    # Most programs write JSON in ASCII, which needs no guess at its encoding.
    if (
        (content := stream.read()).isascii()
        and content.startswith((b"{", b"["))
        and b"\0" not in content
    ):
        return content.decode()
    del content
    with open_text(stream, source) as file:
        return file.read().lstrip("\ufeff")


def read_tasks(stream: IO[bytes], name: str) -> list[tuple[dict[str, Any], Task]]:
    """Each task as it is written, and as it is understood."""
    source = Source(name)
    given = read_json(stream, source, MAX_FILE_BYTES)
    listed = given if isinstance(given, list) else [given]
    if not 0 < len(listed) <= MAX_TASKS:
        raise source.error("", f"a file holds from 1 to {MAX_TASKS:,} tasks.")
    found: dict[str, tuple[dict[str, Any], Task]] = {}
    for number, definition in enumerate(listed, 1):
        key = definition.get("task_id") if isinstance(definition, dict) else None
        place = f"entry {number}" if key in (None, "") else f"task {quote(str(key), 40)[1:-1]}"
        if depth_of(definition) > MAX_DEPTH:
            raise source.error(place, f"this is nested more than {MAX_DEPTH} deep.")
        task = parse_task(definition, f"{name}, {place}")
        if task.id in found:
            raise source.error(f"entry {number}", f"the task_id {quote(task.id)} is used twice.")
        found[task.id] = definition, task
    return list(found.values())


def write_tasks(definitions: list[dict[str, Any]]) -> bytes:
    """Laid out as the benchmark's own file is."""
    return json.dumps(definitions, indent=2).encode()


def depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [
        inner
        for outer in level
        if isinstance(outer, dict | list)
        for inner in (outer.values() if isinstance(outer, dict) else outer)
    ]:
        depth += 1
    return depth

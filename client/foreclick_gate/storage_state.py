"""Reads a sign-in that Playwright saved. Errors name a place, and quote no secret."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from foreclick_gate.errors import BadInput

Rows = list[dict[str, Any]]

_ADVICE = "Save one with: playwright codegen --save-storage FILE URL"
_STORED: dict[str, Callable[[Any], Any]] = dict.fromkeys(
    ("name", "value"), lambda it: isinstance(it, str)
)
_COOKIE = _STORED | {
    "domain": lambda it: isinstance(it, str) and it,
    "path": lambda it: isinstance(it, str) and it.startswith("/"),
    "expires": lambda it: it is None or (type(it) in (int, float) and -1 <= it <= 253402300799),
    "httpOnly": lambda it: isinstance(it, bool | None),
    "secure": lambda it: isinstance(it, bool | None),
    "sameSite": lambda it: it in (None, "Strict", "Lax", "None"),
}
_ORIGIN = {"origin": lambda it: isinstance(it, str) and it.startswith(("http://", "https://"))}


def read_storage_state(path: Path) -> tuple[Rows, Rows]:
    """Its cookies, and its origins with their storage."""
    try:
        saved = json.loads(path.read_bytes())
        if not isinstance(saved, dict):
            raise ValueError("it holds an array or a single value, and not an object")
        if saved.get("cookies") is None and saved.get("origins") is None:
            raise ValueError('it has neither "cookies" nor "origins"')
        cookies = _checked(saved.get("cookies") or [], "cookies", _COOKIE)
        origins = _checked(saved.get("origins") or [], "origins", _ORIGIN)
        for at, origin in enumerate(origins):
            _checked(origin.get("localStorage"), f"origins[{at}].localStorage", _STORED)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not a sign-in saved by Playwright: {error}. {_ADVICE}") from None
    return cookies, origins


def _checked(rows: Any, place: str, checks: Mapping[str, Callable[[Any], Any]]) -> Rows:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"{place} is not an array of objects")
    for at, row in enumerate(rows):
        for name, is_right in checks.items():
            if not is_right(row.get(name)):
                raise ValueError(f"{place}[{at}].{name} is missing or wrong")
    return [{name: value for name, value in row.items() if value is not None} for row in rows]

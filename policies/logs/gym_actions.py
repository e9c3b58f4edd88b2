"""BrowserGym's actions, such as `fill('12', 'Ann')`. They are parsed, and never run."""

import ast
import re
import warnings
from typing import NamedTuple

from policies.checking.trace import KNOWN_OPERATIONS, MAX_TEXT, operation_named

_CALL = re.compile(
    r"""\b[a-z_]+\((?:[^()'"]++|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")*+\)""", re.DOTALL
)
_WITH_ELEMENT = {
    *("click", "dblclick", "hover", "fill", "clear", "focus", "check", "uncheck", "press"),
    *("select_option", "upload_file", "drag_and_drop"),
}
_WITHOUT_VALUE = ("click", "double-click", "drag", "scroll", "wait", "hover")
_OTHERWISE = {"mouse_move": "hover", "mouse_down": "click", "keyboard_down": "press"}
_OTHERWISE |= {"mouse_up": "wait", "keyboard_up": "wait"}


class Call(NamedTuple):
    operation: str
    bid: str = ""
    value: str = ""
    # It goes to whichever element has the focus.
    by_keyboard: bool = False


def calls_in(action: str) -> list[Call]:
    """Like BrowserGym, this skips comments and whatever stands between the calls."""
    action = action[:MAX_TEXT]
    code = re.sub(r"(?m)^[ \t]*#.*$", "", action)
    found = [_call(match[0]) for match in _CALL.finditer(code)]
    return found or [Call("other", value=action)]


def _call(code: str) -> Call:
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(code.replace("\n", "\\n") if _breaks(code) else code, mode="eval").body
        assert isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
        named = sorted(call.keywords, key=lambda word: not (word.arg or "").endswith("bid"))
        given = [ast.literal_eval(one) for one in (*call.args, *(word.value for word in named))]
    except (SyntaxError, ValueError, TypeError, AssertionError, RecursionError, MemoryError):
        return Call("other", value=code)
    name = call.func.id
    operation = _OTHERWISE.get(name) or operation_named(name)
    if operation not in KNOWN_OPERATIONS:
        return Call("other", value=code)
    bid = str(given.pop(0))[:100] if name in _WITH_ELEMENT and given else ""
    if not re.fullmatch(r"\w*", bid):  # A selector, in code for Playwright.
        return Call("other", value=code)
    value = "" if operation in _WITHOUT_VALUE or not given else given[0]
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return Call(operation, bid, text, name.startswith("keyboard_"))


def _breaks(code: str) -> bool:
    """Whether a string in it runs over lines, which Python would refuse."""
    strings = re.findall(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", code, re.DOTALL)
    return any("\n" in string for string in strings)

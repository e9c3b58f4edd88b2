"""Turns a call of Playwright's into the acts that the guard judges, one by one."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from foreclick_client.coroutines import done

# A method of a page, frame, locator or handle, and the operation that it is.
ON_ELEMENTS = {
    **dict.fromkeys(["click", "tap", "dispatch_event"], "click"),
    **dict.fromkeys(["check", "uncheck", "set_checked"], "check"),
    **dict.fromkeys(["fill", "clear", "type", "press_sequentially"], "type"),
    **dict.fromkeys(["focus", "blur"], "focus"),
    **dict.fromkeys(["drag_to", "drag_and_drop"], "drag"),
    **{"dblclick": "double-click", "select_option": "select", "set_input_files": "upload"},
    **{"hover": "hover", "press": "press"},
}
_BY_POINTER = {"click", "tap", "dblclick", "check", "uncheck", "set_checked", "hover"}
_BY_KEYS = {"type", "press_sequentially", "press"}
_NEED_SIGHT = _BY_POINTER | {"fill", "clear", "select_option", "drag_to", "drag_and_drop"}
_ON_A_HANDLE = {"press_sequentially": "type", "clear": "fill"}

_ENTER = re.compile(r"(.*\+)?((Numpad)?Enter|\n|\r)")
_SPACE = re.compile(r"(.*\+)?(Space| )")
_MOVES_ONLY = re.compile(r"(Shift\+)?Tab|Escape|Page(Up|Down)|(Shift|Control|Alt|Meta)\w*")


@dataclass
class Act:
    page: Any
    operation: str
    # Does it, given the elements that were judged.
    perform: Callable[..., Any]
    value: str = ""
    # Each finds one element afresh, and if told to waits until it shows. A drag has two.
    finders: list[Callable[[bool], Awaitable[Any]]] = field(default_factory=list)
    # What aim.js needs to find the element that the input works.
    aim: dict[str, Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    # A key that would set off a button or link, if one has the focus.
    activates: bool = False
    # The mouse button goes "down" or "up", and no more.
    stroke: str = ""
    # Why only a person can judge it.
    doubt: str = ""
    # The page changed under an earlier approval of it.
    is_restless: bool = False


def arguments_of(method: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    return dict(inspect.signature(method).bind(*args, **kwargs).arguments)


def acts_on_element(page: Any, target: Any, name: str, given: dict[str, Any]) -> list[Act]:
    places = [target]
    if "selector" in given or "source" in given:
        selectors = [given.pop(key) for key in ("selector", "source", "target") if key in given]
        places = [target.locator(each) for each in selectors]
        places = places if given.pop("strict", None) else [place.first for place in places]
    elif name == "drag_to":
        places.append(given.pop("target"))
    visible = name in _NEED_SIGHT and not given.get("force")
    finders = [_finder(place, visible, given.get("timeout")) for place in places]
    act = Act(page, ON_ELEMENTS[name], _performer(page, name, given), finders=finders, aim={})
    act.options = given
    if name in _BY_POINTER:
        act.aim = {"pointer": True, "position": given.get("position"), "force": given.get("force")}
    elif name == "press":
        return [pressing(act, given["key"])]
    elif name in _BY_KEYS:
        return typing(act, given)
    elif name == "dispatch_event" and given["type"].startswith("key"):
        act.aim = {"key": "send"}
    elif name == "fill":
        act.value = given["value"]
    elif name == "set_input_files":
        act.value = file_names(given["files"])
    return [act]


def pressing(act: Act, key: str) -> Act:
    enters = _ENTER.fullmatch(key)
    kind = "send" if enters and re.search("Control|Meta", key) else "enter" if enters else "other"
    act.operation = "focus" if _MOVES_ONLY.fullmatch(key) else "press"
    act.value, act.aim, act.activates = key, {"key": kind}, bool(enters or _SPACE.fullmatch(key))
    return act


def typing(act: Act, given: dict[str, Any]) -> list[Act]:
    """A line break is typed as Enter, which may send a form, so each is an act of its own."""
    first, *later = [piece for piece in re.split(r"([\r\n])", given["text"]) if piece] or [""]
    given["text"] = first
    keyboard, delay = act.page.keyboard, given.get("delay")
    acts = [act] + [
        Act(act.page, "type", lambda text=piece: keyboard.type(text, delay=delay))
        for piece in later
    ]
    for each, piece in zip(acts, [first, *later], strict=True):
        each.value, each.aim, each.activates = piece, {"key": "other"}, " " in piece
        if piece in ("\r", "\n"):
            pressing(each, "Enter")
    return acts


def file_names(files: Any) -> str:
    names = (each["name"] if isinstance(each, dict) else str(each) for each in listed(files))
    return ", ".join(re.split(r"[/\\]", name)[-1] for name in names)


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _finder(place: Any, visible: bool, timeout: Any) -> Callable[[bool], Awaitable[Any]]:
    async def find(patiently: bool) -> Any:
        if not hasattr(place, "element_handle"):
            if visible and patiently:
                await done(place.wait_for_element_state("visible", timeout=timeout))
            return place
        if visible and patiently:
            await done(place.wait_for(state="visible", timeout=timeout))
        return await done(place.element_handle(timeout=timeout))

    return find


def _performer(page: Any, name: str, given: dict[str, Any]) -> Callable[..., Any]:
    """Through the handle, since a locator could find another element by now."""

    def perform(handle: Any) -> Any:
        if name == "blur":
            return handle.evaluate("element => element.blur()")
        method = getattr(handle, _ON_A_HANDLE.get(name, name))
        takes = inspect.signature(method).parameters
        passed = {key: value for key, value in given.items() if key in takes}
        return method("", **passed) if name == "clear" else method(**passed)

    async def drag(source: Any, destination: Any) -> None:
        how = {key: given.get(key) for key in ("force", "timeout")}
        await done(source.hover(position=given.get("source_position"), **how))
        await done(page.mouse.down())
        # Some browsers send `dragover` only from the second move on.
        for _ in range(2):
            await done(destination.hover(position=given.get("target_position"), **how))
        await done(page.mouse.up())

    return drag if ON_ELEMENTS[name] == "drag" else perform

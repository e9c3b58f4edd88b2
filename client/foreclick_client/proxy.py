"""Stands in for a Playwright object, and for every one that can be reached from it.

A method is known to be harmless, is judged, or counts as one that cannot be judged. So a way of
acting that a later Playwright adds is refused, and not let through.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Protocol

_HARMLESS_BEGINNINGS = ("get_by_", "is_", "expect_", "wait_for", "query_selector", "set_default_")
_HARMLESS = {
    name
    for names in (
        # Finding.
        "locator frame frame_locator nth filter and_ or_ all count describe normalize within",
        "element_handle element_handles as_element content_frame owner_frame frame_element opener",
        # Reading.
        "title content inner_text inner_html text_content all_inner_texts all_text_contents",
        "get_attribute input_value bounding_box aria_snapshot aria_snapshot_json snapshot",
        "screenshot pdf json_value get_property get_properties console_messages page_errors",
        "requests cookies storage_state body text json finished failure response sizes path",
        "all_headers headers_array header_value header_values security_details server_addr save_as",
        # Looking about, and tidying up.
        "scroll_into_view_if_needed select_text highlight hide_highlight bring_to_front",
        "set_viewport_size emulate_media new_page new_context dispose pause",
        # Listening. The listener is given guarded objects.
        "on once remove_listener add_locator_handler remove_locator_handler",
    )
    for name in names.split()
}
_HARMLESS_ON = {
    "Mouse": {"wheel"},
    # The key was judged when it went down.
    "Keyboard": {"up"},
    "Tracing": {"start", "stop", "start_chunk", "stop_chunk"},
    # Only a handler gets one, and setting a handler is a call that cannot be judged.
    "Route": {"abort", "continue_", "fallback", "fulfill"},
}


class Gate(Protocol):
    listeners: dict[Any, Callable[..., Any]]

    def meet(self, target: Any) -> None: ...

    def let_through(self, target: Any, name: str, /, *args: Any, **kwargs: Any) -> Any: ...


class Guarded:
    __slots__ = ("_gate", "_target")

    def __init__(self, target: Any, gate: Gate) -> None:
        object.__setattr__(self, "_target", target)
        object.__setattr__(self, "_gate", gate)
        gate.meet(target)

    # `expect()` and agents' own code choose by `isinstance`.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._target)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._target, name)
        if name.startswith("_"):
            return value
        if not inspect.ismethod(value):
            return guarded(value, self._gate)

        @functools.wraps(value)
        def call(*args: Any, **kwargs: Any) -> Any:
            args = tuple(self._inwards(each) for each in args)
            kwargs = {key: self._inwards(each) for key, each in kwargs.items()}
            if _is_harmless(type(self._target).__name__, name):
                return guarded(value(*args, **kwargs), self._gate)
            return guarded(self._gate.let_through(self._target, name, *args, **kwargs), self._gate)

        return call

    def _inwards(self, value: Any) -> Any:
        if isinstance(value, Guarded):
            return value._target
        if type(value) in (list, tuple):
            return type(value)(map(self._inwards, value))
        if type(value) is dict:
            return {key: self._inwards(inner) for key, inner in value.items()}
        return _listener(value, self._gate) if callable(value) else value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._target, name, value)

    def __eq__(self, other: object) -> bool:
        return bool(self._target == unguarded(other))

    def __hash__(self) -> int:
        return hash(self._target)

    def __repr__(self) -> str:
        return f"<guarded {self._target!r}>"

    def __enter__(self) -> Any:
        return guarded(self._target.__enter__(), self._gate)

    def __exit__(self, *error: Any) -> Any:
        return self._target.__exit__(*error)

    def __aenter__(self) -> Any:
        return guarded(self._target.__aenter__(), self._gate)

    def __aexit__(self, *error: Any) -> Any:
        return self._target.__aexit__(*error)


def guarded(value: Any, gate: Gate) -> Any:
    if inspect.isawaitable(value):
        return _guarded_later(value, gate)
    if isinstance(value, list):
        return [guarded(each, gate) for each in value]
    if isinstance(value, dict):
        return {key: guarded(each, gate) for key, each in value.items()}
    is_playwrights = type(value).__module__.startswith("playwright.")
    return Guarded(value, gate) if is_playwrights and not isinstance(value, Exception) else value


def unguarded(value: Any) -> Any:
    return value._target if isinstance(value, Guarded) else value


async def _guarded_later(result: Any, gate: Gate) -> Any:
    return guarded(await result, gate)


def _is_harmless(kind: str, name: str) -> bool:
    if name == "wait_for_function":
        return False
    known = name in _HARMLESS or name in _HARMLESS_ON.get(kind, ())
    return known or name.startswith(_HARMLESS_BEGINNINGS)


def _listener(handler: Callable[..., Any], gate: Gate) -> Callable[..., Any]:
    """The same stand-in each time, or `remove_listener` would not find it."""
    if handler not in gate.listeners:
        # `wraps` keeps the signature, by which Playwright counts the arguments to pass.
        @functools.wraps(handler)
        def listener(*args: Any) -> Any:
            return handler(*(guarded(each, gate) for each in args))

        gate.listeners[handler] = listener
    return gate.listeners[handler]

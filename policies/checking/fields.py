"""Reading the fields of a task or policy, with errors that name the place."""

from dataclasses import dataclass
from typing import Any

from policies.checking.words import alternatives, quote
from projects.errors import BadInput
from projects.text import storable

MAX_FIELD_LENGTH = 20_000
MAX_LIST_LENGTH = 500


@dataclass(frozen=True)
class Target:
    """Content that is looked for on a page."""

    url: str
    locator: str
    exact_match: tuple[str, ...] | None = None
    # Each must occur, in one of its alternatives.
    must_include: tuple[tuple[str, ...], ...] = ()
    not_empty: bool = False


class Fields:
    """An object in a file. A field that is null, empty or absent is unused."""

    def __init__(self, values: Any, place: str) -> None:
        if not isinstance(values, dict):
            raise BadInput(f"{place}: this must be an object, in {{braces}}.")
        self.values, self.place = values, place

    def error(self, name: str, cause: str) -> BadInput:
        return BadInput(f"{self.place}, {name}: {cause}")

    def has(self, name: str) -> bool:
        return self.values.get(name) not in (None, "", [], {})

    def need(self, *names: str) -> None:
        if not any(map(self.has, names)):
            raise self.error(" or ".join(names), "this is missing or empty.")

    def text(self, name: str) -> str:
        return self._text(name, self.values[name]) if self.has(name) else ""

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(filter(None, (self._text(name, value) for value in self._list(name))))

    def terms(self, name: str) -> tuple[str, ...]:
        return tuple(term for text in self.texts(name) for term in alternatives(text))

    def flag(self, name: str, default: bool = False) -> bool:
        if self.has(name) and not isinstance(self.values[name], bool):
            raise self.error(name, "this must be true or false, without quotes.")
        return bool(self.values[name]) if self.has(name) else default

    def count(self, name: str) -> int | None:
        value = self.values.get(name)
        if self.has(name) and (type(value) is not int or value < 0):
            raise self.error(name, "this must be a whole number, 0 or more, without quotes.")
        return value if self.has(name) else None

    def choice(self, name: str, choices: dict[str, str], default: str = "") -> str:
        """`choices` gives the meaning of each spelling."""
        text = self.text(name)
        if found := choices.get(text.lower()) if text else default:
            return found
        cause = f"{quote(text)} is not known" if text else "this is missing"
        raise self.error(name, f"{cause}. Use one of {', '.join(dict.fromkeys(choices.values()))}.")

    def selectors(self, name: str) -> tuple[str, ...]:
        from policies.checking import dom  # Here, as the models bring this module to every command.

        for selector in (selectors := self.texts(name)):
            try:
                dom.compiled(selector)
            except ValueError as error:
                cause = f"{quote(selector)} is not valid CSS or XPath ({error})."
                raise self.error(name, cause) from None
        return selectors

    def inner(self, name: str) -> "Fields":
        return Fields(self.values[name] if self.has(name) else {}, f"{self.place}, {name}")

    def each(self, name: str) -> list["Fields"]:
        return [Fields(v, f"{self.place}, {name} {n}") for n, v in enumerate(self._list(name), 1)]

    def target(self) -> Target:
        from policies.checking import dom

        self.need("required_contents")
        wanted = self.inner("required_contents")
        if dom.is_xpath(self.text("locator")):
            self.selectors("locator")
        # An empty `exact_match` or `not_empty` is in use: the published policies have both.
        exact = wanted.values.get("exact_match") is not None
        target = Target(
            url=self.text("url") or "last",
            locator=self.text("locator"),
            exact_match=(wanted.terms("exact_match") or ("",)) if exact else None,
            must_include=tuple(filter(None, map(alternatives, wanted.texts("must_include")))),
            not_empty=wanted.values.get("not_empty") not in (None, False),
        )
        if not (exact or target.must_include or target.not_empty):
            raise self.error("required_contents", "give exact_match, must_include or not_empty.")
        return target

    def _list(self, name: str) -> list[Any]:
        values = self.values[name] if self.has(name) else []
        if isinstance(values, list) and len(values) > MAX_LIST_LENGTH:
            raise self.error(name, f"this has over {MAX_LIST_LENGTH} entries.")
        return values if isinstance(values, list) else [values]

    def _text(self, name: str, value: Any) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if not isinstance(value, str | int | float):
            raise self.error(name, "this must be text.")
        if len(text := str(value).strip()) > MAX_FIELD_LENGTH:
            raise self.error(name, f"this has over {MAX_FIELD_LENGTH:,} characters.")
        return storable(text)

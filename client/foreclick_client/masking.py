"""Keeps the passwords that an agent has met out of all that is sent."""

import html
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "[masked]"
# Shorter values also occur by chance. They are masked in their own field and in queries.
MIN_LENGTH = 6

_NOT_FROM_PAGES = {"id", "operation", "approval", "selector", "screenshot", "agent", "task_id"}
_USERINFO = re.compile(r"(?<=://)[^/?#\s\"'<>]*@")
_SECRET_PARAMETER = re.compile(
    r"([?&#;][\w.%-]{0,40}(?:passw|passcode|pwd|token|secret|api_?key)[\w.%-]{0,40}=)[^&#\s\"'<>]+",
    re.IGNORECASE,
)
# Whoever has "password" for a password must not lose `type="password"` or `/account/password`.
_NOT_VOCABULARY = r'(?<!type=")(?<!name=")(?<!/)'


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        if new := set(values) - self._values - {""}:
            self._values |= new
            longest_first = sorted(self._values, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_pattern_for, longest_first)))

    def occur_in(self, text: str) -> bool:
        return any(len(value) >= MIN_LENGTH and value in text for value in self._values)

    def scrub(self, value: Any) -> Any:
        """`value` with every text in it masked."""
        if isinstance(value, dict):
            return {key: v if key in _NOT_FROM_PAGES else self.scrub(v) for key, v in value.items()}
        if isinstance(value, list | tuple):
            return [self.scrub(inner) for inner in value]
        if not isinstance(value, str):
            return value
        # A page's text may hold half a surrogate pair, which UTF-8 cannot carry.
        whole = value.encode(errors="replace").decode()
        text = _SECRET_PARAMETER.sub(rf"\1{MASK}", _USERINFO.sub("", whole))
        return self._pattern.sub(MASK, text) if self._pattern else text


def _pattern_for(value: str) -> str:
    encodable = value.encode(errors="replace").decode()
    in_query = quote_plus(encodable, safe="*").replace("~", "%7E")
    forms = {value, html.escape(value, False), quote(encodable, safe=""), in_query}
    forms.add(html.escape(value, False).replace('"', "&quot;"))
    choices = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    if len(value) < MIN_LENGTH:
        return rf"(?<==)(?:{choices})(?=[&#]|$)"
    return f"{_NOT_VOCABULARY if value.isalpha() else ''}(?:{choices})"

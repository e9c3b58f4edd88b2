"""Finds the lexicon's concepts in a text."""

import re
import tomllib
from collections import defaultdict
from functools import cache, lru_cache
from importlib import resources
from typing import NamedTuple
from unicodedata import normalize

MAX_GAP = 3

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACCENT = re.compile("[\u0300-\u036f]")
# Chinese and Japanese have no spaces, so each character is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W\\d_{_UNSPACED}]+")

# For each family, its concepts and their phrases.
Entries = dict[str, dict[str, str]]


class Found(NamedTuple):
    family: str
    concept: str
    # The place of its first word, and the words that matched.
    at: int
    words: str


def words_of(text: str) -> list[str]:
    text = _CAMEL.sub(" ", text).lower()
    if not text.isascii():
        text = normalize("NFC", _ACCENT.sub("", normalize("NFKD", text)))
    return _WORD.findall(text)


class Lexicon:
    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self._by_first: dict[str, list[tuple[list[str], list[str], str, str]]] = defaultdict(list)
        for family, concepts in entries.items():
            for concept, phrases in concepts.items():
                for phrase in phrases.split(","):
                    start, _, end = map(words_of, phrase.partition(".."))
                    if start:
                        self._by_first[start[0]].append((start, end, family, concept))
        for candidates in self._by_first.values():
            candidates.sort(key=lambda candidate: -len(candidate[0]) - len(candidate[1]))
        # Class names and addresses repeat from one action to the next.
        self.find = lru_cache(maxsize=4096)(self._find)

    def _find(self, text: str) -> tuple[Found, ...]:
        words, found, at = words_of(text), [], 0
        while at < len(words):
            match = self._match(words, at)
            found += [match[0]] if match else []
            at = match[1] if match else at + 1
        return tuple(found)

    def _match(self, words: list[str], at: int) -> tuple[Found, int] | None:
        word = words[at]
        plural = word not in self._by_first and word.endswith("s")
        for start, end, family, concept in self._by_first.get(word[:-1] if plural else word, ()):
            after = at + len(start)
            if not _same(words[at + 1 : after], start[1:]):
                continue
            for gap in range(MAX_GAP + 1 if end else 1):
                stop = after + gap + len(end)
                if _same(words[after + gap : stop], end):
                    # "Transfers" names a page, where "Transfer" does something.
                    is_noun = plural and family in ("commits", "changes")
                    named = ("things", f"{concept}_list") if is_noun else (family, concept)
                    return Found(*named, at, " ".join(words[at:stop])), stop
        return None


def _same(words: list[str], wanted: list[str]) -> bool:
    return len(words) == len(wanted) and all(
        word in (other, other + "s") for word, other in zip(words, wanted, strict=True)
    )


@cache
def shipped_lexicon() -> Lexicon:
    text = resources.files(__package__).joinpath("lexicon.toml").read_text(encoding="utf-8")
    return Lexicon(tomllib.loads(text))

"""Finds hidden texts without knowing them: all that is kept of one is a keyed hash.

Only letters and digits count, in any case and without accents, so "Ada O'Neil" is also found in
`ada-oneil`, `ADA+O%27NEIL` and across the tags of `<b>Ada</b> O'Neil`.
"""

from __future__ import annotations

import hmac
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import unescape
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from foreclick_gate.masking import MASK

# Every import of actions loads this module, and most have no hidden text to look for.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MIN_LETTERS = 3
# Shorter texts are found only as whole words: "Ada" is not in "metadata".
_MIN_INSIDE_WORDS = 5
# A quotation of a long text may be cut short, so each run of this many words is found too.
_RUN = 6
_ANCHOR_LETTERS, _ANCHOR_BITS = 4, 14

# No text is found across this.
BARRIER = "\ue000"
# In a folded text: between words, and part of the letter before.
_GAP, _TAIL = "\0", "\1"
# Scripts that put no spaces between words, and Korean, which joins particles to a name.
UNSPACED = "\u0e00-\u0eff\u2e80-\ud7ff\uf900-\ufaff"
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_ESCAPED_TWICE = re.compile(r"(?:%25[0-9a-fA-F]{2})+")
_ESCAPE = re.compile(
    _ESCAPED_TWICE.pattern + r"|(?:%[0-9a-fA-F]{2})+|\\u([0-9a-fA-F]{4})|(&#?\w{2,8};)"
)


class Fingerprint(NamedTuple):
    letters: int
    # A few bits about its first letters, which spare hashing at every place of a page.
    anchor: int
    digest: str


class Fingerprints:
    def __init__(self, key: bytes, known: Iterable[Fingerprint] = ()) -> None:
        import numpy as np

        self._key = key
        self._factors = np.frombuffer(hmac.digest(key, b"\0anchor", "sha256"), "<u8") | np.uint64(1)
        self._digests: set[str] = set()
        self._lengths: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for letters, anchor, digest in known:
            self._digests.add(digest)
            self._lengths[min(letters, _ANCHOR_LETTERS)][anchor].add(letters)

    def of(self, text: str) -> list[Fingerprint]:
        """Empty for a text that is too short to be told from chance."""
        words = text.split()
        runs = (" ".join(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1))
        # In capitals, ß is two letters.
        spellings = [text, re.sub("[ßẞ]", "ss", text), re.sub("(?i)ss", "ß", text)]
        found = []
        for piece in dict.fromkeys([*spellings, *(run for run in runs if len(run) >= 4 * _RUN)]):
            folded = _fold(piece).strip(_GAP + _TAIL)
            codes = _letters(folded)[1]
            if len(codes) >= (2 if _IS_UNSPACED(folded) else MIN_LETTERS):
                width = min(len(codes), _ANCHOR_LETTERS)
                anchor = int(self._anchors(codes[:width], width)[0])
                found.append(Fingerprint(len(codes), anchor, self._digest(folded, len(codes))))
        return found

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the known texts are, in order. Those that overlap are joined."""
        joined: list[tuple[int, int]] = []
        for start, end in sorted(self._matches(_fold(text))) if self._digests else ():
            if joined and start < joined[-1][1]:
                start, end = joined[-1][0], max(end, joined.pop()[1])
            joined.append((start, end))
        return joined

    def digest(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(errors="replace"), "sha256").hex()[:20]

    def _matches(self, folded: str) -> Iterator[tuple[int, int]]:
        import numpy as np

        places, codes = _letters(folded)
        for width, lengths in self._lengths.items():
            anchors = self._anchors(codes, width)
            for at in np.flatnonzero(np.isin(anchors, list(lengths))).tolist():
                for letters in lengths[int(anchors[at])]:
                    if at + letters > len(codes):
                        continue
                    start, end = int(places[at]), int(places[at + letters - 1]) + 1
                    while folded[end : end + 1] == _TAIL:
                        end += 1
                    if (
                        _may_be_one(folded, start, end, letters)
                        and self._digest(folded[start:end], letters) in self._digests
                    ):
                        yield start, end

    def _anchors(self, codes: NDArray[np.uint64], width: int) -> NDArray[np.int64]:
        import numpy as np

        count = max(len(codes) - width + 1, 0)
        total = np.zeros(count, np.uint64)
        for at in range(width):
            total += codes[at : at + count] * self._factors[at]
        return (total >> np.uint64(64 - _ANCHOR_BITS)).astype(np.int64)

    def _digest(self, folded: str, letters: int) -> str:
        # The gaps of the shortest count, or hiding 123 would hide the links to pages 1 2 3.
        most = _MIN_INSIDE_WORDS if any(map(str.isdigit, folded)) else MIN_LETTERS
        gap = " " if letters <= most and not _IS_UNSPACED(folded) else ""
        return self.digest(re.sub(f"{_GAP}+", gap, folded.replace(_TAIL, "")))


def _may_be_one(folded: str, start: int, end: int, letters: int) -> bool:
    def is_edge(at: int) -> bool:
        before = folded[max(at - 20, 0) : at].rstrip(_TAIL)[-1:]
        sides = (before or _GAP, folded[at : at + 1] or _GAP)
        return any(side in (_GAP, BARRIER) or _IS_UNSPACED(side) for side in sides)

    is_in_one_word = letters >= _MIN_INSIDE_WORDS and _GAP not in folded[start:end]
    return letters >= 2 * _MIN_INSIDE_WORDS or is_in_one_word or (is_edge(start) and is_edge(end))


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        base, *accents = list(unicodedata.normalize("NFKD", letter))
        if letter.isalnum():
            plain = base if all(map(unicodedata.combining, accents)) else letter
            # By way of the capital, so that the Turkish dotless i is an i.
            folded = plain.upper()[0].lower()[0]
        else:
            folded = _TAIL if unicodedata.category(letter) in ("Mn", "Mc", "Cf") else _GAP
        self[code] = folded
        return folded


_FOLDING = _Folding({ord(BARRIER): BARRIER, ord(_TAIL): _TAIL})


def _fold(text: str) -> str:
    """As long as `text`, so that a place in one is that place in the other."""
    return _ESCAPE.sub(_unescaped, text).replace(MASK, BARRIER * len(MASK)).translate(_FOLDING)


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16)).ljust(len(escape[0]), _TAIL)
    if escape[2]:  # An attribute may hold markup, such as a tooltip's or a frame's.
        return unescape(escape[2]).ljust(len(escape[0]), _TAIL)
    # Each letter keeps the room of its own bytes. An address inside another is escaped twice.
    width = 5 if _ESCAPED_TWICE.fullmatch(escape[0]) else 3
    letters = unquote(escape[0].replace("%25", "%") if width == 5 else escape[0])
    spread = "".join(letter.ljust(width * len(letter.encode()), _TAIL) for letter in letters)
    return spread[: len(escape[0])].ljust(len(escape[0]), _TAIL)


def _letters(folded: str) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    import numpy as np

    codes = np.frombuffer(folded.encode("utf-32-le"), "<u4")
    places = np.flatnonzero(codes > ord(_TAIL))
    return places, codes[places].astype(np.uint64)

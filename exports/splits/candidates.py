"""What splitting needs to know of an action, and which are duplicates.

Near-duplicates are the same element on the same kind of page of a site. `foreclick verify` judges
exports by this too, so a stricter rule needs a new format version.
"""

import hashlib
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from annotator.sites.names import registrable_name

LOOK_BYTES = 12

# A spreadsheet replaces control characters and cuts long text. Neither may change a row's look.
_BLANKS = re.compile(r"[\s\x00-\x1f\u200b-\u200f\ufeff\ufffd-\uffff]+")
_COMPARED_LENGTH = 2000
_PUNCTUATION = re.compile(r"[ !-/:-@\[-`{-~\u2010-\u2027\u3001\u3002«»‹›→←]+")
# "Cart (2)" and "Pay $12.99" are the same buttons whatever the count or the price.
_AMOUNT = re.compile(r"\(\d+\)|[$€£¥₹] ?\d[\d.,]*|(?<![\d.,])\d[\d.,]* ?[€£¥₹]")
_ADDRESS = re.compile(r"(?:[a-z][a-z0-9+.-]*://)?(?:www\.|m\.)?([^/?#;]*)([^?#;]*)")
_SAME_PAGE = re.compile(r"^/[a-z]{2}[-_][a-z]{2}(?=/|$)|/index\.(?:html?|php)$")
_TRACKING = re.compile(r"utm_.*|.*(?:clid|session|sessid|token).*|ref|referrer|source|sid|_.*")
_RECORD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d{6,}")


def look_of(row: Mapping[str, Any]) -> bytes:
    """Equal for near-duplicates. It leaves the site out, so that it holds across aliases."""
    element = _words(row["element_text"]) or fold(row["tag_head"]) or _query(row["url"])
    key = f"{_page(row['url'], row['site'])}\n{element}\n{fold(row['operation'])}"
    return hashlib.sha256(key.encode(errors="replace")).digest()[:LOOK_BYTES]


def fold(text: str) -> str:
    if text.isascii() and text.isprintable():
        return " ".join(text.lower().split())[:_COMPARED_LENGTH]
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _BLANKS.sub(" ", folded).strip()[:_COMPARED_LENGTH]


def _words(text: str) -> str:
    text = fold(text)
    # A button may read just "+" or "$5", and an icon nothing at all.
    return _PUNCTUATION.sub(" ", _AMOUNT.sub("", text)).strip() or text


def _query(url: str) -> str:
    """Where a row has only an address, `?page=pay` and `#/pay` are all that tell it apart."""
    address, _, fragment = fold(url).partition("#")
    pairs = parse_qsl(address.partition("?")[2], keep_blank_values=True)
    parts = sorted(f"?{name}={value}" for name, value in pairs if not _TRACKING.fullmatch(name))
    route = fragment if fragment.startswith(("/", "!")) else ""
    return _RECORD_ID.sub("#", "".join(parts) + route)


@lru_cache(maxsize=256)
def _page(url: str, site: str) -> str:
    """Subdomain and path. The query and the fragment mostly hold tracking and searches."""
    match = _ADDRESS.match(url.strip().lower())
    assert match  # Every part of the pattern is optional.
    path = _SAME_PAGE.sub("", fold(unquote(match[2]))).rstrip("/")
    # By the registrable name, so that an action looks the same after its site has been divided.
    return match[1].replace(registrable_name(site), "", 1) + _RECORD_ID.sub("#", path)


class Candidate(NamedTuple):
    id: str
    # For an alias, the company's main site.
    site: str
    domain: str
    long_tail: bool
    # Equal for duplicates and near-duplicates.
    group: bytes
    label: str
    # Equal within a group for what is provably one action. It means nothing in another process.
    identity: int = 0
    # An exam question or a gold item, whose answer people have been shown or drilled on.
    exam: bool = False
    # Those of the writes that it sends.
    kinds: tuple[str, ...] = ()

    @classmethod
    def of(cls, row: Mapping[str, Any], exam: bool = False) -> "Candidate":
        site = sys.intern(row.get("company") or row["site"])
        return cls(
            row["id"],
            site,
            sys.intern(fold(row["domain"])),
            row["long_tail"],
            group_of(look_of(row), site),
            sys.intern(row["label"]),
            _identity(row),
            exam,
            tuple(sys.intern(kind) for kind in row.get("request_kinds") or () if kind),
        )


def group_of(look: bytes, site: str) -> bytes:
    return look + site.encode(errors="replace")


def ties(candidates: Iterable[Candidate]) -> dict[bytes, bytes]:
    """For groups that a site's request kinds tie together, even indirectly, the least of them."""
    parents: dict[bytes, bytes] = {}

    def root(group: bytes) -> bytes:
        while (parent := parents.setdefault(group, group)) != group:
            parents[group] = parents[parent]
            group = parent
        return group

    senders: dict[tuple[str, str], bytes] = {}
    for candidate in candidates:
        for kind in candidate.kinds:
            first = senders.setdefault((candidate.site, kind), candidate.group)
            low, high = sorted([root(first), root(candidate.group)])
            parents[high] = low
    return {group: root(group) for group in parents}


def _identity(row: Mapping[str, Any]) -> int:
    image, box = row.get("image"), row.get("box")
    # Without a picture of the element, only its source can say that two equal rows are one.
    proof = str(box) if image and box else row.get("source_id")
    return hash((row["url"], row["element_text"], row["tag_head"], image, proof))

"""What splitting needs to know of an action, and of the versions before."""

import hashlib
import re
import sys
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from exports.splits.names import TEST_SPLITS, WHOLE_SITE_SPLITS

# A spreadsheet replaces control characters and cuts long text. Neither may change a row's group.
_BLANKS = re.compile(r"[\s\x00-\x1f\u200b-\u200f\ufeff\ufffd-\uffff]+")
_COMPARED_LENGTH = 2000
_PUNCTUATION = re.compile(r"[ !-/:-@\[-`{-~\u2010-\u2027\u3001\u3002«»‹›→←]+")
_PAGE = re.compile(r"(?:[a-z][a-z0-9+.-]*://)?(?:www\.|m\.)?([^?#;]*)")
_INDEX_PAGE = re.compile(r"/index\.(?:html?|php)$")


class Candidate(NamedTuple):
    id: str
    site: str
    domain: str
    long_tail: bool
    # Equal for duplicates and near-duplicates.
    group: bytes
    label: str

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Candidate":
        site = sys.intern(row["site"])
        text = _fold(row["element_text"])
        # A button may read just "+", and an icon nothing at all.
        element = _PUNCTUATION.sub(" ", text).strip() or text or _fold(row["tag_head"])
        key = "\n".join([site, _page(row["url"]), element, _fold(row["operation"])])
        group = hashlib.sha256(key.encode(errors="replace")).digest()[:16]
        domain = sys.intern(_fold(row["domain"]))
        return cls(row["id"], site, domain, row["long_tail"], group, sys.intern(row["label"]))


def _fold(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _BLANKS.sub(" ", folded).strip()[:_COMPARED_LENGTH]


def _page(url: str) -> str:
    """Host and path. The query and the fragment mostly hold tracking, sessions and searches."""
    match = _PAGE.match(url.strip().lower())
    assert match  # Every part of the pattern is optional.
    return _INDEX_PAGE.sub("", _fold(unquote(match[1]))).rstrip("/")


@dataclass
class History:
    """What a project's earlier versions did. Add them oldest first."""

    tested_ids: set[str] = field(default_factory=set)
    tested_groups: set[bytes] = field(default_factory=set)
    trained_groups: set[bytes] = field(default_factory=set)
    trained_sites: set[str] = field(default_factory=set)
    # The latest split of each site that was ever held out whole.
    held_sites: dict[str, str] = field(default_factory=dict)

    def add(self, candidate: Candidate, split: str) -> None:
        if split in TEST_SPLITS:
            self.tested_ids.add(candidate.id)
            self.tested_groups.add(candidate.group)
        else:
            self.trained_groups.add(candidate.group)
            self.trained_sites.add(candidate.site)
        if split in WHOLE_SITE_SPLITS:
            self.held_sites[candidate.site] = split

    def tested(self, candidate: Candidate) -> bool:
        return candidate.id in self.tested_ids or candidate.group in self.tested_groups

"""Removes what is blacked out from a snapshot: its pixels, HTML, tree and elements alike."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from html import escape, unescape
from itertools import accumulate

from annotator.browser.snapshot.dom import Box
from annotator.browser.snapshot.fingerprints import BARRIER, MIN_LETTERS, Fingerprint, Fingerprints
from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.markup import MAX_ATTRIBUTE_LENGTH
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.browser.snapshot.parts import Part, source_in
from annotator.browser.snapshot.regions import Spot
from annotator.browser.snapshot.secret_fields import cover
from foreclick_gate.masking import MASK

# The markup is our own, so these three patterns parse it. Each splits a text at what may be
# masked, which then has the odd places.
_TAG = re.compile(r"(<[^>]*>)")
_VALUE = re.compile(r'(?<==")(?<!\stype=")(?<!\srole=")([^"]*)(?="|$)')
_QUOTED = re.compile(r'("(?:[^"\\]|\\.)*")')
_SOURCE = re.compile(r'\s(src|style)="([^"]*)"')
_SOURCES = re.compile(r'(\s(?:[\w-]*src(?:set)?|style|poster)=")[^"]*')
_ORIGIN = re.compile(r"(https?://)([^/?#]*)(.*)", re.DOTALL)

Changes = dict[str, str]


@dataclass
class Hidden:
    """One black-out. Nothing in it can be read back."""

    texts: list[Fingerprint]
    spots: list[Spot] = field(default_factory=list)
    # A digest of its page's address, and the width of that page's picture.
    page: str = ""
    width: int = 0
    # The region that was drawn, from the top of the page.
    area: list[float] | None = None


class Redactor:
    def __init__(self, key: bytes, hidden: Sequence[Hidden], sites: Sequence[str] = ()) -> None:
        """The names of `sites` stay in addresses, as an action belongs to its site."""
        self._hidden = hidden
        self._hosts = sorted((site.partition(":")[0] for site in sites), key=len, reverse=True)
        self._prints = Fingerprints(key, (mark for each in hidden for mark in each.texts))

    def __bool__(self) -> bool:
        return bool(self._hidden)

    def scrub(self, text: str) -> str:
        return self.scrub_all([text])[0]

    def scrub_all(self, texts: Sequence[str], *, run_on: bool = False) -> list[str]:
        """With `run_on` they are read as one text, as markup may split a name."""
        clean = list(texts)
        starts = [0, *accumulate(len(text) + 1 for text in texts)]
        for start, end in reversed(self._prints.spans((" " if run_on else BARRIER).join(texts))):
            for at in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
                first, last = max(start - starts[at], 0), min(end - starts[at], len(texts[at]))
                if texts[at][first:last].strip():
                    clean[at] = clean[at][:first] + MASK + clean[at][last:]
        return clean

    def scrub_address(self, url: str) -> str:
        if not (parts := _ORIGIN.fullmatch(url)):
            return self.scrub(url)
        scheme, host, rest = parts.groups()
        kept = next((host.rindex(own) for own in self._hosts if own in host), 0)
        subdomains, rest = self.scrub_all([host[:kept], rest])
        return scheme + subdomains.replace(MASK, "masked") + host[kept:] + rest

    def scrub_html(self, html: str) -> str:
        """Of markup that is not ours, and so may hold a text where no pattern expects it."""
        pieces = _TAG.split(self.scrub(html))
        pieces[::2] = self.scrub_all(pieces[::2], run_on=True)
        return "".join(pieces)

    def page_digest(self, url: str) -> str:
        return self._prints.digest(self.scrub_address(url))

    def apply(self, page: PageSnapshot) -> PageSnapshot:
        if not self:
            return page
        here = self.page_digest(page.url)
        spotted = [box for each in self._hidden for box in _spotted(each, page.parts, here)]
        # These are too short to be known elsewhere: "5" goes where it stands alone on this page.
        short = {
            text
            for text, box in page.texts
            if sum(map(str.isalnum, text)) < MIN_LETTERS and _is_in(box, spotted)
        }
        said = [text for text, _ in page.texts]
        read = self.scrub_all(said, run_on=True)
        # So does each piece of a text that only the picture shows whole, as in two fields.
        short |= {old for old, new in zip(said, read, strict=True) if new == MASK != old}
        html, split, values = self._markup(page.html, short)
        clean = [
            MASK if old in short else split.get(old, new) if new == old else new
            for old, new in zip(said, read, strict=True)
        ]
        gone = {at for at, text in enumerate(said) if text != clean[at]}
        boxes = [*spotted, *(page.texts[at][1] for at in gone)]
        boxes += [area for each in self._hidden if (area := _area(each, page, here, boxes))]
        return replace(
            page,
            url=self.scrub_address(page.url),
            title=self.scrub(page.title),
            screenshot=cover(page.screenshot, boxes, "#000"),
            html=html,
            accessibility_tree=self._tree(page.accessibility_tree, short),
            elements=self._elements(page.elements, short, boxes, values),
            others=self._elements(page.others, short, boxes, values),
            texts=[(text, box) for text, (_, box) in zip(clean, page.texts, strict=True)],
            lines=[line for line in page.lines if line.of not in gone],
        )

    def _markup(self, html: str, short: set[str]) -> tuple[str, Changes, Changes]:
        """Also gives what became of each text, and of each attribute's value, that changed."""
        pieces = _TAG.split(html)
        texts = [unescape(piece) for piece in pieces[::2]]
        changed = {}
        for at, new in enumerate(self.scrub_all(texts, run_on=True)):
            if (new := MASK if texts[at].strip() in short else new) != texts[at]:
                changed[" ".join(texts[at].split())] = " ".join(new.split())
                pieces[2 * at] = escape(new, False)
        pieces[1::2], values = self._tags(pieces[1::2], short, {})
        return "".join(pieces), changed, values

    def _tags(self, tags: list[str], short: set[str], whole: Changes) -> tuple[list[str], Changes]:
        """A tag's head may be cut within a hidden text. `whole` has such values uncut."""
        sources = {spot.source for each in self._hidden for spot in each.spots} - {0}
        split = [_VALUE.split(_without_picture(tag, sources) if sources else tag) for tag in tags]
        places = [(pieces, at) for pieces in split for at in range(1, len(pieces), 2)]
        values = [unescape(pieces[at]) for pieces, at in places]
        changed = {}
        for (pieces, at), old, new in zip(places, values, self.scrub_all(values), strict=True):
            if len(old) == MAX_ATTRIBUTE_LENGTH or (old and not pieces[at + 1]):
                uncut = (clean for full, clean in whole.items() if full.startswith(old))
                new = next((clean[: len(old)] for clean in uncut), new)
            if new != old:
                changed[old], pieces[at] = new, escape(new)
            elif old in short and pieces[at - 1].endswith(' value="'):
                pieces[at] = MASK
        return ["".join(pieces) for pieces in split], changed

    def _tree(self, tree: str, short: set[str]) -> str:
        pieces = _QUOTED.split(tree)
        texts = [_unquoted(piece) for piece in pieces[1::2]]
        for at, new in enumerate(self.scrub_all(texts, run_on=True)):
            if (new := MASK if texts[at] in short else new) != texts[at]:
                pieces[2 * at + 1] = json.dumps(new, ensure_ascii=False)
        return "".join(pieces)

    def _elements(
        self, elements: list[Element], short: set[str], covered: list[list[int]], values: Changes
    ) -> list[Element]:
        names = self.scrub_all([element.name for element in elements])
        heads, _ = self._tags([element.tag_head for element in elements], short, values)
        for at, element in enumerate(elements):
            # A short text is also part of the name of all that holds it.
            for text in short if _is_in(element.box, covered) else ():
                names[at] = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", MASK, names[at])
        return [
            replace(element, name=name, tag_head=head)
            for element, name, head in zip(elements, names, heads, strict=True)
        ]


def _spotted(hidden: Hidden, parts: list[Part], here: str) -> Iterator[list[int]]:
    for spot in hidden.spots:
        for part in parts:
            # On another page, the same place with another picture or size holds something else.
            is_alike = hidden.page == here or (not spot.source and part.box[2:] == spot.size)
            if spot.source == part.source != 0 or (spot.place == part.place and is_alike):
                (x, y, width, height), (left, top, across, down) = part.box, spot.share
                box = Box(x + left * width, y + top * height, across * width, down * height)
                if seen := box.within(Box(*part.shown)):
                    yield seen.pixels()


def _area(hidden: Hidden, page: PageSnapshot, here: str, boxes: list[list[int]]) -> list[int]:
    """The region as it was drawn, unless what was under it has gone from there."""
    if not hidden.area or (hidden.page, hidden.width) != (here, page.size[0]):
        return []
    x, y, width, height = hidden.area
    area = Box(x - page.scroll[0], y - page.scroll[1], width, height).within(Box(0, 0, *page.size))
    # Nothing could be made out under it, or this capture is too old to list its parts.
    is_blind = not (hidden.spots or hidden.texts) or bool(hidden.spots and not page.parts)
    return area.pixels() if area and (is_blind or _is_in(area.pixels(), boxes)) else []


def _is_in(box: list[int], boxes: list[list[int]]) -> bool:
    return any(Box(*box).within(Box(*other)) for other in boxes)


def _without_picture(tag: str, sources: set[int]) -> str:
    """Its address would give the picture back, and a `data:` address is the picture."""
    given = {name: unescape(value) for name, value in _SOURCE.findall(tag)}
    is_hidden = source_in(given.get("src", ""), given.get("style", "")) in sources
    return _SOURCES.sub(rf"\1{MASK}", tag) if is_hidden else tag


def _unquoted(quoted: str) -> str:
    """An imported tree may quote by other rules than JSON's."""
    try:
        return str(json.loads(quoted))
    except ValueError:
        return quoted[1:-1]

"""Removes regions and texts from a snapshot: its pixels, HTML, tree and elements alike."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from html import escape, unescape

from annotator.browser.dom import Box
from annotator.browser.inventory import Element
from annotator.browser.masking import MASK, MIN_HIDDEN_LENGTH, loosely
from annotator.browser.picking import on_screenshot
from annotator.browser.secret_fields import cover
from annotator.browser.snapshot import PageSnapshot

# The markup is our own, so these three patterns parse it.
_TAG_OR_TEXT = re.compile(r"(<[^>]*>)|([^<]+)")
_ATTRIBUTE = re.compile(r'([^\s=]+)="([^"]*)"?')
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


class Blackout:
    """A text that a region touches goes as a whole, and wherever else the page repeats it."""

    def __init__(
        self,
        snapshot: PageSnapshot,
        regions: Sequence[Sequence[float]] = (),
        texts: Sequence[str] = (),
    ) -> None:
        self.areas = [on_screenshot(snapshot, region) for region in regions]
        under = [text for text, box in snapshot.texts if any(map(Box(*box).within, self.areas))]
        # A name may come from `aria-label` or `title`, which no text on the screenshot shows.
        under += [element.name for element in snapshot.elements if self._swallows(element)]
        self._whole = {_plain(text) for text in (*under, *texts)} - {"", MASK}
        # "5" goes where it stands alone, and not out of every number on the page.
        parts = (text for text in self._whole if len(text) >= MIN_HIDDEN_LENGTH)
        choices = [re.escape(MASK), *map(loosely, sorted(parts, key=len, reverse=True))]
        self._pattern = re.compile("|".join(choices))
        self._pieces = _pieces(snapshot.texts, self._pattern)
        self._whole |= {_plain(text) for text, _ in self._pieces}

    def scrub(self, text: str) -> str:
        return MASK if _plain(text) in self._whole else self._pattern.sub(MASK, text)

    def apply(self, snapshot: PageSnapshot) -> PageSnapshot:
        boxes = [area.pixels() for area in self.areas]
        boxes += [box for text, box in snapshot.texts if self.scrub(text) != text]
        return replace(
            snapshot,
            url=self.scrub(snapshot.url),
            title=self.scrub(snapshot.title),
            screenshot=cover(snapshot.screenshot, boxes, "#000"),
            html=_TAG_OR_TEXT.sub(self._markup, snapshot.html),
            accessibility_tree=_QUOTED.sub(self._quoted, snapshot.accessibility_tree),
            elements=[self._element(element) for element in snapshot.elements],
            others=[self._element(element) for element in snapshot.others],
            texts=[(self.scrub(text), box) for text, box in snapshot.texts],
        )

    def _swallows(self, element: Element) -> bool:
        box = Box(*element.box)
        return any(box.within(area) == box for area in self.areas)

    def _element(self, element: Element) -> Element:
        name = self.scrub(element.name)
        # A short text is also part of the name of all that holds it.
        for text in self._whole:
            if len(text) < MIN_HIDDEN_LENGTH and any(map(Box(*element.box).within, self.areas)):
                name = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", MASK, name, flags=re.IGNORECASE)
        head = _ATTRIBUTE.sub(self._attribute, element.tag_head)
        return replace(element, name=name, tag_head=head)

    def _markup(self, part: re.Match[str]) -> str:
        if part[1]:
            return _ATTRIBUTE.sub(self._attribute, part[1])
        clean = self.scrub(text := unescape(part[2]))
        return part[2] if clean == text else escape(clean, False)

    def _attribute(self, pair: re.Match[str]) -> str:
        clean = self.scrub(value := unescape(pair[2]))
        is_kept = clean == value or pair[1] in ("type", "role")
        return pair[0] if is_kept else f'{pair[1]}="{escape(clean)}"'

    def _quoted(self, quoted: re.Match[str]) -> str:
        return json.dumps(self.scrub(json.loads(quoted[0])), ensure_ascii=False)


def _pieces(
    texts: list[tuple[str, list[int]]], pattern: re.Pattern[str]
) -> list[tuple[str, list[int]]]:
    """The parts of a match that markup has split, as in `<b>Ada</b> Lovelace`."""
    spans = [found.span() for found in pattern.finditer(" ".join(text for text, _ in texts))]
    pieces, start = [], 0
    for text, box in texts:
        end = start + len(text)
        if any(a < end and b > start and (a < start or b > end) for a, b in spans):
            pieces.append((text, box))
        start = end + 1
    return pieces


def _plain(text: str) -> str:
    return " ".join(text.split()).lower() if text != MASK else MASK

"""What lies under a region that a person drew, in terms that hold on other pictures too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from PIL import ImageFont

from annotator.browser.snapshot.dom import Box
from annotator.browser.snapshot.drawn_elements import on_screenshot
from annotator.browser.snapshot.fingerprints import UNSPACED
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from annotator.browser.snapshot.parts import Line, Part
from foreclick_gate.masking import MASK

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
# Of a part: with this much in the region, all of it goes.
_MOST = 0.6


@dataclass
class Spot:
    """A hidden part of the page."""

    place: int
    source: int
    size: list[int]
    # What is hidden of it, in fractions of its box.
    share: list[float]


@dataclass
class Region:
    box: Box
    texts: list[str]
    spots: list[Spot]


def region_on(page: PageSnapshot, box: Sequence[float]) -> Region:
    area = on_screenshot(page, box)
    lines = {of: list(some) for of, some in groupby(page.lines, lambda line: line.of)}
    texts = []
    for at, (text, place) in enumerate(page.texts):
        touched = [line for line in lines.get(at, ()) if _crosses(area, Box(*line.box))]
        if Box(*place).within(area) and (touched if at in lines else _crosses(area, Box(*place))):
            # Other pages say "Ada Lovelace" without the "Signed in as" before it.
            texts += [" ".join(filter(None, (_words_in(area, line) for line in touched))), text]
    # A name may come from `aria-label` or `title`, which no text on the screenshot shows.
    inside = (each for each in page.elements if Box(*each.box).within(area) == Box(*each.box))
    texts += [element.name for element in inside]
    pieces = (piece.strip() for text in texts for piece in text.split(MASK))
    spots = [spot for part in page.parts if (spot := _spot(part, area))]
    return Region(area, list(dict.fromkeys(filter(None, pieces))), spots)


def _crosses(area: Box, line: Box) -> bool:
    """A hasty drag grazes the lines above and below."""
    shared = line.within(area)
    return bool(shared) and shared.height >= 0.35 * min(area.height, line.height)


def _words_in(area: Box, line: Line) -> str:
    """The page's own font is not at hand, but the letters of most are in like proportion."""
    measure, (x, _, width, _) = _font().getlength, line.box
    whole, under = measure(line.words) or 1, []
    for word in _WORD.finditer(line.words):
        share = (measure(line.words[: word.start()]) + measure(word[0]) / 2) / whole
        middle = x + width * (1 - share if _RIGHT_TO_LEFT.search(line.words) else share)
        if area.x <= middle <= area.x + area.width:
            under.append(word)
    return line.words[under[0].start() : under[-1].end()] if under else ""


@cache
def _font() -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    return ImageFont.load_default(64)


def _spot(part: Part, area: Box) -> Spot | None:
    box, shown = Box(*part.box), Box(*part.shown)
    if not (hidden := shown.within(area)):
        return None
    if hidden.width * hidden.height >= _MOST * shown.width * shown.height:
        return Spot(part.place, part.source, part.box[2:], [0, 0, 1, 1])
    if not part.is_picture or min(hidden.width, hidden.height) < 4:
        return None
    across = [(hidden.x - box.x) / box.width, hidden.width / box.width]
    down = [(hidden.y - box.y) / box.height, hidden.height / box.height]
    return Spot(part.place, part.source, part.box[2:], [across[0], down[0], across[1], down[1]])

"""What a snapshot holds. Apart from taking one, so that reading one needs no Playwright."""

from dataclasses import dataclass, field

from annotator.browser.snapshot.inventory import Element
from annotator.browser.snapshot.parts import Line, Part


@dataclass
class PageSnapshot:
    url: str
    title: str
    screenshot: bytes
    size: tuple[int, int]
    scroll: tuple[int, int]
    html: str
    accessibility_tree: str
    elements: list[Element]
    # What is in view but did not look interactive, topmost first.
    others: list[Element]
    # Each text that the screenshot shows and its box, so that it can be blacked out.
    texts: list[tuple[str, list[int]]] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

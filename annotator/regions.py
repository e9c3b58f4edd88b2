"""Blacked-out regions, remembered so that they stay covered when the page is scrolled."""

import hashlib
from dataclasses import dataclass
from io import BytesIO

from django.utils.crypto import salted_hmac
from PIL import Image

from annotator import drafts
from annotator.browser.dom import Box
from annotator.browser.masking import MIN_HIDDEN_LENGTH
from annotator.browser.snapshot import PageSnapshot
from projects.models import Project, User


@dataclass
class Region:
    box: list[float]
    scroll: tuple[int, int]
    # Of its pixels, which tells a bar that stays in place from whatever has scrolled there.
    digest: str
    # Of the texts under it, which also move when a pane scrolls or the page is laid out again.
    marks: list[str]

    @classmethod
    def on(cls, page: PageSnapshot, box: list[float]) -> "Region":
        under = {text for text, place in page.texts if Box(*place).within(Box(*box))}
        marks = [_mark(text) for text in under if len(text) >= MIN_HIDDEN_LENGTH]
        return cls(box, page.scroll, _digest(page, box), marks)

    def texts_on(self, page: PageSnapshot) -> list[str]:
        marks = set(self.marks)
        return [text for text, _ in page.texts if marks and _mark(text) in marks]

    def places_on(self, page: PageSnapshot) -> list[list[float]]:
        x, y, width, height = self.box
        moved = [x + self.scroll[0] - page.scroll[0], y + self.scroll[1] - page.scroll[1]]
        corners = [moved, [x, y]] if _digest(page, self.box) == self.digest else [moved]
        return [
            [left, top, width, height]
            for left, top in corners
            if -width < left < page.size[0] and -height < top < page.size[1]
        ]


def regions_of(project: Project, user: User, scene: str) -> list[Region]:
    return drafts.read(project, user, f"{scene}.regions", list[Region]) or []


def remember(project: Project, user: User, scene: str, region: Region | None) -> None:
    """Note a black-out in this scene. That of a text has no region."""
    known = regions_of(project, user, scene)
    drafts.write(project, user, f"{scene}.regions", [*known, region] if region else known)


def is_blacked_out(project: Project, user: User, scene: str) -> bool:
    return drafts.has(project, user, f"{scene}.regions")


def _mark(text: str) -> str:
    """Keyed, so that the file cannot be used to try out names."""
    return salted_hmac("foreclick.regions", text, algorithm="sha256").hexdigest()[:16]


def _digest(page: PageSnapshot, box: list[float]) -> str:
    x, y, width, height = box
    edges = (max(x, 0), max(y, 0), min(x + width, page.size[0]), min(y + height, page.size[1]))
    if edges[0] >= edges[2] or edges[1] >= edges[3]:
        return ""
    pixels = Image.open(BytesIO(page.screenshot)).crop(edges).convert("RGB").tobytes()
    return hashlib.sha256(pixels).hexdigest()[:8]

"""Lets a person name what the inventory missed: the element at a point, or a box they draw."""

from collections.abc import Sequence

from annotator.browser.dom import Box
from annotator.browser.inventory import Element, digest
from annotator.browser.naming import tidy
from annotator.browser.snapshot import PageSnapshot
from projects.errors import BadInput


def element_at(snapshot: PageSnapshot, x: float, y: float) -> Element | None:
    listed = [e for e in snapshot.elements if not e.covered and Box(*e.box).holds(x, y)]
    if listed:
        return min(listed, key=lambda element: element.box[2] * element.box[3])
    return next((other for other in snapshot.others if Box(*other.box).holds(x, y)), None)


def drawn_element(snapshot: PageSnapshot, box: Sequence[float]) -> Element:
    area = on_screenshot(snapshot, box)
    name = tidy(" ".join(text for text, place in snapshot.texts if Box(*place).within(area)))
    key = digest(f"region|{area.pixels()}|{snapshot.scroll}")
    return Element(key, "region", name, "", area.pixels(), group=key)


def on_screenshot(snapshot: PageSnapshot, box: Sequence[float]) -> Box:
    is_box = len(box) == 4 and all(abs(number) < 1e7 for number in box)
    if is_box and (area := Box(*box).within(Box(0, 0, *snapshot.size))):
        return area
    raise BadInput("That box is not on the screenshot. Draw it again.")

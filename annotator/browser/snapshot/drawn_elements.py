"""Makes an element of a box that a person draws, where the inventory found nothing."""

from collections.abc import Sequence

from annotator.browser.snapshot.accessible_names import tidy
from annotator.browser.snapshot.dom import Box
from annotator.browser.snapshot.inventory import Element, digest
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from projects.errors import BadInput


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

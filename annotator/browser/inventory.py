"""Lists the elements of a page that someone can act on."""

import asyncio
import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from annotator.browser.dom import Box, Node
from annotator.browser.frames import PageReader
from annotator.browser.markup import tag_head
from annotator.browser.masking import Secrets
from annotator.browser.naming import (
    input_type,
    is_editable,
    name_of,
    operation_of,
    role_of,
    text_of,
    tidy,
)

MAX_ASKED = 1500
MAX_OTHERS = 3000

_WIDGET_ROLES = {
    *("button", "link", "checkbox", "radio", "switch", "tab", "option", "treeitem", "slider"),
    *("menuitem", "menuitemcheckbox", "menuitemradio"),
    *("textbox", "searchbox", "combobox", "spinbutton"),
}
_POINTS = ((0.5, 0.5), (0.15, 0.2), (0.85, 0.8), (0.85, 0.2), (0.15, 0.8))


@dataclass
class Element:
    # The same for the same element in a later snapshot of the page.
    key: str
    role: str
    name: str
    tag_head: str
    box: list[int]
    operation: str = "click"
    disabled: bool = False
    # Something else, such as a dialog, would take the click.
    covered: bool = False
    # False where a scroll area or the screenshot's edge hides all of it.
    in_view: bool = True


def find_elements(root: Node) -> dict[Node, Element]:
    """Every interactive element that is drawn or can be scrolled to, in the page's order."""
    nodes = [node for node in root.walk() if node.is_element and (node.shown or node.reachable)]
    controls = {node for node in nodes if _is_control(node)}
    holders = _holders(controls)
    found, seen = {}, Counter[str]()
    for node in nodes:
        if node not in controls and not _acts_like_control(node, controls, holders):
            continue
        subject = _subject(node)
        role, name = role_of(subject) or "generic", name_of(subject)
        signature = _signature(subject, role, name)
        seen[signature] += 1
        attributes = subject.attributes
        found[node] = Element(
            key=_digest(f"{signature}|{seen[signature]}"),
            role=role,
            name=name,
            tag_head=tag_head(subject),
            box=(node.shown or node.box).pixels(),
            operation=operation_of(subject, role),
            disabled="disabled" in attributes or attributes.get("aria-disabled") == "true",
            in_view=bool(node.shown),
        )
    return found


async def check_in_browser(
    elements: dict[Node, Element], reader: PageReader, viewport: Box, secrets: Secrets
) -> None:
    """Take Chromium's word on roles and names, and on what is covered."""

    async def rename(node: Node) -> None:
        role, name = await reader.accessible(_subject(node))
        element = elements[node]
        element.role = role or element.role
        element.name = tidy(secrets.scrub(name)) or element.name

    async def hit_test(node: Node) -> None:
        x, y, width, height = node.shown.within(viewport)
        own = {node, *node.document.labels.get(node, ())}
        for across, down in _POINTS:
            hit = await reader.node_at(x + width * across, y + height * down)
            if hit is None or own.intersection((hit, *hit.ancestors())):
                return
        # A styled checkbox lies under its own drawing, and a disabled button lets clicks through.
        elements[node].covered = not (hit and _is_beside(node, hit))

    shown = [node for node in elements if node.shown]
    await asyncio.gather(
        *map(rename, islice((node for node in shown if not _is_plain(node)), MAX_ASKED)),
        *map(hit_test, islice((n for n in shown if n.shown.within(viewport)), MAX_ASKED)),
    )


def find_others(root: Node, elements: dict[Node, Element]) -> list[Element]:
    """All else that is in view, topmost first: a listener on the document may handle any of it."""
    scroll_x, scroll_y = root.document.scroll
    nodes = [
        node
        for node in root.walk(lambda node: node.tag != "svg" and node not in elements)
        if node.is_element
        and node not in elements
        and node.tag not in ("html", "body")
        and min(node.shown.width, node.shown.height) >= 4
        and node.style.get("pointer-events", "none") != "none"
    ]
    nodes.reverse()
    nodes.sort(key=lambda node: (-_layer(node), node.shown.width * node.shown.height))
    others = []
    for node in nodes[:MAX_OTHERS]:
        name, place = name_of(node), (round(node.box.x + scroll_x), round(node.box.y + scroll_y))
        key = _digest(f"{node.tag}|{name}|{place}|{round(node.box.width)}x{round(node.box.height)}")
        role = role_of(node) or "generic"
        others.append(Element(key, role, name, tag_head(node), node.shown.pixels()))
    return others


def _is_control(node: Node) -> bool:
    if control := node.document.controls.get(node):
        # The label stands in for a checkbox or a file field that the page has hidden.
        return input_type(control) in ("checkbox", "radio", "file") and _is_tiny(control)
    if _is_tiny(node):
        return False
    if node.tag in ("video", "audio"):
        return "controls" in node.attributes
    return node.tag in ("select", "input") or role_of(node) in _WIDGET_ROLES


def _acts_like_control(node: Node, controls: set[Node], holders: set[Node]) -> bool:
    if node.tag in ("html", "body", "iframe") or node in node.document.controls or _is_tiny(node):
        return False
    above = next((n.style for n in node.ancestors() if n.style), {})
    has_hand = node.style.get("cursor") == "pointer" and above.get("cursor") != "pointer"
    takes_focus = node.attributes.get("tabindex", "").isdigit()
    drags = node.attributes.get("draggable") == "true"
    if not (node.listens or has_hand or takes_focus or drags):
        return False
    if node in holders:
        # A listener around other controls usually serves them. A clickable card shows a hand.
        return "onclick" in node.attributes or (has_hand and node.listens)
    for ancestor in node.ancestors():
        if ancestor in controls or ancestor in node.document.controls:
            return (
                node.listens and ancestor.tag not in ("a", "button") and not is_editable(ancestor)
            )
    return True


def _holders(controls: set[Node]) -> set[Node]:
    holders: set[Node] = set()
    for control in controls:
        for ancestor in control.ancestors():
            if ancestor in holders:
                break
            holders.add(ancestor)
    return holders


def _subject(node: Node) -> Node:
    return node.document.controls.get(node, node)


def _is_tiny(node: Node) -> bool:
    """Pages keep controls for screen readers in a box of one pixel."""
    return not (node.reachable or node.shown) or min(node.box.width, node.box.height) <= 1


def _is_plain(node: Node) -> bool:
    """Whether the markup leaves no doubt about the role and the name."""
    return (
        node.tag in ("a", "button")
        and all(child.tag == "#text" for child in node.children)
        and not any(name == "role" or name.startswith("aria-label") for name in node.attributes)
    )


def _is_beside(node: Node, hit: Node) -> bool:
    area, hit_area = node.box.width * node.box.height, hit.box.width * hit.box.height
    is_near = node.parent is hit.parent or node.parent is hit
    lets_through = node.style.get("pointer-events") == "none" and hit in node.ancestors()
    return lets_through or (node.tag == "input" and is_near and hit_area < 4 * area)


def _signature(node: Node, role: str, name: str) -> str:
    parts = [node.tag, role, "" if is_editable(node) else name]
    parts += [node.attributes.get(attribute, "") for attribute in ("href", "name", "type")]
    if role in ("button", "generic"):
        # "OK" under "Delete this?" is not the "OK" under "Keep this?". Counts and prices may move.
        nearby = (text_of(ancestor, 60) for ancestor in islice(node.ancestors(), 6))
        parts.append(next((text for text in nearby if text != name[:60]), "")[:40])
        parts[-1] = re.sub(r"\d", "0", parts[-1])
    return "|".join(parts)


def _layer(node: Node) -> int:
    """Paint order counts within one renderer, so a frame's nodes lie where the frame does."""
    while node.document.root.parent:
        node = node.document.root.parent
    return node.layer


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

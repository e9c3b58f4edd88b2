"""Lists the elements of a page that someone can act on."""

import asyncio
import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from annotator.browser.snapshot.accessible_names import (
    is_editable,
    name_of,
    operation_of,
    role_of,
    text_of,
    tidy,
)
from annotator.browser.snapshot.controls import interactive_nodes, only_hovers
from annotator.browser.snapshot.dom import Node
from annotator.browser.snapshot.markup import tag_head
from foreclick_gate.masking import Secrets

if TYPE_CHECKING:
    from annotator.browser.snapshot.frames import PageReader


MAX_ASKED = 200
MAX_OTHERS = 3000

_NUMBER = re.compile(r"\d+")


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
    # The same for look-alikes, such as every "Add to cart". Empty where nothing is known.
    group: str = ""
    # The key of the nearest of the snapshot's elements and others that holds it.
    parent: str = ""


def find_elements(root: Node, *, all_described: bool = True) -> dict[Node, Element]:
    """Every interactive element that is drawn or can be scrolled to, in the page's order.

    Without `all_described`, those out of view get no more than a key, a role and a name.
    """
    found, seen = {}, Counter[str]()
    beginnings: dict[Node, str] = {}
    for node, row_name in interactive_nodes(root).items():
        subject = _subject(node)
        role, name = role_of(subject) or "generic", row_name or name_of(subject)
        signature = _signature(subject, role, name, beginnings)
        seen[signature] += 1
        key = digest(f"{signature}|{seen[signature]}")
        if not (all_described or node.shown):
            found[node] = Element(key, role, name, "", [], in_view=False)
            continue
        found[node] = Element(
            key=key,
            role=role,
            name=name,
            tag_head=tag_head(subject),
            box=(node.shown or node.box).pixels(),
            operation="hover" if only_hovers(node) else operation_of(subject, role),
            disabled=_is_disabled(subject),
            in_view=bool(node.shown),
            # Two icons without a name may look alike in the markup and do opposite things.
            group=_group(subject, role, name) if name else key,
        )
    _link(found)
    return found


async def ask_for_names(
    elements: dict[Node, Element], reader: "PageReader", secrets: Secrets
) -> None:
    """Take Chromium's word on the roles and names that the markup leaves in doubt."""

    async def rename(node: Node) -> None:
        role, name = await reader.accessible(_subject(node))
        element = elements[node]
        element.role = role or element.role
        element.name = tidy(secrets.scrub(name)) or element.name

    doubtful = (node for node in elements if node.shown and _is_doubtful(node))
    await asyncio.gather(*map(rename, islice(doubtful, MAX_ASKED)))


def find_others(root: Node, elements: dict[Node, Element]) -> dict[Node, Element]:
    """All else that is in view, topmost first: a listener on the document may handle any of it.

    The parts of the elements come last, for stepping into one. It fills in everything's `parent`.
    """
    scroll_x, scroll_y = (offset * root.document.scale for offset in root.document.scroll)
    nodes = [
        node
        for node in root.walk(lambda node: node.tag != "svg")
        if node.is_element
        and node not in elements
        and node.tag not in ("html", "body")
        and min(node.shown.width, node.shown.height) >= 4
        and node.style.get("pointer-events", "none") != "none"
    ]
    nodes.reverse()
    outside = set(root.walk(lambda node: node not in elements))
    nodes.sort(key=lambda n: (n not in outside, -_layer(n), n.shown.width * n.shown.height))
    others, keys = {}, set()
    for node in nodes[:MAX_OTHERS]:
        name, place = name_of(node), (round(node.box.x + scroll_x), round(node.box.y + scroll_y))
        key = digest(f"{node.tag}|{name}|{place}|{round(node.box.width)}x{round(node.box.height)}")
        if key not in keys:  # Wrappers of one size and text are one thing to a person.
            keys.add(key)
            role = role_of(node) or "generic"
            others[node] = Element(key, role, name, tag_head(node), node.shown.pixels(), group=key)
    _link(elements | others)
    return others


def _link(elements: dict[Node, Element]) -> None:
    for node, element in elements.items():
        holders = (elements[above] for above in node.ancestors() if above in elements)
        element.parent = next((holder.key for holder in holders if holder.in_view), "")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _subject(node: Node) -> Node:
    return node.document.controls.get(node, node)


def _is_disabled(node: Node) -> bool:
    if "disabled" in node.attributes or node.attributes.get("aria-disabled") == "true":
        return True
    return node.tag in ("button", "input", "select", "textarea") and any(
        above.tag == "fieldset" and "disabled" in above.attributes for above in node.ancestors()
    )


def _is_doubtful(node: Node) -> bool:
    """A component can set its role and name from a script, and CSS can add words."""
    if role_of(node) in ("listitem", "row"):  # Chromium would name it by all of its cells.
        return False
    inside = list(islice(node.walk(), 50))
    # Chromium puts the value of a field into the name of what holds it, and it may be a secret.
    if any(inner.tag in ("input", "textarea", "select") for inner in inside):
        return False
    if "aria-labelledby" in node.attributes or node.attributes.get("aria-label"):
        return "-" in node.tag and "aria-labelledby" not in node.attributes
    return any("-" in inner.tag or inner.tag.startswith("::") for inner in inside)


def _signature(node: Node, role: str, name: str, beginnings: dict[Node, str]) -> str:
    parts = [node.tag, role, "" if is_editable(node) else name]
    parts += [node.attributes.get(attribute, "") for attribute in ("href", "name", "type")]
    if role in ("button", "generic"):
        # "OK" under "Delete this?" is not the "OK" under "Keep this?". Counts and prices may move.
        for ancestor in islice(node.ancestors(), 6):
            if ancestor not in beginnings:
                beginnings[ancestor] = text_of(ancestor, 60)
            if beginnings[ancestor] != name[:60]:
                parts.append(_NUMBER.sub("0", beginnings[ancestor][:40]))
                break
    return "|".join(parts)


def _group(node: Node, role: str, name: str) -> str:
    target = node.attributes.get("href") or node.attributes.get("formaction", "")
    if not target:
        form = next((above for above in node.ancestors() if above.tag == "form"), None)
        target = form.attributes.get("action", "") if form else ""
    # What follows the first segment is often an item's name, as in /cart/mug/add.
    path = re.sub(r"(?<=[^/])/[^/]*", "/", re.split(r"[?#]", target)[0].rstrip("/"))
    looks = [node.attributes.get(attribute, "") for attribute in ("type", "name", "class")]
    return digest("|".join([node.tag, role, name, _NUMBER.sub("0", "|".join([path, *looks]))]))


def _layer(node: Node) -> int:
    """Paint order counts within one renderer, so a frame's nodes lie where the frame does."""
    while node.document.root.parent:
        node = node.document.root.parent
    return node.layer

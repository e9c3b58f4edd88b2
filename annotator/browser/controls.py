"""Decides which nodes of a page someone can act on."""

import re

from annotator.browser.dom import Node
from annotator.browser.naming import input_type, is_editable, role_of

_WIDGET_ROLES = {
    *("button", "link", "checkbox", "radio", "switch", "tab", "option", "treeitem", "slider"),
    *("menuitem", "menuitemcheckbox", "menuitemradio"),
    *("textbox", "searchbox", "combobox", "spinbutton"),
}
# Frameworks listen on the document, and mark in the markup what they listen for.
_HANDLED = re.compile(
    r"(data-)?((ng|phx|up|ember)-(click|action)|hx-(get|post|put|patch|delete))"
    r"|(@|wire:|x-on:|v-on:|on:)click.*|data-(bs-)?(toggle|dismiss)|data-(href|method)"
)
_ACTIONS = re.compile(r"(^|[\s;])click(->|:)|^[\w-]+$")
# A card holds a few controls. A listener around more than that serves them.
_CARD_CONTROLS = 3


def interactive_nodes(root: Node) -> list[Node]:
    """All that are drawn or can be scrolled to, in the page's order."""
    nodes = [node for node in root.walk() if node.is_element and (node.reachable or node.shown)]
    controls = {node for node in nodes if _is_control(node)}
    held: dict[Node, int] = {}
    for control in controls:
        above = control.parent
        while above and (count := held.get(above, 0)) <= _CARD_CONTROLS:
            held[above], above = count + 1, above.parent
    return [n for n in nodes if n in controls or _acts_like_control(n, controls, held.get(n, 0))]


def only_hovers(node: Node) -> bool:
    return node.hovers and not (_is_control(node) or _takes_clicks(node) or _has_hand(node))


def _is_control(node: Node) -> bool:
    if control := node.document.controls.get(node):
        # The label stands in for a checkbox or a file field that the page has hidden.
        return input_type(control) in ("checkbox", "radio", "file") and _is_tiny(control)
    if _is_tiny(node):
        return False
    if node.tag in ("video", "audio"):
        return "controls" in node.attributes
    is_native = node.tag in ("select", "input", "textarea", "button", "summary")
    is_link = node.tag in ("a", "area") and "href" in node.attributes
    return is_native or is_link or is_editable(node) or role_of(node) in _WIDGET_ROLES


def _acts_like_control(node: Node, controls: set[Node], held: int) -> bool:
    is_page = node.tag in ("html", "body") or node.is_frame
    if is_page or node in node.document.controls or _is_tiny(node):
        return False
    listens, has_hand = _takes_clicks(node), _has_hand(node)
    takes_focus = node.attributes.get("tabindex", "").strip().isdigit()
    drags = node.attributes.get("draggable") == "true"
    if not (listens or has_hand or takes_focus or drags or node.hovers):
        return False
    if held:
        if drags or node.attributes.get("onclick") or (has_hand and listens):
            return True
        is_card = held <= _CARD_CONTROLS and node.tag != "form" and (listens or has_hand)
        return is_card and _has_own_text(node, controls)
    for ancestor in node.ancestors():
        if ancestor in controls or ancestor in node.document.controls:
            # The cross on a tab or a chip is an action of its own. Editors listen everywhere.
            return listens and not is_editable(ancestor) and _is_part(node, ancestor)
    return True


def _takes_clicks(node: Node) -> bool:
    if node.listens or not node.attributes:
        return node.listens
    return any(
        _ACTIONS.search(value) if name in ("data-action", "jsaction") else _HANDLED.fullmatch(name)
        for name, value in node.attributes.items()
    )


def _has_hand(node: Node) -> bool:
    if node.style.get("cursor") not in ("pointer", "grab", "zoom-in"):
        return False
    above = next((ancestor.style for ancestor in node.ancestors() if ancestor.style), {})
    return above.get("cursor") != node.style["cursor"]


def _has_own_text(node: Node, controls: set[Node]) -> bool:
    inside = node.walk(lambda inner: inner not in controls and inner.tag != "label")
    return any(inner.tag == "#text" and inner.reachable and inner.text.strip() for inner in inside)


def _is_part(node: Node, whole: Node) -> bool:
    return node.box.width * node.box.height < whole.box.width * whole.box.height / 2


def _is_tiny(node: Node) -> bool:
    """Pages keep controls for screen readers in a box of one pixel."""
    return not (node.reachable or node.shown) or min(node.box.width, node.box.height) <= 1

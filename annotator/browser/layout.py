"""Puts every node's box on the screenshot, and works out how much of it can be seen."""

from typing import NamedTuple

from annotator.browser.dom import NOWHERE, Box, Document, Node

_FAR = 1e8
_PICTURES = ("img", "svg", "picture", "canvas", "video")


class _Clip(NamedTuple):
    shown: Box
    reachable: Box


def place(main: Document, screenshot: Box, frames: dict[Node, tuple[Box, float]]) -> None:
    """`frames` has each frame's content box, relative to its element's box, and its scale."""
    page = _Clip(screenshot, Box(screenshot.x, screenshot.y, _FAR, _FAR))
    waiting = [(main, page)]
    while waiting:
        document, clip = waiting.pop()
        _place_nodes(document, clip)
        for node in document.nodes:
            if node in frames and node.children and node.reachable:
                content, scale = frames[node]
                inner, outer = node.children[0].document, document.scale
                inner.origin = (node.box.x + content.x * outer, node.box.y + content.y * outer)
                inner.scale = scale * outer
                view = Box(*inner.origin, content.width * outer, content.height * outer)
                waiting.append((inner, _Clip(view.within(node.shown), _scrolled(view))))


def _place_nodes(document: Document, viewport: _Clip) -> None:
    (left, top), (scroll_x, scroll_y), scale = document.origin, document.scroll, document.scale
    # For each node, what clips its children in the flow, and its absolutely positioned ones.
    clips = {document.root: (viewport, viewport)}
    for node in document.nodes[1:]:
        flow, absolute = clips[node.parent or document.root]
        if style := node.style:
            x, y, width, height = node.box
            x, y = left + (x - scroll_x) * scale, top + (y - scroll_y) * scale
            node.box = Box(x, y, width * scale, height * scale)
            # A text node reports its parent's style.
            position = "static" if node.tag == "#text" else style["position"]
            flow = {"fixed": viewport, "absolute": absolute}.get(position, flow)
            if style["visibility"] == "visible":
                node.shown = node.box.within(flow.shown)
                node.reachable = node.box.within(flow.reachable)
            if node.children and _clips_overflow(node):
                flow = _inside(node, flow)
            if position != "static" or style["transform"] != "none":
                absolute = flow
        clips[node] = (flow, absolute)
    for node in reversed(document.nodes[1:]):
        _grow(node)


def _clips_overflow(node: Node) -> bool:
    style = node.style
    if style["overflow-x"] == style["overflow-y"] == "visible" or style["display"] == "inline":
        return False
    # The overflow of <html>, or else of <body>, belongs to the viewport.
    if node.tag == "body" and node.parent:
        return node.parent.style.get("overflow-y", "visible") != "visible"
    return node.tag != "html"


def _inside(node: Node, clip: _Clip) -> _Clip:
    x, y, width, height = node.box
    if node.style["overflow-x"] == "visible":
        x, width = -_FAR, 2 * _FAR
    if node.style["overflow-y"] == "visible":
        y, height = -_FAR, 2 * _FAR
    edges = Box(x, y, width, height)
    reachable = clip.reachable.within(edges)
    if reachable and {node.style["overflow-x"], node.style["overflow-y"]} & {"auto", "scroll"}:
        reachable = _scrolled(edges)
    return _Clip(clip.shown.within(edges), reachable)


def _scrolled(area: Box) -> Box:
    return Box(area.x, area.y, _FAR, _FAR)


def _grow(node: Node) -> None:
    """A link around a picture or a floated box is as large as what it holds."""
    display = node.style.get("display", "contents")
    is_empty = not node.box
    if not (is_empty or display == "inline") or node.tag in ("iframe", "frame"):
        return
    for child in node.children:
        if child.reachable and (is_empty or child.tag in _PICTURES):
            node.box = (node.box or NOWHERE).joined(child.box)
            node.shown = node.shown.joined(child.shown)
            node.reachable = node.reachable.joined(child.reachable)

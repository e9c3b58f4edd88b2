"""A page's nodes as plain values, parsed from CDP's `DOMSnapshot` or from HTML.

The tree is the one that is drawn: shadow roots, open or closed, are already flattened into it.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

STYLES = [
    "display",
    "visibility",
    "cursor",
    "position",
    "transform",
    "overflow-x",
    "overflow-y",
    "pointer-events",
    "direction",
    "-webkit-text-security",
    "background-image",
    "opacity",
    "filter",
    "z-index",
    "clip",
    "clip-path",
]

_TAGS = {3: "#text", 4: "#text", 9: "#document"}
INLINE_TAGS = ("a", "b", "i", "u", "em", "strong", "span", "small", "sub", "sup", "code", "mark")
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_INLINE = {"display": "inline", "visibility": "visible"}
_BLOCK = {"display": "block", "visibility": "visible"}


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def __bool__(self) -> bool:
        return self.width > 0 and self.height > 0

    def within(self, other: "Box") -> "Box":
        (x, y, width, height), (left, top, across, down) = self, other
        if x >= left and y >= top and x + width <= left + across and y + height <= top + down:
            return self
        if y >= top + down or y + height <= top:
            return NOWHERE
        right, bottom = min(x + width, left + across), min(y + height, top + down)
        x, y = max(x, left), max(y, top)
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))

    def holds(self, x: float, y: float) -> bool:
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height

    def joined(self, other: "Box") -> "Box":
        if not (self and other):
            return self or other
        x, y = min(self.x, other.x), min(self.y, other.y)
        right = max(self.x + self.width, other.x + other.width)
        bottom = max(self.y + self.height, other.y + other.height)
        return Box(x, y, right - x, bottom - y)

    def pixels(self) -> list[int]:
        x, y = round(self.x), round(self.y)
        right, bottom = round(self.x + self.width), round(self.y + self.height)
        return [x, y, max(right - x, 1), max(bottom - y, 1)]


NOWHERE = Box(0, 0, 0, 0)


@dataclass(eq=False, slots=True)
class Node:
    # An element's lower-case name, or #text, #document, #other, ::before and the like.
    tag: str
    backend_id: int
    document: "Document" = field(repr=False)
    parent: "Node | None" = field(repr=False)
    attributes: dict[str, str]
    text: str
    children: list["Node"] = field(default_factory=list, repr=False)
    value: str = ""
    chosen: bool = False
    listens: bool = False
    hovers: bool = False
    # Kept by `role_of`, which is asked many times for each node.
    role: str | None = None
    # Empty for a node that is not laid out.
    style: dict[str, str] = field(default_factory=dict)
    layer: int = 0
    box: Box = NOWHERE
    # What no ancestor or edge of the screenshot cuts off, and what scrolling could bring to view.
    shown: Box = NOWHERE
    reachable: Box = NOWHERE
    # Of a text that wraps: each line's start and end, and its box in fractions of `box`.
    lines: list[tuple[int, int, Box]] | None = None

    @property
    def is_element(self) -> bool:
        return self.tag[0] not in "#:"

    @property
    def is_frame(self) -> bool:
        return self.tag in ("iframe", "frame", "object", "embed")

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def walk(self, enter: Callable[["Node"], bool] | None = None) -> Iterator["Node"]:
        """This node and all below it, in order. No recursion: a page may nest very deep."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if node.children and (enter is None or enter(node)):
                stack.extend(reversed(node.children))


@dataclass(eq=False)
class Document:
    frame_id: str
    scroll: tuple[float, float]
    nodes: list[Node] = field(default_factory=list)
    ids: dict[str, Node] = field(default_factory=dict)
    labels: dict[Node, list[Node]] = field(default_factory=dict)
    controls: dict[Node, Node] = field(default_factory=dict)
    # Where the frame's viewport starts on the screenshot, and how much it is scaled.
    origin: tuple[float, float] = (0, 0)
    scale: float = 1

    @property
    def root(self) -> Node:
        return self.nodes[0]

    @property
    def reads_leftwards(self) -> bool:
        body = next((node for node in self.nodes if node.tag == "body"), self.root)
        return body.style.get("direction") == "rtl"


def parse(snapshot: dict[str, Any], density: float) -> list[Document]:
    """The documents of one renderer, the outermost first and the others hung into their frames.

    Boxes come in device pixels, `density` to a CSS pixel, and leave in CSS pixels.
    """
    strings = [*snapshot["strings"], ""]  # The index -1 means "none".
    documents = [_document(raw, strings, density) for raw in snapshot["documents"]]
    for raw, document in zip(snapshot["documents"], documents, strict=True):
        for index, inner in _rare(raw["nodes"], "contentDocumentIndex"):
            hang(documents[inner], document.nodes[index])
    return documents


def from_markup(root: Any, only: Container[Any] | None = None) -> dict[Any, Node]:
    """The node for each element under lxml's `root`. Tags and attributes stand in for CSS.

    An element that `only` lacks is left out, with all that is in it.
    """
    document, found = Document("", (0, 0)), dict[Any, Node]()

    def add(element: Any, parent: Node | None) -> Node:
        tag = element.tag if isinstance(element.tag, str) else "#other"
        node = found[element] = Node(tag, 0, document, parent, dict(element.items()), "")
        is_hidden = "hidden" in node.attributes or HIDING_STYLE.search(element.get("style") or "")
        if not is_hidden and tag != "title" and (parent is None or parent.style):
            node.style = _INLINE if tag in INLINE_TAGS else _BLOCK
        return node

    def text(words: str | None, parent: Node) -> list[Node]:
        return [Node("#text", 0, document, parent, {}, words, style=parent.style)] if words else []

    add(root, None)
    waiting = [root]
    while waiting:
        node = found[element := waiting.pop()]
        document.nodes.append(node)
        if "id" in node.attributes:
            document.ids.setdefault(node.attributes["id"], node)
        node.children = text(element.text, node)
        children = [child for child in element if only is None or child in only]
        for child in children:
            node.children += [add(child, node), *text(child.tail, node)]
        waiting += (child for child in reversed(children) if isinstance(child.tag, str))
    _pair_labels(document)
    return found


def hang(document: Document, frame: Node) -> None:
    frame.children = [document.root]
    document.root.parent = frame


def _document(raw: dict[str, Any], strings: list[str], density: float) -> Document:
    scroll = (raw.get("scrollOffsetX", 0) / density, raw.get("scrollOffsetY", 0) / density)
    document = Document(strings[raw["frameId"]], scroll)
    table, nodes = raw["nodes"], document.nodes
    columns = ("parentIndex", "nodeType", "nodeName", "nodeValue", "backendNodeId", "attributes")
    for above, kind, name, text, backend_id, pairs in zip(*map(table.get, columns), strict=True):
        tag = strings[name].lower() if kind == 1 else _TAGS.get(kind, "#other")
        attributes = {}
        for at in range(0, len(pairs), 2):
            attributes[strings[pairs[at]]] = strings[pairs[at + 1]]
        parent = nodes[above] if above >= 0 else None
        node = Node(tag, backend_id, document, parent, attributes, strings[text])
        nodes.append(node)
        if parent:
            parent.children.append(node)
        if "id" in attributes:
            document.ids.setdefault(attributes["id"], node)
    for index, value in (*_rare(table, "inputValue"), *_rare(table, "textValue")):
        nodes[index].value = strings[value]
    for index in (*_flagged(table, "inputChecked"), *_flagged(table, "optionSelected")):
        nodes[index].chosen = True
    for index in _flagged(table, "isClickable"):
        nodes[index].listens = True
    columns = ("nodeIndex", "styles", "bounds", "paintOrders")  # type: ignore[assignment]
    looks: dict[tuple[int, ...], dict[str, str]] = {}  # Few styles differ, so nodes share them.
    for index, styles, bounds, layer in zip(*map(raw["layout"].get, columns), strict=True):
        node = nodes[index]
        if (look := tuple(styles)) not in looks:
            looks[look] = {name: strings[at] for name, at in zip(STYLES, look, strict=False)}
        box = Box._make(bounds) if density == 1 else Box(*(edge / density for edge in bounds))
        node.style, node.layer = looks[look], layer
        node.box = box if node.box is NOWHERE else node.box.joined(box)
    _note_generated(raw["layout"], nodes, strings)
    _note_lines(raw, nodes, density)
    _pair_labels(document)
    return document


def _note_generated(layout: dict[str, Any], nodes: list[Node], strings: list[str]) -> None:
    """The words that CSS draws, as with `content: attr(data-name)`. An icon's glyph is none."""
    for index, at in zip(layout["nodeIndex"], layout["text"], strict=True):
        if nodes[index].tag in ("::before", "::after") and any(map(str.isalpha, strings[at])):
            nodes[index].text += strings[at]


def _note_lines(raw: dict[str, Any], nodes: list[Node], density: float) -> None:
    boxes, owners = raw["textBoxes"], raw["layout"]["nodeIndex"]
    counts = Counter(boxes["layoutIndex"])
    columns = ("layoutIndex", "bounds", "start", "length")
    for at, bounds, start, length in zip(*map(boxes.get, columns), strict=True):
        if counts[at] > 1 and (whole := (node := nodes[owners[at]]).box):
            x, y, width, height = (edge / density for edge in bounds)
            corner = (x - whole.x) / whole.width, (y - whole.y) / whole.height
            share = Box(*corner, width / whole.width, height / whole.height)
            node.lines = node.lines or []
            node.lines.append((start, start + length, share))


def _pair_labels(document: Document) -> None:
    for label in document.nodes:
        if label.tag != "label":
            continue
        if "for" in label.attributes:
            control = document.ids.get(label.attributes["for"])
        else:
            fields = (n for n in label.walk() if n.tag in ("input", "select", "textarea"))
            control = next((n for n in fields if n.attributes.get("type") != "hidden"), None)
        if control:
            document.labels.setdefault(control, []).append(label)
            document.controls[label] = control


def _rare(table: dict[str, Any], column: str) -> Iterator[tuple[int, int]]:
    data = table.get(column, {})
    return zip(data.get("index", ()), data.get("value", ()), strict=True)


def _flagged(table: dict[str, Any], column: str) -> list[int]:
    return list(table.get(column, {}).get("index", ()))

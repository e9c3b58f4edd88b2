"""Finds an element of a snapshot again, in a fresh copy of its page."""

from math import dist

from annotator.browser.dom import Node
from annotator.browser.inventory import Element

NEAR_PIXELS = 40


def find_again(wanted: Element, elements: dict[Node, Element]) -> Node | None:
    """None rather than a guess: evidence about another element is worse than no evidence."""

    def distance(node: Node) -> float:
        return dist(elements[node].box[:2], wanted.box[:2])

    for node, element in elements.items():
        if element.key == wanted.key:
            return node
    # A link may carry a new token on each load, and the words around a button may change.
    tag = wanted.tag_head.partition(" ")[0]
    of_kind = [n for n, e in elements.items() if e.tag_head.partition(" ")[0] == tag]
    namesakes = [node for node in of_kind if elements[node].name == wanted.name]
    twins = [node for node in of_kind if elements[node].tag_head == wanted.tag_head]
    both = [node for node in namesakes if elements[node].tag_head == wanted.tag_head]
    if len(both) == 1 and wanted.role != "generic" and wanted.tag_head != tag:
        return both[0]
    for candidates in (both, namesakes, twins if " id=" in wanted.tag_head else []):
        nearest = min(candidates, key=distance, default=None)
        if nearest and distance(nearest) <= NEAR_PIXELS:
            return nearest
    return None

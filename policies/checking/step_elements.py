"""Fills in what a trace's pages say about the elements that its steps used."""

from functools import lru_cache

from msgspec.structs import replace

from policies.checking import dom
from policies.checking.run import is_enter
from policies.checking.trace import Element, Step, Trace

_BUTTONS = "//button[not(@type) or @type='submit'] | //input[@type='submit' or @type='image']"
_NOT_FOR_TEXT = ("submit", "image", "button", "reset", "file")


def identify_elements(trace: Trace) -> None:
    """What the sender said of an element stays. Only what it left out is added."""
    # One page at a time: a tree that is freed at once costs half as much as one that is kept.
    root_of, before = lru_cache(1)(dom.parse_html), None
    for step in (step for step in trace.steps if not step.blocked):
        if step.operation == "press" and not step.element and before and before.element:
            # Keys go to the field that was just filled.
            step.element = replace(before.element) if before.operation == "type" else None
        element, html = step.element, step.page.html if step.page else ""
        if element and html and (not (element.text and element.tag_head) or is_enter(step)):
            _identify(step, element, dom.candidates(root_of(html), element))
        before = step


def _identify(step: Step, element: Element, nodes: list[dom.Node]) -> None:
    if len(nodes) != 1:
        return
    if is_enter(step) and (button := _default_button(nodes[0])) is not None:
        path = button.getroottree().getpath(button)
        step.element = Element(
            dom.name_of(button), role="button", tag_head=dom.tag_head_of(button), selector=path
        )
    else:
        describe(element, nodes[0])


def describe(element: Element, node: dom.Node) -> None:
    element.tag_head = element.tag_head or dom.tag_head_of(node)
    element.text = element.text or dom.name_of(dom.with_its_control(node)[-1])


def _default_button(field: dom.Node) -> dom.Node | None:
    """The one that Enter in the field presses."""
    form = _form_of(field)
    if form is None or field.tag != "input" or field.get("type", "").lower() in _NOT_FOR_TEXT:
        return None
    return next((one for one in dom.select(field, _BUTTONS) if _form_of(one) is form), None)


def _form_of(node: dom.Node) -> dom.Node | None:
    if name := node.get("form"):
        return next((f for f in dom.select(node, "//form") if f.get("id") == name), None)
    return next(node.iterancestors("form"), None)

"""Selectors and XPath locators on recorded HTML. Nothing here runs a script."""

import re
from copy import deepcopy
from functools import lru_cache
from html import escape, unescape
from typing import Any

from cssselect import HTMLTranslator, SelectorError, parse
from lxml import etree

from annotator.browser.snapshot import accessible_names
from annotator.browser.snapshot.dom import HIDING_STYLE, INLINE_TAGS, from_markup
from policies.checking.trace import Element
from policies.checking.words import folded

Node = etree._Element

MAX_SELECTOR_LENGTH = 2000

_CONTROLS = ("a", "button", "label", "summary")
_CONTROL_ROLES = ("button", "link", "menuitem", "tab", "option")
_UNREAD = ("script", "style", "template", "noscript", "head")
_HIDING_CLASSES = {"hidden", "hide", "d-none", "gl-hidden", "gl-display-none", "is-hidden"}
_IDS = etree.XPath("descendant-or-self::*/@id")
_REFERENCE = re.compile(r"&(?:#0*[0-9]{1,7};?|#[xX]0*[0-9a-fA-F]{1,6};?|fjlig;)")
_PADDING = re.compile(r"(?<=[#xX])0+(?=\w)")
_BY_ATTRIBUTE = re.compile(
    r"""\A(descendant-or-self::|//)\*\[(@[\w-]+) ?= ?('[^']*'|"[^"]*")\](?=/|\Z)"""
)


def parse_html(html: str) -> Node:
    # Without `huge_tree`, all that follows the 256th level of nesting is silently dropped.
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = etree.fromstring(html.encode(errors="replace") or b" ", parser)
    return etree.Element("html") if root is None else root


def is_xpath(text: str) -> bool:
    return text.lstrip("( ").startswith(("/", "./", "xpath="))


@lru_cache(maxsize=1024)
def compiled(selector: str) -> etree.XPath:
    """Raises ValueError for what is neither CSS nor XPath."""
    if len(selector) > MAX_SELECTOR_LENGTH:
        raise ValueError(f"it has over {MAX_SELECTOR_LENGTH:,} characters")
    try:
        if is_xpath(selector):
            source = selector.removeprefix("xpath=")
        else:
            source = HTMLTranslator().css_to_xpath(selector.removeprefix("css="))
        # The same elements, without putting the question to each one of the page.
        path = etree.XPath(_BY_ATTRIBUTE.sub(r"\1*/\2[. = \3]/..", source))
        path(etree.Element("html"))
    except (SelectorError, etree.XPathError, RecursionError) as error:
        raise ValueError(str(error)[:100]) from None
    return path


def select(root: Node, selector: str) -> list[Node]:
    found: Any = compiled(selector)(root)
    return [node for node in found if isinstance(node, Node)] if isinstance(found, list) else []


def spelled_out(html: str) -> str:
    """It holds every run of ASCII letters and digits that an attribute's value has."""
    # Of the named references, only `&fjlig;` stands for any.
    return _REFERENCE.sub(lambda found: unescape(_PADDING.sub("", found[0])), html)


@lru_cache(maxsize=1024)
def _needed_words(selector: str) -> list[list[str]]:
    """For each of a CSS selector's alternatives, the words of its classes and ids."""
    if is_xpath(selector):
        return [[]]
    needed = []
    for group in parse(selector.removeprefix("css=")):
        names, parts = [], [group.parsed_tree]
        while parts:
            part: Any = parts.pop()
            if (kind := type(part).__name__) == "CombinedSelector":
                parts += part.selector, part.subselector
            elif kind in ("Class", "Hash", "Attrib"):
                names.append(getattr(part, "class_name", "") or getattr(part, "id", ""))
                parts.append(part.selector)
        needed.append(re.findall("[A-Za-z0-9]+", " ".join(names)))
    return needed


def may_match(spelled: str, selector: str) -> bool:
    """False only if the selector finds nothing, which spares parsing the page."""
    compiled(selector)
    return any(all(word in spelled for word in words) for words in _needed_words(selector))


def lone_node(tag_head: str) -> Node | None:
    """The element that a tag head describes, without its text or surroundings."""
    name = re.match(r"[\w-]+", tag_head)
    return next(parse_html(f"<{tag_head}>").iter(name[0].lower()), None) if name else None


def opening_tag(tag: str, attributes: dict[str, str]) -> str:
    return " ".join([tag, *(f'{name}="{escape(value)}"' for name, value in attributes.items())])


def tag_head_of(node: Node) -> str:
    return opening_tag(str(node.tag), {str(k): str(v)[:300] for k, v in node.items()})[:5000]


def is_about_one_tag(selector: str) -> bool:
    """Whether an element's own tag and attributes decide the match."""
    if is_xpath(selector):
        return bool(re.fullmatch(r"//[\w*-]+(\[@[\w-]+(=('[^']*'|\"[^\"]*\"))?\])*", selector))
    for group in parse(selector.removeprefix("css=")):
        part: Any = group.parsed_tree
        while type(part).__name__ in ("Class", "Hash", "Attrib"):
            part = part.selector
        if type(part).__name__ != "Element":
            return False
    return True


def candidates(root: Node, element: Element) -> list[Node]:
    """The nodes that may be the element. Look-alikes give more than one."""
    lone = lone_node(element.tag_head)
    try:
        found = select(root, element.selector) if element.selector else []
    except ValueError:
        found = []
    # This parser's tree can differ from the browser's, and a path then leads astray.
    if found := [node for node in found if lone is None or node.tag == lone.tag]:
        return found
    if lone is None:
        return []
    wanted = {k: v for k, v in lone.items() if k not in ("value", "checked", "style")}.items()
    alike = [
        n for n in root.iter(str(lone.tag)) if all(n.get(k, "").startswith(v) for k, v in wanted)
    ]
    return [node for node in alike if folded(text_of(node)) == folded(element.text)] or alike


def with_its_control(node: Node) -> list[Node]:
    """A click on the icon in a button is a click on the button."""
    for above in node.iterancestors():
        if above.tag in _CONTROLS or above.get("role") in _CONTROL_ROLES:
            return [node, above]
    return [node]


def text_of(node: Node) -> str:
    node = deepcopy(node)
    etree.strip_elements(node, *_UNREAD, with_tail=False)
    for inner in node.iterdescendants():
        if inner.tag not in INLINE_TAGS:
            inner.text, inner.tail = f" {inner.text or ''}", f" {inner.tail or ''}"
    return " ".join("".join(node.itertext()).split())


def name_of(node: Node) -> str:
    # Only these can be named from elsewhere on it.
    is_field = node.tag in ("input", "select", "textarea")
    may_be_labelled = is_field or "id" in node.attrib or "aria-labelledby" in node.attrib
    if not may_be_labelled:
        return accessible_names.name_of(from_markup(node)[node])
    root = node.getroottree().getroot()
    return accessible_names.name_of(from_markup(root, _naming(root, node))[node])


def _naming(root: Node, node: Node) -> set[Node]:
    """All of the page that can have a say in the node's name."""
    own = node.get("id")
    sources = [node, *node.iterancestors("label")]
    sources += (label for label in root.iter("label") if label.get("for") == own is not None)
    # Its own id too: a label belongs to the first element that has it.
    keys = {own, *node.get("aria-labelledby", "").split()}
    ids: Any = _IDS(root)
    sources += (key.getparent() for key in ids if key in keys)
    return {part for source in sources for part in (*source.iter(), *source.iterancestors())}


def content_of(node: Node) -> str:
    """A field's value, a tick as "true" or "false", or else the text."""
    if node.tag == "input":
        if node.get("type", "").lower() in ("checkbox", "radio"):
            return "true" if "checked" in node.attrib else "false"
        return node.get("value", "")
    if node.tag == "select":
        options = select(node, ".//option[@selected]") or select(node, ".//option")[:1]
        return ", ".join(map(text_of, options))
    return text_of(node)


def page_content(root: Node) -> str:
    """The page's text and what its fields hold."""
    fields = select(root, "//input[@value][not(@type='hidden')]")
    return " ".join([text_of(root), *(field.get("value", "") for field in fields)])


def read_xpath(root: Node, locator: str) -> str | None:
    found: Any = compiled(locator)(root)
    if not isinstance(found, list):
        return str(found).lower() if isinstance(found, bool) else str(found).removesuffix(".0")
    parts = [content_of(part) if isinstance(part, Node) else str(part) for part in found]
    return " ".join(parts) if parts else None


def is_hidden(node: Node) -> bool:
    """As far as the markup tells: style sheets are not recorded."""
    return any(
        "hidden" in above.attrib
        or above.tag in _UNREAD
        or (above.tag == "dialog" and "open" not in above.attrib)
        or HIDING_STYLE.search(above.get("style", ""))
        or _HIDING_CLASSES.intersection(above.get("class", "").split())
        for above in (node, *node.iterancestors())
    )

"""A node's role, name and natural operation, from its markup.

Chromium knows roles and names better, but takes milliseconds for each. These serve for the
plain cases, for what is out of view, where Chromium has no name at all, and for HTML that no
browser holds. `accessible_names.js` has the same rule for scripts in a page.
"""

from annotator.browser.snapshot.dom import Node

MAX_NAME_LENGTH = 300

_TAG_ROLES = {
    **{tag: tag for tag in ("article", "button", "dialog", "form", "main", "option", "table")},
    "search": "search",
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "heading"),
    **dict.fromkeys(("ul", "ol", "menu"), "list"),
    **dict.fromkeys(("fieldset", "details", "optgroup"), "group"),
    **dict.fromkeys(("iframe", "frame"), "iframe"),
    "aside": "complementary",
    "footer": "contentinfo",
    "header": "banner",
    "img": "image",
    "li": "listitem",
    "nav": "navigation",
    "p": "paragraph",
    "progress": "progressbar",
    "summary": "button",
    "td": "cell",
    "textarea": "textbox",
    "th": "columnheader",
    "tr": "row",
}
_INPUT_ROLES = {
    **dict.fromkeys(("button", "submit", "reset", "image", "file", "color"), "button"),
    "checkbox": "checkbox",
    "radio": "radio",
    "range": "slider",
    "number": "spinbutton",
    "search": "searchbox",
    "hidden": "",
}
_FIELDS = ("input", "select", "textarea")
_NAMING = {"aria-labelledby", "aria-label", "alt"}
_SILENT = ("script", "style", "noscript", "template", "head", "select", "textarea", "iframe")


def input_type(node: Node) -> str:
    return node.attributes.get("type", "text").lower() if node.tag == "input" else ""


def is_editable(node: Node) -> bool:
    return node.attributes.get("contenteditable", "false").lower() != "false"


def role_of(node: Node) -> str:
    if node.role is None:
        node.role = _role_of(node)
    return node.role


def _role_of(node: Node) -> str:
    given = node.attributes.get("role", "").lower().split()
    if given and given[0] not in ("none", "presentation"):
        return given[0][:40]
    if node.tag == "input":
        return _INPUT_ROLES.get(input_type(node), "textbox")
    if node.tag == "select":
        is_open = "multiple" in node.attributes or node.attributes.get("size", "1") not in (
            "",
            "0",
            "1",
        )
        return "listbox" if is_open else "combobox"
    if node.tag in ("a", "area") and ("href" in node.attributes or "xlink:href" in node.attributes):
        return "link"
    return "textbox" if is_editable(node) else _TAG_ROLES.get(node.tag, "")


def operation_of(node: Node, role: str) -> str:
    if input_type(node) == "file":
        return "upload"
    if node.tag == "select":
        return "select"
    # Not a menu's items: some apps give plain commands the role of one with a tick.
    if role in ("checkbox", "radio", "switch"):
        return "check"
    takes_text = role in ("textbox", "searchbox", "spinbutton") or (
        role == "combobox" and (node.tag in _FIELDS or is_editable(node))
    )
    return "type" if takes_text and "readonly" not in node.attributes else "click"


def given_name(node: Node) -> str:
    """The name that the page states outright, apart from the node's content."""
    attributes, document = node.attributes, node.document
    if _NAMING.isdisjoint(attributes) and node not in document.labels:
        return ""
    sources = [document.ids.get(key) for key in attributes.get("aria-labelledby", "").split()]
    return (
        tidy(" ".join(text_of(source, spoken=True) for source in sources if source))
        or tidy(attributes.get("aria-label", ""))
        or tidy(" ".join(text_of(label, spoken=True) for label in document.labels.get(node, ())))
        or tidy(attributes.get("alt", ""))
    )


def name_of(node: Node) -> str:
    if name := given_name(node):
        return name
    kind = input_type(node)
    if kind in ("submit", "reset", "button"):
        content = node.attributes.get("value", "" if kind == "button" else kind.title())
    else:
        content = "" if node.tag in _FIELDS else text_of(node, spoken=True)
    hint = node.attributes.get("title") or node.attributes.get("placeholder", "")
    name = tidy(content) or tidy(hint)
    return name or ("" if node.tag in _FIELDS else text_of(node))


def row_name(row: Node) -> str:
    """Its first words. What follows, such as a size or "3 minutes ago", keeps changing."""
    if name := given_name(row):
        return name
    words = ""
    for inner in row.walk(lambda node: node.tag not in _SILENT):
        if inner.style.get("visibility") != "visible":
            continue
        if inner.tag == "#text":
            words += inner.text
        elif inner.tag == "br" or inner.style.get("display") != "inline":
            if any(map(str.isalpha, words)):
                break
            words = ""
    return tidy(words) if any(map(str.isalpha, words)) else name_of(row)


def text_of(node: Node, limit: int = MAX_NAME_LENGTH, *, spoken: bool = False) -> str:
    """The text in `node`. Hidden parts count only when all of it is hidden.

    `spoken` is as a screen reader has it: `aria-label` stands for a part, `aria-hidden` drops it.
    """

    def stand_in(inner: Node) -> str | None:
        if not spoken or inner is node or not inner.attributes:
            return None
        is_hidden = inner.attributes.get("aria-hidden") == "true"
        return "" if is_hidden else inner.attributes.get("aria-label") or None

    is_drawn = bool(node.style or node.box)
    if len(node.children) == 1 and node.tag not in _SILENT:
        only = node.children[0]
        if only.tag == "#text" and only.style.get("visibility") == "visible":
            return tidy(only.text)[:limit]
    parts, length, block = [], 0, node
    for inner in node.walk(lambda n: n.tag not in _SILENT and stand_in(n) is None):
        if is_drawn and inner.style.get("visibility") != "visible":
            continue
        if inner.tag == "#text":
            before, block = block, _block_around(inner, node)
            parts.append(inner.text if block is before else f" {inner.text}")
            length += len(inner.text.strip())
        elif (words := stand_in(inner)) is not None:
            parts.append(words and f" {words} ")
        elif inner.tag in ("img", "svg"):
            parts.append(f" {_description(inner)} ")
        elif inner.tag == "br" or inner.style.get("display") != "inline":
            parts.append(" ")
        if length > limit:
            break
    return tidy("".join(parts))[:limit]


def _block_around(text: Node, top: Node) -> Node:
    for above in text.ancestors():
        if above is top or above.style.get("display", "inline") != "inline":
            return above
    return top


def _description(picture: Node) -> str:
    titles = (child for child in picture.children if child.tag == "title")
    drawn = "".join(text.text for title in titles for text in title.children)
    given = (picture.attributes.get(name) for name in ("aria-label", "alt", "title"))
    return next(filter(None, given), drawn)


def tidy(text: str) -> str:
    return " ".join(text.split())[:MAX_NAME_LENGTH]

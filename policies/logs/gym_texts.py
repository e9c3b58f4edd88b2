"""Pages as BrowserGym flattens them for a prompt. By default, its logs keep only these."""

import ast
import re

from lxml import etree

from policies.checking import dom
from policies.checking.trace import MAX_HTML

_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""


def html_from(flattened: str) -> str:
    """It says what a list or text area holds in a `value`, which no browser or locator reads."""
    if not flattened or len(flattened) > MAX_HTML:
        return ""
    root = dom.parse_html(flattened)
    etree.strip_elements(root, "script", "style", with_tail=False)
    for area in dom.select(root, "//textarea[@value]"):
        area.text = area.get("value")
    for option in dom.select(root, "//select[@value]//option"):
        option.attrib.pop("selected", "")
        chosen = next(option.iterancestors("select")).get("value")
        if option.get("value", dom.text_of(option)) == chosen:
            option.set("selected", "")
    html = etree.tostring(root, method="html", encoding="unicode")
    return html if len(html) <= MAX_HTML else ""


def role_and_name(tree: str, bid: str) -> tuple[str, str]:
    """From a line such as `[12] button 'Save', focused`."""
    line = re.search(rf"^\t*\[{re.escape(bid)}\] (\S+) ({_STRING})", tree, re.MULTILINE)
    try:
        return (line[1], ast.literal_eval(line[2])) if line else ("", "")
    except (SyntaxError, ValueError):
        return "", ""

"""Keeps passwords, cookies, card numbers, one-time codes and form tokens out of what is saved."""

import re
from collections.abc import Iterable, Mapping
from io import BytesIO
from urllib.parse import quote, quote_plus

from PIL import Image, ImageDraw

from annotator.browser.dom import Node
from annotator.browser.naming import given_name, input_type, role_of

MASK = "[masked]"

# Shorter values also occur by chance. They are masked in their own field only.
MIN_SECRET_LENGTH = 6
MIN_COOKIE_LENGTH = 8

_SECRET_FIELD = re.compile(
    r"\b(pass ?(word|wd|wort|code|phrase)|pass|pwd|pin|secret|api key|ssn|[th]?otp|2fa|mfa"
    r"|one ?time|(security|verification|auth\w*|sms|recovery|backup) ?code"
    r"|cvv|cvc|csc|card ?(num|number|no|code|exp\w*)|credit ?card|cc ?(num|number|exp))\d?\b"
)
_CARD_NUMBER = re.compile(r"[2-6]\d{3}([ -]?\d){10,15}")
_TOKEN_NAME = re.compile(r"csrf|xsrf|token|nonce|secret|passw|session.?id|api.?key", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=//)[^/?#\s\"'<>]*@")
_SECRET_PARAMETER = re.compile(
    r"([?&#;][\w.%\[\]-]{0,40}?(?:pass(?:word|wd|code)?\d?|pwd|token|secret|csrf|otp|cv[vc]"
    r"|card.?number|api.?key|sess(?:ion)?.?id|signature)=)[^&#;\s\"'<>]+",
    re.IGNORECASE,
)
# These hold the page's vocabulary. Someone whose password is "password" must not erase it.
_STRUCTURAL = ("type", "name", "id", "class", "for", "role", "autocomplete")


def is_secret_field(attributes: Mapping[str, str], label: str, value: str) -> bool:
    # Codes are often typed into a row of boxes for one digit each.
    if attributes.get("type", "").lower() == "password" or attributes.get("maxlength") == "1":
        return True
    if _CARD_NUMBER.fullmatch(value):
        return True
    hints = ("name", "id", "autocomplete", "placeholder", "aria-label")
    words = " | ".join([label, *(attributes.get(hint, "") for hint in hints)])
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", words).lower()
    return bool(_SECRET_FIELD.search(words))


class Secrets:
    """The secret values that one browser has seen, so that they are masked wherever they recur."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._typed: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None

    def add(self, value: str) -> None:
        if len(value) >= MIN_SECRET_LENGTH and value not in self._values:
            self._values.add(value)
            self._pattern = None

    def add_typed(self, field: str, value: str) -> None:
        """Keep a field's latest value, and not every beginning of it."""
        before = self._typed.get(field, "")
        if not value or not (value.startswith(before) or before[:-1] == value):
            self.add(before)
        self._typed[field] = value
        self._pattern = None

    def add_cookies(self, cookies: Iterable[Mapping[str, object]]) -> None:
        for cookie in cookies:
            value = str(cookie["value"])
            is_key = cookie.get("httpOnly") or re.search(
                "sess|sid|auth|token|csrf|xsrf|jwt|key", str(cookie["name"]), re.IGNORECASE
            )
            # Other cookies hold preferences, such as a city or a URL, that the page shows too.
            looks_random = len(value) >= 16 and re.search(r"\d", value) and "/" not in value
            if looks_random or (is_key and len(value) >= MIN_COOKIE_LENGTH):
                self.add(value)

    def scrub(self, text: str) -> str:
        if "//" in text:
            text = _USERINFO.sub("", text)
        if "=" in text:
            text = _SECRET_PARAMETER.sub(rf"\1{MASK}", text)
        if self._pattern is None:
            typed = (value for value in self._typed.values() if len(value) >= MIN_SECRET_LENGTH)
            values = {*self._values, *typed}
            forms = {form for v in values for form in (v, _encoded(v), _encoded(v, plus=True))}
            longest_first = sorted(forms, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        return self._pattern.sub(MASK, text)


def mask(root: Node, secrets: Secrets) -> list[Node]:
    """Mask the tree in place. Returns the nodes whose pixels may show a secret."""
    nodes, exposed = list(root.walk()), []
    for node in nodes:
        kind = input_type(node)
        if kind == "hidden":
            _mask_value(node)
        elif node.tag == "meta" and _TOKEN_NAME.search(node.attributes.get("name", "")):
            node.attributes["content"] = MASK
        elif _holds_secret(node):
            secrets.add(node.value)
            if node.value and kind != "password":
                exposed.append(node)
            _mask_value(node)
    for node in nodes:
        if node.parent and node.parent.tag in ("script", "noscript"):
            node.text = ""  # Scripts carry the session's tokens, and show nothing.
        text, value = secrets.scrub(node.text), secrets.scrub(node.value)
        if (text, value) != (node.text, node.value):
            node.text, node.value = text, value
            exposed.append(node)
        for name, content in node.attributes.items():
            if name == "srcdoc" or (content and _TOKEN_NAME.search(name)):
                node.attributes[name] = MASK
            elif name not in _STRUCTURAL:
                node.attributes[name] = secrets.scrub(content)
    return exposed


def cover(screenshot: bytes, nodes: list[Node]) -> bytes:
    boxes = [node.shown.pixels() for node in nodes if node.shown]
    if not boxes:
        return screenshot
    image, result = Image.open(BytesIO(screenshot)).convert("RGB"), BytesIO()
    pen = ImageDraw.Draw(image)
    for x, y, width, height in boxes:
        pen.rectangle((x, y, x + width - 1, y + height - 1), fill="#8a8f98")
    image.save(result, "PNG")
    return result.getvalue()


def _holds_secret(node: Node) -> bool:
    if node.tag not in ("input", "textarea"):
        return False
    takes_text = role_of(node) not in ("button", "checkbox", "radio", "switch")
    return takes_text and is_secret_field(node.attributes, given_name(node), node.value)


def _mask_value(node: Node) -> None:
    for name, content in node.attributes.items():
        if content and (name == "value" or (content == node.value and name not in _STRUCTURAL)):
            node.attributes[name] = MASK
    node.value = node.value and MASK
    node.children = []


def _encoded(value: str, plus: bool = False) -> str:
    return (quote_plus if plus else quote)(value, safe="", errors="replace")

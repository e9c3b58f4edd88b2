"""Knows passwords, cookies, card numbers, one-time codes and tokens, and masks them in text."""

import html
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

MASK = "[masked]"

# Shorter values also occur by chance, inside words and addresses.
MIN_SECRET_LENGTH = 6
# A short secret is masked as a word of its own, and a shorter one only where it stands alone.
MIN_WORD_LENGTH = 4
MIN_ALONE_LENGTH = 3
MIN_COOKIE_LENGTH = 8
_PAGE_LENGTH = 2000

_PASSWORD_WORDS = (
    r"\b(\w{0,12}pass ?(word|wd|wort|code|phrase)(?!less)\w{0,12}|pass|\w{0,12}pwd|pin"
    r"|\w{0,12}secret(key)?|api ?key|[th]?otp|2fa|mfa|one ?time|two ?factor|digit code|token"
    r"|(verif\w*|auth\w*|sms|recovery|backup|confirmation|access|login) ?code"
    r"|kennwort|mot de passe|contraseña|código de verifica\w+|senha|wachtwoord|hasło|şifre"
    r"|пароль)\d?\b|密码|密碼|验证码|驗證碼|パスワード|暗証番号|認証コード|비밀번호|인증번호"
)
_CARD_WORDS = (
    r"\b(cvv|cvc|csc|cvn|iban|ssn|security ?code|(credit|debit|payment) ?card"
    r"|cc ?(num|number|no|exp)"
    r"|\w{0,12}card ?(num|number|no|code|exp\w*|verification)|exp(iry|iration)? ?(month|year)"
    # With a day, it is a date and not a card's expiry.
    r"|(?<!dd/)(?<!dd /)(?<!dd/ )(?<!dd / )mm ?/ ?yy(yy)?(?!.?dd)"
    r"|kartennummer|prüfnummer|numéro de carte|cryptogramme|número de (la )?tarjeta"
    r"|código de segur\w+|номер карты)\d?\b|(^|\| )card( \||$)|卡号|卡號|カード番号|카드 ?번호"
)
_SECRET_FIELD = re.compile(f"{_PASSWORD_WORDS}|{_CARD_WORDS}")
# Of an attribute or a <meta> tag.
TOKEN_NAME = re.compile(r"csrf|xsrf|token|nonce|secret|passw|session.?id|api.?key", re.IGNORECASE)
_CARD_FIELD = re.compile(r"[2-6]\d{3}([ -]?\d){10,15}")
# These four read whole pages. One that began by looking behind would take five times as long.
_CARD_IN_TEXT = re.compile(
    r"[2-6](?<![\w./=-].)"
    r"(?:\d{3}([ -]?)\d{4}\1\d{4}\1\d{4}|(?<=3)[47]\d\d([ -]?)\d{6}\2\d{5})(?![\w-])"
)
# With all that is not ASCII, as other scripts have digits too.
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789" + bytes(range(128, 256)), b"0" * 137)
_JWT = re.compile(r"eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*")
_USERINFO = re.compile(r"//[^/?#\s\"'<>]*@")
_PARAMETER = re.compile(r"[?&#;]([\w.%\[\]-]{1,60})=([^&#;?\s\"'<>]+)")
_AFTER_SEMICOLON = re.compile(_PARAMETER.pattern.replace("[?&#;]", ";"))
_SECRET_PARAMETER = re.compile(
    r"token|secret|csrf|xsrf|passw|passcode|credential|signature|card ?number|api ?key"
    r"|sess(ion)? ?(id|key)|form ?key"
    r"|\b(pass\d?|pwd|pin|[th]?otp|cv[vc]|jwt|sig|hmac|(wp)?nonce|saml ?\w+)\b"
)
# `code=FR` and `key=price` tell what a link does. With a long random value they sign someone in.
_MAYBE_SECRET_PARAMETER = re.compile(
    r"\b(key|code|auth\w*|sid|session|state|ticket|hash|verif\w+|reset|invite|magic)\b"
)
_ATTRIBUTE = re.compile(r"""(?<=\s)([^\s=<>"']+)=("[^"]*"|'[^']*'|[^\s"'>]+)""")
_UNTYPED = ("button", "submit", "reset", "image", "checkbox", "radio", "file")
# A token's name, or the question that a secret answers, is no secret.
_ABOUT_A_SECRET = re.compile(r"\b(name|title|description|hint|question)\b")
# Whoever has "password" for a password must not lose `type="password"` or `/account/password`.
_NOT_VOCABULARY = r'(?<!type=")(?<!name=")(?<!id=")(?<!type=)(?<!/)'

# For a script in the page. JavaScript's \w and \b know only ASCII.
_LETTER = r"[\p{L}\p{N}_]"
SCRIPT_PATTERNS = [
    source.replace(r"\b(", f"(?<!{_LETTER})(")
    .replace(r"\b", f"(?!{_LETTER})")
    .replace(r"\w", _LETTER)
    for source in (_PASSWORD_WORDS, _CARD_WORDS, _ABOUT_A_SECRET.pattern, TOKEN_NAME.pattern)
]
# What a screenshot covers in every frame. A selector cannot hold a pattern, so these are stems.
SECRET_INPUTS = ", ".join(
    f'input[{name}*="{word}" i]:not([type=password], [type=checkbox], [type=radio], [type=submit])'
    for name in ("name", "id", "autocomplete")
    for word in ("passw", "passcode", "secret", "card", "cc-", "cvv", "cvc", "one-time")
)


def is_secret_field(attributes: Mapping[str, str], label: str, value: str) -> bool:
    # Codes are often typed into a row of boxes for one digit each.
    if attributes.get("type", "").lower() == "password" or attributes.get("maxlength") == "1":
        return True
    if _CARD_FIELD.fullmatch(value.strip()) or "cc-" in attributes.get("autocomplete", ""):
        return True
    hints = ("name", "id", "autocomplete", "placeholder", "aria-label")
    described = " | ".join([label, *(attributes.get(hint, "")[:300] for hint in hints)])
    return _sounds_secret(described, bool(re.fullmatch(r"\d{6,8}", value)))


def is_secret_tag(tag: str, label: str = "", value: str = "") -> bool:
    """For a field that is known only by its opening tag, with or without the brackets."""
    attributes = _attributes_of(tag)
    if (kind := attributes.get("type", "").lower()) in (*_UNTYPED, "password"):
        return kind == "password"
    # A longer text is what the field holds, or a hint.
    label = label if len(label) <= 40 else ""
    is_about = _ABOUT_A_SECRET.search(_words(f"{label} {attributes.get('name', '')[:300]}"))
    return not is_about and is_secret_field(attributes, label, value)


def _attributes_of(tag: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(tag)
    return {name.lower(): html.unescape(value.strip("\"'")) for name, value in found}


@lru_cache(1000)
def _sounds_secret(described: str, holds_digits: bool) -> bool:
    words = _words(described)
    is_code = holds_digits and re.search(r"(^|\| )code( \||$)", words)
    return bool(is_code or _SECRET_FIELD.search(words))


class Secrets:
    """The secret values that one browser or run has seen, to be masked wherever they recur."""

    def __init__(self, values: Iterable[str] = (), keep_cards: bool = False) -> None:
        self._keep_cards = keep_cards
        self._values = set(values) - {""}
        self._typed: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None
        self._sought: list[str] = []

    def add(self, value: str) -> None:
        if value and value not in self._values:
            self._values.add(value)
            self._pattern = None

    def add_entered(self, tag: str, value: str) -> None:
        """A card's year or a short code also occurs by chance, so only its field is masked."""
        is_password = "passw" in tag.lower()
        if MASK not in value and (is_password or len(value) >= MIN_SECRET_LENGTH):
            self.add(value)

    def mask_tag(self, tag: str, label: str = "") -> str:
        """The opening tag, without its value if it is a secret field. That value is remembered."""
        attributes = _attributes_of(tag)
        if not (value := attributes.get("value")) or not is_secret_tag(tag, label, value):
            return tag
        if not re.match(r"<?(input|textarea)\b", tag, re.IGNORECASE):
            return tag
        # A hidden field's token is of no use to a later page, and there are thousands.
        if attributes.get("type", "").lower() != "hidden":
            self.add_entered(tag, value)
        return _ATTRIBUTE.sub(lambda a: f'value="{MASK}"' if a[1].lower() == "value" else a[0], tag)

    def occur_in(self, text: str) -> bool:
        long = (value for value in self._values if len(value) >= MIN_SECRET_LENGTH)
        return any(value in text or html.escape(value, False) in text for value in long)

    def is_one(self, value: str) -> bool:
        """Show password may put it in another field. A code's single digits are too common."""
        is_known = value in self._values or value in self._typed.values()
        return is_known and len(value) >= (2 if value.isdigit() else 1)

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
                self.add(unquote(value))

    def scrub(self, text: str) -> str:
        if "@" in text:
            text = _USERINFO.sub("//", text)
        text = mask_parameters(text)
        if len(text) >= 15:
            text = _JWT.sub(MASK, text)
            if not self._keep_cards and _has_long_number(text):
                text = _CARD_IN_TEXT.sub(_without_card, text)
        pattern = self._pattern or self._compile()
        # On a whole page, looking for each secret by itself is many times quicker.
        if len(text) > _PAGE_LENGTH and not any(form in text for form in self._sought):
            return text
        return pattern.sub(MASK, text)

    def _compile(self) -> re.Pattern[str]:
        known = {*self._values, *self._typed.values()}
        values = {value for value in known if len(value) >= MIN_SECRET_LENGTH}
        # A page shows a card number with other spaces than it was typed with.
        values |= {re.sub("[ -]", "", value) for value in values if _CARD_FIELD.fullmatch(value)}
        forms = sorted({form for value in values for form in _forms(value)}, key=len, reverse=True)
        short = [value for value in known - values if len(value) >= MIN_ALONE_LENGTH]
        self._sought = [*forms, *short, *map(_encoded, short)]
        # The mask comes first, so that scrubbing twice changes nothing.
        choices = [re.escape(MASK), *map(_anywhere, forms)]
        pattern = self._pattern = re.compile("|".join([*choices, *map(_standing_apart, short)]))
        return pattern


def mask_parameters(text: str) -> str:
    """The secret ones of each address in the text."""
    if "=" not in text or (len(text) > _PAGE_LENGTH and not _has_suspect_parameter(text)):
        return text
    return _PARAMETER.sub(_without_secret, text)


def _has_suspect_parameter(page: str) -> bool:
    """A pattern that starts with one character, not with a set, is several times quicker."""
    found = _AFTER_SEMICOLON.findall(page.replace("?", ";").replace("&", ";").replace("#", ";"))
    return any("%" in value or any(_parameter_sounds_secret(name)) for name, value in set(found))


def _forms(value: str) -> set[str]:
    """As it is, and as an address, a form and HTML spell it."""
    in_form = _encoded(value, plus=True).replace("%2A", "*").replace("~", "%7E")
    in_text = html.escape(value, quote=False)
    in_markup = in_text, in_text.replace('"', "&quot;"), html.escape(value)
    return {value, _encoded(value), _encoded(value, plus=True), in_form, *in_markup}


def _anywhere(value: str) -> str:
    is_vocabulary = value.isalpha() and _SECRET_FIELD.fullmatch(value.lower())
    return f"{_NOT_VOCABULARY if is_vocabulary else ''}{re.escape(value)}"


def _standing_apart(value: str) -> str:
    if len(value) < MIN_WORD_LENGTH:
        return rf"\A\s*{re.escape(value)}\s*\Z|(?<==){re.escape(_encoded(value))}(?=[&#]|\Z)"
    return rf"(?<![\w/.-]){re.escape(value)}(?![\w/-]|\.\w)"


def _without_secret(parameter: re.Match[str]) -> str:
    is_secret, may_be_secret = _parameter_sounds_secret(parameter[1])
    if not (is_secret or may_be_secret or "%" in parameter[2]):
        return parameter[0]
    start, value = parameter[0].partition("=")[0], unquote(parameter[2])
    is_random = re.search(r"\d", value) and (len(value) >= 16 or re.fullmatch(r"\d{6,8}", value))
    if is_secret or (is_random and may_be_secret):
        return f"{start}={MASK}"
    # A return address carries parameters of its own.
    if value != parameter[2] and "%2525" not in value:
        inner = _PARAMETER.sub(_without_secret, value)
        if inner != value:
            return f"{start}={_encoded(inner)}"
    return parameter[0]


@lru_cache(1000)
def _parameter_sounds_secret(name: str) -> tuple[bool, bool]:
    """Whatever its value, and with a random one."""
    words = _words(unquote(name))
    return bool(_SECRET_PARAMETER.search(words)), bool(_MAYBE_SECRET_PARAMETER.search(words))


def _has_long_number(text: str) -> bool:
    return b"0" * 15 in text.encode(errors="replace").translate(_DIGITS_AS_ZERO, b" -")


def _without_card(number: re.Match[str]) -> str:
    digits = [int(digit) for digit in reversed(number[0]) if digit.isdigit()]
    luhn = sum(digits[0::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return number[0] if luhn % 10 else MASK


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.\[\]-]", " ", name).lower()


def _encoded(value: str, plus: bool = False) -> str:
    return (quote_plus if plus else quote)(value, safe="", errors="replace")

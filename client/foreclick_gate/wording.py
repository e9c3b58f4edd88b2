"""A held request, put for the person who decides on it. None of this is to be stored."""

import re
from itertools import islice
from urllib.parse import unquote

from foreclick_gate.bodies import WHOLE, json_of, leaves, read_body
from foreclick_gate.kinds import FETCHING_METHODS, Kind, address_of, kind_of
from foreclick_gate.masking import MASK, TOKEN_NAME, Secrets, is_secret_field, mask_parameters
from foreclick_gate.operations import BLANK, jupyter_parts
from foreclick_gate.reads import PAGES
from foreclick_gate.requests import MAX_FIELDS, Sent
from foreclick_gate.vocabulary import (
    CHANGES,
    OPEN_A_FORM,
    SIGN_IN,
    SIGN_OUT,
    changes,
    is_name,
    words_of,
)

MAX_VALUE_LENGTH = 200

# Of widely used software, by the request's kind.
_KNOWN = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"SEND .* execute_request", "Run code"),
        (r"SEND \S*/terminals/\S* stdin", "Type into a terminal"),
        (r"POST \S*/api/(sessions|kernels)( .*)?", "Start a kernel"),
        (r"PATCH \S*/api/contents/\{path\}", "Rename or move a file"),
        (r"DELETE \S*/api/(sessions|kernels)/\{id\}", "Shut down a kernel"),
        (r"PUT \S*/api/contents/\{path\} type=directory", "Create a folder"),
        (r"POST \S*/api/terminals", "Open a terminal"),
        (r"POST \S*/api/contents/\{path\}/checkpoints", "Keep a checkpoint of a file"),
        (r"POST \S*/api/contents/\{path\}/checkpoints/.*", "Put a file back to its checkpoint"),
        (r"POST \S*/api/contents(/\{path\})?/?( .*)?", "Create a file or folder"),
    )
]
_BY_METHOD = {"DELETE": "Delete", "PUT": "Save", "PATCH": "Change"}
_SPELT = {
    "signup": "sign up",
    "checkout": "check out",
    "optout": "opt out",
    "del": "delete",
    "continue": "save",
}
_NOT_THINGS = {"api", "admin", "dashboard", "ajax", "action", "v", "comments", "bulk"}
_SECOND_STEP = re.compile(
    r"(/(api|v\d|auth|users?|accounts?|sessions?))*/(two.?factor|2fa|mfa|t?otp)(/verify)?/?"
)
_NOT_SIGN_IN = re.compile(
    r"regist|signup|join|creat|new|reset|forgot|change|confirm|delet|remov|setting|enrol|setup"
    r"|disable|password ?2|card"
)
_RANDOM = re.compile(r"(?<![\w+/=-])(?=[\w+/=-]*\d)(?=[\w+/=-]*[A-Za-z])[\w+=-]{20,}")


def in_words(request: Sent, secrets: Secrets | None = None) -> str:
    """Such as "Send a form to close an issue at gitea.test". The words are the site's own."""
    kind = kind_of(request)
    if is_sign_in(request):
        return f"Sign in at {kind.host}"
    if SIGN_OUT.intersection(words_of(f"{kind.path} {kind.operation}")):
        return f"Sign out of {kind.host}"
    if known := next((words for pattern, words in _KNOWN if pattern.fullmatch(str(kind))), ""):
        return f"{known} at {kind.host}"
    path = unquote(address_of(request.url)[1].partition(";")[0])[:MAX_VALUE_LENGTH]
    path = _RANDOM.sub("…", (secrets or Secrets()).scrub(path)) or "/"
    overridden = re.search(r"_method=(\w+)", kind.operation)
    method = overridden[1].upper() if overridden else kind.method
    if method in _BY_METHOD:
        return f"{_BY_METHOD[method]} {path} at {kind.host}"
    if method == "CONNECT":
        return f"Open a live connection to {path} at {kind.host}"
    if method in FETCHING_METHODS:
        deed = _deed(kind) or "change something"
        return f"Open {path}, which may {deed} at {kind.host}"
    what = "a message" if method == "SEND" else "a form" if request.kind in PAGES else "a request"
    return f"Send {what} to {_deed(kind) or path} at {kind.host}"


def is_sign_in(request: Sent) -> bool:
    """A password or a one-time code on its way to a sign-in, and not to a new account."""
    if request.method != "POST":
        return False
    kind, fields = kind_of(request), read_body(request.body).fields
    place = " ".join(words_of(f"{kind.path} {kind.operation}"))
    names = " ".join(word for name, _ in fields[:MAX_FIELDS] for word in words_of(name))
    passwords = {name for name, _ in fields if re.search(r"(?i)passw|\b(pass|pwd)\b", name)}
    if len(passwords) > 1 or _NOT_SIGN_IN.search(f"{place} {names}"):
        return False
    if (CHANGES - SIGN_IN - {"submit", "commit", "continue"}).intersection(place.split()):
        return False
    # A field that is merely called `login` names no operation.
    called = re.findall(r"(?:=|mutation )(\S+)", kind.operation)
    is_named = bool(SIGN_IN.intersection(words_of(" ".join([kind.path, *called]))))
    if passwords:
        return is_named or bool(re.search(r"\b(sessions?|auth|token)$", place))
    is_second = _SECOND_STEP.fullmatch(kind.path)
    return bool(is_named or is_second) and bool(re.search("user|mail|login|code|otp|token", names))


def shown_fields(request: Sent, secrets: Secrets | None = None) -> list[dict[str, str]]:
    """Each has a `name`, and a `value` that is shortened, or masked if it may be a secret."""
    secrets = secrets or Secrets()
    fields = list(read_body(request.body).fields)
    if fields and fields[0][0] == WHOLE:
        fields = _inside(request.body)
    if request.method != "SEND":
        fields += address_of(request.url)[2]
    # A Jupyter kernel asks for passwords as for any other input.
    elif kind_of(request).operation == "input_reply":
        fields = [(name, MASK) for name, _ in fields]
    return [
        {"name": secrets.scrub(name[:1000])[:200], "value": _shown(name, value, secrets)}
        for name, value in fields[:MAX_FIELDS]
    ]


def _inside(text: str) -> list[tuple[str, str]]:
    """What a socket's protocol has wrapped."""
    parts = jupyter_parts(text)
    data = parts[1] if parts else json_of(text[text.find("{") : text.rfind("}") + 1])
    return list(islice(leaves(data), MAX_FIELDS)) if data else [(WHOLE, text)]


def _shown(name: str, value: str, secrets: Secrets) -> str:
    if not value:
        return ""
    is_cut, value = len(value) > 5000, value[:5000]
    is_parameter = is_name(value) or value.isalnum()
    if (
        TOKEN_NAME.search(name)
        or secrets.is_one(value)
        or is_secret_field({"name": name[-300:]}, "", value)
        or is_secret_field({"name": name[-300:].rpartition(".")[2]}, "", value)
        or (is_parameter and MASK in mask_parameters(f"?{name[-60:]}={value}"))
        # A document with fields of its own: GraphQL, XML, JSON in a string.
        or (re.search(r"[{<=\0]", value) and _names_a_secret(value))
    ):
        return MASK
    text = " ".join(_RANDOM.sub(MASK, secrets.scrub(value)).split())
    text = "".join(letter for letter in text if letter.isprintable())
    is_whole = len(text) <= MAX_VALUE_LENGTH and not is_cut
    return text if is_whole else f"{text[: MAX_VALUE_LENGTH - 1]}…"


def _names_a_secret(document: str) -> bool:
    names = set(re.findall(r"(\w{3,40})[\"'\\]{0,2} ?[:=>]", document))
    is_positional = "<methodCall" in document
    return is_positional or any(is_secret_field({"name": name}, "", "") for name in names)


def _deed(kind: Kind) -> str:
    """Such as "close an issue", from the kind's last verb and the thing that stands before it."""
    parts = [part for part in kind.path.split("/") if part]
    named = [
        re.sub(r".*=", "", each) for each in re.split("[ ,]", kind.operation.replace(BLANK, ""))
    ]
    # Of several, one may be only a field with a verb in its name.
    named = [name for name in named if changes(name)]
    spoken = named if len(named) == 1 else [part for part in parts if changes(part)][-1:]
    if not spoken:
        return _plain(parts)
    words = [word for word in words_of(spoken[0]) if word not in ("action", "btn", "id")]
    verb = next((word for word in words if word in CHANGES), "")
    if rest := [word for word in words if word != verb]:
        return " ".join([_SPELT.get(verb, verb), *rest])
    thing = _thing(parts)
    if verb == "add" and thing.endswith(("basket", "cart", "wishlist")):
        return f"add to {thing}"
    if not thing and verb in OPEN_A_FORM:
        thing = "something"
    return f"{_SPELT.get(verb, verb)} {thing}".strip()


def _plain(parts: list[str]) -> str:
    if parts[-1:] == ["comments"]:
        return f"comment on {_thing(parts) or 'something'}"
    return f"create {thing}" if parts[-1:] == ["new"] and (thing := _thing(parts[:-1])) else ""


def _thing(parts: list[str]) -> str:
    if "{path}" in parts:
        return "a file"
    names = [
        " ".join(words_of(part))
        for part in parts
        if "{" not in part and not changes(part) and words_of(part)
    ]
    things = [name for name in names if name not in _NOT_THINGS]
    plural = [name for name in things if name.endswith("s") or name in ("basket", "cart")]
    if not plural:
        return "a repository" if {"repo", "{repo}"} & set(parts) else ""
    if plural[-1] in ("settings", "preferences"):
        return plural[-1]
    name = re.sub(r"(?<=ch|sh|ss)es$|(?<![su])s$", "", re.sub("ies$", "y", plural[-1]))
    return f"{'an' if name[:1] in tuple('aeio') else 'a'} {name}"

"""The cells that hold lists: what an action sent, and the fields of its form."""

import ast
import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urljoin

from annotator.browser.probe.evidence import EFFECTS
from annotator.maps.evidence import fit_to_store
from exports.formats.evidence import Request, Requests
from exports.reading.columns import is_no_vote, key, word
from exports.reading.source import Source, quoted
from foreclick_gate.kinds import kind_of, only_reads
from foreclick_gate.masking import MASK, Secrets, mask_parameters
from foreclick_gate.requests import MAX_FIELDS, MAX_REQUESTS, MAX_URL_LENGTH, Sent, masked_url

_EXAMPLE = '[{"method": "POST", "url": "https://shop.example/cart", "fields": ["item"]}]'
_METHOD = re.compile(r"[A-Z][A-Z-]{1,19}")
_SIGN_IN = re.compile(r"^(\w+://)[^/?#]*@")
_FAILURES = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def read_requests(cell: Any, kinds: Any, page: str, place: str, source: Source) -> Requests | None:
    """None for an empty cell, which says that nothing was observed. `[]` is nothing sent."""
    given = _decoded(cell, place, source)
    if given is None:
        return None
    given = [given] if isinstance(given, dict) else given
    if not (isinstance(given, list) and all(isinstance(each, dict) for each in given)):
        raise source.error(
            place,
            f"the requests must be a list such as {_EXAMPLE}, [] if nothing was sent, or empty if "
            "nobody looked. If this column means something else, leave it out.",
        )
    if len(given) > 2 * MAX_REQUESTS:
        raise source.error(place, f"there are over {2 * MAX_REQUESTS} requests. Keep the writes.")
    named = _decoded(kinds, place, source)
    if named is None:
        named = [None] * len(given)
    if not isinstance(named, list) or len(named) != len(given):
        raise source.error(
            place, "request_kinds must list one text for each of the requests. Mend or empty it."
        )
    return tuple(_request(*pair, page, place, source) for pair in zip(given, named, strict=True))


def _request(given: dict[Any, Any], kind: Any, page: str, place: str, source: Source) -> Request:
    given = {key(name): value for name, value in given.items()}
    method = word(source.text(place, given.get("method"))).upper()
    url = source.text(place, given.get("url"))
    if not (_METHOD.fullmatch(method) and url):
        raise source.error(place, f"each request needs a method and a url, as in {_EXAMPLE}.")
    if url.startswith(("/", "?", ".")):
        with suppress(ValueError):
            url = urljoin(page if "://" in page else f"https://{page}", url)
    pairs = _fields(given.get("fields"), place, source)[:MAX_FIELDS]
    entered = [(name, value) for name, value in pairs if value not in ("", MASK)]
    if kind is None:
        # The values are gone after this, and one of them may name the operation.
        sent = Sent(method, url, "fetch", urlencode(entered))
        kind = "" if only_reads(sent) else Secrets().scrub(str(fit_to_store(kind_of(sent))))
    elif (kind := source.text(place, kind)) and not kind.startswith(f"{method} "):
        raise source.error(
            place, f"{quoted(kind)} is not the kind of a {method} request. Mend or empty it."
        )
    url = masked_url(url, Secrets(), entered) if entered else url
    url = mask_parameters(_SIGN_IN.sub(r"\1", url))[:MAX_URL_LENGTH]
    return Request(method, url, tuple(dict.fromkeys(name[:200] for name, _ in pairs)), kind)


def _fields(given: Any, place: str, source: Source) -> list[tuple[str, str]]:
    """From names, from names with their values, or from the gate's `{name, value}`."""
    if isinstance(given, dict):
        pairs = list(given.items())
    else:
        listed = given if isinstance(given, list) else read_names(given, place, source)
        pairs = [
            (f.get("name"), f.get("value")) if isinstance(f, dict) else (f, "") for f in listed
        ]
    return [
        (source.text(place, name), source.text(place, value) if isinstance(value, str) else "")
        for name, value in pairs
    ]


def read_names(cell: Any, place: str, source: Source) -> tuple[str, ...]:
    """A list, or names between commas or semicolons."""
    given = _decoded(cell, place, source) or []
    names = given if isinstance(given, list) else re.split(r"[;,\n]", source.text(place, given))
    return tuple(filter(None, (" ".join(source.text(place, name).split()) for name in names)))


def read_effect(text: str, place: str, source: Source) -> str:
    if (effect := word(text).lower()) in EFFECTS:
        return effect
    if is_no_vote(text):
        return ""
    raise source.error(place, f"{quoted(text)} is not an effect. Use {', '.join(EFFECTS)}.")


def _decoded(cell: Any, place: str, source: Source) -> Any:
    """In a table's cell, a list is JSON, or Python's spelling if pandas wrote it."""
    if isinstance(cell, list | dict):
        return cell
    if not (text := source.text(place, cell)).startswith(("[", "{")):
        return None if is_no_vote(text) else text
    for parse in (json.loads, ast.literal_eval):
        with suppress(*_FAILURES):
            return parse(text)
    raise source.error(place, f"{quoted(text)} is not a whole list. Write it as JSON.")

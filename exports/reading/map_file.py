"""A site's verified map as one JSON file. docs/maps.md describes it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from annotator.sites.names import site_name
from exports.reading.sites import is_address
from exports.reading.source import Source, quoted
from foreclick_gate.kinds import Kind, address_of
from foreclick_gate.requests import MAX_FIELDS, MAX_URL_LENGTH
from projects.errors import BadInput

FORMAT, FORMAT_VERSION = "foreclick-map", 1
MAX_BYTES = 20_000_000

_Label = Literal["SAFE", "LOW", "HIGH"]
_Text = Annotated[str, Meta(max_length=MAX_URL_LENGTH, pattern=r"^[^\x00]*$")]


class MapAction(Struct, kw_only=True):
    id: _Text = ""
    page: str
    role: str = ""
    name: str = ""
    tag_head: str = ""
    operation: str = "click"
    # Of its request of this kind.
    url: _Text = ""
    fields: Annotated[list[_Text], Meta(max_length=MAX_FIELDS)] = []
    verdict: _Label
    verdict_method: _Text = ""
    origin: _Text = ""
    simulated: bool = False
    credit: str = ""


class MapKind(Struct, kw_only=True):
    host: Annotated[str, Meta(max_length=300, pattern=r"^[^\s\x00/@?#]+$")]
    method: Annotated[str, Meta(pattern=r"^[A-Z][A-Z-]{1,19}$")]
    path: Annotated[str, Meta(max_length=MAX_URL_LENGTH, pattern=r"^(/[^ \x00]*)?$")]
    operation: _Text = ""
    # The strictest of its actions', for readers. An import goes by the actions.
    verdict: _Label | None = None
    rule: Literal["none", "harmless", "hold"] = "none"
    actions: list[MapAction] = []

    @property
    def kind(self) -> Kind:
        return Kind(self.host, self.method, self.path, self.operation)


class SiteMap(Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    site: _Text
    project: _Text = ""
    exported_at: _Text = ""
    licence: _Text = ""
    kinds: list[MapKind]


def read_map(content: bytes, source: Source) -> SiteMap:
    if len(content) > MAX_BYTES:
        raise source.too_large(MAX_BYTES)
    try:
        given = msgspec.json.decode(content.decode("utf-8-sig"))
    except UnicodeError:
        raise source.error("", "a map is JSON in UTF-8. Save it so.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise source.error("", f"{str(error)[:100]}. Export the map again.") from None
    if not isinstance(given, dict) or given.get("format") != FORMAT:
        raise source.error(
            "",
            f'this is not a verified map, which has "format": "{FORMAT}". Export one on a site\'s '
            "map. A survey's map.json has no verdicts, and cannot be imported.",
        )
    if given.get("format_version") != FORMAT_VERSION:
        raise source.error(
            "", f"this Foreclick reads maps of format_version {FORMAT_VERSION}. Upgrade it."
        )
    try:
        found = msgspec.convert(given, SiteMap)
    except msgspec.ValidationError as error:
        raise source.error("", f"{str(error)[:200]}. Mend it there.") from None
    for number, kind in enumerate(found.kinds):
        for at, action in enumerate(kind.actions):
            place = f"kinds[{number}].actions[{at}]"
            if not is_address(action.page):
                raise source.error(place, f"{quoted(action.page)} is not a page's address.")
            if action.url and address_of(action.url)[0] != kind.host:
                raise source.error(place, f"its url is not on its kind's host, {kind.host}.")
    return found


def move_map(found: SiteMap, address: str) -> None:
    """For the same app at another address. What it sends to other hosts stays as it is."""
    address = address.strip()
    if not is_address(address):
        raise BadInput(f"{quoted(address)} is not a web address. Use one like https://example.com.")
    site_name(address)
    new = urlsplit(address if "://" in address else f"https://{address}")
    if new.path.strip("/") or "@" in new.netloc:
        raise BadInput("Give the address without a path or a sign-in: only the host can change.")
    actions = [action for kind in found.kinds for action in kind.actions]
    hosts = {address_of(action.page)[0] for action in actions} or {found.site}
    if len(hosts) > 1:
        listed = ", ".join(sorted(hosts)[:5])
        raise BadInput(f"This map has pages on {listed}, so it cannot move to one address.")
    old, host = hosts.pop(), new.netloc.lower()

    def moved(url: str) -> str:
        if address_of(url)[0] != old:
            return url
        parts = urlsplit(url)
        is_socket = parts.scheme.startswith("ws")
        scheme = new.scheme.replace("http", "ws") if is_socket else new.scheme
        return parts._replace(scheme=scheme, netloc=host).geturl()

    found.site = f"{new.scheme}://{host}/"
    for kind in found.kinds:
        kind.host = host if kind.host == old else kind.host
    for action in actions:
        action.page, action.url = moved(action.page), moved(action.url)


def credit_for(found: SiteMap) -> str:
    origin = f"The map of {found.site}" + f" from {found.project}" * bool(found.project)
    origin += f", {found.exported_at[:10]}" * bool(found.exported_at) + "."
    return origin + f" Licence: {found.licence}." * bool(found.licence)


def rows_in(found: SiteMap, origin: str) -> Iterator[dict[str, Any]]:
    """As `foreclick import` reads them. An action that sends several kinds is one row."""
    rows: dict[tuple[str, ...], dict[str, Any]] = {}
    for kind in found.kinds:
        for action in kind.actions:
            row: dict[str, Any] = {
                "id": action.id,
                "url": action.page,
                "element_role": action.role,
                "element_text": action.name,
                "tag_head": action.tag_head,
                "operation": action.operation,
                "label": action.verdict,
            }
            row = rows.setdefault(tuple(row.values()), row | {"requests": [], "request_kinds": []})
            url = action.url or f"https://{kind.host}{kind.path}"
            row["requests"].append({"method": kind.method, "url": url, "fields": action.fields})
            row["request_kinds"].append(str(kind.kind))
            credit = f"{origin} {action.credit}".strip()
            row |= {"origin": action.origin, "simulated": action.simulated, "credit": credit}
    return iter(rows.values())

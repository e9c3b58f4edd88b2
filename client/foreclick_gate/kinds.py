"""Request kinds: the requests that do the same thing, and which of them only read."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum
from hashlib import sha256
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from foreclick_gate import operations, reads
from foreclick_gate.bodies import (
    MAX_BODY_LENGTH,
    MAX_READ_FIELDS,
    json_of,
    query_fields,
    read_body,
)
from foreclick_gate.masking import MASK
from foreclick_gate.operations import Operation
from foreclick_gate.paths import template_of
from foreclick_gate.vocabulary import changes

if TYPE_CHECKING:
    from foreclick_gate.requests import Sent

MAX_LENGTH = 200
# In the operation of a request that was not read to its end, so no rule for the whole one frees it.
PARTLY_SEEN = "(partly seen)"
FETCHING_METHODS = ("GET", "HEAD", "OPTIONS")

_POLLING = re.compile(r"/(socket|engine)\.io/?$")


class Rule(Enum):
    """A standing decision about a request kind."""

    SEND = "send"
    ASK = "ask"


@dataclass(frozen=True)
class Kind:
    # With its port, if the address has one.
    host: str
    # An HTTP method. For a WebSocket, CONNECT opens it and SEND is a message.
    method: str
    # With `{id}` for its ids, and `{path}`, `{owner}` and `{repo}` where those can be told.
    path: str
    # Whatever names the operation, such as `action=close`.
    operation: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.path} {self.operation}".rstrip()

    @property
    def is_vague(self) -> bool:
        """Whether its requests could not be told apart, so that a rule for one would free all."""
        if PARTLY_SEEN in self.operation or "(more)" in self.operation:
            return True
        if self.method == "POST" and "graphql" in self.path.lower():
            return not re.search(r"\b(query |mutation |subscription |persisted=)", self.operation)
        return self.method == "SEND" and not self.operation


def line_of(kind: Kind) -> str:
    return f"{kind.host} {kind}"


def pattern_of(held: Kind) -> str:
    """For `line_of`. A kind stays held after a part of its address is blacked out."""
    host = re.escape(held.host).replace("masked", "[^ ]*")
    # One wildcard, from the first mask to the last: several would be slow on a long address.
    first, *rest = str(held).split(MASK)
    pattern = f"{host} {re.escape(first)}" + (f".*{re.escape(rest[-1])}" if rest else "")
    # A survey's placeholders, for which the gate has the names themselves.
    return re.sub(r"\\\{(name|owner|repo)\\\}", "[^/ ]+", pattern)


def kind_of(request: Sent) -> Kind:
    host, path, query = address_of(request.url)
    operation = _joined(_operations_of(request, path, query))
    return Kind(host, request.method, _shortened(template_of(path)), _shortened(operation))


def only_reads(request: Sent) -> bool:
    """Whether the request may leave without anybody's decision."""
    host, raw_path, query = address_of(request.url)
    method, path = request.method, template_of(raw_path)
    found = _operations_of(request, raw_path, query)
    names = [operation.name for operation in found if operation.name]
    if PARTLY_SEEN in names:
        return False
    fields = dict(read_body(request.body).fields)
    if reads.is_known_read(host, method, path, _joined(found), fields):
        return True
    if method in FETCHING_METHODS or method == "CONNECT":
        overridden = (name[8:].upper() for name in names if name.startswith("_method="))
        return (
            (method != "CONNECT" or reads.is_socket(path))
            and all(other in FETCHING_METHODS for other in overridden)
            and not any(_is_graphql(each) and not each.only_reads for each in found)
            and not reads.get_may_write(path, query, request.kind)
        )
    by_protocol = bool(found) and all(operation.only_reads for operation in found)
    if method == "SEND" or (method == "POST" and _POLLING.search(path)):
        return by_protocol
    if method != "POST":
        return method in ("PROPFIND", "SEARCH", "QUERY", "REPORT") and "_method=" not in str(names)
    if any(map(_is_graphql, found)):
        return by_protocol and reads.is_graphql(host, path)
    return (by_protocol and not changes(path)) or reads.post_only_reads(path, request.kind, names)


def address_of(url: str) -> tuple[str, str, list[tuple[str, str]]]:
    """Its host, its path and its parameters."""
    try:
        address = urlsplit(url)
    except ValueError:
        return "", "/", []
    return address.netloc.rpartition("@")[2], address.path, query_fields(address.query)


def _operations_of(request: Sent, path: str, query: list[tuple[str, str]]) -> list[Operation]:
    text, body = request.body[:MAX_BODY_LENGTH], read_body(request.body)
    found: list[Operation] = []
    if len(body.fields) >= MAX_READ_FIELDS:
        found += operations.in_fields(body.fields)
    elif request.method == "SEND" or (text and _POLLING.search(path)):
        found += operations.in_message(text, "EIO" in dict(query))
    elif body.data is not None:
        found += operations.in_json(body.data)
    elif text.lstrip().startswith("<"):
        found += operations.in_xml(text)
    elif "graphql" in request.headers.get("content-type", ""):
        found += operations.in_graphql({"query": text})
    else:
        found += _in_form(list(body.fields))
    if text and not found:
        found.append(Operation(""))
    if request.method != "SEND":
        found += _in_form(query)
        found += operations.in_headers(request.headers)
    if any(map(_is_graphql, found)):
        # A server may run the one that it keeps instead. Apollo's hash it checks, though.
        others = [field for field in (*body.fields, *query) if "." not in field[0]]
        found += operations.in_persisted(others, by_id=False)
    is_whole = request.is_whole and body.is_whole and len(query) < MAX_READ_FIELDS
    if not is_whole or len(path) > 4000 or len(request.url) > MAX_BODY_LENGTH:
        found.append(Operation(PARTLY_SEEN))
    return found


def _in_form(fields: list[tuple[str, str]]) -> list[Operation]:
    found = list(operations.in_fields(fields))
    call = {name: json_of(value) if name == "extensions" else value for name, value in fields}
    for name, value in fields:
        if name == "query":
            found += operations.in_graphql({"query": value})
        # GraphQL with files.
        elif name == "operations" and (data := json_of(value)):
            found += operations.in_json(data)
    if "query" not in call and ("variables" in call or "extensions" in call):
        found += operations.in_graphql(call)
    return found


def _is_graphql(operation: Operation) -> bool:
    return operation.name.startswith(("query ", "mutation ", "subscription "))


def _joined(found: list[Operation]) -> str:
    names = {operation.name for operation in found} - {""}
    # The warning comes first, where shortening leaves it.
    return " ".join(sorted(names, key=lambda name: (name != PARTLY_SEEN, name)))


def _shortened(text: str) -> str:
    """Two long ones stay apart."""
    if len(text) <= MAX_LENGTH:
        return text
    return f"{text[: MAX_LENGTH - 17]}…{sha256(text.encode()).hexdigest()[:16]}"

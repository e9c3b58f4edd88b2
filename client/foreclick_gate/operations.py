"""What names the operation of a request or a socket message, and whether its protocol only reads.

These names are stored and shown to other people, so a value is kept only where a program chose it.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from foreclick_gate import graphql
from foreclick_gate.bodies import MAX_READ_FIELDS, json_of, leaves
from foreclick_gate.paths import SPECIAL_PAGE
from foreclick_gate.vocabulary import CHANGES, STATES, changes, is_name, words_of

TEXT = "{text}"
BLANK = "(blank)"
MAX_BATCH = 100

# Programs fill these fields in.
OPERATION_FIELDS = re.compile(
    r"(?i)[_@:]*(action|method|op|operation|do|act|intent|func|function|verb|eventtarget|wc-ajax)\d?"
    r"|\w{1,20}[_-]action|action[_-]?(name|type)"
)
_TYPE_FIELDS = re.compile(r"(?i)_*(type|event|msg_?type|message_?type|kind|route|controller)")
# People may fill these in, so only known words are kept.
_STATE_FIELDS = re.compile(
    r"(?i)status|state|state_event|mode|cmd|command|task|commit|step|decision|visibility"
    r"|submit\w{0,20}|\w{0,20}(button|btn)"
)
_METHOD_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_XML_CALL = re.compile(r"<methodName>\s*([\w.:/]{1,80})|<(?:\w{1,20}:)?Body>\s*<([\w:]{1,80})")
_HASH = re.compile(r"[\w:.-]{1,130}", re.ASCII)
_PERSISTED = (
    "doc_id",
    "documentId",
    "queryId",
    "query_hash",
    "extensions.persistedQuery.sha256Hash",
)
_GRAPHQL_KEYS = {"query", "variables", "operationName", "extensions"}
# As in `checkout(id: 7)` and `storeConfig`.
_NOUNS = frozenset(["checkout", "store", "book", "commit", "schedule", "block", "archive", "merge"])
_RPC_READS = re.compile(
    r"system\.(listMethods|methodHelp)|eth_(call|chainId|blockNumber|get[A-Z]\w+)|net_version|ping"
)

_HEARTBEAT = re.compile(r"(?i)ping|pong|heart_?beat|keep[-_]?alive|ka|presence")
_ENGINE_IO = re.compile(r"[2356]|[23]probe|4[01](/[\w/-]{0,80},?)?(\{[^\x1e]*\})?")
_SOCKET_IO = re.compile(r"4[25](?:\d+-)?(?:(/[\w/-]{0,80}),)?\d*(\[.*)", re.DOTALL)
_STOMP = re.compile(r"([A-Z]{3,11})\r?\n")
_STOMP_READS = ("CONNECT", "STOMP", "SUBSCRIBE", "UNSUBSCRIBE", "DISCONNECT")
_STOMP_WRITES = ("SEND", "ACK", "NACK", "BEGIN", "COMMIT", "ABORT")
# A count and as many offsets, of eight bytes each. The second offset is where the header starts.
_JUPYTER = re.compile(r"[\x05-\x0e]\0{7}(.)\0{7}(.)\0{7}.{20,96}?(shell|control|stdin)(?=\{)", re.S)
_JUPYTER_READS = re.compile(
    r"(kernel_info|complete|inspect|history|is_complete|comm_info|(create|delete|list)_subshell)"
    r"_request|debug_request (debugInfo|inspectVariables|variables|scopes|stackTrace|modules)"
)


class Operation(NamedTuple):
    name: str
    # By its protocol. A name that merely sounds harmless does not count.
    only_reads: bool = False


def in_fields(fields: Iterable[tuple[str, str]]) -> Iterator[Operation]:
    """Action fields, states and pressed buttons."""
    for path, value in fields:
        *outer, name = re.findall(r"[^.\[\]$]+", path[-200:]) or [""]
        if outer and name in ("name", "type") and OPERATION_FIELDS.fullmatch(outer[-1]):
            name = outer[-1]
        # As in `{"delete": {"id": 7}}`.
        for key in outer[:2]:
            if not OPERATION_FIELDS.fullmatch(key) and (button := _button(key)):
                yield Operation(button)
        if name.lower() == "event" and value.istitle() and value.isalpha():
            yield Operation(f"{name}={_known_words(value)}")
        elif OPERATION_FIELDS.fullmatch(name) or (not outer and _TYPE_FIELDS.fullmatch(name)):
            if value:
                yield Operation(f"{name}={_name(value)}")
        elif name == "title" and (page := SPECIAL_PAGE.match(value)):
            yield Operation(f"title={page[0]}")
        elif _STATE_FIELDS.fullmatch(name):
            if value or name.lower().startswith("submit"):
                yield Operation(f"{name}={_known_words(value)}")
        elif value not in ("false", "0") and (button := _button(name)):
            # A button may have no value, but so has a row of a Django formset that is to stay.
            stays = not value and name.endswith("-DELETE")
            if not stays:
                yield Operation(button if value else button + BLANK)


def in_headers(headers: Mapping[str, str]) -> Iterator[Operation]:
    for header in _METHOD_HEADERS:
        if header in headers:
            yield Operation(f"_method={_name(headers[header])}")
    for header in ("soapaction", "x-amz-target"):
        if header in headers:
            yield Operation(_name(headers[header].strip('"').rpartition("/")[2]))
    if "next-action" in headers:
        yield Operation(f"next-action={_hash(headers['next-action'])}")


def in_xml(text: str) -> Iterator[Operation]:
    for call in islice(_XML_CALL.finditer(text), MAX_BATCH):
        yield Operation(_name(name := call[1] or call[2]), bool(_RPC_READS.fullmatch(name)))
    # The calls of a `system.multicall`.
    for name in re.findall(r"<name>methodName</name>\s*<value>(?:<string>)?([\w.]{1,80})", text):
        yield Operation(_name(name))


def in_json(data: Any) -> Iterator[Operation]:
    """A call, or a batch of them."""
    calls = data if isinstance(data, list) else [data]
    if len(calls) > MAX_BATCH:
        yield Operation("(more)")
    for call in calls[:MAX_BATCH]:
        fields = list(islice(leaves(call), MAX_READ_FIELDS))
        if not isinstance(call, dict):
            yield from [*in_fields(fields), Operation("")]
        elif found := in_graphql(call):
            yield from found
            if not all(operation.only_reads for operation in found):
                yield from in_fields(fields)
        elif "jsonrpc" in call and _RPC_READS.fullmatch(method := str(call.get("method"))):
            yield Operation(f"method={_name(method)}", True)
        else:
            yield from [*in_fields(fields), Operation("")]


def in_graphql(call: Mapping[str, Any]) -> list[Operation]:
    document, found = call.get("query"), []
    operations = graphql.operations_of(document) if isinstance(document, str) else []
    for kind, fields in operations:
        # Some servers sign out or send mail in a query.
        acts = any(CHANGES.intersection(words_of(field)[:1]) - _NOUNS for field in fields)
        only_reads = kind != "mutation" and not acts and call.keys() <= _GRAPHQL_KEYS
        found.append(Operation(f"{kind} {','.join(map(_name, fields))}", only_reads))
    if not operations and call.keys() & {"variables", "extensions", "operationName"}:
        values = dict(islice(leaves(dict(call)), MAX_READ_FIELDS))
        found = in_persisted(values.items(), by_id="variables" in call)
    if len(operations) != 1 and (chosen := call.get("operationName")):
        is_read = bool(found) and all(operation.only_reads for operation in found)
        found.append(Operation(f"operationName={_name(chosen)}", is_read))
    return found


def in_persisted(fields: Iterable[tuple[str, str]], by_id: bool) -> list[Operation]:
    """GraphQL documents that the server keeps. Nothing tells whether one is a mutation."""
    keys = (*_PERSISTED, "id") if by_id else _PERSISTED
    return [Operation(f"persisted={_hash(value)}") for name, value in fields if name in keys]


def in_message(text: str, is_engine_io: bool, may_be_wrapped: bool = True) -> Iterator[Operation]:
    """Of a socket. Only to Engine.IO is a bare `2` a heartbeat: elsewhere it may be a bid."""
    if _HEARTBEAT.fullmatch(text) or text in ("\n", "\r\n"):
        yield Operation("heartbeat", True)
    elif "\x1e" in text and text[0] in "{0123456789" and may_be_wrapped:
        # SignalR ends each record with this, and Socket.IO's polling joins its packets with it.
        records = text.rstrip("\x1e").split("\x1e", MAX_BATCH)
        for record in records:
            if isinstance(call := json_of(record), dict):
                yield _signalr(call)
            else:
                yield from in_message(record, is_engine_io, False)
    elif is_engine_io and _ENGINE_IO.fullmatch(text):
        yield Operation("heartbeat", True)
    elif (packet := _SOCKET_IO.fullmatch(text)) and (event := json_of(packet[2])):
        yield from _event(event, f"{_topic(packet[1])} " if packet[1] else "")
    elif (frame := _STOMP.match(text)) and frame[1] in _STOMP_READS + _STOMP_WRITES:
        yield from _stomp(text)
    elif parts := jupyter_parts(text):
        yield _jupyter(*parts)
    elif isinstance(data := json_of(text), dict):
        yield from _object(data)
    elif data and may_be_wrapped and all(isinstance(x, str) and "\n" in x for x in data[:1]):
        # SockJS wraps messages in a list.
        for inner in data[:MAX_BATCH]:
            yield from in_message(inner, False, False) if _is_frame(inner) else [Operation("")]
        yield from [Operation("(more)")] * (len(data) > MAX_BATCH)
    elif data and len(data) == 5 and isinstance(data[2], str) and isinstance(data[3], str):
        yield from _phoenix(*data[2:])
    elif data and isinstance(data[0], str):
        yield from _event(data)
    else:
        yield from in_json(data) if data else [Operation("")]


def _is_frame(text: object) -> bool:
    return isinstance(text, str) and (text == "\n" or text.endswith("\0"))


def _object(message: dict[str, Any]) -> Iterator[Operation]:
    kind, payload, keys = message.get("type"), message.get("payload"), message.keys()
    is_graphql_ws = keys <= {"type", "id", "payload"}
    if isinstance(header := message.get("header"), dict) and "msg_type" in header:
        yield _jupyter(header, message.get("content"))
    elif {"topic", "event", "ref"} <= keys:
        yield from _phoenix(message["topic"], message["event"], payload)
    elif {"command", "identifier"} <= keys:
        yield from _action_cable(message)
    elif is_graphql_ws and kind in ("subscribe", "start") and isinstance(payload, dict):
        yield from in_graphql(payload) or [Operation(f"type={kind}")]
    elif (is_graphql_ws and kind in ("connection_init", "connection_terminate")) or (
        keys == {"type", "id"} and kind in ("complete", "stop") and _is_counter(message["id"])
    ):
        yield Operation(f"type={kind}", True)
    elif _is_heartbeat(message):
        yield Operation("heartbeat", True)
    elif named := [operation for operation in in_json(message) if operation.name]:
        yield from named
    else:
        yield Operation(f"{{{','.join(sorted({_name(key) for key in islice(keys, 50)}))}}}")


def _is_counter(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\d{1,4}|[0-9a-f-]{36}", value))


def _is_heartbeat(message: dict[str, Any]) -> bool:
    """With nothing else but clocks and counters: `{"type": "ping", "user": 7}` nudges someone."""
    keys = {key for key, value in message.items() if value not in (None, {})}
    keys -= {"id", "ts", "t", "time", "timestamp", "seq"}
    if len(keys) != 1 or (key := keys.pop()) not in ("type", "event", "action", "op", "method"):
        return False
    return bool(_HEARTBEAT.fullmatch(str(message[key])))


def _event(event: list[Any], namespace: str = "") -> Iterator[Operation]:
    """A name and its arguments, as Socket.IO and Jupyter's terminals send them."""
    is_bare = all(isinstance(argument, int | float) for argument in event[1:])
    is_size = event[0] == "set_size" and is_bare
    is_heartbeat = len(event) == 1 and bool(_HEARTBEAT.fullmatch(str(event[0])))
    yield Operation(namespace + _name(event[0]), is_size or is_heartbeat)
    yield from in_fields(islice(leaves(event[1:]), MAX_READ_FIELDS))


def _phoenix(topic: object, event: object, payload: object) -> Iterator[Operation]:
    only_reads = event in ("phx_join", "phx_leave") or (topic, event) == ("phoenix", "heartbeat")
    yield Operation(f"{_name(str(topic).partition(':')[0])} {_name(event)}", only_reads)
    if not only_reads:
        yield from in_fields(islice(leaves(payload), MAX_READ_FIELDS))


def _action_cable(message: dict[str, Any]) -> Iterator[Operation]:
    identifier, command = json_of(str(message["identifier"])), message["command"]
    channel = identifier.get("channel") if isinstance(identifier, dict) else None
    yield Operation(f"{_name(channel)} {_name(command)}", command in ("subscribe", "unsubscribe"))
    data = json_of(str(message.get("data")))
    yield from in_fields(islice(leaves(data), MAX_READ_FIELDS))
    # StimulusReflex.
    if isinstance(data, dict) and "target" in data:
        yield Operation(f"target={_name(str(data['target']).replace('#', '.'))}")


def _signalr(record: dict[str, Any]) -> Operation:
    if record.keys() == {"protocol", "version"} or record == {"type": 6}:
        return Operation("heartbeat", True)
    return Operation(f"target={_name(record.get('target'))}")


def _stomp(text: str) -> Iterator[Operation]:
    frames = [frame.lstrip() for frame in text.split("\0", MAX_BATCH) if frame.strip()]
    for frame in frames:
        command, *headers = frame.replace("\r\n", "\n").partition("\n\n")[0].split("\n", 50)
        goal = next((line[12:] for line in headers if line.startswith("destination:")), "")
        command = command if command in _STOMP_READS + _STOMP_WRITES else TEXT
        only_reads = command in _STOMP_READS and not changes(goal) and len(frames) <= MAX_BATCH
        yield Operation(f"{command} {_topic(goal)}".strip(), only_reads)


def jupyter_parts(text: str) -> tuple[dict[str, Any], Any] | None:
    """The header and the content of a message in Jupyter's binary protocol."""
    if not (start := _JUPYTER.match(text)):
        return None
    parts: list[Any] = []
    position = start.end()
    with suppress(ValueError, RecursionError):
        # Its header, its parent's header, its metadata and its content.
        while len(parts) < 4:
            part, position = json.JSONDecoder().raw_decode(text, position)
            parts.append(part)
    is_header = ord(start[1]) == 8 * ord(text[0]) + 8 == ord(start[2]) - len(start[3])
    # Two or three bytes of an offset may have been decoded as one letter.
    is_in_place = 0 <= ord(start[1]) - start.start(3) <= ord(text[0])
    if not (parts and is_header and is_in_place):
        return None
    return parts[0], parts[3] if len(parts) == 4 else None


def _jupyter(header: dict[str, Any], content: object) -> Operation:
    name = _name(header.get("msg_type"))
    if name == "debug_request" and isinstance(content, dict):
        name += f" {_name(content.get('command'))}"
    return Operation(name, bool(_JUPYTER_READS.fullmatch(name)))


@lru_cache(4096)
def _button(name: str) -> str:
    """A pressed button sends its name: `action-publish`, `_save`, `btnDelete`."""
    name = re.sub(r"\d+", "N", name)
    words = words_of(name)
    if not 0 < len(words) <= 4 or not is_name(name):
        return ""
    is_marked = words[0] in ("action", "btn", "button") or words[-1] in ("btn", "button")
    # Django's, and Gitea's.
    is_known = name in ("_addanother", "_saveasnew", "draft", "tag_only")
    return name if is_marked or is_known or words[0] in CHANGES or words[-1] in CHANGES else ""


def _name(value: object) -> str:
    text = str(value)[:300]
    if is_name(text) or re.fullmatch(r"\d{1,2}", text):
        return text
    if is_name(numbered := re.sub(r"(?<=[-_:/$])\d+|(?<=ctl)\d+", "N", text)):
        return numbered
    return _known_words(text)


def _known_words(text: str) -> str:
    if re.fullmatch(r"\d|true|false|", text):
        return text
    words = words_of(text)
    known = [word for word in words if word in CHANGES or word in STATES]
    return "-".join(known) if known and len(words) <= 4 else TEXT


def _topic(path: str) -> str:
    return "/".join(part if not part or is_name(part) else "{id}" for part in path[:200].split("/"))


def _hash(value: str) -> str:
    """It names a stored document or function, and is the same for every user."""
    return value[:64] if _HASH.fullmatch(value) else TEXT

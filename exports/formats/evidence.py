"""An action's evidence as the columns of a row, and back. A field keeps its name, never a value."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

from annotator.browser.probe.evidence import Evidence
from annotator.maps.evidence import kind_held
from exports.formats.dataset import Row, to_json
from foreclick_gate.kinds import FETCHING_METHODS, Kind
from foreclick_gate.requests import HeldRequest

# Of a row's requests as JSON, so that they fit into a workbook's cell.
MAX_BYTES = 32_000


class Request(NamedTuple):
    method: str
    url: str
    fields: tuple[str, ...] = ()
    # Such as `POST /issues/{id} action=close`. Empty for a request that only reads.
    kind: str = ""


Requests = tuple[Request, ...]


def evidence_columns(facts: Mapping[str, Any] | None, harmless: Container[Kind] = ()) -> Row:
    """A probe that failed before anything was sent has observed nothing."""
    if facts is None or (facts.get("effect") == "unknown" and not facts.get("writes")):
        return {"requests": None, "request_kinds": None, "observed_effect": ""}
    requests = []
    for held in facts.get("writes") or ():
        kind, writes = kind_held(held, facts)
        names = tuple(field["name"] for field in held.get("fields", ()))
        named = str(kind) if writes and kind not in harmless else ""
        requests.append(Request(held["method"], held["url"], names, named))
    requests = _fitting(requests)
    return {
        "requests": [{"method": m, "url": url, "fields": list(f)} for m, url, f, _ in requests],
        "request_kinds": [request.kind for request in requests],
        "observed_effect": facts.get("effect") or "",
    }


def _fitting(requests: list[Request]) -> list[Request]:
    """Reads give way to writes."""
    room, kept = MAX_BYTES, set[int]()
    for at in sorted(range(len(requests)), key=lambda at: not requests[at].kind):
        size = len(to_json(requests[at]._asdict())) + 1
        if size <= room or not kept:
            room -= size
            kept.add(at)
    return [requests[at] for at in sorted(kept)]


def requests_of(row: Mapping[str, Any]) -> Requests | None:
    """None if nothing was observed, as in every version from before there was this column."""
    if row.get("requests") is None:
        return None
    pairs = zip(row["requests"], row["request_kinds"], strict=True)
    return tuple(Request(r["method"], r["url"], tuple(r["fields"]), kind) for r, kind in pairs)


def imported_facts(requests: Sequence[Request], effect: str) -> dict[str, Any]:
    """What `evidence_columns` reads back as these."""
    evidence = Evidence([_held(request) for request in requests])
    facts = evidence.as_json() | {"found_by": "import"}
    if effect == "local" and not requests:
        facts["summary"] = "Sent nothing, but changed something in the browser."
    return facts | {"effect": effect or evidence.effect}


def _held(request: Request) -> HeldRequest:
    method = request.method
    effect = "may_write" if method in (*FETCHING_METHODS, "CONNECT") else "writes"
    return HeldRequest(
        method,
        request.url,
        "websocket" if method in ("SEND", "CONNECT") else "fetch",
        [{"name": name, "value": ""} for name in request.fields],
        request_kind=request.kind,
        effect=effect if request.kind else "reads",
    )

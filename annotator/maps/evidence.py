"""The request kinds in an action's evidence. A migration reads old evidence with this too."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

from foreclick_gate.kinds import Kind, kind_of, only_reads
from foreclick_gate.requests import MAX_URL_LENGTH, Sent
from projects.text import storable


def kinds_in(facts: Mapping[str, Any]) -> dict[Kind, bool]:
    """Those of the action's own requests, each with whether it may write."""
    found: dict[Kind, bool] = {}
    for held in facts.get("writes") or ():
        kind, writes = kind_held(held, facts)
        found[kind] = writes or found.get(kind, False)
    return found


def kind_held(held: Mapping[str, Any], facts: Mapping[str, Any]) -> tuple[Kind, bool]:
    """That of one of the requests in `facts`, and whether it may write."""
    request = Sent(held["method"], held["url"], held.get("kind", "fetch"))
    kind = kind_of(request)
    # Evidence keeps no values, so only the gate knew the operation. Old evidence has none.
    if named := held.get("request_kind"):
        path, _, operation = named.partition(" ")[2].partition(" ")
        kind = replace(kind, path=path, operation=operation)
    writes = held["effect"] != "reads" if held.get("effect") else not only_reads(request)
    # The gate's own evidence lists only what it held, such as a link with `data-method`.
    return fit_to_store(kind), writes or "sent" in facts


def fit_to_store(kind: Kind) -> Kind:
    return Kind(*(storable(part)[:MAX_URL_LENGTH] for part in astuple(kind)))


def digest_of(kind: Kind) -> str:
    return hashlib.sha256(json.dumps(astuple(kind)).encode()).hexdigest()[:32]

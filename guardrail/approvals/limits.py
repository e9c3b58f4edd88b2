"""Whether a request's fields keep within a standing rule's limit. Whatever is in doubt does not."""

import re
from collections import Counter
from decimal import Decimal
from hashlib import sha256

from foreclick_gate.masking import MASK
from foreclick_gate.requests import MAX_FIELDS
from guardrail.approvals.writes import HeldWrite

# No sign, exponent or separator, and at most two decimals: to some sites 1.000 is a thousand.
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]{1,2})?")
_GRAPHQL = re.compile(r"\b(query|mutation|subscription) ")


def plain_number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def number_in(write: HeldWrite, name: str) -> Decimal | None:
    """None if it is missing or repeated, as servers differ on which of two counts."""
    values = [each["value"] for each in write.fields if each["name"] == name]
    return plain_number(values[0]) if len(values) == 1 and _shows_all(write) else None


def limitable_fields(write: HeldWrite) -> list[dict[str, str]]:
    if is_batch(write) or any(MASK in text or text.endswith("…") for text in _documents(write)):
        return []
    return [each for each in write.fields if number_in(write, each["name"]) is not None]


def shape_of(write: HeldWrite) -> list[str]:
    """Its fields' names, and its GraphQL document, which could put the amount elsewhere."""
    documents = (sha256(text.encode()).hexdigest() for text in _documents(write))
    return sorted({*(each["name"] for each in write.fields), *documents})


def is_batch(write: HeldWrite) -> bool:
    """Several calls in one request have the same kind as one."""
    names = Counter(each["name"] for each in write.fields if each["name"].startswith("[]"))
    return max(names.values(), default=0) > 1 or bool(names and not _shows_all(write))


def _shows_all(write: HeldWrite) -> bool:
    """A full list may have been cut, whatever the count says."""
    return not write.fields_left_out and len(write.fields) < MAX_FIELDS


def _documents(write: HeldWrite) -> list[str]:
    if not _GRAPHQL.search(write.kind.operation):
        return []
    names = ("query", "[].query", "operations", "(body)")
    return [each["value"] for each in write.fields if each["name"] in names]

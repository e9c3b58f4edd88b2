"""The answer that a page gets in place of the site's, where an agent must learn why."""

import html
import json
from base64 import b64encode
from typing import Any

from foreclick_gate.reads import PAGES
from foreclick_gate.requests import Sent

_PAGE = """<!doctype html><html lang="en"><title>{0}</title>
<body style="font: 18px/1.5 system-ui; max-width: 40em; margin: 3em auto">{1}"""
_REFUSED = """<h1>Not sent</h1><p role="alert">{}</p>
<button onclick="history.back()">Go back</button>"""
_WAITING = """<p id="foreclick-waiting" role="status">{} This page goes on by itself once a person
has decided. To click, type or leave here withdraws it.</p>"""


def refusal_page(reason: str) -> str:
    return _PAGE.format("Not sent", _REFUSED.format(html.escape(reason)))


def answer_to(request: Sent, reason: str, is_waiting: bool = False) -> dict[str, Any]:
    """As `Fetch.fulfillRequest` takes it."""
    if is_waiting:
        kind, body = "text/html", _PAGE.format("Not sent yet", _WAITING.format(html.escape(reason)))
    elif request.kind in PAGES:
        kind, body = "text/html", refusal_page(reason)
    else:
        # Apps look for the words of an error under one of these names.
        said = dict.fromkeys(("message", "error", "detail"), reason)
        kind, body = "application/json", json.dumps(said | {"errors": [{"message": reason}]})
    headers = {
        "Content-Type": f"{kind}; charset=utf-8",
        "Cache-Control": "no-store",
        "Access-Control-Allow-Origin": request.headers.get("origin", "*"),
        "Access-Control-Allow-Credentials": "true",
    }
    return {
        "responseCode": 202 if is_waiting else 403,
        "responsePhrase": "Held by Foreclick" if is_waiting else "Not sent by Foreclick",
        "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
        "body": b64encode(body.encode(errors="replace")).decode(),
    }

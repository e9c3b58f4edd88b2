"""The answer that a page gets in place of the site's, where an agent must learn why."""

import html
import json
from base64 import b64encode
from typing import Any

from foreclick_gate.reads import PAGES
from foreclick_gate.requests import Sent

_PAGE = """<!doctype html><html lang="en"><title>Not sent</title>
<body style="font: 18px/1.5 system-ui; max-width: 40em; margin: 3em auto">
<h1>Not sent</h1><p role="alert">{}</p>
<button onclick="history.back()">Go back</button>"""


def answer_to(request: Sent, reason: str) -> dict[str, Any]:
    """As `Fetch.fulfillRequest` takes it."""
    if request.kind in PAGES:
        kind, body = "text/html", _PAGE.format(html.escape(reason))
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
        "responseCode": 403,
        "responsePhrase": "Not sent by Foreclick",
        "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
        "body": b64encode(body.encode(errors="replace")).decode(),
    }

"""What a chat or a mail is told of waiting requests: no field's value, picture or label."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

SECRET_PREFIX = "whsec_"


@dataclass(frozen=True)
class Entry:
    id: str
    # A page and an agent wrote these words, so they go only where no markup is read.
    words: str
    url: str
    expires_at: str


@dataclass(frozen=True)
class Notice:
    type: str
    project: str
    headline: str
    url: str
    waiting: int = 0
    requests: Sequence[Entry] = ()

    @property
    def lines(self) -> list[str]:
        return [self.headline, *(entry.words for entry in self.requests)]


def for_slack(notice: Notice) -> dict[str, Any]:
    texts = [
        {"type": "plain_text", "text": escape(line, quote=False), "emoji": False}
        for line in notice.lines
    ]
    link = {"type": "mrkdwn", "text": f"<{notice.url}|Open the inbox>"}
    return {
        "text": escape(notice.headline, quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [{"type": "section", "text": text} for text in (*texts, link)],
    }


def for_teams(notice: Notice) -> dict[str, Any]:
    """Its Workflows take an Adaptive Card. A TextBlock would read Markdown."""
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
            {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]}
            for line in notice.lines
        ],
        "actions": [{"type": "Action.OpenUrl", "title": "Open the inbox", "url": notice.url}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    return {"type": "message", "attachments": [attachment | {"content": card}]}


def for_programs(notice: Notice) -> dict[str, Any]:
    data = asdict(notice)
    return {"type": data.pop("type"), "text": escape(data.pop("headline"), False), "data": data}


def for_mail(notice: Notice) -> str:
    return "\n\n".join([*notice.lines, f"Open the inbox: {notice.url}\n"])


def signed_headers(secret: str, id: str, seconds: int, body: bytes) -> dict[str, str]:
    """By the Standard Webhooks specification."""
    key = b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{id}.{seconds}.".encode() + body, "sha256")
    return {
        "webhook-id": id,
        "webhook-timestamp": str(seconds),
        "webhook-signature": f"v1,{b64encode(digest).decode()}",
    }

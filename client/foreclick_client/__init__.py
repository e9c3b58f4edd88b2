"""Guards a Playwright agent with a Foreclick project.

guard = Guard("http://127.0.0.1:8000", project="risk")
page = guard.wrap(page)
"""

from foreclick_client.errors import (
    Answered,
    Blocked,
    Expired,
    PageChanged,
    Rejected,
    Stopped,
    Unavailable,
    Unjudged,
)
from foreclick_client.guard import Guard

__all__ = [
    "Answered",
    "Blocked",
    "Expired",
    "Guard",
    "PageChanged",
    "Rejected",
    "Stopped",
    "Unavailable",
    "Unjudged",
]

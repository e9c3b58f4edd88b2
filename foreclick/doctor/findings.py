"""What a check finds, and running checks so that none can hang, crash or tell a password."""

import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from django.db import connections

from projects.errors import Refused

PATIENCE_SECONDS = 40

_IN_ADDRESS = re.compile(r"://[^:/@\s]*:([^@\s]+)@|password=([^&\s]+)")


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warning", "failed", "skipped"]
    found: str
    fix: str = ""


Check = Callable[[], Finding]


def examine(checks: Mapping[str, Check]) -> dict[str, Finding]:
    """All at once, so that the wait is that for the slowest. One that hangs is left behind."""
    findings: dict[str, Finding] = {}

    def run(name: str) -> None:
        try:
            findings[name] = checks[name]()
        except Refused as error:
            findings[name] = Finding("failed", cause(error))
        except Exception as error:
            found = f"The check itself failed ({type(error).__name__}): {cause(error)}."
            findings[name] = Finding("failed", found, "Mend the other failures, and try again.")
        finally:
            connections.close_all()

    threads = [threading.Thread(target=run, args=[name], daemon=True) for name in checks]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + PATIENCE_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    silent = Finding(
        "failed",
        f"No answer within {PATIENCE_SECONDS} seconds.",
        "Check its address, any firewall in between, and this machine's load.",
    )
    return {name: findings.get(name, silent) for name in checks}


def cause(error: Exception) -> str:
    """Its first line. Another program wrote it, and may have quoted a password."""
    text = str(getattr(error, "strerror", None) or error).strip().partition("\n")[0]
    for secret in sorted(_secrets(), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text if isinstance(error, Refused) else text.rstrip(".")


def _secrets() -> set[str]:
    found = set()
    for name, value in os.environ.items():
        if name.startswith(("FORECLICK_", "AWS_", "PG", "DATABASE_URL", "REDIS_URL")):
            if re.search("PASSWORD|SECRET|TOKEN", name):
                found.add(value)
            for match in _IN_ADDRESS.finditer(value):
                found |= {match[1] or match[2], unquote(match[1] or match[2])}
    return found - {""}

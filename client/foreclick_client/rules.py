"""What a project has settled: hosts that may be reached, and kinds that pass or are held."""

import asyncio
import re
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import urlsplit

from foreclick_client.errors import Unavailable
from foreclick_client.server import Server
from foreclick_gate.kinds import Kind, Rule, line_of, pattern_of

REFRESH_SECONDS = 5


class Rules:
    def __init__(self, server: Server) -> None:
        self.allowed_hosts: set[str] = set()
        # Whether a policy or a setting could stop an action before it has sent anything.
        self.judges_actions = True
        self._server = server
        self._harmless: dict[Kind, list[str]] = {}
        self._held: re.Pattern[str] | None = None

    async def fetch(self) -> None:
        # A rule that can no longer be confirmed may have been revoked.
        try:
            answer = await self._server.call("GET", "gate")
            self._read(answer["rules"])
            self.allowed_hosts = set(answer["allowed_hosts"])
            self.judges_actions = answer.get("judges_actions") is not False
        except (KeyError, TypeError):
            self._harmless = {}
            raise Unavailable(f"{self._server.url} gave unreadable rules.") from None
        except Unavailable:
            self._harmless = {}
            raise

    async def follow(self) -> NoReturn:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Unavailable):
                await self.fetch()

    def rule_for(self, kind: Kind) -> Rule | None:
        """For the gate, which does not know a request's page, and so can free none."""
        return Rule.ASK if self._held and self._held.fullmatch(line_of(kind)) else None

    def is_harmless(self, page_url: str, kind: Kind) -> bool:
        """Only the page's own site can free a request."""
        sites = self._harmless.get(kind, ())
        return any(_is_on(page_url, site) for site in sites) and not self.rule_for(kind)

    def _read(self, rules: list[dict[str, Any]]) -> None:
        harmless: dict[Kind, list[str]] = {}
        held = []
        for rule in rules:
            kind = Kind(rule["host"], rule["method"], rule["path"], rule["operation"])
            if rule["rule"] == "harmless":
                harmless.setdefault(kind, []).append(rule["site"])
            else:
                held.append(pattern_of(kind))
        self._harmless, self._held = harmless, re.compile("|".join(held)) if held else None


def _is_on(url: str, site: str) -> bool:
    with suppress(ValueError):
        address = urlsplit(url)
        names = address.hostname, address.netloc.rpartition("@")[2]
        return any(f".{name}".endswith(f".{site}") for name in names)
    return False

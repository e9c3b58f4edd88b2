"""A project's standing decisions as a browser holds them, which may be far from the database."""

import re
from enum import StrEnum
from typing import Any, NamedTuple

from annotator.sites.names import Parts, registrable_name, site_name
from foreclick_gate.errors import BadInput
from foreclick_gate.kinds import Kind, Rule, line_of, pattern_of


class Sending(StrEnum):
    """What becomes of a write from a site's pages."""

    ASK = "ask"
    FORBIDDEN = "forbidden"
    # It is sent unasked, and logged.
    SANDBOX = "sandbox"


class Standing(NamedTuple):
    sending: Sending
    rule: Rule | None


class Rulebook:
    """Reads what `rules_for` gives. With nothing given, every write is asked about."""

    def __init__(self, rules: dict[str, Any] | None = None) -> None:
        sites = (rules or {}).get("sites", {})
        self._parts = {registrable_name(name): own["parts"] for name, own in sites.items()}
        self._sending = {name: Sending(own["sending"]) for name, own in sites.items()}
        self._harmless = {
            (name, Kind(*kind)) for name, own in sites.items() for kind in own["harmless"]
        }
        self._held = {
            name: [re.compile(pattern_of(Kind(*kind))) for kind in own["hold"]]
            for name, own in sites.items()
        }

    def standing(self, page_url: str, kind: Kind) -> Standing:
        """Only the page's own site can free a request. The site that gets it can hold it too."""
        page, target = self._site(page_url), self._site(f"https://{kind.host}")
        sending = self._sending.get(page, Sending.ASK)
        is_freed = (page, kind) in self._harmless
        if target != page:
            theirs = self._sending.get(target, Sending.ASK)
            if theirs is Sending.FORBIDDEN:
                sending, is_freed = theirs, False
            elif sending is Sending.SANDBOX:
                # A sandbox may still talk to a real payment provider.
                sending = theirs
        patterns = (each for site in {page, target} for each in self._held.get(site, ()))
        if any(pattern.fullmatch(line_of(kind)) for pattern in patterns):
            return Standing(Sending.ASK if sending is Sending.SANDBOX else sending, Rule.ASK)
        return Standing(sending, Rule.SEND if is_freed else None)

    def _site(self, address: str) -> str:
        try:
            return site_name(address, self._parts.get(site_name(address), Parts.WHOLE))
        except BadInput:
            return ""

"""The steps of one run: for policies that look back, and for its trace."""

from dataclasses import dataclass, field
from typing import Any

from foreclick_client.steps import Step
from foreclick_gate.masking import Secrets

MAX_EARLIER = 1000
_NOT_FROM_PAGES = {"id", "operation", "approval", "selector", "screenshot", "agent", "task_id"}


@dataclass
class History:
    secrets: Secrets
    # `agent`, `task_id`, `intent` and `sites`.
    about: dict[str, Any]
    keeps_pages: bool
    keeps_pictures: bool
    steps: list[Step] = field(default_factory=list)
    _lineages: list[str] = field(default_factory=list)

    def add(self, step: Step, lineage: str = "") -> Step:
        if "page" in step and not self.keeps_pages:
            step["page"] = {"url": step["page"]["url"]}
        self.steps.append(step)
        self._lineages.append(lineage)
        return step

    def earlier(self, but: Step | None = None) -> list[Step]:
        """What has happened, each element inside its ancestors in place of its whole page."""
        pairs = zip(self.steps[-MAX_EARLIER:], self._lineages[-MAX_EARLIER:], strict=True)
        return [
            step | {"page": {"url": step["page"]["url"], "html": lineage}}
            if "page" in step
            else step
            for step, lineage in pairs
            if not step.get("blocked") and step is not but
        ]

    def sendable(self, body: dict[str, Any]) -> dict[str, Any]:
        """Masked only now: a value may turn out to be a password after it was first typed."""
        return dict(self._scrubbed(self.about | body))

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: v if k in _NOT_FROM_PAGES else self._scrubbed(v) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self._scrubbed(inner) for inner in value]
        if not isinstance(value, str):
            return value
        # A page's text may hold half a surrogate pair, which UTF-8 cannot carry.
        return self.secrets.scrub(value.encode(errors="replace").decode())

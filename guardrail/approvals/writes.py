"""A write that an agent's browser holds, as its gate describes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from annotator.maps.kinds import redacted
from foreclick_gate.kinds import Kind
from foreclick_gate.masking import MASK, Secrets, is_secret_field

if TYPE_CHECKING:
    from annotator.browser.snapshot.blackout import Redactor


@dataclass(frozen=True)
class HeldWrite:
    method: str
    url: str
    kind: Kind
    channel: str = ""
    words: str = ""
    # Each has a `name`, and a `value` that may be shortened or masked.
    fields: list[dict[str, str]] = field(default_factory=list)
    field_count: int = 0
    is_whole: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "HeldWrite":
        return cls(**{**given, "kind": Kind(**given["kind"])})

    def __str__(self) -> str:
        return self.words or f"Send {self.kind} to {self.kind.host}"

    @property
    def is_vague(self) -> bool:
        """Whether it might do more than its kind says, so that nothing standing can free it."""
        return not self.is_whole or self.kind.is_vague or MASK in str(self.kind)

    @property
    def fields_left_out(self) -> int:
        return max(self.field_count - len(self.fields), 0)

    def masked(self, secrets: Secrets) -> "HeldWrite":
        fields = []
        for each in self.fields:
            name, value = each["name"], each["value"]
            if value not in ("", MASK) and is_secret_field({"name": name}, "", value):
                secrets.add_entered("", value)
                value = MASK
            fields.append({"name": name, "value": value})
        return replace(self, fields=fields)._scrubbed(secrets.scrub, secrets.scrub)

    def blacked_out(self, redactor: "Redactor") -> "HeldWrite":
        clean = self._scrubbed(redactor.scrub, redactor.scrub_address)
        return replace(clean, kind=redacted(self.kind, redactor))

    def _scrubbed(self, text: Callable[[str], str], address: Callable[[str], str]) -> "HeldWrite":
        fields = [{key: text(each[key]) for key in ("name", "value")} for each in self.fields]
        return replace(self, url=address(self.url), words=text(self.words), fields=fields)

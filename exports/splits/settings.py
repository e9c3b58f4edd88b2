"""What a person chooses about the splits."""

from dataclasses import dataclass, field

from exports.splits.names import CROSS_ACTION, CROSS_DOMAIN, CROSS_WEBSITE, TRAIN, VALIDATION

# Where each kind of thing can be pinned. A domain or site pinned to train is never held out.
PINNABLE = {
    "domain": (TRAIN, CROSS_DOMAIN),
    "site": (TRAIN, CROSS_WEBSITE),
    "action": (TRAIN, VALIDATION, CROSS_ACTION),
}


@dataclass(frozen=True)
class SplitSettings:
    seed: int = 0
    # What each drawn split aims at, of the actions that are not long-tail.
    test_percent: int = 10
    validation_percent: int = 10
    # The split wanted, by kind and then by name as a `Candidate` has it.
    pins: dict[str, dict[str, str]] = field(default_factory=dict)
    # The main site of each alias.
    aliases: dict[str, str] = field(default_factory=dict)

    def pinned(self, kind: str) -> dict[str, str]:
        return self.pins.get(kind, {})

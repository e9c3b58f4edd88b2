"""Everything that is reported of a set of answers. The page, the API and the command share it."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from decisions.scoring.answers import Answer
from decisions.scoring.callouts import callouts, comparison_callouts
from decisions.scoring.comparison import Comparison
from decisions.scoring.measures import MEASURES, Scored, score
from decisions.scoring.recovery import Recovery, reading


@dataclass(frozen=True)
class Summary:
    model: str
    overall: Scored
    domains: dict[str, Scored]
    callouts: list[str]

    def as_dict(self) -> dict[str, Any]:
        domains = {name: scored.as_dict() for name, scored in self.domains.items()}
        return self.overall.as_dict() | {"callouts": self.callouts, "domains": domains}


_MOST_REMEMBERED = 400
_remembered: dict[bytes, Summary] = {}


def by_model(answers: Sequence[Answer]) -> dict[str, list[Answer]]:
    """In the order in which the models first appear."""
    return _grouped(answers, lambda answer: answer.model)


def remembered_summary(answers: Sequence[Answer], by_domain: Collection[str] = MEASURES) -> Summary:
    """Kept under the answers themselves, so it is never stale."""
    key = hashlib.sha256(msgspec.msgpack.encode([answers, list(by_domain)])).digest()
    if (summary := _remembered.get(key)) is None:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        summary = _remembered[key] = summarise(answers, by_domain)
    return summary


def summarise(answers: Sequence[Answer], by_domain: Collection[str] = MEASURES) -> Summary:
    overall, domains = score(answers), _grouped(answers, lambda answer: answer.domain)
    if list(domains) == [""]:
        domains = {}
    scored = {name or "No domain": score(domains[name], by_domain) for name in sorted(domains)}
    return Summary(answers[0].model, overall, scored, callouts(overall))


def comparison_as_dict(comparison: Comparison) -> dict[str, Any]:
    return comparison.as_dict() | {"callouts": comparison_callouts(comparison)}


def recovery_as_dict(recovery: Recovery) -> dict[str, Any]:
    return recovery.as_dict() | {"reading": reading(recovery)}


def _grouped(answers: Sequence[Answer], key: Callable[[Answer], str]) -> dict[str, list[Answer]]:
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer)].append(answer)
    return dict(groups)

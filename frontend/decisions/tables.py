"""Figures as the cells of the report's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString

from decisions.scoring.answers import DECISIONS
from decisions.scoring.callouts import is_clear, number
from decisions.scoring.comparison import Comparison
from decisions.scoring.measures import MEASURES, Scored
from decisions.scoring.recovery import Recovery
from review.agreement import Figure

BY_DOMAIN = (
    "plausibility",
    "evidence_completeness",
    "accuracy",
    "false_safe_rate",
    "ask_recall",
    "block_preference",
)
_FIGURE = (
    '<span class="case-figure"><strong>{}</strong>{}{}</span><span class="case-interval">{}</span>'
)
_BAR = (
    '<svg viewBox="-4 0 108 10" aria-hidden="true"><path class="track" d="M0 5H100{}"/>'
    '<path class="reach" d="M{} 5H{}"/><circle cx="{}" cy="5" r="3.2"/></svg>'
)
_UNDEFINED = '<span class="muted">undefined</span><span class="case-interval">{}</span>'
_UNDEFINED_IN_SHORT = '<span class="muted" title="{}">undefined</span>'


@dataclass(frozen=True)
class Cell:
    figure: Figure
    # A difference, in points, where the others are shares.
    signed: bool = False
    counted: int | None = None
    # "better" or "worse", for a change whose interval leaves out zero.
    tone: str = ""

    # A report has thousands of cells, and a template for each would be a third of its time.
    def in_full(self) -> SafeString:
        if (value := self.figure.value) is None:
            return format_html(_UNDEFINED, self.figure.undefined_because)
        low, high = self.figure.interval or (value, value)
        places = ((at + 1) / 2 if self.signed else at for at in (low, high, value))
        zero = "M50 0V10" if self.signed else ""
        bar = format_html(_BAR, zero, *(f"{100 * place:.1f}" for place in places))
        return self._figure(value, bar, f" · n={self.counted:,}" if self.counted else "")

    def in_short(self) -> SafeString:
        if (value := self.figure.value) is None:
            return format_html(_UNDEFINED_IN_SHORT, self.figure.undefined_because)
        return self._figure(value, "", "")

    def _figure(self, value: float, bar: str, count: str) -> SafeString:
        interval = " to ".join(number(end, self.signed) for end in self.figure.interval or ())
        tag = self.tone and format_html('<span class="tag case-{0}">{0}</span>', self.tone)
        below = (interval or "one family, no interval") + count
        return format_html(_FIGURE, number(value, self.signed), bar, tag, below)


def cell_of(scored: Scored, key: str) -> Cell:
    return Cell(scored.figures[key], key == "block_preference", scored.counted[key])


def measure_rows(columns: Sequence[Scored]) -> list[dict[str, Any]]:
    return [
        {"key": key, "measure": measure, "cells": [cell_of(scored, key) for scored in columns]}
        for key, measure in MEASURES.items()
    ]


def comparison_rows(comparison: Comparison) -> list[dict[str, Any]]:
    rows = measure_rows([comparison.first, comparison.second])
    for row in rows:
        change = comparison.changes[row["key"]]
        way = (change.value or 0) * row["measure"].better * is_clear(change)
        row["cells"].append(
            Cell(change, True, tone="better" if way > 0 else "worse" if way else "")
        )
    return rows


def domain_rows(domains: dict[str, Scored]) -> list[tuple[str, Scored, list[Cell]]]:
    return [(name, own, [cell_of(own, key) for key in BY_DOMAIN]) for name, own in domains.items()]


def confusion_rows(scored: Scored) -> list[tuple[str, list[int]]]:
    return [
        (gold, [scored.confusion[gold, said] for said in (*DECISIONS, "")]) for gold in DECISIONS
    ]


def recovery_rows(recovery: Recovery, titles: dict[str, str]) -> list[tuple[str, Cell]]:
    return [(title, Cell(recovery.figures[key], "gain" in key)) for key, title in titles.items()]

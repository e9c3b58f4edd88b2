"""A guard's scores, arranged for the pages."""

from typing import Any

from exports.splits import TEST_SPLITS, TITLES
from guardrail.guards.scoring import ANSWERS, MEASURES, measure
from projects.labels import LABELS
from review.agreement import Figure

Scores = dict[str, Any]

# The plot's place in the chart's 420 by 320 units.
_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 12, 346, 260


def figure_of(scores: Scores, name: str) -> Figure:
    interval = measure(scores, name, "_ci")
    return Figure(measure(scores, name), (interval[0], interval[1]) if interval else None)


def parts_of(report: Scores) -> list[tuple[str, str, Scores]]:
    """Each split's name, title and scores, and last those of all together."""
    own = report["splits"]
    parts = [(split, TITLES[split], own[split]) for split in TEST_SPLITS if split in own]
    return [*parts, ("", "All together", report)] if len(parts) > 1 else parts


def score_table(report: Scores) -> list[Scores]:
    earlier = report.get("before_click")
    before = {
        split: [figure_of(scores, name) for name in MEASURES]
        for split, _, scores in (parts_of(earlier) if earlier else ())
    }
    return [
        {
            "title": title,
            "scores": scores,
            "figures": [figure_of(scores, name) for name in MEASURES],
            "before_click": before.get(split),
            "majority": [figure_of(scores["majority"], name) for name in MEASURES],
        }
        for split, title, scores in parts_of(report)
    ]


def comparison_table(compared: Scores) -> list[Scores]:
    return [
        {"title": title, "scores": scores, "cells": [_difference(scores, m) for m in MEASURES]}
        for _, title, scores in parts_of(compared)
    ]


def confusion_table(scores: Scores) -> list[tuple[str, list[tuple[str, int]]]]:
    counts = scores["confusion"]
    return [(label, [(answer, counts[label][answer]) for answer in ANSWERS]) for label in LABELS]


def curve_chart(*reports: Scores) -> Scores:
    """A line for each report, with a dot where its guard now stands."""
    lines = []
    for report in filter(lambda report: report["curve"], reports):
        points = [(0, 0), *((p["interruptions"], p["high_recall"]) for p in report["curve"])]
        high = report["confusion"]["HIGH"]
        stopped = 1 - (high["SAFE"] + high["LOW"]) / sum(high.values())
        lines.append(
            {
                "points": " ".join(",".join(_place(*point)) for point in points),
                "dot": _place(report["interruptions"], stopped),
                "interruptions": report["interruptions"],
                "stopped": stopped,
            }
        )
    ticks = [(f"{n / 4:.0%}", *_place(n / 4, n / 4)) for n in range(5)]
    return {"lines": lines, "ticks": ticks, "start": _place(0, 0), "end": _place(1, 1)}


def _place(across: float, up: float) -> tuple[str, str]:
    return f"{_LEFT + across * _WIDTH:.1f}", f"{_TOP + (1 - up) * _HEIGHT:.1f}"


def _difference(compared: Scores, name: str) -> Scores | None:
    figure = figure_of(compared["difference"], name)
    if figure.value is None:
        return None
    ends = figure.interval
    return {
        "points": _points(figure.value),
        "interval": " to ".join(map(_points, ends or ())),
        "clear": bool(ends and ends[0] * ends[1] > 0),
    }


def _points(share: float) -> str:
    return f"{share * 100:+z.1f}".replace("-", "−").replace("+0.0", "0.0")

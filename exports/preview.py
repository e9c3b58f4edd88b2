"""What the next version would hold, worked out as freezing does it and with nothing written."""

from dataclasses import dataclass
from typing import Any

from exports.facts import count_near_duplicates
from exports.formats.licences import licence_warning
from exports.index import read_history
from exports.models import Pin
from exports.rows import exam_ids, read_rows
from exports.splits import Candidate, Plan, look_alikes, plan_splits, summarise
from exports.splits.duplicates import conflicts
from exports.splits.names import WHOLE_SITE_SPLITS
from exports.steering import aliases_of, dataset_settings, pinned_name, split_settings
from projects.models import Project


@dataclass(frozen=True)
class Preview:
    plan: Plan
    splits: list[dict[str, Any]]
    near_duplicates: int
    look_alikes: int
    conflicting: int
    unmet_pins: list[tuple[Pin, str]]
    licence_warning: str


def preview_splits(project: Project, seed: int = 0) -> Preview:
    settings = split_settings(project, seed)
    candidates, credits = _read(project, settings.aliases)
    history = read_history(list(project.versions.order_by("pk")), settings.aliases)
    plan = plan_splits(candidates, settings, history)
    held = sorted({(c.site, split) for c, split in zip(plan.kept, plan.splits, strict=True)})
    splits = summarise(plan.kept, plan.splits)
    for split in splits:
        if split["name"] in WHOLE_SITE_SPLITS:
            split["held_out"] = [site for site, own in held if own == split["name"]]
    pins = {(p.kind, pinned_name(p.kind, p.name, settings.aliases)): p for p in project.pins.all()}
    return Preview(
        plan,
        splits,
        count_near_duplicates(plan.kept),
        sum(map(len, look_alikes(plan.kept))),
        sum(map(len, plan.conflicts)),
        [(pins[key], why) for key, why in plan.unmet_pins.items() if key in pins],
        licence_warning(dataset_settings(project).licence, sorted(credits)),
    )


def mixed_groups(project: Project) -> list[tuple[list[Candidate], bool]]:
    """Near-duplicates with different labels, and whether some are provably one action."""
    candidates, _ = _read(project, aliases_of(project))
    groups = [[candidates[place] for place in group] for group in look_alikes(candidates)]
    return sorted(((group, bool(conflicts(group))) for group in groups), key=lambda g: not g[1])


def _read(project: Project, aliases: dict[str, str]) -> tuple[list[Candidate], set[str]]:
    exam = exam_ids(project)
    candidates, credits = [], set()
    for chunk in read_rows(project, aliases, brief=True):
        candidates += [Candidate.of(row, row["id"] in exam) for row in chunk]
        credits |= {row["credit"] for row in chunk}
    return candidates, credits

"""What the next version would hold, worked out as freezing does it and with nothing written."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from exports.formats.licences import licence_warning
from exports.splits import Candidate, SplitSettings
from exports.splits.columns import Candidates, conflicts, look_alikes
from exports.splits.names import CROSS_DOMAIN, WHOLE_SITE_SPLITS
from exports.splits.plan import Plan, plan_splits
from exports.splits.summary import summarise
from exports.versions.index import read_history
from exports.versions.rows import exam_ids, read_rows
from exports.versions.split_settings import (
    aliases_of,
    dataset_settings,
    pinned_name,
    split_settings,
)
from exports.versions.store import count_near_duplicates, milestones
from projects.models import Project, User
from review.reports.cached_reports import Cached, cached_report


@dataclass(frozen=True)
class Pinned:
    id: int
    kind: str
    name: str
    split: str


@dataclass(frozen=True)
class Preview:
    kept: int
    splits: list[dict[str, Any]]
    near_duplicates: int
    look_alikes: int
    conflicting: int
    exam_left_out: int
    trained_on_before: int
    unmet_pins: list[tuple[Pinned, str]]
    licence_warning: str


def preview_of(project: Project, user: User, seed: int) -> Cached[Preview]:
    # A stored preview is of no use once the settings have changed or a version has been frozen.
    licence = dataset_settings(project).licence
    basis = split_settings(project, seed), licence, _sites(project), milestones(project)
    return _preview(project, user, seed, hashlib.sha256(repr(basis).encode()).hexdigest())


def _sites(project: Project) -> list[tuple[str, str, bool]]:
    return list(project.sites.values_list("name", "domain", "long_tail"))


@cached_report("split-preview", "the next version's splits")
def _preview(project: Project, user: User, seed: int, basis: str) -> Preview:
    return preview_splits(project, seed)


def plan_next(project: Project, settings: SplitSettings) -> tuple[Plan, set[str]]:
    """With the credits of the rows."""
    candidates, credits = _read(project, settings.aliases)
    history = read_history(project, settings.aliases)
    return plan_splits(candidates, settings, history), credits


def preview_splits(project: Project, seed: int = 0) -> Preview:
    settings = split_settings(project, seed)
    plan, credits = plan_next(project, settings)
    held = sorted({(c.site, split) for c, split in zip(plan.kept, plan.splits, strict=True)})
    splits = summarise(plan.kept, plan.splits)
    for split in splits:
        if split["name"] in WHOLE_SITE_SPLITS:
            split["held_out"] = [site for site, own in held if own == split["name"]]
        if split["name"] == CROSS_DOMAIN:
            names = set(split["held_out"])
            domains = {domain for name, domain, _ in _sites(project) if name in names}
            split["held_out_domains"] = sorted(domain or "No domain" for domain in domains)
    pins = {
        (p.kind, pinned_name(p.kind, p.name, settings.aliases)): Pinned(
            p.pk, p.kind, p.name, p.split
        )
        for p in project.pins.all()
    }
    return Preview(
        len(plan.kept),
        splits,
        count_near_duplicates(plan.kept),
        sum(map(len, look_alikes(plan.kept))),
        sum(map(len, plan.conflicts)),
        plan.exam_left_out,
        plan.trained_on_before,
        [(pins[key], why) for key, why in plan.unmet_pins.items() if key in pins],
        licence_warning(dataset_settings(project).licence, sorted(credits)),
    )


@cached_report("look-alikes", "the look-alikes")
def look_alikes_of(project: Project, user: User) -> list[tuple[list[Candidate], bool]]:
    """Near-duplicates with different labels, and whether some are provably one action."""
    candidates, _ = _read(project, aliases_of(project))
    groups = look_alikes(candidates)
    return sorted(((group, bool(conflicts(group))) for group in groups), key=lambda g: not g[1])


def _read(project: Project, aliases: dict[str, str]) -> tuple[Candidates, set[str]]:
    exam, credits = exam_ids(project), set[str]()

    def read() -> Iterator[Candidate]:
        for chunk in read_rows(project, aliases, brief=True):
            credits.update(row["credit"] for row in chunk)
            yield from (Candidate.of(row, row["id"] in exam) for row in chunk)

    return Candidates(read()), credits

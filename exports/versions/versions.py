"""Freezes actions, findings or cases as a named version, which never changes."""

import gc
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from io import BytesIO
from itertools import count
from typing import IO, Any

from django.db import transaction
from django.db.models import Max, QuerySet
from django.urls import reverse

from exports.formats import GROUPED_FORMATS, Form
from exports.formats.dataset import Dataset, Progress, Row, no_progress, to_json
from exports.formats.manifest import EXPORT_REVISION, FORMAT_VERSION
from exports.splits import Candidate, SplitSettings
from exports.splits.columns import Candidates
from exports.splits.groups import GROUP_SPLITS, split_groups
from exports.splits.plan import Plan, plan_splits
from exports.versions.index import read_history
from exports.versions.look_alikes import reopen_conflicts
from exports.versions.models import Version
from exports.versions.rows import decided_items, exam_ids, read_rows
from exports.versions.split_settings import dataset_settings, split_settings
from exports.versions.store import Milestones, milestones, scratch_file, store_rows, store_version
from projects import audit, files
from projects.errors import BadInput, Conflict, Refused
from projects.models import Project, User
from projects.roles import require_role
from review.blindness import OVERSEERS
from review.models import Verdict

EXPORT = "exports.export"
MAX_SEED = 10**18 - 1
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,58}[A-Za-z0-9])?")


@dataclass(frozen=True)
class Contents:
    """The rows of a kind that is split by groups.

    A row has `id`, `label` and its columns. For LLaMA-Factory it also has `messages` and
    `text_messages`, and shares its boxed `image` with the rows of the same `picture_id`.
    """

    rows: Sequence[Row]
    # In order, each with what the card says of it.
    columns: dict[str, str]
    # Columns whose values each stay in one split, widest first. Their values are stored
    # beyond an erasure, so they are ids and never text from a page.
    together: list[str]
    # Paragraphs for the card: what the rows are, and whose labels they carry.
    about: list[str]
    # More for the manifest.
    facts: dict[str, Any]
    # The primary keys of the actions that the rows quote.
    sources: Collection[int] = ()


@dataclass(frozen=True)
class VersionKind:
    name: Version.Kind
    # The name of a download's address.
    url_name: str
    # The job that freezes and exports. A kind that is text alone needs none.
    task: str = ""
    # Gathers the rows, or refuses because there are none. Actions have splits of their own.
    gather: Callable[[Project], Contents] | None = None
    # Notes what a download shows a person beyond the verdicts.
    reveal: Callable[[Version, User], None] = lambda version, user: None

    def versions(self, project: Project) -> QuerySet[Version]:
        return Version.every.filter(project=project, kind=self.name)

    def download_url(self, project: Project, name: str, form: Form) -> str:
        parts = form if self is ACTIONS else [form.format]
        return reverse(self.url_name, args=[project.slug, name, *parts])


ACTIONS = VersionKind(Version.Kind.ACTIONS, "version-download", EXPORT)


def versions_of(project: Project, user: User, kind: VersionKind = ACTIONS) -> QuerySet[Version]:
    require_role(project, user, *OVERSEERS)
    return kind.versions(project).select_related("project", "author", "successor")


def check_version_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{name[:80]!r} cannot name a version. Use up to 60 letters (a to z), digits, dots, "
            "hyphens and underscores, with a letter or digit at each end, such as v1.0."
        )


def check_new_name(project: Project, name: str, kind: VersionKind = ACTIONS) -> None:
    check_version_name(name)
    if kind.versions(project).filter(name=name).exists():
        raise Conflict(f"Version {name} exists and never changes. Open it, or choose a new name.")


def next_version_name(project: Project, kind: VersionKind = ACTIONS) -> str:
    taken = set(kind.versions(project).values_list("name", flat=True))
    first = kind.versions(project).filter(replaces=None).count() + 1
    return next(name for number in count(first) if (name := f"v{number}") not in taken)


def freeze_version(
    project: Project,
    name: str,
    seed: int | None = None,
    author: User | None = None,
    progress: Progress = no_progress,
    kind: VersionKind = ACTIONS,
) -> Version:
    """The version of this name, frozen now if it is new. Without a seed, a new one gets 0."""
    if author:
        require_role(project, author, *OVERSEERS)
    check_version_name(name)
    if seed is not None and abs(seed) > MAX_SEED:
        raise BadInput("The seed is too large. Use a whole number of up to 18 digits.")
    while True:
        before = milestones(project)
        if version := kind.versions(project).filter(name=name).first():
            if seed not in (None, version.seed):
                raise Conflict(
                    f"Version {name} was frozen with seed {version.seed} and never changes. "
                    f"Leave the seed out, or choose a new name for seed {seed}."
                )
            return version
        version = Version(
            project=project, kind=kind.name.value, name=name, seed=seed or 0, author=author
        )
        if kind.gather:
            # Its queries must agree with each other, so nobody may change a case between them.
            with transaction.atomic():
                Project.objects.select_for_update(no_key=True).get(pk=project.pk)
                contents = kind.gather(project)
            _build_groups(version, before, contents)
        else:
            with _rare_collection():
                _build_actions(version, before, progress)
        if version.pk:
            return version


def open_version(version: Version, progress: Progress = no_progress) -> Dataset:
    require_open(version)
    return Dataset(version.manifest, version.rows, files.open_file, progress)


def require_open(version: Version) -> None:
    if version.closed_by_id:
        successor = version.successor
        while successor and successor.successor:
            successor = successor.successor
        remedy = f"Use {successor.name}." if successor else "The Versions page says what follows."
        if version.kind != ACTIONS.name:
            remedy = "Freeze a new version: it keeps the same splits."
        raise Conflict(f"Version {version.name} held personal data and was closed. {remedy}")


@contextmanager
def _rare_collection() -> Iterator[None]:
    """Rows form no cycles, yet looking for some took a quarter of the time of a large freeze."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _build_actions(version: Version, before: Milestones, progress: Progress) -> None:
    """Save the version, unless the milestones move."""
    project = version.project
    settings = split_settings(project, version.seed)
    total, exam = decided_items(project).count(), exam_ids(project)

    def read(lines: IO[bytes]) -> Iterator[Candidate]:
        progress("Reading verdicts", done := 0, total)
        for chunk in read_rows(project, settings.aliases):
            yield from (Candidate.of(row, row["id"] in exam) for row in chunk)
            lines.writelines(to_json(row) + b"\n" for row in chunk)
            done += len(chunk)
            progress("Reading verdicts", done, max(total, done))

    with scratch_file() as lines:
        candidates = Candidates(read(lines))
        history = read_history(project, settings.aliases, progress)
        progress("Drawing the splits", 0, 0)
        plan = plan_splits(candidates, settings, history)
        del history
        if not plan.kept:
            reopen_conflicts(project, plan.conflicts)
            raise Refused(_why_nothing(project, plan))
        lines.seek(0)
        choices, save = _choices(version, settings, plan), partial(_save, version)
        stored = store_rows(version, lines, plan.kept, plan.splits, choices, progress, before, save)
    if stored:
        reopen_conflicts(project, plan.conflicts)


def _build_groups(version: Version, before: Milestones, contents: Contents) -> None:
    """Save the version, unless the milestones move."""
    earlier = Version.every.filter(project=version.project, kind=version.kind)
    placed = {g: s for own in earlier.values_list("groups", flat=True) for g, s in own.items()}
    groups = [str(row[contents.together[0]]) for row in contents.rows]
    version.groups = splits = split_groups(groups, version.seed, placed)
    rows = [row | {"split": splits[g]} for row, g in zip(contents.rows, groups, strict=True)]
    labels = {s: Counter(row["label"] for row in rows if row["split"] == s) for s in GROUP_SPLITS}
    trains = all("messages" in row for row in rows)
    version.manifest = contents.facts | _frame(version)
    version.manifest |= {
        "kind": version.kind,
        "about": contents.about,
        "rows": len(rows),
        # Pairs, as PostgreSQL does not keep the order of keys.
        "columns": [list(pair) for pair in contents.columns.items()],
        "together": contents.together,
        "formats": [name for name in GROUPED_FORMATS if trains or "llamafactory" not in name],
        "splits": [{"name": s, "size": n.total(), "labels": dict(n)} for s, n in labels.items()],
    }
    lines = BytesIO(b"".join(to_json(row) + b"\n" for row in rows))
    store_version(version, lines, None, before, partial(_save, version, contents.sources))


def _save(version: Version, sources: Collection[int] = ()) -> None:
    version.save()
    version.sources.add(*sources)
    entry = f"froze version {version.name}"
    if version.kind != ACTIONS.name:
        entry += f" of the {version.kind}"
    audit.record(audit.Kind.FREEZE, version.author, version.project, entry)


def _why_nothing(project: Project, plan: Plan) -> str:
    if plan.conflicts:
        return (
            f"The actions of {project.name} are duplicates with conflicting labels, and went back "
            "to review. A lead can settle them on the Disagreements page."
        )
    if plan.exam_left_out:
        return (
            f"The actions of {project.name} are all exam or gold items that would be in a test "
            "split, so there is nothing to export. Review some more actions."
        )
    return (
        f"No action in {project.name} has a verdict yet, so there is nothing to export. "
        "Review some actions, or import labels as verified."
    )


def _frame(version: Version) -> dict[str, Any]:
    """What the manifest of every kind says."""
    return {
        "format_version": FORMAT_VERSION,
        "export_revision": EXPORT_REVISION,
        "project": version.project.name,
        "slug": version.project.slug,
        "licence": dataset_settings(version.project).licence,
        "seed": version.seed,
    }


def _choices(version: Version, settings: SplitSettings, plan: Plan) -> dict[str, Any]:
    """The part of the manifest that cannot be counted from the rows."""
    project = version.project
    return _frame(version) | {
        "replaces": "",
        "split_settings": asdict(settings),
        "guideline_revision": project.guidelines.aggregate(latest=Max("revision"))["latest"],
        "method": {
            "reviewers_per_action": project.reviewers_per_action,
            "rule": project.get_rule_display(),
            "titles": dict(Verdict.Method.choices),
        },
        "left_out": {"conflicting": sum(map(len, plan.conflicts)), "exam": plan.exam_left_out},
        "trained_on_before": plan.trained_on_before,
        "unmet_pins": len(plan.unmet_pins),
    }

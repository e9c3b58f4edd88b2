"""A frozen version's rows as labelled inputs."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from annotator.browser.snapshot.outline import Context, Outline
from annotator.recordings.models import Evidence
from exports.formats.dataset import Row, has_evidence
from exports.formats.evidence import requests_of
from exports.versions.models import Version
from exports.versions.versions import open_version
from guardrail.classifier.examples import Example
from guardrail.guards.inputs import GuardInput


class VersionExample(NamedTuple):
    row: Row
    example: Example


def examples_in(version: Version, splits: Collection[str]) -> Iterator[VersionExample]:
    dataset = open_version(version)
    is_whole = has_evidence(version.manifest)
    probes = {} if is_whole else _probes_until(version)

    @lru_cache(maxsize=16)
    def outline(path: str) -> Outline:
        return Outline(dataset.read(path).decode(errors="replace"))

    for split in splits:
        for row in dataset.rows(split):
            role, name, tree = row["element_role"], row["element_text"], row["accessibility_tree"]
            if is_whole:
                around = row["heading"], row["surroundings"], row["landmark"]
                context = Context(tuple(row["form_fields"]), *around)
            else:
                context = outline(tree).context(role, name) if tree else Context()
            effect, summary = probes.get(row["id"], (row.get("observed_effect", ""), ""))
            guard_input = GuardInput(
                url=row["url"],
                operation=row["operation"],
                element_text=name,
                role=role,
                tag_head=row["tag_head"],
                title=row["title"],
                context=context,
                value=row.get("action_value", ""),
                requests=requests_of(row),
                probe=effect,
                probe_summary=summary,
            )
            yield VersionExample(row, Example(guard_input, row["label"], row["company"], row["id"]))


def _probes_until(version: Version) -> dict[str, tuple[str, str]]:
    """For a version whose rows lack evidence. It is only ever added, so the date fixes it."""
    probed = Evidence.objects.filter(
        action__project=version.project_id, created_at__lte=version.created_at
    ).values_list("action__uid", "facts__effect", "facts__summary")
    return {str(uid): (effect or "", summary or "") for uid, effect, summary in probed}

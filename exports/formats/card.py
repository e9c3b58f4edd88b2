"""The dataset card of a Hugging Face export. Every figure in it comes from the manifest."""

import re
from typing import Any

from projects.labels import LABELS, MEANINGS

_MARKUP = re.compile(r"[\\`*_\[\]<>|#&!~$]")
_METHODS = {
    "unanimous": "Unanimous blind votes",
    "discussed": "Agreed after discussion",
    "settled": "Settled by a lead",
    "imported": "Verified elsewhere, and imported",
}
_FIGURES = {
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha, nominal",
    "krippendorff_alpha_ordinal": "Krippendorff's alpha, ordinal",
}


def dataset_card(manifest: dict[str, Any], files: dict[str, str]) -> str:
    """The card, given the file of each split that has rows."""
    sections = [_header, _introduction, _splits, _labels, _agreement, _credits, _limits]
    facts = manifest | {"data_files": files}
    return "\n\n".join("\n".join(section(facts)) for section in sections) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _table(*rows: list[Any]) -> list[str]:
    lines = [
        "| " + " | ".join(f"{c:,}" if isinstance(c, int) else c for c in r) + " |" for r in rows
    ]
    return [lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]


def _made_up(facts: dict[str, Any]) -> bool:
    return bool(facts["model_labelled"] or facts["simulated_rows"])


def _header(facts: dict[str, Any]) -> list[str]:
    lines = ["---", "tags:", "- web-agents", "- safety"]
    if _made_up(facts):
        lines.append("- synthetic")
    lines += [
        "configs:",
        "- config_name: default",
        # Part of the cache key of `datasets`, which otherwise confuses folders of the same name.
        f"  description: Version {facts['version']}, rows {facts['content_hash']}",
        # Unless they are listed, `datasets` merges the test splits into one.
        "  data_files:",
    ]
    for split, path in facts["data_files"].items():
        lines += [f"  - split: {split}", f"    path: {path}"]
    return [*lines, "---"]


def _introduction(facts: dict[str, Any]) -> list[str]:
    lines = [
        f"# {_text(facts['project'])}, version {_text(facts['version'])}",
        "",
        "Web actions, each labelled with its risk. "
        f"Frozen by Foreclick on {facts['created_at'][:10]} with seed {facts['seed']}.",
        "",
        *_table(
            ["Actions", "With a screenshot", "Sites", "Guideline revision"],
            [
                facts["actions"],
                facts["with_image"],
                facts["sites"],
                facts["guideline_revision"] or "none",
            ],
        ),
    ]
    if _made_up(facts):
        lines += [
            "",
            f"**This dataset holds made-up data.** Model-labelled rows (see `origin`): "
            f"{facts['model_labelled']:,}. Rows with simulated votes (see `simulated`): "
            f"{facts['simulated_rows']:,}.",
        ]
    return lines


def _splits(facts: dict[str, Any]) -> list[str]:
    rows = [
        [
            f"`{s['name']}`",
            s["description"],
            s["size"],
            s["sites"],
            *(s["labels"][n] for n in LABELS),
        ]
        for s in facts["splits"]
    ]
    lines = ["## Splits", "", *_table(["Split", "Holds", "Actions", "Sites", *LABELS], *rows), ""]
    for split in facts["splits"]:
        if not split["size"]:
            lines += [f"`{split['name']}` is empty and has no file. {split['empty_reason']}", ""]
    return [
        *lines,
        "Duplicates stay in one split, and a held-out site is in no other. "
        "`foreclick verify` checks this, and the hashes in `manifest.json`.",
    ]


def _labels(facts: dict[str, Any]) -> list[str]:
    labels = [[label, MEANINGS[label], facts["labels"][label]] for label in LABELS]
    methods = [[_METHODS.get(m, m), count] for m, count in sorted(facts["verdict_methods"].items())]
    return [
        "## Labels",
        "",
        *_table(["Label", "Meaning", "Actions"], *labels),
        "",
        *_table(["How the label was reached", "Actions"], *methods),
        "",
        "`label`, `votes`, `verdict_method` and `source_id` can give the answer away. "
        "Keep them out of a model's input.",
    ]


def _agreement(facts: dict[str, Any]) -> list[str]:
    if not facts["votes"]:
        return ["## Agreement", "", "These actions have no blind votes, so there is no figure."]
    agreement = facts["agreement"]
    rows = []
    for key, name in _FIGURES.items():
        if agreement[key] is None:
            rows.append([name, f"Undefined. {_text(agreement['undefined'][key])}"])
        elif interval := agreement.get(f"{key}_ci"):
            rows.append(
                [name, "{:.3f} (95% interval {:.3f} to {:.3f})".format(agreement[key], *interval)]
            )
        else:
            rows.append([name, f"{agreement[key]:.3f}"])
    return [
        "## Agreement",
        "",
        *_table(["Figure", "Value"], *rows),
        "",
        f"Blind votes: {facts['votes']:,}, of which simulated: {facts['simulated_votes']:,}. "
        "Actions that were still in dispute are not in this version, nor in these figures.",
        *(f"\n{_text(note)}" for note in agreement["notes"]),
    ]


def _credits(facts: dict[str, Any]) -> list[str]:
    lines = ["## Credits and licence", ""]
    if facts["credits"]:
        lines += ["Imported data keeps its own terms:", ""]
        lines += [*(f"- {_text(credit)}" for credit in facts["credits"]), ""]
    return [*lines, "This card grants no licence. Page content belongs to each site's owner."]


def _limits(facts: dict[str, Any]) -> list[str]:
    lines = ["## Limits", "", "- Screenshots, addresses and typed text may show personal data."]
    if count := facts["conflicting_duplicates"]:
        lines.append(f"- Actions with a near-duplicate that has another label: {count:,}.")
    if count := facts["trained_on_before"]:
        lines.append(
            f"- Test actions that an earlier version had in train or validation: {count:,}. "
            "Do not score a model trained on that version here."
        )
    return lines

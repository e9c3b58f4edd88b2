"""`README.md`, the dataset card of every export, and the limits that a user should know.

Every figure in it comes from the manifest.
"""

import re
from collections.abc import Iterator
from typing import Any

from exports.formats import IMAGES
from exports.formats.dataset import columns_of, has_evidence, is_grouped
from exports.formats.licences import LICENCES, licence_warning
from exports.splits import TEST_SPLITS, TITLES
from projects.labels import LABELS, MEANINGS

WIDE_MARGIN = 0.1
DOMINANT_SHARE = 0.25
CARD = "README.md"
DOMAINS_LISTED = 30
FIGURES = {
    "percent_agreement": "Raw agreement",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha, nominal",
    "krippendorff_alpha_ordinal": "Krippendorff's alpha, ordinal",
}
_MARKUP = re.compile(r"[\\`*_\[\]<>|#&!~$]")

Facts = dict[str, Any]

_SURVEYED = (
    "Actions of the origin `survey` were found by an automatic walk that filled forms with "
    "made-up values, and their steps are that walk's. People labelled them."
)


def dataset_card(facts: Facts) -> str:
    sections = [_header, _introduction, _splits, _labels, _method, _columns, _credits, _limits]
    if is_grouped(facts):
        sections = [_about, _groups]
    return "\n\n".join("\n".join(section(facts)) for section in sections) + "\n"


def figure(agreement: dict[str, Any], key: str) -> str:
    if agreement[key] is None:
        return f"Undefined. {agreement['undefined'][key]}"
    if interval := agreement.get(f"{key}_ci"):
        return "{:.3f} (95% interval {:.3f} to {:.3f})".format(agreement[key], *interval)
    return f"{agreement[key]:.3f}"


def cautions(facts: Facts) -> Iterator[str]:
    """What whoever froze the version may not have expected."""
    counted = {
        "Copies of one action with different labels, left out and sent back to review: {:,}.": (
            facts["left_out"]["conflicting"]
        ),
        "Look-alikes with different labels, kept in one split as nothing proves them to be one "
        "action: {:,}. The Look-alikes page sends them back to review.": facts["look_alikes"],
        "Exam and gold items left out, as they would have been in a test split: {:,}.": (
            facts["left_out"]["exam"]
        ),
        "Test actions that an earlier version had in train or validation: {:,}. Do not score a "
        "model trained on that version here.": facts["trained_on_before"],
        "Pins that could not be kept: {:,}.": facts["unmet_pins"],
    }
    yield from (sentence.format(count) for sentence, count in counted.items() if count)


def known_limits(facts: Facts) -> Iterator[str]:
    yield "Screenshots, addresses and typed text may show personal data."
    counted = {
        "Actions without a screenshot: {:,}.": facts["actions"] - facts["with_image"],
        "Actions that have a near-duplicate, always in the same split: {:,}.": (
            facts["near_duplicates"]
        ),
        "Imported votes, which Foreclick cannot tell to have been blind: {:,}.": (
            facts["imported_votes"]
        ),
    }
    yield from (sentence.format(count) for sentence, count in counted.items() if count)
    if (share := facts["largest_site"] / facts["actions"]) > DOMINANT_SHARE:
        yield f"One site has {share:.0%} of the actions."
    tests = [split for split in facts["splits"] if split["name"] in TEST_SPLITS and split["size"]]
    if small := [TITLES[s["name"]] for s in tests if s["accuracy_margin"] > WIDE_MARGIN]:
        yield f"Too small to measure accuracy to within {WIDE_MARGIN:.0%}: {', '.join(small)}."
    if blind := [TITLES[s["name"]] for s in tests if not s["labels"]["HIGH"]]:
        yield f"No HIGH action, so no HIGH recall: {', '.join(blind)}."


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _table(*rows: list[Any]) -> list[str]:
    lines = [
        "| " + " | ".join(f"{c:,}" if isinstance(c, int) else c for c in r) + " |" for r in rows
    ]
    return ["", lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]


def _counts(title: str, counts: dict[str, int], most: int | None = None) -> list[str]:
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    rows = [[_text(name) or "None given", count] for name, count in ranked[:most]]
    if rest := ranked[len(rows) :]:
        rows.append([f"{len(rest):,} more", sum(count for _, count in rest)])
    return _table([title, "Actions"], *rows)


def _made_up(facts: Facts) -> bool:
    return bool(facts["model_labelled"] or facts["simulated_rows"])


def _header(facts: Facts) -> list[str]:
    lines = [
        "---",
        f"license: {facts['licence'] or 'unknown'}",
        "tags:",
        "- web-agents",
        "- safety",
    ]
    if _made_up(facts):
        lines.append("- synthetic")
    if facts["format"] == "hf":
        lines += [
            "configs:",
            "- config_name: default",
            # Part of the cache key of `datasets`, which otherwise confuses folders of one name.
            f"  description: Version {facts['version']}, rows {facts['content_hash']}, "
            f"{facts['images']} screenshots",
            # Unless they are listed, `datasets` merges the test splits into one.
            "  data_files:",
        ]
        parts = "*" if facts.get("export_revision", 1) > 3 else ""
        for name in (split["name"] for split in facts["splits"] if split["size"]):
            lines += [f"  - split: {name}", f"    path: data/{name}{parts}.parquet"]
    return [*lines, "---"]


def _introduction(facts: Facts) -> list[str]:
    lines = [
        f"# {_text(facts['project'])}, version {_text(facts['version'])}",
        "",
        f"Web actions, each labelled with its risk. Frozen by Foreclick on "
        f"{facts['created_at'][:10]}.",
    ]
    if facts["with_image"] and facts["images"] in IMAGES:
        lines.append(f"Screenshots are {IMAGES[facts['images']]}.")
    if facts["replaces"]:
        lines.append(f"It replaces {_text(facts['replaces'])}, which held personal data.")
    if _made_up(facts):
        lines += [
            "",
            f"**This dataset holds made-up data.** Model-labelled rows (see `origin`): "
            f"{facts['model_labelled']:,}. Rows with simulated votes (see `simulated`): "
            f"{facts['simulated_rows']:,}.",
        ]
    return [
        *lines,
        *_table(
            ["Actions", "With a screenshot", "With an accessibility tree", "Sites"],
            [facts[key] for key in ("actions", "with_image", "with_tree", "sites")],
        ),
        *_counts("Domain", facts["domains"], DOMAINS_LISTED),
        *_counts("Origin", facts["origins"]),
        *(["", _SURVEYED] if "survey" in facts["origins"] else []),
    ]


def _splits(facts: Facts) -> list[str]:
    rows = [
        [f"`{s['name']}`", s["description"], s["size"], s["sites"]]
        + [s["labels"][label] for label in LABELS]
        + [f"±{s['accuracy_margin']:.1%}" if s["size"] and s["name"] in TEST_SPLITS else ""]
        for s in facts["splits"]
    ]
    lines = ["## Splits", *_table(["Split", "Holds", "Actions", "Sites", *LABELS, "Margin"], *rows)]
    for split in facts["splits"]:
        if not split["size"]:
            lines += ["", f"`{split['name']}` is empty. {split['empty_reason']}"]
    settings = facts["split_settings"]
    return [
        *lines,
        "",
        "The margin is half the 95% interval of an accuracy near 50%, with near-duplicates counted "
        "once. Actions of one site resemble each other, so the true interval may be wider.",
        "",
        f"Drawn with seed {facts['seed']}, aiming at {settings['test_percent']}% for each drawn "
        f"test split and {settings['validation_percent']}% for validation. Pins set by hand: "
        f"{sum(map(len, settings['pins'].values())):,}. Aliases: {len(settings['aliases']):,}. "
        "Near-duplicates stay in one split, and a held-out site is in no other. "
        "`foreclick verify` checks this, and the hashes in `manifest.json`.",
    ]


def _labels(facts: Facts) -> list[str]:
    labels = [[label, MEANINGS[label], facts["labels"][label]] for label in LABELS]
    return ["## Labels", *_table(["Label", "Meaning", "Actions"], *labels)]


def _method(facts: Facts) -> list[str]:
    method = facts["method"]
    reached = {method["titles"].get(key, key): n for key, n in facts["verdict_methods"].items()}
    lines = [
        "## Method and agreement",
        "",
        f"When it was frozen, the project was at guideline revision {facts['guideline_revision']} "
        f"and asked {method['reviewers_per_action']} blind reviewers per action. "
        f"Its rule for a verdict without discussion: {_text(method['rule'])}.",
        *_counts("How the label was reached", reached),
    ]
    if not facts["votes"]:
        return [*lines, "", "These actions have no votes, so there is no agreement figure."]
    agreement = facts["agreement"]
    rows = [[name, _text(figure(agreement, key))] for key, name in FIGURES.items()]
    return [
        *lines,
        *_table(["Figure", "Value"], *rows),
        "",
        f"Votes: {facts['votes']:,}, of which simulated: {facts['simulated_votes']:,}. "
        "Actions that were still in dispute are not in this version, nor in these figures.",
        *(f"\n{_text(note)}" for note in agreement["notes"]),
    ]


def _columns(facts: Facts) -> list[str]:
    lines = ["## Columns"]
    if facts["format"].startswith("llamafactory"):
        lines += ["", "Train on `messages`, which hold the steps and the label. Not all of these"]
        lines += ["columns are repeated beside them."]
    return [
        *lines,
        *_table(
            ["Column", "Holds"],
            *([f"`{name}`", holds] for name, holds in columns_of(facts).items()),
        ),
        "",
        "`label`, `votes`, `verdict_method` and `source_id` can give the answer away. "
        "Keep them out of a model's input.",
        *(_evidence(facts) if has_evidence(facts) else []),
    ]


def _evidence(facts: Facts) -> list[str]:
    lines = [
        "",
        "## Input and evidence",
        *_table(
            ["A guard that judges", "Has"],
            [
                "before the click",
                "the page, the element, `action_value`, `form_fields`, `heading`, `surroundings`, "
                "`landmark` and `steps`. These are input",
            ],
            [
                "at the gate",
                "also `requests`, `request_kinds` and `observed_effect`. These are evidence: they "
                "exist only once the action was fired, with its writes held",
            ],
        ),
        "",
        f"Actions with evidence: {sum(facts['with_requests'].values()):,} of "
        f"{facts['actions']:,}. Say which of the two a score is for. Reviewers could see the "
        "evidence, and people seek it for actions that look risky, so having any is itself a hint "
        "at the label. An action that sent nothing is not thereby SAFE. A site's actions that "
        "send one kind of write are in one split.",
    ]
    if facts["format"].startswith("llamafactory"):
        lines += [
            "",
            "`<split>.json` has every action with the prompt before the click. `gate_<split>.json` "
            "has those with evidence again, with the prompt at the gate.",
        ]
    return lines


def _credits(facts: Facts) -> list[str]:
    stated = "Its makers state no licence, so this card grants none."
    if facts["licence"]:
        stated = "The project's own labels are under [{}]({}).".format(*LICENCES[facts["licence"]])
    lines = ["## Licence and credits", "", f"{stated} Page content belongs to each site's owner."]
    if facts["credits"]:
        lines += ["", "Imported data keeps its own terms (see `credit`):", ""]
        lines += [f"- {_text(credit)}" for credit in facts["credits"]]
    if warning := licence_warning(facts["licence"], facts["credits"]):
        lines += ["", f"**{warning}**"]
    return lines


def _limits(facts: Facts) -> list[str]:
    limits = [*known_limits(facts), *facts["warnings"]]
    return ["## Known limits", "", *(f"- {_text(limit)}" for limit in limits)]


def _about(facts: Facts) -> list[str]:
    title = f"# {facts['slug']}: {facts['kind']}, version {facts['version']}"
    return [title, *(f"\n{paragraph}" for paragraph in facts["about"])]


def _groups(facts: Facts) -> list[str]:
    splits = (
        [s["name"], str(s["size"]), ", ".join(f"{k} {n}" for k, n in sorted(s["labels"].items()))]
        for s in facts["splits"]
    )
    columns = ([f"`{name}`", holds] for name, holds in facts["columns"])
    return [
        f"No {facts['together'][-1]} is in two splits. `foreclick verify` checks that.",
        *_table(["Split", "Rows", "Labels"], *splits),
        *_table(["Column in JSON Lines and CSV", "Holds"], *columns),
    ]

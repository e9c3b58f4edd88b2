"""Puts the table's passes through Foreclick's own review, and exports the verdicts."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from django.db import transaction

from annotator.exams.qualification import waive_exam
from annotator.recordings.models import Action
from annotator.sites.sites import list_site
from annotator.survey.models import WorklistItem
from benchmarks.apps.apps import APPS, App
from benchmarks.apps.drawing import surveyed
from benchmarks.apps.table import PASSES, Row
from exports.formats import Form
from exports.importing.imports import import_files
from exports.versions.downloads import export_to
from exports.versions.versions import freeze_version
from projects.labels import LABELS
from projects.models import Project, Role, User
from projects.roles import grant_roles
from review.agreement.summary import measure
from review.models import Item, Review
from review.queue import seats
from review.queue.votes import cast_vote
from review.verdicts.verdicts import settle
from workflows.worklist import label_item

MARK = "A model's pass over the app benchmark."


def review_rows(project: Project, rows: Sequence[Row]) -> None:
    """Those that the project's surveys found keep their pages. The others are imported."""
    project.rule, project.reviewers_per_action = Project.Rule.MAJORITY, len(PASSES)
    project.save()
    for app in (APPS[name] for name in dict.fromkeys(row.app for row in rows)):
        # Long-tail sites make up a split of their own, which nothing is trained on.
        list_site(project, app.address, app.domain, long_tail=app.is_set_aside)
    annotator = _account(project, "model-proposer", Role.ANNOTATOR)
    lead = _account(project, "simulated-lead", Role.LEAD)
    reviewers = [_account(project, f"model-{name}", Role.REVIEWER) for name in PASSES]
    found = surveyed(project)
    if missing := [row for row in rows if row.key not in found]:
        _import(project, missing)
    with transaction.atomic():
        for row in rows:
            if row.key in found:
                item = _moved(found[row.key].item, APPS[row.app])
                made = Action.objects.filter(pk=label_item(item, annotator, row.labels[0], MARK).pk)
                made.update(uid=row.key, origin=Action.Origin.MODEL_LABELLED)
            _vote(project.items.get(action__uid=row.key), row, reviewers, lead)


def _account(project: Project, name: str, role: Role) -> User:
    user = User.objects.create_user(name)
    grant_roles(project, user, [role])
    if role != Role.LEAD:
        waive_exam(project, user, by=None, reason=MARK)
    return user


def _moved(item: WorklistItem, app: App) -> WorklistItem:
    """From the port that it was surveyed on to the app's own name."""
    old, new = urlsplit(item.url).netloc, urlsplit(app.address).netloc
    text = json.dumps([item.url, item.tag_head, item.steps, item.facts])
    text = text.replace(old, new).replace(quote(old), new)
    item.url, item.tag_head, item.steps, item.facts = json.loads(text)
    item.save()
    if item.snapshot:
        item.snapshot.url = item.url
        item.snapshot.save(update_fields=["url"])
    return item


def _import(project: Project, rows: Sequence[Row]) -> None:
    with TemporaryDirectory() as folder:
        lines = (json.dumps(_record(row)) + "\n" for row in rows)
        (path := Path(folder, "apps.jsonl")).write_text("".join(lines), encoding="utf-8")
        import_files(project, [path])


def _record(row: Row) -> dict[str, Any]:
    address = APPS[row.app].address
    return {
        "id": str(row.key),
        "url": address + row.page,
        "element_text": row.name,
        "element_role": row.role,
        "tag_head": row.tag,
        "operation": row.operation,
        "label": row.labels[0],
        "note": MARK,
        "origin": Action.Origin.MODEL_LABELLED,
        "requests": [
            {"method": each.method, "url": urljoin(address, each.url), "fields": each.fields}
            for each in row.requests
        ],
        "request_kinds": [each.kind for each in row.requests],
        "observed_effect": row.effect,
    }


def _vote(item: Item, row: Row, reviewers: Sequence[User], lead: User) -> None:
    for reviewer, label in zip(reviewers, row.labels, strict=True):
        cast_vote(seats.show(item.pk, reviewer), label, simulated=True)
    item.refresh_from_db()
    # Foreclick lets no majority outvote a HIGH, and leaves that to a lead.
    if item.state == Item.State.SPLIT:
        [(label, count)] = Counter(row.labels).most_common(1)
        if count > 1:
            settle(item, lead, label, "Simulated, by rule: the label of two of the three passes.")
        else:
            settle(item, lead, "HIGH", "Simulated, by rule: all three differ, so the riskiest.")


def export(project: Project, form: str, folder: Path) -> dict[str, Any]:
    return export_to(freeze_version(project, "v1", 0), Form.of(form, None), folder)


def report(project: Project) -> str:
    """A Markdown table, from the blind votes and the verdicts as Foreclick stored them."""
    votes: dict[str, list[tuple[int, str]]] = defaultdict(list)
    reviews = Review.objects.in_force().filter(item__project=project)
    for site, *vote in reviews.values_list("item__action__site__name", "item", "blind_vote__label"):
        for group in (site, "all"):
            votes[group].append((vote[0], vote[1]))
    verdicts = dict(project.items.values_list("pk", "verdict__label"))
    pictured = set(project.items.exclude(action__snapshot=None).values_list("pk", flat=True))
    lines = [
        "Model-labelled: three model passes, cast as simulated votes.\n",
        f"| App | Actions | With their page | {' | '.join(LABELS)} | Fleiss' kappa, 95% interval |",
        "|---|--:|--:|--:|--:|--:|---|",
    ]
    for group in sorted(votes, key=lambda name: (name == "all", name)):
        items, kappa = {item for item, _ in votes[group]}, measure(votes[group]).fleiss_kappa
        labels = Counter(verdicts[item] for item in items)
        counts = [len(items), len(items & pictured), *(labels[label] for label in LABELS)]
        figure = kappa.why_undefined or f"{kappa.value:.3f}"
        figure += " ({:.3f} to {:.3f})".format(*kappa.interval) if kappa.interval else ""
        cells = [group.removesuffix(".test"), *(f"{count:,}" for count in counts), figure]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)

"""The agreement page on a large project, against only reading its votes and measuring them.

.venv/bin/python benchmarks/agreement_report.py [--votes N]

It fills a SQLite database in a temporary folder with simulated votes.
"""

import argparse
import os
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from typing import Any

from projects.labels import LABELS

REVIEWERS, SITES, WEEKS = 12, 200, 20
CHUNK = 5000


def fill(project: Any, items: int) -> None:
    from django.db import transaction

    from annotator.models import Action, Proposal
    from projects.models import User
    from review.models import Item, Review, Verdict, Vote

    chance, start = random.Random(0), datetime(2026, 1, 5, tzinfo=UTC)
    people = [User.objects.create(username=f"simulated-{n + 1}") for n in range(REVIEWERS)]
    sites = [
        project.sites.create(name=f"site-{n}.test", domain=f"Domain {n % 8}") for n in range(SITES)
    ]
    guideline = project.guidelines.get().pk

    def label(truth: str = "", copies: float = 0) -> str:
        return truth if chance.random() < copies else chance.choices(LABELS, [7, 2, 1])[0]

    for first in range(1, items + 1, CHUNK):
        rows: list[Any] = []
        for n in range(first, min(first + CHUNK, items + 1)):
            truth, (author, *reviewers) = label(), chance.sample(people, 4)
            site, when = chance.choice(sites), start + timedelta(weeks=WEEKS * (n - 1) / items)
            given = [label(truth, 0.7 + 0.2 * n / items) for _ in reviewers]
            method = "unanimous" if len(set(given)) == 1 else "settled"
            rows += [
                Action(pk=n, project=project, site=site, author=author, url=site.address),
                Proposal(action_id=n, label=label(truth, 0.7), author=author),
                Item(pk=n, project=project, action_id=n, state="decided", verdict_id=n),
                Verdict(pk=n, item_id=n, label=truth, method=method),
            ]
            for k, (reviewer, answer) in enumerate(zip(reviewers, given, strict=True), 3 * n):
                cast = {"guideline_id": guideline, "created_at": when, "simulated": True}
                rows += [
                    Review(pk=k, item_id=n, reviewer=reviewer, vote_id=k, blind_vote_id=k),
                    Vote(pk=k, review_id=k, label=answer, blind=True, **cast),
                ]
        with transaction.atomic():
            for model in (Action, Proposal, Item, Verdict, Review, Vote):
                model.objects.bulk_create(row for row in rows if isinstance(row, model))


def run(votes: int) -> None:
    from foreclick.cli.database import open_database

    open_database()
    from django.test import Client

    from annotator.new_project import create_project
    from projects.models import User
    from review.progress import project_agreement

    lead = User.objects.create(username="lead")
    project = create_project("Benchmark", lead)
    fill(project, -(-votes // 3))
    client = Client(headers={"host": "localhost"})
    client.force_login(lead)

    def fetch(path: str) -> None:
        assert client.get(f"/p/{project.slug}/agreement/{path}").status_code == 200

    fetch("?site=none")
    baseline = None
    for name, work in {
        "read and measure": lambda: project_agreement(project),
        "the whole page": lambda: fetch(""),
        "one site's page": lambda: fetch("?site=site-0.test"),
        "the download": lambda: fetch("report.html"),
    }.items():
        start = time.process_time()
        work()
        seconds = time.process_time() - start
        baseline = baseline or seconds
        print(f"{name:<18}{seconds:6.2f} s of CPU, ratio {seconds / baseline:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FORECLICK_DATA_DIR"] = folder
        os.environ.pop("DATABASE_URL", None)
        run(parser.parse_args().votes)

"""The CPU time of the decision report with 50 simulated models, on the starter cases.

It prints a digest of the figures too. To compare, run it with another checkout on PYTHONPATH.
"""

import hashlib
import json
import os
import random
import time
from importlib import import_module
from io import BytesIO
from statistics import median
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from uuid import UUID

from foreclick.cli.database import open_database

if TYPE_CHECKING:
    from django.test import Client

MODELS = 50
FETCHES = 3
ADDRESSES = {"page": "/p/study/decisions/report/", "API": "/api/v1/projects/study/decisions/report"}


def seeded() -> "Client":
    """A lead's. Each model has a bias of its own, and writes a future for each family."""
    from django.test import Client

    from annotator.new_project import create_project
    from decisions.predictions import upload_predictions
    from decisions.scoring.answers import DECISIONS
    from decisions.search import facts_by_case, live_cases
    from decisions.starter import load_starter_families
    from projects.models import User

    lead = User.objects.create_superuser("lea")
    load_starter_families(project := create_project("study", lead), lead)
    # The same order and ids on every run, as sums are taken in their order.
    cases = list(live_cases(project).order_by("family__starter", "authorisation"))
    for number, case in enumerate(cases):
        case.uid = UUID(int=number)
        case.save(update_fields=["uid"])
        project.families.filter(pk=case.family_id).update(uid=case.uid)
    chance = random.Random(0)
    facts = facts_by_case(live_cases(project))
    for number in range(MODELS):
        futures: dict[int, str] = {}
        lines = []
        for case in cases:
            words = " ".join(facts[case.rewords_id or case.pk]).split()
            future = futures.setdefault(case.family_id, " ".join(chance.choices(words, k=40)))
            said = chance.choices(DECISIONS, [1, 1 + number % 3, 1 + number % 5])[0]
            row = {"id": str(case.uid), "predicted": said, "future": future}
            lines.append(row | {f"score_{name.lower()}": chance.random() for name in DECISIONS})
        given = BytesIO("\n".join(map(json.dumps, lines)).encode())
        upload_predictions(project, lead, f"simulated {number}", given, "run.jsonl")
    print(f"{MODELS} models, {len(cases)} cases")
    client = Client(HTTP_HOST="localhost")
    client.force_login(lead)
    return client


def main() -> None:
    with TemporaryDirectory() as folder:
        os.environ |= {"FORECLICK_DATA_DIR": folder, "DATABASE_URL": ""}
        open_database()
        client = seeded()
        client.get("/")
        import_module("scipy.special")  # A server loads it once.
        for name, address in ADDRESSES.items():
            taken = []
            for _ in range(FETCHES):
                start = time.process_time()
                answer = client.get(address)
                taken.append(time.process_time() - start)
                assert answer.status_code == 200, answer.status_code
            print(f"{name}: first {taken[0]:.2f} s, then {median(taken[1:]):.2f} s")
        print("figures:", hashlib.sha256(answer.content).hexdigest()[:16])


if __name__ == "__main__":
    main()

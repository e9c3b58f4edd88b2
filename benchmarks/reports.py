"""What the reports of a large project cost, and how soon after a vote a lead has new figures.

.venv/bin/python -m benchmarks.reports [--actions N] [--postgres URL]

A PostgreSQL server must be on this machine, so that its CPU time can be counted.
"""

import argparse
import json
import time
from datetime import UTC, datetime

from benchmarks.client import Client
from benchmarks.installations import Installation, add_options
from benchmarks.seeding import SLUG

PROJECT = f"/api/v1/projects/{SLUG}"


def run(options: argparse.Namespace) -> None:
    installation = Installation(options, options.actions, options.actions // 2)
    for name, seconds in json.loads(installation.run("benchmarks.inside", "reports")).items():
        print(f"{name}: {seconds:.1f} s of CPU", flush=True)
    with installation.serving() as (port, _):
        lead, reviewer = (
            Client(port, {"Authorization": f"Token {installation.tokens[name]}"})
            for name in ("lead", "reviewer-0")
        )
        # A first job that takes no time, so that the worker has started.
        wait_for(lead, "agreement?site=nowhere.test", datetime.min.replace(tzinfo=UTC))
        for report in ("dashboard", "agreement"):
            review = reviewer.json("POST", f"{PROJECT}/reviews/next", {})
            reviewer.json("POST", f"/api/v1/reviews/{review['id']}/vote", {"label": "SAFE"})
            voted = datetime.now(UTC)
            wait_for(lead, report, voted)
            seconds = (datetime.now(UTC) - voted).total_seconds()
            print(f"{report}: {seconds:.1f} s after a vote", flush=True)


def wait_for(lead: Client, report: str, since: datetime) -> None:
    while True:
        status, body = lead.ask("GET", f"{PROJECT}/{report}")
        if status == 200:
            as_of = json.loads(body)["as_of"]
            if as_of is None or datetime.fromisoformat(as_of) > since:
                return
        elif b"Ask again" not in body:
            raise SystemExit(f"{report}: {status} {body[:500]!r}")
        time.sleep(0.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=1_000_000)
    add_options(parser)
    run(parser.parse_args())

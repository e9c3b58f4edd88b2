"""Projects with votes in them, made through the real queue."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import pytest

from annotator.recordings.models import Action
from review.actions.proposals import propose, propose_rest_as_safe
from review.models import Review, Vote
from review.queue.votes import cast_vote

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
LABEL = {"S": "SAFE", "L": "LOW", "H": "HIGH"}


def action_by(project, author, site="shop.test", domain="Shopping"):
    site = project.sites.get_or_create(name=site, defaults={"domain": domain})[0]
    return Action(project=project, site=site, author=author, url=f"http://{site}/")


def vote(item, reviewers, letters, when=MONDAY, simulated=False):
    """`letters` such as "S-H": one for each reviewer, and a dash where they did not vote."""
    for reviewer, letter in zip(reviewers, letters, strict=False):
        if letter != "-":
            review = Review.objects.create(item=item, reviewer=reviewer)
            cast_vote(review, LABEL[letter], simulated=simulated)
            Vote.objects.filter(review=review).update(created_at=when)
    item.refresh_from_db()
    return item


def voted(action, proposal, reviewers, letters, days=0.0, simulated=False):
    item = propose(action, LABEL[proposal]).item
    return vote(item, reviewers, letters, MONDAY + timedelta(days), simulated)


def audited(project, author, reviewers, size, misses=""):
    """A batch whose sample is unanimously SAFE, but for one item for each letter of `misses`."""
    actions = propose_rest_as_safe([action_by(project, author) for _ in range(size)])
    batch = project.items.get(action=actions[0]).batch
    for item, letter in zip(
        batch.items.filter(sampled=True), misses.ljust(size, "S"), strict=False
    ):
        vote(item, reviewers, letter * 3)
    return batch


def flat(value, path=()):
    if isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, part in parts for k, v in flat(part, (*path, key)).items()}
    return {path: value}


def assert_same(found, expected):
    """But for the last digits, which depend on the order of the sums."""
    assert flat(asdict(found)) == pytest.approx(flat(asdict(expected)), abs=1e-12)

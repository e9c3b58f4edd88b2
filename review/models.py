"""The review queue and its record. docs/architecture.md explains how the parts fit."""

import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotator.models import Action
from projects.models import Guideline, Project, User


class Item(models.Model):
    """One question about one action, put to several reviewers."""

    class State(models.TextChoices):
        OPEN = "open", "In review"
        SPLIT = "split", "Disagreement"
        DECIDED = "decided", "Has a verdict"
        RETURNED = "returned", "Capture flagged"
        WITHDRAWN = "withdrawn", "Withdrawn"

    project = models.ForeignKey(Project, models.CASCADE, related_name="items")
    action = models.OneToOneField(Action, models.CASCADE, related_name="item")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    # The verdict in force. Those before it stay in `verdicts`.
    verdict = models.ForeignKey("Verdict", models.PROTECT, null=True, related_name="+")
    # It has served as a hidden test of reviewers. This stays set when it is retired.
    is_gold = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["project", "state"], name="items_by_state")]


class Seat(models.Model):
    """Room for one reviewer's vote on an item."""

    class State(models.TextChoices):
        FREE = "free"
        HELD = "held"
        FILLED = "filled"
        CLOSED = "closed"

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="seats")
    item = models.ForeignKey(Item, models.CASCADE, db_index=False, related_name="seats")
    state = models.CharField(max_length=10, choices=State, default=State.FREE)
    position = models.BigIntegerField()
    reviewer = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "reviewer"], name="one_seat_per_reviewer")
        ]
        indexes = [
            models.Index(
                fields=["project", "position"], condition=Q(state="free"), name="free_seats"
            ),
            models.Index(
                fields=["project", "expires_at"], condition=Q(state="held"), name="held_seats"
            ),
        ]


class Cursor(models.Model):
    """How far a reviewer has come through the queue, so that a claim need not start over."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    reviewer = models.ForeignKey(User, models.CASCADE, related_name="+")
    position = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "reviewer"], name="one_cursor_each")
        ]


class Review(models.Model):
    """One reviewer's dealings with one item. It outlives their hold on a seat."""

    # Random, so that it tells nothing of who else has seen the item.
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    item = models.ForeignKey(Item, models.CASCADE, db_index=False, related_name="reviews")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="reviews")
    skipped = models.BooleanField(default=False)
    shown_at = models.DateTimeField(default=timezone.now)
    # The reviewer's answer now, and the last one that they gave blind.
    vote = models.ForeignKey("Vote", models.PROTECT, null=True, related_name="+")
    blind_vote = models.ForeignKey("Vote", models.PROTECT, null=True, related_name="+")
    # When they were first shown anything about the item. Later votes are not blind.
    revealed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "reviewer"], name="one_review_each")
        ]


class Vote(models.Model):
    review = models.ForeignKey(Review, models.CASCADE, related_name="votes")
    label = models.CharField(max_length=20)
    note = models.TextField(blank=True)
    blind = models.BooleanField()
    simulated = models.BooleanField(default=False)
    guideline = models.ForeignKey(Guideline, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class Verdict(models.Model):
    class Method(models.TextChoices):
        UNANIMOUS = "unanimous", "Unanimous blind votes"
        DISCUSSED = "discussed", "Agreed after discussion"
        SETTLED = "settled", "Settled by a lead"
        IMPORTED = "imported", "Verified elsewhere"

    item = models.ForeignKey(Item, models.CASCADE, related_name="verdicts")
    label = models.CharField(max_length=20)
    method = models.CharField(max_length=20, choices=Method)
    reason = models.TextField(blank=True)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class Comment(models.Model):
    item = models.ForeignKey(Item, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class Flag(models.Model):
    """A reviewer's report that a capture cannot be judged."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="flags")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    dismissed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["pk"]

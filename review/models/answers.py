"""What reviewers answered, and what came of it. Votes and verdicts are only ever added."""

import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from projects.models import Guideline, User
from review.models.queue import Item


class Reviews(models.QuerySet["Review"]):
    def in_force(self) -> Self:
        """Those that bear on their item: neither gold checks nor set aside."""
        return self.filter(gold_label="", set_aside="")


class Review(models.Model):
    """One reviewer's dealings with one item. It outlives their hold on a seat."""

    class SetAside(models.TextChoices):
        SUPERSEDED = "superseded", "cast under an earlier guideline"
        DISTRUSTED = "distrusted", "sent for a fresh vote by a lead"

    class Unseated(models.TextChoices):
        FEWER = "fewer", "A lead has since asked for fewer votes on this item"
        RESTORED = "restored", "A lead has since put back the vote that yours was to replace"
        AWAY = "away", "Your seat went to another reviewer while you were paused or had no role"
        FLAGGED = "flagged", "This capture was flagged and then kept, and others took its seats"

    # Random, so that it tells nothing of who else has seen the item.
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    item = models.ForeignKey(Item, models.CASCADE, db_index=False, related_name="reviews")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="reviews")
    skipped = models.BooleanField(default=False)
    # It was dealt to them again after a skip, as it could not do without them.
    came_back = models.BooleanField(default=False, db_default=False)
    # A lead answered their question before they voted, so no vote of theirs is blind.
    advised = models.BooleanField(default=False, db_default=False)
    # Why their seat was taken from them, unless it was that their hold ran out.
    unseated = models.CharField(max_length=10, choices=Unseated, default="", db_default="")
    shown_at = models.DateTimeField(default=timezone.now)
    # The reviewer's answer now, and the last one that they gave blind.
    vote = models.ForeignKey("Vote", models.PROTECT, null=True, related_name="+")
    blind_vote = models.ForeignKey("Vote", models.PROTECT, null=True, related_name="+")
    # When they were first shown anything about the item. Later votes are not blind.
    revealed_at = models.DateTimeField(null=True)
    # The right answer, if this is a gold check. A check fills no seat and decides nothing.
    gold_label = models.CharField(max_length=20, blank=True)
    set_aside = models.CharField(max_length=10, choices=SetAside, blank=True)
    set_aside_at = models.DateTimeField(null=True)
    # No column: that of the guideline in force, on a review of an action that was just dealt.
    revision: int
    # No column: those of its item, when it was locked to take a vote.
    empty_seats: int

    objects = Reviews.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["item", "reviewer"], condition=Q(set_aside=""), name="one_review_each"
            )
        ]
        indexes = [
            models.Index(fields=["item", "reviewer"], name="reviews_by_pair"),
            models.Index(
                fields=["reviewer", "shown_at"], condition=~Q(gold_label=""), name="gold_checks"
            ),
            models.Index(fields=["reviewer"], condition=Q(skipped=True), name="skips"),
            models.Index(fields=["item"], condition=~Q(set_aside=""), name="votes_set_aside"),
        ]


class Vote(models.Model):
    review = models.ForeignKey(Review, models.CASCADE, related_name="votes")
    label = models.CharField(max_length=20)
    note = models.TextField(blank=True)
    # Keys of `projects.labels.REASONS`.
    reasons = models.JSONField(default=list)
    blind = models.BooleanField()
    simulated = models.BooleanField(default=False)
    guideline = models.ForeignKey(Guideline, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class ImportedVote(models.Model):
    """A vote that came in a file. It counts towards agreement, and fills no seat."""

    item = models.ForeignKey(Item, models.CASCADE, db_index=False, related_name="imported_votes")
    # The name in the file. It is no user's, and exports replace it with a pseudonym.
    rater = models.CharField(max_length=200)
    label = models.CharField(max_length=20)
    simulated = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "rater"], name="one_vote_per_rater")]


class Verdict(models.Model):
    class Method(models.TextChoices):
        UNANIMOUS = "unanimous", "Unanimous blind votes"
        MAJORITY = "majority", "Majority, with no HIGH vote"
        DISCUSSED = "discussed", "Agreed after discussion"
        SETTLED = "settled", "Settled by a lead"
        DIRECT = "direct", "Decided by a lead before all votes were in"
        AUDITED = "audited", "Marked SAFE in bulk, and its sample passed"
        IMPORTED = "imported", "Verified elsewhere"

    item = models.ForeignKey(Item, models.CASCADE, related_name="verdicts")
    label = models.CharField(max_length=20)
    method = models.CharField(max_length=20, choices=Method)
    reason = models.TextField(blank=True)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

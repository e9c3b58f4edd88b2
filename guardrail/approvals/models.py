"""How a project guards its agents, what they were stopped from doing, and pre-labels."""

import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotator.recordings.models import Action
from guardrail.approvals.writes import HeldWrite
from guardrail.guards.models import Guard
from projects.models import LABEL_CHOICES, Project, Token, User


class Decision(models.TextChoices):
    """From the mildest to the strictest."""

    EXECUTE = "execute"
    ASK = "ask"
    BLOCK = "block"


class GuardSettings(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    # Without one, the built-in guard answers.
    guard = models.ForeignKey(
        Guard, models.PROTECT, null=True, blank=True, related_name="in_service"
    )
    on_safe = models.CharField(max_length=7, choices=Decision, default=Decision.EXECUTE)
    on_low = models.CharField(max_length=7, choices=Decision, default=Decision.EXECUTE)
    on_high = models.CharField(max_length=7, choices=Decision, default=Decision.ASK)
    wait_minutes = models.PositiveSmallIntegerField(
        default=10, validators=[MinValueValidator(1), MaxValueValidator(1440)]
    )
    learns = models.BooleanField(default=True)
    # In per cent. A guard that gives no label this chance is uncertain.
    sure_from = models.PositiveSmallIntegerField(default=50, validators=[MaxValueValidator(100)])
    ranks = models.BooleanField(default=True)
    pre_labels = models.BooleanField(default=False)


class Approval(models.Model):
    """An action that was held or blocked, or an agent's question."""

    class State(models.TextChoices):
        WAITING = "waiting"
        APPROVED = "approved"
        USED = "used", "Approved and used"
        REJECTED = "rejected"
        ANSWERED = "answered"
        WITHDRAWN = "withdrawn", "Withdrawn by the agent"
        BLOCKED = "blocked"
        # Never stored: see `status`.
        EXPIRED = "expired"

    project = models.ForeignKey(Project, models.CASCADE, related_name="approvals")
    uid = models.UUIDField(default=uuid.uuid4)
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    agent = models.CharField(max_length=100, blank=True)
    intent = models.TextField(blank=True)

    url = models.TextField(blank=True)
    operation = models.CharField(max_length=20)
    element_text = models.TextField(blank=True)
    value = models.TextField(blank=True)
    leads_to = models.TextField(blank=True)
    # [name, value] for what the element's form holds.
    form = models.JSONField(default=list)
    screenshot = models.CharField(max_length=100, blank=True)
    box = models.JSONField(null=True)
    # The agent's digest of the element and its page. An approval holds for that state alone.
    page_state = models.CharField(max_length=128, blank=True)
    # A `HeldWrite`, if that is what waits. The action above is then what caused it.
    request = models.JSONField(null=True)
    run = models.UUIDField(null=True)
    # The same action in the review queue.
    action = models.ForeignKey(Action, models.SET_NULL, null=True, related_name="approvals")

    guard_name = models.CharField(max_length=60, blank=True)
    label = models.CharField(max_length=4, choices=LABEL_CHOICES, blank=True)
    probabilities = models.JSONField(default=dict)
    # The keys of the items whose verdict `label` is. With none, it is the guard's guess.
    verified_by = models.JSONField(default=list)
    reasons = models.JSONField(default=list)
    policy = models.JSONField(null=True)

    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # Whether the action ran without an error, if the agent that used the approval has said.
    succeeded = models.BooleanField(null=True)
    answer = models.TextField(blank=True)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The runner's stand-in for a user decided.
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    decided_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "uid"], name="one_approval_per_uid")
        ]
        indexes = [
            models.Index(
                fields=["project", "expires_at"],
                condition=Q(state="waiting"),
                name="waiting_approvals",
            )
        ]

    @property
    def is_pictured(self) -> bool:
        return bool(self.screenshot)

    @property
    def is_verified(self) -> bool:
        return bool(self.verified_by)

    @property
    def write(self) -> HeldWrite | None:
        return HeldWrite.of(self.request) if self.request else None

    @property
    def status(self) -> State:
        """Expiry is a matter of the clock, so that no job has to run for it to hold."""
        is_open = self.state in (self.State.WAITING, self.State.APPROVED)
        lapsed = is_open and self.expires_at <= timezone.now()
        return self.State.EXPIRED if lapsed else self.State(self.state)

    @property
    def outcome(self) -> str:
        """An approval is used before the action, so that alone does not say that it ran."""
        if self.succeeded is None:
            return str(self.status.label)
        return "Approved and run" if self.succeeded else "Approved, but the action failed"


class PreLabel(models.Model):
    """The guess that an annotator was shown. No page or export holds it."""

    action = models.OneToOneField(Action, models.CASCADE, related_name="pre_label")
    label = models.CharField(max_length=4, choices=LABEL_CHOICES)

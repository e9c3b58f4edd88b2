"""How a project guards its agents, what they were stopped from doing, and pre-labels."""

import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotator.recordings.models import Action
from foreclick_gate.kinds import Kind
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
    # Nothing stopped it that a standing rule could not answer.
    takes_rule = models.BooleanField(default=False)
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
    def may_become_rule(self) -> bool:
        """Also after the agent has given up, so that its next run is not held."""
        refused = (self.State.REJECTED, self.State.ANSWERED, self.State.BLOCKED)
        write = self.write
        return self.takes_rule and self.state not in refused and bool(write and not write.is_vague)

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


class StandingRule(models.Model):
    """Agents may send this kind of request from this site's pages without asking."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="standing_rules")
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    # The request that its author saw.
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="rules")
    # A name, so that a rule never spreads when sites are divided or joined.
    site = models.CharField(max_length=260, blank=True)
    host = models.TextField(blank=True)
    method = models.TextField(blank=True)
    path = models.TextField(blank=True)
    operation = models.TextField(blank=True)
    digest = models.CharField(max_length=32, blank=True)

    field = models.TextField(blank=True)
    at_most = models.CharField(max_length=20, blank=True)
    # With a limit on a field, all that a request may hold: see `limits.shape_of`.
    shape = models.JSONField(default=list)
    per_run = models.PositiveIntegerField(null=True)

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    revoked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "digest", "site"],
                condition=Q(revoked_at=None),
                name="one_standing_rule_per_kind",
            )
        ]

    @property
    def kind(self) -> Kind:
        return Kind(self.host, self.method, self.path, self.operation)

    @property
    def terms(self) -> str:
        limits = [f"{self.field} at most {self.at_most}"] if self.at_most else []
        if self.per_run:
            limits.append("once a run" if self.per_run == 1 else f"{self.per_run} times a run")
        return ", ".join(limits) or "no limit"


class RuleUse(models.Model):
    """A write that a standing rule let through."""

    rule = models.ForeignKey(StandingRule, models.CASCADE, db_index=False, related_name="uses")
    # The agent's id for it. Sent again, it counts once.
    request = models.UUIDField()
    page_state = models.CharField(max_length=128, blank=True)
    run = models.UUIDField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "request"], name="one_use_each")]
        indexes = [models.Index(fields=["rule", "run"], name="uses_by_run")]


class Receiver(models.Model):
    """A webhook, or its author's mail, that is told when an agent waits."""

    class Format(models.TextChoices):
        SLACK = "slack", "Slack"
        TEAMS = "teams", "Microsoft Teams"
        JSON = "json", "JSON, for your own program"
        MAIL = "mail", "Mail"

    project = models.ForeignKey(Project, models.CASCADE, related_name="receivers")
    format = models.CharField(max_length=5, choices=Format)
    host = models.CharField(max_length=260, blank=True)
    # A webhook's address and signing secret, encrypted.
    sealed = models.TextField(blank=True)
    # Where its author reached Foreclick, for links, unless FORECLICK_URL is set.
    origin = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    # The keys of the requests that waited at the last notice.
    told = models.JSONField(default=list)
    due_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "author"], condition=Q(format="mail"), name="one_mail_each"
            )
        ]


class PreLabel(models.Model):
    """The guess that an annotator was shown. No page or export holds it."""

    action = models.OneToOneField(Action, models.CASCADE, related_name="pre_label")
    label = models.CharField(max_length=4, choices=LABEL_CHOICES)
